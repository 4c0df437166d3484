"""Keep this unit's zones level with Designate: gather, decide, apply, and say what is left.

This runs as a service, with no hook. Seeding is its first round.
"""

import logging
import time
from dataclasses import replace
from typing import Any

from designate_bind.network import addresses
from designate_bind.plan.model import Address, ZoneHealth
from designate_bind.system import daemon, files, systemd
from designate_bind.system.commands import HostError
from designate_bind.zones import (
    agenda,
    decision,
    exchange,
    name_servers,
    notifier,
    peer_lists,
    repairs,
)
from designate_bind.zones.catalog import Catalog
from designate_bind.zones.complaints import Complaints
from designate_bind.zones.decision import Step, Terms
from designate_bind.zones.exchange import Brief, Progress
from designate_bind.zones.relocation import Relocation
from designate_bind.zones.surveyor import Surveyor

logger = logging.getLogger(__name__)

# All in seconds. After a boot, the network may come up later than named.
_ROUND, _PEERS_APPEAR, _LONG_COPY, _TIDYING, _LONGEST_STEP = 1, 5, 15, 600, 1800
_MANY_ZONES = 1000


def run_forever() -> None:
    complaints = Complaints()
    daemon.in_background(complaints.follow)
    while True:
        daemon.promise(_LONGEST_STEP)
        brief = exchange.brief()
        is_wanted = brief and (brief.seeded or brief.peers) and exchange.named_pid()
        if is_wanted and systemd.are_active("named"):
            Synchroniser(complaints).run()
        else:
            time.sleep(0.1)


