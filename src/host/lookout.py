"""Whether the machine is still as the last pass left it."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from host import addresses, health, kernel, ledger, netplan, pacemaker, system
from service_ips.model import Address, Cib, digest

_LAST = system.RUNTIME / "seen.json"
_FILES = {
    Path("/etc/bind"): ("named.conf*", "*.key", "db.designate-bind-*"),
    Path("/etc/netplan"): ("*.yaml",),
    Path("/usr/sbin"): ("named",),
    system.STATE: ("*",),
}


@dataclass(frozen=True)
class _Sight:
    addresses: tuple[Address, ...] = ()
    named_answers: bool = False
    serves: tuple[Address, ...] = ()
    cluster: str = ""
    files: str = ""
    network_settings: str = ""
    # When the charm wants to run even if nothing has changed (Unix time).
    next_look: int | None = field(default=0, compare=False)


def remember(
    named_answers: bool, serves: Iterable[Address], cib: Cib | None, next_look: int | None
) -> None:
    system.save(_LAST, replace(_sight(named_answers, serves, cib), next_look=next_look))


def forget() -> None:
    system.remove(_LAST)


def remembers() -> bool:
    return _LAST.exists()


def pass_is_due() -> bool:
    last = system.load_or_default(_Sight, _LAST)
    if last.next_look is not None and last.next_look <= time.time():
        return True
    still_answers = last.named_answers and health.named_answers_at_once()
    named_answers = still_answers or health.named_answers()
    serves = health.answering(addresses.held()) if named_answers else []
    return _sight(named_answers, serves, pacemaker.read()) != last


def cluster_has_changed() -> bool:
    return _fingerprint(pacemaker.read()) != system.load_or_default(_Sight, _LAST).cluster


def _sight(named_answers: bool, serves: Iterable[Address], cib: Cib | None) -> _Sight:
    interfaces = kernel.interfaces()
    return _Sight(
        tuple(sorted(kernel.locate(interfaces))),
        named_answers,
        tuple(sorted(serves)),
        _fingerprint(cib),
        _file_stamps(),
        _network_settings(interfaces),
    )


def _network_settings(interfaces: kernel.Interfaces) -> str:
    record = ledger.load()
    restrictions = [kernel.arp_restriction(name) for name in record.frontend.values()]
    return digest(restrictions, bool(record.on_lo) and netplan.is_safe(interfaces))


def _fingerprint(cib: Cib | None) -> str:
    if cib is None:
        return ""
    facts = (cib.online, cib.health.items(), cib.running.items(), cib.names)
    return digest(cib.quorate, *map(sorted, facts))


def _file_stamps() -> str:
    stamps = {}
    for directory, patterns in _FILES.items():
        for path in (path for pattern in patterns for path in directory.glob(pattern)):
            with suppress(OSError):
                stamps[str(path)] = path.stat().st_ctime_ns
    return digest(sorted(stamps.items()))
