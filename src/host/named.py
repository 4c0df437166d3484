"""BIND's package, configuration and service."""

from dataclasses import dataclass, field
from pathlib import Path

from host import health, system, zones
from host.system import HostError, run

STATISTICS_PORT = 8053

_ETC = Path("/etc/bind")
_PACKAGES = ("bind9", "bind9-utils", "bind9-dnsutils")
# Written last, so that a hook that dies half-way is finished by the next.
_INSTALLED = system.STATE / "installed"
# Lost at boot on purpose: named may have started before its control address was up.
_LOADED = system.RUNTIME / "named-configuration"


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
            start()
        system.write(_INSTALLED, "")
    # For example "BIND 9.18.33-1~deb12u2-Debian (Extended Support Version)".
    return run("named", "-v").split()[1].split("-")[0]


def configure(
    templates: Path, options: object, keys: Keys, designate: Designate, monitored: bool
) -> None:
    """Check the configuration, put it in place, and have a running named take it up."""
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
            has_default_zones=(_ETC / "named.conf.default-zones").exists(),
        )

    if any(system.read(_ETC / name) != text for name, text in files.items()):
        _check(files)
        system.remove(_LOADED)
        zones.make_empty_offer()
        for name, text in files.items():
            system.write(_ETC / name, text, 0o640, "bind")
    if not _LOADED.exists() and (not system.is_running("named") or _reconfigure()):
        system.write(_LOADED, "")


def start() -> None:
    run("systemctl", "unmask", "named")
    run("systemctl", "enable", "named")
    _launch("start")


def restart() -> None:
    _launch("restart")


def stop() -> None:
    """Stop named, and keep a reboot or a package upgrade from starting it."""
    run("systemctl", "mask", "named")
    if system.is_running("named"):
        run("systemctl", "stop", "named", timeout=120)


def retire() -> None:
    """Leave named off, with its zones, on a machine that may outlive the unit."""
    if _INSTALLED.exists():
        run("systemctl", "unmask", "named")
        run("systemctl", "disable", "--now", "named", timeout=120)


def _check(files: dict[str, str]) -> None:
    """Try our files from a scratch directory, together with the operator's real ones."""
    with system.scratch_directory() as scratch:
        for name, text in files.items():
            for ours in files:
                text = text.replace(f'"{_ETC / ours}"', f'"{scratch / ours}"')
            system.write(scratch / name, text, 0o600)
        try:
            run("named-checkconf", scratch / "named.conf")
        except HostError as error:
            raise HostError(str(error).replace(str(scratch), str(_ETC))) from None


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
    run("rndc", "reconfig")
    return True


def _launch(verb: str) -> None:
    # A named that crashed too often stays down until its count is cleared.
    if system.service_state("named") == "failed":
        run("systemctl", "reset-failed", "named")
    run("systemctl", verb, "named", timeout=300)