class Synchroniser:
    """Serves one run of named."""

    def __init__(self, complaints: Complaints):
        self._pid, self._result = exchange.named_pid(), exchange.result()
        self._surveyor, self._agenda, self._complaints = Surveyor(), agenda.Agenda(), complaints
        self._catalog = Catalog(self._surveyor)
        self._relocation = Relocation(self._surveyor.own, self._surveyor.primaries)
        self._began = self._tidied = time.monotonic()
        self._offered: int | None = None
        self._has_begun = self._is_reopening = False

    def run(self) -> None:
        last_error = None
        while self._pid == exchange.named_pid():
            error = None
            for step in (
                self._offer,
                self.round,
                self._follow_designate,
                self._notify_secondaries,
            ):
                daemon.promise(_LONGEST_STEP)
                try:
                    with files.lock("zones"):
                        step(exchange.brief() or Brief())
                except HostError as failure:
                    error = error or str(failure)
            if error and error != last_error:
                logger.error("Cannot keep the zones level: %s", error)
            elif self._pid == exchange.named_pid():  # once may be a named that is stopping
                self._publish(error=error)
            last_error = error
            if self._result.is_current or error:
                time.sleep(_ROUND)

    def round(self, brief: Brief) -> None:
        # Only a round that takes every doubt at once can open the gate.
        surveyor, is_first = self._surveyor, self._is_reopening or not self._result.is_current
        differing = surveyor.differences(brief.peers, insist=is_first)
        if is_first and not surveyor.peers.inventories:
            if not brief.seeded:
                raise HostError("no peer answers on port 53")
            if brief.peers and time.monotonic() < self._began + _PEERS_APPEAR:
                time.sleep(0.1)
                return
        asked, unasked = self._choose(differing, is_first)
        waited = self._agenda.waited(time.monotonic())
        survey = surveyor.gather(asked, len(brief.peers), waited)

        is_idle = is_first and not addresses.reachable(addresses.held())
        steps = decision.decide([*asked, *unasked], survey, Terms(is_idle=is_idle))

        errors = surveyor.apply(steps, is_idle, self._progress(brief, steps))
        self._pid = exchange.named_pid() if is_idle and steps else self._pid

        now = time.monotonic()
        for name in (*asked, *unasked):
            step, error = steps.get(name), errors.get(name, "")
            self._agenda.record(name, surveyor.copies(name), step, error, now)
        # After a long round, the peers may be ahead again.
        is_long = sum(s.follows_peer for s in steps.values()) - len(errors) > repairs.FEW_ZONES
        if not is_first or (self._agenda.is_settled() and not is_long):
            try:
                self._catalog.update(brief)  # before the gate opens, or its serial could go back
            finally:
                self._conclude(is_first)

    def _choose(self, differing: set[str], is_first: bool) -> tuple[list[str], list[str]]:
        """Return the zones to ask Designate about, and those to copy without asking."""
        surveyor, todo, now = self._surveyor, self._agenda, time.monotonic()
        todo.doubt({name: surveyor.copies(name) for name in differing | todo.unresolved()}, now)
        if surveyor.primaries.take_return() or not self._has_begun:
            todo.check_soon(surveyor.own.zones, now)  # every unit may have missed a change
            self._has_begun = True
        todo.check_first(self._complaints.take_new())
        # With no peer to go by, the first round relies on Designate alone.
        most = agenda.UNCHECKED * (1 if surveyor.peers.inventories or not is_first else 10)
        unchecked = todo.take_unchecked(most, surveyor.own.zones)
        doubted, unasked = todo.take_doubted(now, at_once=is_first)
        return list(dict.fromkeys((*doubted, *unchecked))), unasked

    def _progress(self, brief: Brief, steps: dict[str, Step]) -> repairs.OnProgress:
        """Return what a long copy calls. A unit that is serving then gives its addresses away."""
        began = shown_at = time.monotonic()

        def show(peer: Address, done: int, total: int) -> None:
            nonlocal shown_at
            daemon.promise(_LONGEST_STEP)
            now = time.monotonic()
            if not brief.seeded and total > _MANY_ZONES and now >= shown_at:
                self._publish(copying=Progress(brief.peers[peer], done, total))
                shown_at = now + _LONG_COPY
            elif self._result.is_current and self._result.is_level and now > began + _LONG_COPY:
                health = ZoneHealth(len(steps), example=min(steps), reason="the copy is under way")
                self._publish(is_level=False, health=health)

        return show

    def _conclude(self, is_first: bool) -> None:
        last, own = self._result, self._surveyor.own
        health = self._agenda.health(self._complaints.reasons(), time.monotonic())
        # Each answer gives a slightly different time or count, and that must not wake the charm.
        expires_at, before = own.first_expiry(), last.health.expires_at
        is_same = expires_at and before and abs(expires_at - before) < 120
        health = replace(health, expires_at=before if is_same else expires_at)
        count = len(own.zones)
        is_close = last.count is not None and abs(count - last.count) <= last.count // 20
        # A unit that is serving does not give way to a peer that may have lost a zone by mistake.
        was_level = last.is_current and last.is_level
        is_level = not health.lacking and (was_level or not health.disputed)
        self._is_reopening = is_level and not (was_level or is_first)
        if self._is_reopening:
            return
        if health.counts != last.health.counts:
            found = ", ".join(f"{count} {kind}" for kind, count in health.counts.items())
            logger.info("The check of zones finds: %s", found or "all is well")
        self._publish(
            compared=self._pid,
            is_level=is_level,
            health=health,
            count=last.count if is_close else count,
            copying=None,
        )

    def _publish(self, **changes: Any) -> None:
        if (new := replace(self._result, **changes)) != self._result:
            exchange.save_result(new)
            self._result = new

    def _offer(self, brief: Brief) -> None:
        own, peers = self._surveyor.own, self._surveyor.peers.inventories.values()
        own.look()
        if time.monotonic() > self._tidied + _TIDYING:
            self._tidied = time.monotonic()
            own.forget_deletions({zone.file for peer in peers for zone in peer.zones.values()})
            repairs.empty_the_bin()
        if self._offered != own.version and brief.seeded:
            peer_lists.offer(own.inventory)
            self._publish(name_servers=name_servers.find(own.zones.values()))
            self._offered = own.version

    def _follow_designate(self, brief: Brief) -> None:
        if self._result.is_current:
            moved = self._relocation.follow(brief.designate_hosts)
            self._agenda.check_soon(moved, time.monotonic())

    def _notify_secondaries(self, brief: Brief) -> None:
        notifier.follow_addresses(brief, self._surveyor.own.zones.values())
