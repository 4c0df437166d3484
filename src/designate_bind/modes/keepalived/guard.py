"""Tell keepalived how fit this unit is. The guard needs no hook, and keepalived runs no script."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from designate_bind.modes.keepalived import manager, vrrp_files
from designate_bind.modes.keepalived.hearing import Hearing
from designate_bind.modes.keepalived.priority import Condition
from designate_bind.named.watch import HoldBack, Named, NamedWatch
from designate_bind.plan.model import Vrrp
from designate_bind.system import daemon, files, paths, store, systemd, unit_flags
from designate_bind.system.commands import HostError
from designate_bind.zones import exchange

logger = logging.getLogger(__name__)

_TICKS_UNTIL_FROZEN = 5

_WORDS = {
    Condition.WELL: "is well",
    Condition.HELD_BACK: "is held back, because named has just failed",
    Condition.WITHDRAWN: "is drained, or its zones have yet to be checked",
    Condition.LACKS_ZONES: "lacks zones",
    Condition.HUNG: "has a named that does not answer",
}


def run_forever() -> None:
    published = store.load_or_default(Vrrp, vrrp_files.FINDINGS)
    named = NamedWatch(Named.ANSWERS if files.read(vrrp_files.UNFIT) == "0" else Named.STOPPED)
    hearing, hold_back, pulse = Hearing(published), HoldBack(), _Pulse()
    daemon.in_background(hearing.run_forever)
    said = stamps = None
    while True:
        daemon.promise(60)
        state = named.check()
        condition = _condition(state, hold_back.applies(state is Named.ANSWERS, time.monotonic()))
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


def _condition(named: Named, is_held_back: bool) -> Condition:
    if named is not Named.ANSWERS or paths.NAMED_DEAF.exists():
        return Condition.HUNG
    is_level = exchange.is_level()
    if not is_level and exchange.result().is_current:
        return Condition.LACKS_ZONES
    if not is_level or files.read(vrrp_files.ELIGIBLE) != "1":
        return Condition.WITHDRAWN
    return Condition.HELD_BACK if is_held_back else Condition.WELL


def _why_unfit(named: Named, hearing: Hearing) -> str | None:
    """Return why this unit must not have an address even if no other unit is left."""
    if time.monotonic() < hearing.removed_until:
        return "its peers say that it has been removed"
    if named is Named.STOPPED:
        return "named is not running"
    if not (flags := unit_flags.load()).seeded:
        return "it has never had the zones"
    # Its addresses are a peer's by a grant now, and that peer may advertise none of them.
    if flags.upgrading and not flags.drained and files.read(vrrp_files.ELIGIBLE) == "0":
        return "it has stepped aside for an upgrade"
    return None if hearing.has_probed else "it has yet to probe the addresses"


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
