"""The machine as the last reconciliation left it. The watcher compares the machine with this."""

from dataclasses import dataclass
from pathlib import Path

from designate_bind.network import iproute, ledger, netplan
from designate_bind.plan.model import Address, digest
from designate_bind.system import files, paths, store

_WATCHED_FILES = {
    Path("/etc/bind"): ("named.conf*", "*.key", "db.designate-bind-*"),
    Path("/etc/netplan"): ("*.yaml",),
    Path("/usr/sbin"): ("named",),
    Path("/var/lib/juju"): ("agents",),  # changes when hacluster's unit has gone
    paths.STATE: ("*",),
}


@dataclass(frozen=True)
class Network:
    addresses: tuple[Address, ...] = ()
    # A digest of the settings and routes that decide how a service IP must be held.
    settings: str = ""


@dataclass(frozen=True, kw_only=True)
class Baseline:
    network: Network
    # A digest of when each watched file last changed.
    files: str
    named_answers: bool
    serves: tuple[Address, ...]
    # The mode of the failover manager in use, and its fingerprint.
    mode: str
    failover: str
    # What the watcher had found out about peers and zones. See findings.py.
    findings: str = ""
    # When the charm must run even if nothing changes (Unix time).
    due: int | None = None
    # Whether something has failed, so that the charm must try again.
    failed: bool = False
    # The addresses that the charm is waiting for another host to free.
    conflicts: tuple[Address, ...] = ()
    # Whether the charm is waiting for the failover manager.
    awaits_failover: bool = False


def save(baseline: Baseline) -> None:
    store.save(paths.BASELINE, baseline)


def load() -> Baseline | None:
    """Return None after a boot, during a reconciliation, and after one that died."""
    return store.load_if_valid(Baseline, paths.BASELINE)


def forget() -> None:
    files.remove(paths.BASELINE)


def stamp() -> int | None:
    """Return a number that changes whenever a baseline is saved, or None if there is none."""
    return files.stamp(paths.BASELINE)


def network() -> Network:
    interfaces, record = iproute.interfaces(), ledger.load()
    restrictions = [iproute.arp_restriction(name) for name in record.frontend.values()]
    settings = digest(restrictions, bool(record.on_lo) and netplan.is_safe(interfaces))
    return Network(tuple(sorted(iproute.locate(interfaces))), settings)


def file_stamps() -> str:
    watched = (
        path
        for directory, patterns in _WATCHED_FILES.items()
        for pattern in patterns
        for path in directory.glob(pattern)
        if path != paths.DELETED_ZONES
    )
    return digest(sorted((str(path), files.stamp(path)) for path in watched))
