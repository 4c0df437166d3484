"""Set up and instruct the two programs that the agent scrapes: BIND's exporter, and `metrics`."""

import logging
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from designate_bind.plan.model import Address
from designate_bind.plan.model import digest
from designate_bind.system import files
from designate_bind.system import packages
from designate_bind.system import store
from designate_bind.system import systemd
from designate_bind.system.commands import HostError
from designate_bind.system.commands import run

logger = logging.getLogger(__name__)

BIND_PORT, SERVICE_PORT = 9119, 9120

_PACKAGE = "prometheus-bind-exporter"  # also the name of its program and its service
_METRICS = "designate-bind-metrics.service"
_OVERRIDE = systemd.UNITS / f"{_PACKAGE}.service.d/designate-bind.conf"
_WATCHED = files.STATE / "watched.json"
_STARTED = files.STATE / "exporters.json"
_BLOCKED = files.RUNTIME / "blocked.json"
_FAILURES = files.RUNTIME / "exporter-failures.json"
_FIRST_RETRY, _LONGEST_RETRY = 60, 3600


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
class _Blocked:
    messages: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Started:
    """A digest of what each exporter was started with. A step that fails is not recorded."""

    metrics: str = ""
    bind: str = ""


@dataclass(frozen=True)
class _Failures:
    count: int = 0
    retry_at: int = 0


def watch(addresses: dict[Address, Watch]) -> None:
    store.save(_WATCHED, _Watched(addresses))


def save_blocked(messages: dict[str, str]) -> None:
    store.save(_BLOCKED, _Blocked(messages))


def blocked() -> dict[str, str]:
    """Return the message of each blocked status that this unit has set, by the status's owner."""
    return store.load_or_default(_Blocked, _BLOCKED).messages


def watched() -> dict[Address, Watch]:
    return store.load_or_default(_Watched, _WATCHED).addresses


def install(templates: Path, code_version: str) -> int | None:
    """Start the exporters, or restart one that a refresh of the charm has changed.

    If that has failed, return when to try again (Unix time).
    """
    last, now = store.load_or_default(_Failures, _FAILURES), int(time.time())
    if now < last.retry_at:
        return last.retry_at
    try:
        _install(templates, code_version)
    except HostError as error:
        logger.error("Cannot set up the exporters: %s", error)
        retry_at = now + min(_FIRST_RETRY << min(last.count, 10), _LONGEST_RETRY)
        store.save(_FAILURES, _Failures(last.count + 1, retry_at))
        return retry_at
    files.remove(_FAILURES)
    return None


def _install(templates: Path, code_version: str) -> None:
    started = store.load_or_default(_Started, _STARTED)
    # Our own exporter comes first, because the alerts need no other and apt may fail.
    unit = (templates / _METRICS).read_text()
    metrics = digest(unit, code_version)
    if started.metrics != metrics:
        files.write(systemd.UNITS / _METRICS, unit)
        _start(_METRICS)
        store.save(_STARTED, _Started(metrics, started.bind))

    override = (templates / "bind-exporter.conf").read_text()
    override = override.format(port=BIND_PORT, metrics_port=SERVICE_PORT)
    if started.bind != digest(override):
        # Before the package, which starts its service at once, and on every address by default.
        files.write(_OVERRIDE, override)
        if not packages.is_installed(_PACKAGE):
            packages.install([_PACKAGE])
        _start(_PACKAGE)
        store.save(_STARTED, _Started(metrics, digest(override)))


def remove() -> None:
    """Stop the exporters. The package stays, with the override that keeps it to loopback."""
    if not _WATCHED.exists():
        return
    files.remove(_STARTED)
    files.remove(_FAILURES)
    if shutil.which(_PACKAGE):
        run("systemctl", "disable", "--now", _PACKAGE)
    if (systemd.UNITS / _METRICS).exists():
        run("systemctl", "disable", "--now", _METRICS)
        files.remove(systemd.UNITS / _METRICS)
    files.remove(_WATCHED)


def _start(service: str) -> None:
    run("systemctl", "enable", service)  # which also has systemd read the files again
    run("systemctl", "restart", service)
