"""BIND's package, configuration and service."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from host import health, loopback, system, zones
from host.system import HostError, run
from service_ips.model import digest

STATISTICS_PORT = 8053

_ETC = Path("/etc/bind")
_PACKAGES = ("bind9", "bind9-utils", "bind9-dnsutils")
# Written last, so that a hook that dies half-way is finished by the next.
_INSTALLED = system.STATE / "installed"
# Lost at boot on purpose: named may have started before its control address was up.
_LOADED = system.RUNTIME / "named-configuration"
_REFUSAL = system.RUNTIME / "named-refusal.json"
_FAILED_LOAD = system.RUNTIME / "named-failed-load.json"
_RETRY_SECONDS = 600
# named-checkconf looks into an ACL only if a zone uses it for transfers. named always does.
_USE_OF_EACH_ACL = """
zone "check.designate-bind.invalid" {
    type primary; file "none"; allow-transfer { allow_query; allow_recursion; allow_transfer; };
};
"""


class Refused(HostError):
    """named does not accept a configuration."""


@dataclass(frozen=True)
class _Attempt:
    """A configuration that named did not accept, so that it is not tried in every hook."""

    configuration: str = ""
    complaint: str = ""
    retry_at: int = 0

    def stands_for(self, configuration: str) -> bool:
        return configuration == self.configuration and time.time() < self.retry_at


@dataclass(frozen=True)
class Keys:
    """None leaves a key's file as it is."""

    rndc: str | None = field(default=None, repr=False)
    peers: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Designate:
    hosts: list[str]
    subnets: list[str]
    # Where it reaches this unit.
    control_addresses: list[str]


def install(paused: bool) -> str:
    """Install BIND unless that is done, and return its version."""
    if not _INSTALLED.exists():
        # Only what is missing: an upgrade would restart a named that is serving.
        if missing := [name for name in _PACKAGES if not system.is_installed(name)]:
            system.install_packages(missing)
        if not paused:
            with suppress(Refused):  # `configure` may put that right, or else it says why not
                start()
        system.write(_INSTALLED, "")
    # For example "BIND 9.18.33-1~deb12u2-Debian (Extended Support Version)".
    return run("named", "-v").split()[1].split("-")[0]


def forget_installation() -> None:
    """Have the next `install` start named, whatever an earlier unit left it as."""
    system.remove(_INSTALLED)


def configure(
    templates: Path, options: object, keys: Keys, designate: Designate, monitored: bool
) -> bool:
    """Put the configuration in place, and return whether a running named has taken it up.

    If named refuses it, the files that were there before are put back.
    """
    files = _render(templates, options, keys, designate, monitored)
    earlier = {name: system.read(_ETC / name) for name in files}
    if files == earlier:
        return _load()
    configuration = _check(files)
    if (refusal := system.load_or_default(_Attempt, _REFUSAL)).stands_for(configuration):
        raise Refused(refusal.complaint)
    zones.make_empty_offer()
    try:
        _put_in_place(files)
        return _load()
    except HostError as error:
        _put_in_place(earlier)
        if isinstance(error, Refused):
            _note(_REFUSAL, configuration, error)
        raise


def verify() -> None:
    """Raise HostError unless named could start with the files as they are."""
    _checked(_ETC / "named.conf")
    # Some faults show only at a load, which a running named survives.
    if system.service_state("named") == "active":
        _reconfigure()


def start() -> None:
    _unmask()
    run("systemctl", "enable", "named")
    _launch("start")


def restart() -> None:
    """Restart named, unless it would not come back."""
    verify()
    _launch("restart")
    system.remove(_REFUSAL)
    system.remove(_FAILED_LOAD)


def stop() -> None:
    """Stop named, and keep a reboot or a package upgrade from starting it."""
    try:
        run("systemctl", "mask", "named")
    except HostError:  # the disk is full
        run("systemctl", "mask", "--runtime", "named")
    if system.is_running("named"):
        run("systemctl", "stop", "named", timeout=120)
    if system.service_state("named") == "failed":  # or the charm would start it again
        run("systemctl", "reset-failed", "named")


def is_masked() -> bool:
    return run("systemctl", "show", "--value", "--property=LoadState", "named").strip() == "masked"


def retire() -> None:
    """Leave named off, with its zones, on a machine that may outlive the unit."""
    if _INSTALLED.exists():
        _unmask()
        run("systemctl", "disable", "--now", "named", timeout=120)


