"""Tell keepalived how fit this unit is. The guard needs no hook, and keepalived runs no script."""

import enum
import logging
import select
import socket
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from designate_bind.modes.keepalived import manager, vrrp_files
from designate_bind.modes.keepalived.hearing import Hearing
from designate_bind.modes.keepalived.priority import Condition, HoldBack
from designate_bind.named import liveness, service
from designate_bind.plan.model import LOOPBACK, Vrrp
from designate_bind.system import daemon, files, paths, store, systemd, unit_flags
from designate_bind.system.commands import HostError
from designate_bind.zones import exchange

logger = logging.getLogger(__name__)

_TICK = 0.2
# Count ticks and not seconds, or a pause of the whole machine would look like a fault.
_TICKS_UNTIL_HUNG, _TICKS_UNTIL_FROZEN = 3, 5

_WORDS = {
    Condition.WELL: "is well",
    Condition.HELD_BACK: "is held back, because named has just failed",
    Condition.WITHDRAWN: "is drained, or its zones have yet to be checked",
    Condition.LACKS_ZONES: "lacks zones",
    Condition.HUNG: "has a named that does not answer",
}


class _Named(enum.Enum):
    ANSWERS = enum.auto()
    HUNG = enum.auto()
    STOPPED = enum.auto()


def run_forever() -> None:
    published = store.load_or_default(Vrrp, vrrp_files.FINDINGS)
    hearing, named, hold_back, pulse = Hearing(published), _NamedWatch(), HoldBack(), _Pulse()
    daemon.in_background(hearing.run_forever)
    said = stamps = None
    while True:
        daemon.promise(60)
        state = named.check()
        condition = _condition(state, hold_back.applies(state is _Named.ANSWERS, time.monotonic()))
        unfit = _why_unfit(state, hearing)
        words = f"takes no address, because {unfit}" if unfit else _WORDS[condition]
        were_replaced = said is not None and _stamps() != stamps
        if words != said or were_replaced:
            # In this order, a unit that comes back never starts too high.
            files.write(vrrp_files.CONDITION, f"{condition:d}")
            files.write(vrrp_files.UNFIT, f"{bool(unfit):d}")
            logger.info("For keepalived, this unit %s", said := words)
            stamps = _stamps()
        if were_replaced:
            # keepalived takes a missing file for "well", and stops watching a removed directory.
            systemd.control("try-reload-or-restart", "--no-block", vrrp_files.SERVICE)
        found = replace(hearing.findings, is_well=condition is Condition.WELL and not unfit)
        if found != published:
            store.save(vrrp_files.FINDINGS, found)
            _write_metrics(found)
            for peer in sorted(set(found.blocked) - set(published.blocked)):
                logger.info("%s is up, and VRRP does not get through to it", peer)
            published = found
        if pulse.has_stopped():
            logger.error("Killing keepalived: it is frozen, and a peer has taken its addresses")
            systemd.control("kill", "--signal=KILL", vrrp_files.SERVICE)
        named.wait()


def _write_metrics(found: Vrrp) -> None:
    registry, meaning = CollectorRegistry(), "The peer is up, and VRRP does not get through."
    blocked = Gauge("designate_bind_vrrp_blocked", meaning, ["peer"], registry=registry)
    for peer in found.blocked:
        blocked.labels(peer).set(1)
    write_to_textfile(str(vrrp_files.METRICS), registry)


def _stamps() -> tuple[int | None, ...]:
    return files.stamp(vrrp_files.CONDITION), files.stamp(vrrp_files.UNFIT)


def _condition(named: _Named, is_held_back: bool) -> Condition:
    if named is not _Named.ANSWERS or paths.NAMED_DEAF.exists():
        return Condition.HUNG
    is_level = exchange.is_level()
    if not is_level and exchange.result().is_current:
        return Condition.LACKS_ZONES
    if not is_level or files.read(vrrp_files.ELIGIBLE) != "1":
        return Condition.WITHDRAWN
    return Condition.HELD_BACK if is_held_back else Condition.WELL


def _why_unfit(named: _Named, hearing: Hearing) -> str | None:
    """Return why this unit must not have an address even if no other unit is left."""
    if time.monotonic() < hearing.removed_until:
        return "its peers say that it has been removed"
    if named is _Named.STOPPED:
        return "named is not running"
    if not unit_flags.load().seeded:
        return "it has never had the zones"
    return None if hearing.has_probed else "it has yet to probe the addresses"


class _NamedWatch:
    """Asks named five times a second, and keeps a connection open that ends when named does."""

    def __init__(self) -> None:
        self._udp = liveness.udp_socket(LOOPBACK)
        self._udp.settimeout(_TICK)
        self._tcp: socket.socket | None = None
        self._state = _Named.ANSWERS if files.read(vrrp_files.UNFIT) == "0" else _Named.STOPPED
        self._misses = 0

    def wait(self) -> None:
        """Wait for the next check, or until named closes the connection."""
        if self._misses:
            return  # the check has waited already
        if self._tcp is None:
            time.sleep(_TICK)
            with suppress(OSError):
                self._tcp = socket.create_connection((LOOPBACK, 53), _TICK)
        elif select.select([self._tcp], [], [], _TICK)[0]:
            self._tcp.close()
            self._tcp = None

    def check(self) -> _Named:
        try:
            self._udp.send(liveness.QUERY)
            is_right = liveness.is_noerror(self._udp.recv(512))
        except TimeoutError:
            self._misses += 1
            is_overdue = self._misses >= _TICKS_UNTIL_HUNG and not service.is_reconfiguring()
            if is_overdue and self._state is _Named.ANSWERS:
                self._state = _Named.HUNG
            return self._state
        except OSError:
            is_right = False
        if self._misses:  # late replies would hide the next fault
            self._udp.close()
            self._udp, self._misses = liveness.udp_socket(LOOPBACK), 0
            self._udp.settimeout(_TICK)
        # A starting named replies before its zones are loaded. systemd knows when they are.
        if is_right and (self._state is not _Named.STOPPED or systemd.state("named") == "active"):
            self._state = _Named.ANSWERS
        else:
            self._state = _Named.STOPPED
        return self._state


class _Pulse:
    """Notices a frozen keepalived. One that has an address runs ten times a second."""

    def __init__(self) -> None:
        self._last, self._still = None, 0

    def has_stopped(self) -> bool:
        reading = _processor_time()
        self._still = self._still + 1 if reading and reading == self._last else 0
        self._last = reading
        # One with no address may rest, and may wake up to take an address just now.
        is_suspect = self._still == _TICKS_UNTIL_FROZEN and manager.masters()
        return bool(is_suspect) and _processor_time() == reading


def _processor_time() -> str | None:
    with suppress(HostError):  # the process has just ended
        if pid := (files.read(vrrp_files.PID) or "").strip():
            return files.read(Path("/proc", pid, "schedstat"))
    return None


if __name__ == "__main__":
    daemon.main(run_forever)
