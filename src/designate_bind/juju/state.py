"""What a reconciliation has found out. Reports, statuses and actions are made from this."""

from dataclasses import dataclass

from designate_bind.plan.deployment import Deployment
from designate_bind.plan.waits import Wait
from designate_bind.juju.relations.bindings import Attachment
from designate_bind.juju.relations.bindings import Identity
from designate_bind.juju.config import Config
from designate_bind.juju.relations.key_rotation import Rotating
from designate_bind.juju.nameserver import NameServer
from designate_bind.zones.seeding import Offered
from designate_bind.zones.seeding import Progress
from designate_bind.modes.serving import Holdings
from designate_bind.health.coverage import Observed
from designate_bind.system.unit_flags import UnitFlags


@dataclass(frozen=True)
class Machine:
    """The result of each step on this machine. None means that the step failed or did not run."""

    named_answers: bool
    observed: Observed | None
    flags: UnitFlags | None
    attachment: Attachment | None
    identity: Identity | None
    name_server: NameServer | None
    seeding: Progress | None
    offered: Offered | None
    holdings: Holdings | None

    @property
    def paused(self) -> bool:
        return self.flags is not None and self.flags.paused

    @property
    def catching_up(self) -> bool:
        return self.seeding is not None and self.seeding.catching_up

    @property
    def lacks_binding(self) -> bool:
        """Whether Juju has failed to say where the dns-frontend binding is."""
        return self.attachment is not None and not self.attachment.from_juju


@dataclass(frozen=True)
class CharmState:
    config: Config
    # With this unit's new report and, on the leader, the new plan.
    deployment: Deployment
    machine: Machine
    lacks_exporter: bool
    # The first fault of the machine.
    error: str | None
    # Only the leader knows of a rotation of the keys.
    rotating: Rotating | None = None
    # A hacluster unit that is no longer related, and is still on this machine.
    lingering: str | None = None

    def next_wait(self, everyones: bool = True) -> Wait | None:
        return next(self.deployment.waits(self.machine.catching_up, everyones), None)
