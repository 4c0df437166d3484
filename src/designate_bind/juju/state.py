"""What a reconciliation has found out. Statuses and the results of actions are made from this."""

from collections.abc import Sequence
from dataclasses import dataclass

from designate_bind.juju.config import Config
from designate_bind.juju.machine import Machine
from designate_bind.juju.relations.key_rotation import Rotating
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.waits import Wait


@dataclass(frozen=True, kw_only=True)
class CharmState:
    config: Config
    # With this unit's new report and, on the leader, the new plan.
    deployment: Deployment
    machine: Machine
    # What has failed in this hook, in order.
    errors: Sequence[str]
    # Only the leader knows of a rotation of the keys.
    rotating: Rotating | None
    # When to try again to set up an exporter that is missing (Unix time).
    exporter_retry_at: int | None
    # A hacluster unit that is no longer related, and is still on this machine.
    lingering: str | None

    def next_wait(self, everyones: bool = True) -> Wait | None:
        return next(self.deployment.waits(self.machine.catching_up, everyones), None)
