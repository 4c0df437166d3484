"""What can be broken in the service. A mode adds its own kinds, in its own folder."""

from dataclasses import dataclass
from typing import ClassVar

from designate_bind.plan.lists import few
from designate_bind.plan.model import Address, Mac, Unit


@dataclass(frozen=True)
class Problem:
    # The status: what is wrong, then what to do. It may name the fields and properties.
    text: ClassVar[str]
    level: ClassVar[str] = "blocked"
    # Whether the application's status has room to count the served addresses too.
    has_count: ClassVar[bool] = True

    # The unit that has the problem.
    unit: Unit


@dataclass(frozen=True)
class Outage(Problem):
    """Clients cannot rely on these addresses."""

    dark: tuple[Address, ...]

    @property
    def addresses(self) -> str:
        return few(self.dark, 1)


class DeadHolder(Outage):
    text = "No answer from {addresses}: {unit} is down; start it, or run evacuate"


class DeadSoleHolder(DeadHolder):
    text = "No answer from {addresses}: {unit} is down; start it, or add a unit on its subnet"
    has_count = False


class CutOffHolder(Outage):
    text = "No answer from {addresses}: {unit} is cut off; check its link and firewall"


class Dropped(Outage):
    text = "No answer from {addresses} on {unit}; check firewall and allowed address pairs"


@dataclass(frozen=True)
class Stranger(Outage):
    text = "{addresses} is also in use by {mac}; free it or change service-ips"
    mac: Mac


class Stuck(Outage):
    text = "{unit} cannot serve {addresses}; see its status"


@dataclass(frozen=True)
class Intruder(Problem):
    text = "{address} was added on {unit} by {origin}; remove it there"
    address: Address
    origin: str


class DeadUnit(Problem):
    text = "{unit} is down, and holds up a change; start it, or run evacuate"


class CutOff(Problem):
    text = "{unit} reaches no gateway or peer; check its link and firewall"


@dataclass(frozen=True)
class Unreached(Problem):
    text = "Cannot move {address} to {unit}; check firewall and allowed address pairs"
    address: Address


class DownTarget(Problem):
    text = "Tenants' changes fail while {unit} is down or paused; bring it back, or remove it"


@dataclass(frozen=True)
class FewZones(Problem):
    text = (
        "Only {number} of about {expected} zones are back;"
        " refill, or run skip-seeding accept-loss=true"
    )
    has_count = False
    number: int
    expected: int


@dataclass(frozen=True)
class ZoneProblem(Problem):
    number: int
    example: str
    reason: str

    @property
    def zones(self) -> str:
        return self.example + f" and {self.number - 1} more" * (self.number > 1)


class LacksZones(ZoneProblem):
    text = "{unit} lacks zone {zones}: {reason}; fix this, or run sync-zones on it"
    has_count = False


class ExpiredZones(ZoneProblem):
    text = "No unit has data for zone {zones}; check Designate and its port 5354"


class BehindZones(ZoneProblem):
    text = "Zone {zones} is behind Designate on {unit}: {reason}; fix this"
    has_count = False


class DisputedZones(ZoneProblem):
    text = "A peer has deleted zone {zones}, and Designate is silent; check its port 5354"
    has_count = False


class UnconfirmedZones(ZoneProblem):
    text = "Designate lacks zone {zones}; if that is right, run sync-zones prune=true on {unit}"
    has_count = False


class RefusedZones(ZoneProblem):
    text = "Designate refuses every zone; check its database and query_enforce_tsig"


class UncopiedZones(ZoneProblem):
    text = "Cannot copy zone {zones}: {reason}; add it with rndc, or delete it on the peers"
    has_count = False


# By the field of `ZoneHealth` that counts each.
OF_ZONES = {
    "lacking": LacksZones,
    "expired": ExpiredZones,
    "behind": BehindZones,
    "disputed": DisputedZones,
    "unconfirmed": UnconfirmedZones,
    "refused": RefusedZones,
    "uncopied": UncopiedZones,
}
