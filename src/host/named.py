"""BIND's package, configuration and service."""

import logging
import subprocess
from pathlib import Path

import jinja2

from host import health, system
from host.system import HostError, run
from service_ips.model import digest

logger = logging.getLogger(__name__)

_OPTIONS = Path("/etc/bind/named.conf.options")
_HEALTH_ZONE = Path("/etc/bind/db.designate-bind-health")
# Written last, so that a hook that dies half-way is finished by the next.
_VERSION = system.STATE / "bind-version"
_LOADED = system.STATE / "named-configuration"


def install() -> str:
    """Install BIND unless that is done, and return its version."""
    if not _VERSION.exists():
        from charmlibs import apt

        try:
            apt.update()
            apt.add_package(["bind9", "bind9-utils", "bind9-dnsutils"])
        except (apt.Error, subprocess.CalledProcessError) as error:
            logger.error("apt failed: %s", getattr(error, "stderr", None) or error)
            raise HostError("apt cannot install bind9") from error
        start()
    # For example "BIND 9.18.33-1~deb12u2-Debian (Extended Support Version)".
    version = run("named", "-v").split()[1].split("-")[0]
    system.write(_VERSION, version)
    return version


def configure(templates: Path) -> None:
    """Check the configuration, put it in place, and have a running named take it up."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    options = environment.get_template("named.conf.options.j2").render(
        health_zone=health.ZONE, health_zone_file=_HEALTH_ZONE
    )
    if system.read(_OPTIONS) != options:
        run("named-checkconf", "/dev/stdin", stdin=options)
    zone = (templates / "health.zone").read_text()
    changed = [
        system.write(path, text, 0o640, "bind")
        for path, text in ((_HEALTH_ZONE, zone), (_OPTIONS, options))
    ]
    if any(changed):
        system.remove(_LOADED)
    if system.read(_LOADED) != digest(options):
        if _is_running():
            run("rndc", "reconfig")
        system.write(_LOADED, digest(options))


def start() -> None:
    run("systemctl", "unmask", "named")
    run("systemctl", "enable", "named")
    _launch("start")


def restart() -> None:
    _launch("restart")


def stop() -> None:
    """Stop named, and keep a reboot or a package upgrade from starting it."""
    run("systemctl", "mask", "named")
    if _VERSION.exists():
        run("systemctl", "stop", "named", timeout=120)


def retire() -> None:
    """Leave named off, with its zones, on a machine that may outlive the unit."""
    if _VERSION.exists():
        run("systemctl", "unmask", "named")
        run("systemctl", "disable", "--now", "named", timeout=120)


def _launch(verb: str) -> None:
    # A named that crashed too often stays down until its count is cleared.
    if _state() == "failed":
        run("systemctl", "reset-failed", "named")
    run("systemctl", verb, "named", timeout=300)


def _is_running() -> bool:
    return _state() not in ("inactive", "failed")


def _state() -> str:
    return run("systemctl", "show", "--value", "--property=ActiveState", "named").strip()
