"""Install, start, stop and reload named."""

import base64
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

from designate_bind.named import liveness
from designate_bind.plan.model import LOOPBACK
from designate_bind.system import files, packages, paths, systemd
from designate_bind.system.commands import HostError, run, wait_for

ETC, CACHE = Path("/etc/bind"), Path("/var/cache/bind")
# The zone in which a unit offers its list of zones to its peers. See zones/peer_lists.py.
LIST_ZONE, LIST_FILE = "zones.designate-bind.invalid", CACHE / "designate-bind-zone-list"
# Says whom this unit notifies, and from where. See zones/notifier.py.
NOTIFY_FILE = CACHE / "designate-bind-notify.conf"
PEERS_KEY_FILE = ETC / "peers.key"
STATISTICS_PORT = 8053

_PACKAGES = ("bind9", "bind9-utils", "bind9-dnsutils")
_LOGS = Path("/var/log/named")
_LONGEST_PAUSE = 10
_SECRET = re.compile(r'\bsecret\s+("[^"]*"|[^\s;]+)', re.I)
# named quotes the word that it stumbles over, and that may be a key.
_QUOTED_KEY = re.compile(r"""(?<=['"])[A-Za-z0-9+/]{16,}={0,2}(?=['"])""")


class Refused(HostError):
    """named does not accept a configuration."""

    def __init__(self, complaint: object):
        super().__init__(_QUOTED_KEY.sub("...", str(complaint)))


def catalog_file(name: str) -> Path:
    return CACHE / f"designate-bind-catalog.{name}"


def install(paused: bool) -> None:
    """Install BIND unless it is installed."""
    if not paths.NAMED_INSTALLED.exists():
        # Install only what is missing: an upgrade would restart a named that is serving.
        if missing := [name for name in _PACKAGES if not packages.is_installed(name)]:
            packages.install(missing)
        if not paused:
            with suppress(Refused):  # `config.apply` may fix that, or else it says why not
                start()
        files.write(paths.NAMED_INSTALLED, "")
    if not _LOGS.exists():  # AppArmor lets named write there, and no package makes it
        run("install", "--directory", "--owner=bind", "--group=bind", "--mode=750", _LOGS)


def version() -> str:
    """Return BIND's version. Asking named is slow, so ask only when its program has changed."""
    stamp = f"{files.stamp(Path('/usr/sbin/named'))} "
    if not (known := files.read(paths.NAMED_VERSION) or "").startswith(stamp):
        # For example "BIND 9.18.33-1~deb12u2-Debian (Extended Support Version)".
        known = stamp + run("named", "-v").split()[1].split("-")[0]
        files.write(paths.NAMED_VERSION, known)
    return known.removeprefix(stamp)


def forget_installation() -> None:
    """Make the next `install` start named, whatever state an earlier unit left it in."""
    files.remove(paths.NAMED_INSTALLED)


def check(path: Path = ETC / "named.conf") -> str:
    """Return the whole configuration, with its includes and without secrets, or raise Refused."""
    try:
        return run("named-checkconf", "-px", path)
    except HostError as error:
        raise Refused(error) from None


def verify() -> None:
    """Raise HostError unless named could start with the files as they are."""
    check()
    # Some faults show only at a load, which a running named survives.
    if systemd.state("named") == "active":
        reconfigure()


def start() -> None:
    _unmask()
    systemd.control("enable", "named")
    launch("start")


def restart() -> None:
    """Restart named, unless it would not come back."""
    verify()
    launch("restart")


def launch(verb: str) -> None:
    """Start or restart named. Raise Refused with named's own words if that fails."""
    # A named that crashed too often stays down until its count is cleared.
    if systemd.state("named") == "failed":
        systemd.control("reset-failed", "named")
    try:
        systemd.control(verb, "named")
    except HostError:
        cause = _complaint() or "see journalctl -u named"
        raise Refused(f"named does not start: {cause}") from None


def stop() -> None:
    """Stop named, and keep a reboot or a package upgrade from starting it."""
    try:
        systemd.control("mask", "named")
    except HostError:  # the disk is full
        systemd.control("mask", "--runtime", "named")
    if systemd.is_running("named"):
        systemd.control("stop", "named")
    if systemd.state("named") == "failed":  # or the charm would start it again
        systemd.control("reset-failed", "named")


def is_masked() -> bool:
    return systemd.show("LoadState", "named") == ["masked"]


def retire() -> None:
    """Leave named off, with its zones, on a machine that may outlive the unit."""
    if paths.NAMED_INSTALLED.exists():
        _unmask()
        systemd.control("disable", "--now", "named")


def void_keys() -> None:
    """Put random keys in place of the application's, so that named's files stay valid."""
    for path in (ETC / "rndc.key", PEERS_KEY_FILE, *ETC.glob("*charm-*")):
        if text := files.read(path):
            files.write(path, _SECRET.sub(lambda _: f'secret "{new_key()}"', text), 0o640, "bind")


def new_key() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()


def is_out_of_connections() -> bool:
    """Return whether named has as many TCP clients as it may."""
    with suppress(HostError):
        counts = re.search(r"^tcp clients: (\d+)/(\d+)", run("rndc", "status", timeout=5), re.M)
        return bool(counts) and int(counts[1]) >= int(counts[2])
    return False


def reconfigure() -> bool:
    """Make named load its configuration. Return False if named is hung."""

    def knows_our_key() -> bool:
        try:
            return bool(run("rndc", "status", timeout=5))
        except HostError:
            return False

    if not knows_our_key():
        if not liveness.answering([LOOPBACK], timeout=5):
            return False
        # named still has the key that rndc.key held before. A signal needs no key.
        systemd.control("kill", "--signal=HUP", "named")
        wait_for(knows_our_key, 30)
    with suppress(HostError):
        files.write(paths.RECONFIGURING, str(int(time.monotonic()) + _LONGEST_PAUSE))
    try:
        run("rndc", "reconfig")
    except HostError as error:
        raise Refused(f"named refuses its configuration: {_complaint() or error}") from None
    finally:
        files.remove(paths.RECONFIGURING)
    return True


def is_reconfiguring() -> bool:
    """Return whether named may be pausing for us. It queues queries meanwhile, and loses none."""
    return time.monotonic() < int(files.read(paths.RECONFIGURING) or 0)


def _complaint() -> str | None:
    """Return named's own words for its last failure to load. rndc gives only a code."""
    journal = ("journalctl", "--unit=named", "--lines=500", "--output=cat")
    attempt = run(*journal).rpartition("loading configuration from")[2].splitlines()[1:]
    errors = set(run(*journal, "--priority=err").splitlines())
    with_place = (line for line in reversed(attempt) if line.startswith("/"))
    return next(with_place, None) or next((line for line in attempt if line in errors), None)


def _unmask() -> None:
    systemd.control("unmask", "named")
    if is_masked():
        systemd.control("unmask", "--runtime", "named")
