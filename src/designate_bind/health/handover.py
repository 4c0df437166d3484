"""Release an address only to a unit that can be reached.

The receiver checks its new address from inside its own machine. Only another machine can tell that
the network drops the address.
"""

import logging
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from designate_bind.named import liveness
from designate_bind.network import addresses
from designate_bind.network.attachment import Attachment
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address, Plan, Unit
from designate_bind.system import paths, store
from designate_bind.system.commands import HostError, back_off

logger = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 20, 600


@dataclass(frozen=True)
class Receivers:
    # The addresses to keep, although the plan says to release them.
    keep: tuple[Address, ...] = ()
    # The units that must get no address for now. The leader undoes the handovers to them.
    unreached: dict[Unit, Address] = field(default_factory=dict)
    next_check: int | None = None


@dataclass(frozen=True)
class _Retry:
    at: int = 0
    failures: int = 0


@dataclass(frozen=True)
class _Retries:
    units: dict[Unit, _Retry] = field(default_factory=dict)


def check(
    deployment: Deployment, attachment: Attachment, serving: Collection[Address]
) -> Receivers:
    """Check the receivers of this unit's handovers. `serving` has the addresses worth keeping."""
    me, plan, reports = deployment.unit, deployment.plan or Plan(), deployment.reports
    leaving = {
        address: grant.owner
        for address, grant in plan.granted_to(me).items()
        if grant.owner and grant.owner != me and grant.owner in reports and not grant.undone
        if address in serving
    }
    unreached = {u: a for u, a in deployment.report.unreached.items() if u in reports and serving}
    if not (leaving or unreached):
        return Receivers()
    link, now = _Link(deployment, attachment), int(time.time())
    retries = dict(store.load_or_default(_Retries, paths.HANDOVER_RETRIES).units)

    # While a handover is open, a refusal stands: the leader may already be undoing that handover.
    for unit in unreached.keys() - leaving.values():
        is_due = now >= retries.get(unit, _Retry()).at
        if unit in plan.evacuated or (is_due and link.reaches_unit(unit, unreached[unit])):
            del unreached[unit]

    open_to = {a: unit for a, unit in leaving.items() if unit not in unreached}
    failed = {a: u for a, u in open_to.items() if a in reports[u].failed and a in reports[u].holds}
    due = {a: unit for a, unit in open_to.items() if plan.grants[a].revoked}
    if (missed := link.not_reached(due)) and not link.is_cut_off(next(iter(missed))):
        failed |= missed
    for unit in set(due.values()) - set(failed.values()):
        retries.pop(unit, None)
    for unit, address in {unit: address for address, unit in failed.items()}.items():
        logger.info("Kept %s: %s cannot be reached on it", address, unit)
        failures = retries.get(unit, _Retry()).failures
        wait = back_off(failures, _FIRST_RETRY, _LONGEST_RETRY)
        unreached[unit], retries[unit] = address, _Retry(now + wait, failures + 1)
    _save(retries)

    checks = (max(retries.get(unit, _Retry()).at, now + _FIRST_RETRY) for unit in unreached)
    keep = tuple(address for address, unit in leaving.items() if unit in unreached)
    return Receivers(keep, unreached, min(checks, default=None))


def _save(retries: dict[Unit, _Retry]) -> None:
    try:
        store.save(paths.HANDOVER_RETRIES, _Retries(retries))
    except HostError as error:  # the addresses must still be able to leave
        logger.error("%s", error)


class _Link:
    """Probes from this machine."""

    def __init__(self, deployment: Deployment, attachment: Attachment):
        self._reports, self._attachment = deployment.reports, attachment

    def not_reached(self, receivers: dict[Address, Unit]) -> dict[Address, Unit]:
        """Return the addresses that their receivers do not answer for."""
        heard = self._answered_by(receivers)
        heard |= self._answered_by({a: u for a, u in receivers.items() if a not in heard})
        units = {unit: address for address, unit in receivers.items()}
        reached = {unit for unit, address in units.items() if self.reaches_unit(unit, address)}
        return {a: unit for a, unit in receivers.items() if a not in heard or unit not in reached}

    def reaches_unit(self, unit: Unit, address: Address) -> bool:
        """Return whether the unit's name server answers on the link of this service IP.

        A query for the service IP itself would not leave this machine, which has the address too.
        """
        link = self._attachment.link_of(address)
        own = [a for a in self._reports[unit].own_addresses if self._attachment.link_of(a) == link]
        return not own or bool(liveness.answering(own, timeout=1.5))

    def is_cut_off(self, address: Address) -> bool:
        """Return whether this unit is the one at fault. Then its own copy serves nobody."""
        link = self._attachment.link_of(address)
        gateways = [a for a in self._attachment.gateways if self._attachment.link_of(a) == link]
        try:
            answers = addresses.probe(dict.fromkeys(gateways, link)) if link else {}
        except HostError:
            return True
        return link is None or (bool(gateways) and not any(answers.values()))

    def _answered_by(self, receivers: dict[Address, Unit]) -> set[Address]:
        links = {a: link for a in receivers if (link := self._attachment.link_of(a))}
        try:
            answers = addresses.probe(links)
        except HostError:
            return set()
        return {a for a, macs in answers.items() if macs & set(self._reports[receivers[a]].macs)}