def _render(
    templates: Path, options: object, keys: Keys, designate: Designate, monitored: bool
) -> dict[str, str]:
    import jinja2  # slow to load, and the tasks between hooks do not have it

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    key_file = environment.get_template("key.j2").render
    files = {"db.designate-bind-health": (templates / "health.zone").read_text()}
    if keys.rndc:
        files["rndc.key"] = key_file(name="rndc-key", algorithm="hmac-md5", secret=keys.rndc)
    if keys.peers:
        files[zones.KEY_FILE.name] = key_file(
            name=zones.KEY_NAME, algorithm="hmac-sha256", secret=keys.peers
        )
    for name in ("named.conf.options", "named.conf"):
        files[name] = environment.get_template(f"{name}.j2").render(
            options=options,
            designate=designate,
            knows_rndc_key=keys.rndc is not None,
            peers=zones if keys.peers else None,
            statistics_port=STATISTICS_PORT if monitored else None,
            health_zone=health.ZONE,
            anchors=loopback.ANCHORS,
            has_default_zones=(_ETC / "named.conf.default-zones").exists(),
        )
    return files


def _check(files: dict[str, str]) -> str:
    """Try our files from a scratch directory, with the operator's. Return a digest of them all."""
    with system.scratch_directory() as scratch:
        for name, text in files.items():
            for ours in files:
                text = text.replace(f'"{_ETC / ours}"', f'"{scratch / ours}"')
            system.write(scratch / name, text + _USE_OF_EACH_ACL * (name == "named.conf"), 0o600)
        try:
            return digest(_checked(scratch / "named.conf").replace(str(scratch), ""))
        except Refused as error:
            raise Refused(str(error).replace(str(scratch), str(_ETC))) from None


def _checked(path: Path) -> str:
    """Return the whole configuration, with the files that it includes and without secrets."""
    try:
        return run("named-checkconf", "-px", path)
    except HostError as error:
        raise Refused(error) from None


def _put_in_place(files: Mapping[str, str | None]) -> None:
    system.remove(_LOADED)
    for name, text in files.items():
        if text is not None:
            system.write(_ETC / name, text, 0o640, "bind")


def _load() -> bool:
    """Have named take up the files. Return False if it is stopped, or does not answer."""
    state = system.service_state("named")
    if state == "inactive":
        return False  # somebody has stopped it on purpose
    if state != "failed" and _LOADED.exists():
        return True
    configuration = digest(_checked(_ETC / "named.conf"), state == "failed")
    if (failure := system.load_or_default(_Attempt, _FAILED_LOAD)).stands_for(configuration):
        raise Refused(failure.complaint)
    try:
        if state == "failed":  # systemd has given named up, and the cause may have gone since
            _launch("start")
        if _reconfigure():
            system.write(_LOADED, "")
    except Refused as error:
        _note(_FAILED_LOAD, configuration, error)
        raise
    return _LOADED.exists()


def _note(path: Path, configuration: str, error: Refused) -> None:
    system.save(path, _Attempt(configuration, str(error), int(time.time()) + _RETRY_SECONDS))


def _reconfigure() -> bool:
    """Return False if named is hung, and has to be asked again."""

    def knows_our_key() -> bool:
        try:
            return bool(run("rndc", "status", timeout=10))
        except HostError:
            return False

    if not health.answering([health.LOOPBACK], patience=5):
        return False
    if not knows_our_key():
        # It still has the key that rndc.key held before. A signal needs none.
        run("systemctl", "kill", "--signal=HUP", "named")
        system.wait_for(knows_our_key, 30)
    try:
        run("rndc", "reconfig")
    except HostError as error:
        raise Refused(f"named refuses its configuration: {_complaint() or error}") from None
    return True


def _complaint() -> str | None:
    """Return named's own words for its last failure to load. rndc gives only a code."""
    log = run("journalctl", "--unit=named", "--lines=200", "--output=cat", "--since=-1min")
    attempt = log.rpartition("loading configuration from")[2].splitlines()[1:]
    return next((line for line in reversed(attempt) if line.startswith("/")), None)


def _unmask() -> None:
    run("systemctl", "unmask", "named")
    if is_masked():
        run("systemctl", "unmask", "--runtime", "named")


def _launch(verb: str) -> None:
    # A named that crashed too often stays down until its count is cleared.
    if system.service_state("named") == "failed":
        run("systemctl", "reset-failed", "named")
    try:
        run("systemctl", verb, "named", timeout=300)
    except HostError:
        cause = _complaint() or "see journalctl -u named"
        raise Refused(f"named does not start: {cause}") from None
