"""The interface of a failover manager on this machine."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from designate_bind.plan.deployment import Deployment
from designate_bind.plan.policy import Policy
from designate_bind.plan.model import Address
from designate_bind.plan.model import Plan
from designate_bind.plan.model import Report
from designate_bind.plan.model import Reports
from designate_bind.plan.model import Unit
from designate_bind.network import addresses


@dataclass(frozen=True)
class Applied:
    """What a manager has been asked for."""

    # The revision of the failover plan.
    revision: int = 0
    # When to ask again, because the manager has not done it all (Unix time).
    retry_at: int | None = None


class Manager:
    """The manager of netplan mode, which manages no address. A real manager overrides this."""

    policy: ClassVar[type[Policy]] = Policy
    # Whether another charm provides the manager.
    needs_relation: ClassVar[bool] = False

    # These are called only on the manager that is in use.

    def observe(self, unit: Unit | None = None) -> Policy:
        """Return the manager's policy, with what the manager runs now. `unit` is this unit."""
        return Policy()

    def apply(self, plan: Plan, observed: Policy) -> Applied:
        """Pass the committed plan on to the manager."""
        return Applied()

    def local_addresses(self, granted: Collection[Address]) -> list[Address]:
        """Return the addresses that are here by a manager's doing.

        Without a manager, this includes what the unit has taken over and has no grant for yet.
        """
        taken_over = set(addresses.known_to_failover()).difference(granted)
        return [*taken_over.union(addresses.failover_held())]

    # This is called only on the managers that are not in use.

    def withdraw(self, plan: Plan, reports: Reports) -> None:
        """Leave nothing with the manager that could bring an address up later."""

    # These are called on every manager, because any may still have an address here.

    def prepare(self, deployment: Deployment, templates: Path) -> None:
        """Install, configure or stop the manager, before the charm changes any address."""

    def amend(self, report: Report) -> Report:
        """Return the unit's report, with what this manager adds to it."""
        return report

    def follow_links(self) -> None:
        """Adapt to a change of the machine's interfaces, without a hook."""

    def set_eligible(self, eligible: bool) -> None:
        """Offer this machine for addresses, or withdraw it."""

    def runs_here(self) -> dict[Address, bool] | None:
        """Return whether each managed address should be up here. None means no answer."""
        return None

    def detach(self) -> None:
        """Prepare for the manager to go away. The addresses must stay where they are."""

    def leave(self) -> bool:
        """Make the manager leave this machine for good. Return whether it has our addresses."""
        return False

    def uninstall(self) -> None:
        """Undo `prepare`."""
