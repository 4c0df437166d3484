"""Set up and instruct the two programs that the agent scrapes: BIND's exporter, and `metrics`."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from host import system
from host.system import run
from service_ips.model import Address, digest

BIND_PORT, SERVICE_PORT = 9119, 9120

_PACKAGE = "prometheus-bind-exporter"  # also the name of its program and its service
_METRICS = "designate-bind-metrics.service"
_UNITS = Path("/etc/systemd/system")
_OVERRIDE = _UNITS / f"{_PACKAGE}.service.d/designate-bind.conf"
_WATCHED = system.STATE / "watched.json"
_STARTED = system.STATE / "exporters.json"


@dataclass(frozen=True)
class Watch:
    """What this unit expects of one service IP."""

    on_subnet: bool
    wanted: bool
    # From when it should answer (Unix time).
    due: int


@dataclass(frozen=True)
class _Watched:
    addresses: dict[Address, Watch] = field(default_factory=dict)


@dataclass(frozen=True)
class _Started:
    """A digest of what each exporter was started with. A step that fails is not recorded."""

    metrics: str = ""
    bind: str = ""


def watch(addresses: dict[Address, Watch]) -> None:
    system.save(_WATCHED, _Watched(addresses))


def watched() -> dict[Address, Watch]:
    return system.load(_Watched, _WATCHED).addresses


def install(charm_dir: Path) -> None:
    """Start the exporters, or restart one that a refresh of the charm has changed."""
    templates, started = charm_dir / "templates", system.load(_Started, _STARTED)
    # This one first, because the alerts need no other and apt may fail.
    unit = (templates / _METRICS).read_text()
    metrics = digest(unit, [path.read_bytes() for path in sorted(charm_dir.glob("src/*/*.py"))])
    if started.metrics != metrics:
        system.write(_UNITS / _METRICS, unit)
        _start(_METRICS)
        system.save(_STARTED, _Started(metrics, started.bind))

    override = (templates / "bind-exporter.conf").read_text()
    override = override.format(port=BIND_PORT, metrics_port=SERVICE_PORT)
    if started.bind != digest(override):
        # Before the package, which starts its service at once, and on every address by default.
        system.write(_OVERRIDE, override)
        if not system.is_installed(_PACKAGE):
            system.install_packages([_PACKAGE])
        _start(_PACKAGE)
        system.save(_STARTED, _Started(metrics, digest(override)))


def remove() -> None:
    """The package stays, switched off, and with the override that keeps it to loopback."""
    if not _WATCHED.exists():
        return
    system.remove(_STARTED)
    if shutil.which(_PACKAGE):
        run("systemctl", "disable", "--now", _PACKAGE)
    if (_UNITS / _METRICS).exists():
        run("systemctl", "disable", "--now", _METRICS)
        system.remove(_UNITS / _METRICS)
    system.remove(_WATCHED)


def _start(service: str) -> None:
    run("systemctl", "enable", service)  # which also has systemd read the files again
    run("systemctl", "restart", service)
