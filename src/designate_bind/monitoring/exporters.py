"""Set up and instruct the two programs that the agent scrapes: BIND's exporter, and `metrics`."""

import logging
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from designate_bind.plan.model import digest
from designate_bind.system import files, packages, paths, store, systemd
from designate_bind.system.commands import HostError, back_off

logger = logging.getLogger(__name__)

BIND_PORT, SERVICE_PORT = 9119, 9120
# The units, the alert rules and the dashboard.
FILES = Path(__file__).parent

_PACKAGE = "prometheus-bind-exporter"  # also the name of its program and its service
_METRICS = "designate-bind-metrics.service"
_OVERRIDE = systemd.UNITS / f"{_PACKAGE}.service.d/designate-bind.conf"
_FIRST_RETRY, _LONGEST_RETRY = 60, 3600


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


def save_blocked(messages: dict[str, str]) -> None:
    store.save(paths.BLOCKED, _Blocked(messages))


def blocked() -> dict[str, str]:
    """Return the message of each blocked status that this unit has set, by the status's owner."""
    return store.load_or_default(_Blocked, paths.BLOCKED).messages


def install(code_version: str) -> int | None:
    """Start the exporters, or restart one that a refresh of the charm has changed.

    If that has failed, return when to try again (Unix time).
    """
    last, now = store.load_or_default(_Failures, paths.EXPORTER_FAILURES), int(time.time())
    if now < last.retry_at:
        return last.retry_at
    try:
        _install(code_version)
    except HostError as error:
        logger.error("Cannot set up the exporters: %s", error)
        retry_at = now + back_off(last.count, _FIRST_RETRY, _LONGEST_RETRY)
        store.save(paths.EXPORTER_FAILURES, _Failures(last.count + 1, retry_at))
        return retry_at
    files.remove(paths.EXPORTER_FAILURES)
    return None


def _install(code_version: str) -> None:
    started = store.load_or_default(_Started, paths.EXPORTERS)
    # Our own exporter comes first, because the alerts need no other and apt may fail.
    metrics = digest((FILES / _METRICS).read_text(), code_version)
    if started.metrics != metrics:
        systemd.install(FILES / _METRICS)
        systemd.control("restart", _METRICS)
        store.save(paths.EXPORTERS, _Started(metrics, started.bind))

    override = (FILES / "bind-exporter.conf").read_text()
    override = override.format(port=BIND_PORT, metrics_port=SERVICE_PORT)
    if started.bind != digest(override):
        # Before the package, which starts its service at once, and on every address by default.
        files.write(_OVERRIDE, override)
        if not packages.is_installed(_PACKAGE):
            packages.install([_PACKAGE])
        systemd.control("enable", _PACKAGE)  # which also has systemd read the files again
        systemd.control("restart", _PACKAGE)
        store.save(paths.EXPORTERS, _Started(metrics, digest(override)))


def remove() -> None:
    """Stop the exporters. The package stays, with the override that keeps it to loopback."""
    if not paths.EXPECTED.exists():
        return
    files.remove(paths.EXPORTERS)
    files.remove(paths.EXPORTER_FAILURES)
    if shutil.which(_PACKAGE):
        systemd.control("disable", "--now", _PACKAGE)
    systemd.uninstall(_METRICS)
    files.remove(paths.EXPECTED)
