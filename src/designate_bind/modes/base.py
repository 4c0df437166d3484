"""A mode's effects on this machine. plan/policy.py has the other half of a mode: its decisions."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar

from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Report, Unit, digest
from designate_bind.plan.policy import Policy
from designate_bind.plan.secret_option import SecretReader


@dataclass(frozen=True)
class Applied:
    # The unit's report, with what the manager adds to it.
    report: Report
    # When to run again, because the manager has not done all that it was asked (Unix time).
    retry_at: int | None = None


class Manager:
    """The manager of netplan mode, which manages no address. A mode overrides these methods.

    Only the first two are for one mode. The others are called on every manager, because any may
    still have an address here.
    """

    policy: ClassVar[type[Policy]] = Policy
    # Whether another charm provides the manager.
    needs_relation: ClassVar[bool] = False
    # Where the manager's program can have a service IP that is not the charm's doing.
    own_settings: ClassVar[Path | None] = None

    def with_options(self, config: Mapping[str, object], read_secret: SecretReader) -> "Manager":
        """Return the manager with the mode's own options. Raise BadValue if any is bad."""
        return self

    def observe(self, unit: Unit) -> Policy:
        """Return the mode's policy, with what the manager runs now. `unit` is this unit."""
        return Policy()

    def prepare(self, deployment: Deployment) -> None:
        """Install, configure or stop the manager, before the charm changes any address."""

    def set_eligible(self, eligible: bool) -> None:
        """Offer this machine for addresses, or withdraw it."""

    def apply(self, deployment: Deployment) -> Applied:
        """Pass the committed plan on to the manager, once the charm has changed the addresses."""
        return Applied(deployment.report)

    def follow_network(self) -> float | None:
        """Adapt to a change of the network, with no hook. Return in how many seconds to retry."""
        return None

    def leave(self, has_heir: bool) -> bool:
        """Make the manager leave this machine for good. Return whether it moves our addresses.

        `has_heir` says that a peer stays.
        """
        return False


def fingerprint(policy: Policy) -> str:
    """Return a value that changes whenever the manager has done something."""
    facts = [getattr(policy, each.name) for each in fields(policy) if each.compare]
    return digest(json.dumps(facts, default=_plain, sort_keys=True))


def _plain(value: object) -> object:
    return sorted(value) if isinstance(value, frozenset) else vars(value)
