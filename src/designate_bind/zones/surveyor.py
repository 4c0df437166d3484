"""Gather what this unit, its peers and the primaries have, and mend the zones here."""

import logging
import random
import time
from collections.abc import Collection, Mapping

from designate_bind.plan.lists import few
from designate_bind.plan.model import Address
from designate_bind.zones import decision, repairs, rndc
from designate_bind.zones.agenda import Copies
from designate_bind.zones.decision import Answer, Step, Survey, Verb
from designate_bind.zones.own_zones import OwnZones
from designate_bind.zones.peer_lists import PeerLists
from designate_bind.zones.primaries import Primaries
from designate_bind.zones.zone import Inventory

logger = logging.getLogger(__name__)

_SAMPLE = 30
_DEEDS = {
    Verb.COPY: "Copied {zones} from {peer}",
    Verb.ADD: "Added {zones}, which {peer} has",
    Verb.REMOVE: "Removed {zones}, which Designate no longer has",
    Verb.REFRESH: "Asked named to refresh {zones}",
    Verb.RETRANSFER: "Asked named to fetch {zones} anew",
}


class Surveyor:
    def __init__(self) -> None:
        self.own, self.peers, self.primaries = OwnZones(), PeerLists(), Primaries()
        self._versions, self._differing = (), set[str]()

    def differences(self, peers: Collection[Address], insist: bool) -> set[str]:
        """Return the zones in which this unit differs from a peer, or has no data."""
        self.own.look()
        self.peers.update(peers, insist)
        if (versions := (self.own.version, *self.peers.serials.items())) != self._versions:
            found = decision.differences(self.own.inventory, self.peers.inventories.values())
            if missing := found - self.own.zones.keys():
                found -= missing & rndc.configured_names()
            self._differing, self._versions = found, versions
        return self._differing

    def copies(self, name: str) -> Copies:
        return tuple(unit.zones.get(name) for unit in self.units())

    def gather(
        self, names: Collection[str], peer_count: int, waited: Mapping[str, float]
    ) -> Survey:
        """Ask named, and then the primaries, about these zones."""
        self.own.ask(names)
        answers, sample = self._ask_primaries(names), []
        if any(answer.serial is None for answer in answers.values()):
            others = list({name for unit in self.units() for name in unit.zones} - answers.keys())
            sample = random.sample(others, min(len(others), _SAMPLE))
        return Survey(
            here=self.own.inventory,
            peers=self.peers.inventories,
            has_silent_peer=len(self.peers.inventories) < peer_count,
            answers=answers | self._ask_primaries(sample),
            sample=sample,
            waited=waited,
            overdue=self.own.overdue(names),
            now=int(time.time()),
        )

    def apply(
        self,
        steps: Mapping[str, Step],
        is_idle: bool,
        on_progress: repairs.OnProgress = lambda *_: None,
    ) -> dict[str, str]:
        """Carry out the steps, and return the zones that have failed, each with the reason."""
        due = [step for step in steps.values() if step.verb in _DEEDS]
        refused = [step.zone for step in steps.values() if step.verb is Verb.REFUSED]
        due += [Step(Verb.REFRESH, zone) for zone in refused[:1]]  # is named refused too?
        if not due:
            return {}
        # The survey has taken time. Leave alone what Designate has changed meanwhile.
        surveyed = dict(self.own.zones)
        self.own.look()
        due = [s for s in due if self.own.zones.get(s.zone.name) == surveyed.get(s.zone.name)]
        with repairs.staging():
            errors = repairs.carry_out(due, self.own.inventory, is_idle, on_progress)
        self.own.look(replaced=[step.zone.name for step in due if step.peer])
        copied = {step.zone.name for step in due if step.verb is Verb.COPY} - errors.keys()
        errors |= dict.fromkeys(self.own.await_data(copied), "named does not load its copy")
        added = {step.zone.name for step in due if step.peer} - errors.keys()
        errors |= dict.fromkeys(added - self.own.zones.keys(), "named does not keep it")
        _log([step for step in due if step.zone.name not in errors], errors)
        return errors

    def units(self) -> tuple[Inventory, ...]:
        return (self.own.inventory, *self.peers.inventories.values())

    def _ask_primaries(self, names: Collection[str]) -> dict[str, Answer]:
        zones = filter(None, (next(filter(None, self.copies(name)), None) for name in names))
        return {zone.name: answer for zone in zones if (answer := self.primaries.ask(zone))}


def _log(done: list[Step], errors: dict[str, str]) -> None:
    for verb, peer in dict.fromkeys((step.verb, step.peer) for step in done):
        names = [step.zone.name for step in done if (step.verb, step.peer) == (verb, peer)]
        logger.info(_DEEDS[verb].format(zones=few(names, 5), peer=peer))
    if errors:
        logger.warning("Cannot mend %s: %s", few(sorted(errors), 1), errors[min(errors)])
