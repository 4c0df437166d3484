"""What peers tell each other: each unit's report, and the leader's plan.

These classes are the stored format. A new field needs a default, and a renamed field needs
`stored_as`. Any other change needs a new format number and a migration (see codec.py).
"""

import hashlib
import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NewType

Address = NewType("Address", str)  # in canonical form, so equal addresses are equal strings
Cidr = NewType("Cidr", str)
Mac = NewType("Mac", str)
Unit = NewType("Unit", str)
Node = NewType("Node", str)  # a machine's name in a failover manager
Name = NewType("Name", str)  # the name of a resource or constraint in a failover manager

ip = cache(ipaddress.ip_address)
network = cache(ipaddress.ip_network)

LOOPBACK = Address("127.0.0.1")
# Loopback addresses that named must not listen on. See network/loopback.py.
ANCHORS = network("127.53.0.0/16")


def stored_as(key: str) -> dict[str, str]:
    """Return the metadata for a field whose key in stored JSON is not its name."""
    return {"stored_as": key}


def unit_number(unit: Unit) -> int:
    return int(unit.rpartition("/")[2])


def subnet_around(address: Address, subnets: Iterable[Cidr]) -> Cidr | None:
    """Return the narrowest of the subnets that contain the address."""
    around = (subnet for subnet in subnets if ip(address) in network(subnet))
    return max(around, key=lambda subnet: network(subnet).prefixlen, default=None)


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def list_id(addresses: Iterable[Address]) -> str:
    """Return an id for a list of addresses. The order of the list does not matter."""
    return digest(sorted(addresses))


@dataclass(frozen=True)
class Confirmation:
    """An operator's approval of one list, given on one unit."""

    serial: int
    list_id: str
    for_all: bool = False

    def unless_edited(self, listed_id: str | None) -> "Confirmation":
        """Return a void confirmation if the list has changed. The serial must never go down."""
        return self if listed_id == self.list_id else Confirmation(self.serial, "")


@dataclass(frozen=True)
class Backend:
    """How Designate reaches a unit."""

    # The address that the unit gives to Designate. See pool.py.
    target: Address
    # The service IPs on which named admits Designate's commands.
    controls: tuple[Address, ...] = ()
    # Whether named answers.
    is_up: bool = True


@dataclass(frozen=True)
class Fault:
    """A service IP does not work, as a unit finds when it asks over the network."""

    holder: Unit
    # The MAC of a host that answers for the address, and is not a unit.
    stranger: Mac | None = None
    holder_is_silent: bool = False


@dataclass(frozen=True)
class ZoneHealth:
    """How many zones are wrong on a unit, of each kind. plan/problems.py says what each means."""

    lacking: int = 0
    expired: int = 0
    behind: int = 0
    disputed: int = 0
    unconfirmed: int = 0
    refused: int = 0
    uncopied: int = 0
    # One zone of the most pressing kind, and why it is wrong if that is known.
    example: str = ""
    reason: str = ""
    # When the first zone expires (Unix time), if its primaries have not been reached for long.
    expires_at: int | None = None

    # The most pressing first.
    KINDS = ("lacking", "unconfirmed", "refused", "disputed", "expired", "behind", "uncopied")

    @property
    def counts(self) -> dict[str, int]:
        return {kind: getattr(self, kind) for kind in self.KINDS if getattr(self, kind)}


@dataclass(frozen=True)
class Vrrp:
    """What a unit that runs keepalived finds."""

    # The peers' own addresses: those that reply over VRRP, and those that are up and do not.
    heard: tuple[Address, ...] = ()
    blocked: tuple[Address, ...] = ()
    # The addresses that others advertise on the subnet, with their router ids.
    foreign: dict[Address, int] = field(default_factory=dict)
    # Whether the unit has its full priority.
    is_well: bool = False
    # The addresses that keepalived has up here, with their router ids.
    masters: dict[Address, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Session:
    """A unit's BGP session with a router."""

    router: Address
    router_asn: int
    # The unit's own address, and its address of the other family on the same link.
    source: Address
    other_source: Address | None = None
    is_up: bool = False
    has_bfd: bool = False
    # These two are set only once they have lasted for a while.
    fault: str = ""
    lacks_bfd: bool = False


@dataclass(frozen=True)
class Bgp:
    """What a unit that runs BIRD finds."""

    asn: int = 0
    sessions: tuple[Session, ...] = ()
    announced: tuple[Address, ...] = ()
    # The unit would announce these, and no session that is up has their family.
    uncarried: tuple[Address, ...] = ()
    # The announced addresses that the routers deliver to some unit, and those that they do not.
    reached: tuple[Address, ...] = ()
    unreached: tuple[Address, ...] = ()


@dataclass(frozen=True)
class Report:
    """What one unit is and holds."""

    # The newest change to this unit's grants that the unit has acted on.
    revision: int = 0
    subnets: tuple[Cidr, ...] = ()
    gateways: tuple[Address, ...] = ()
    own_addresses: tuple[Address, ...] = ()
    macs: tuple[Mac, ...] = ()
    availability_zone: str = field(default="", metadata=stored_as("zone"))
    node: Node | None = None
    # Whether the failover manager here can skip IPv6 duplicate address detection.
    nodad: bool = False
    ready: bool = False
    drained: bool = False
    # The addresses that are configured on the machine, so up now or after a reboot.
    holds: tuple[Address, ...] = ()
    # The part of `holds` that a failover manager brought up or left behind.
    failover_held: tuple[Address, ...] = field(default=(), metadata=stored_as("inherited"))
    # The addresses that answer over UDP and TCP.
    serves: tuple[Address, ...] = ()
    # The granted addresses that need the operator. The unit's status says why.
    failed: tuple[Address, ...] = ()
    # A fault of the machine kept an address from coming up, and no address has come up since.
    faulty: bool = False
    confirmation: Confirmation | None = None
    # The revision of the failover plan that the unit has passed to the failover manager.
    applied_revision: int = field(default=0, metadata=stored_as("published"))
    # Where peers reach the unit.
    address: Address | None = None
    seeded: bool = False
    had_zones: bool = False
    # Roughly how many zones the unit has.
    zone_count: int | None = None
    # The plan's count of zones, once the operator has said that fewer are right.
    accepted_loss: int = 0
    # None unless Designate is related.
    backend: Backend | None = None
    # The peers whose machines do not answer.
    absent: tuple[Unit, ...] = ()
    # A service IP that Juju takes for this unit's address, and may give to Designate.
    mistaken_for: Address | None = None
    # Only failures are reported. So a move that goes well makes no other unit write.
    faults: dict[Address, Fault] = field(default_factory=dict)
    # The unit reaches neither its gateway nor a peer.
    cut_off: bool = False
    # The units that this unit could not reach in a handover, each with the address.
    unreached: dict[Unit, Address] = field(default_factory=dict)
    zones: ZoneHealth = ZoneHealth()
    # The evacuations that this unit asks for, and how many it has had. See evacuation.py.
    evacuate: dict[Unit, int] = field(default_factory=dict)
    evacuations: int = 0
    # The evacuations that this unit asks for by itself, because it finds the machines dead.
    presumed_dead: dict[Unit, int] = field(default_factory=dict)
    # The machine has died again lately, so it gets only the addresses that no other unit can take.
    resting: bool = False
    # The machine gets a new release of Ubuntu, and its unit runs no hook until that is done.
    upgrading: bool = False
    # With `drained`, this is what a full disk may have failed to keep. The stamp says as of when.
    paused: bool = False
    flags_stamp: int = 0
    # The unit's last own address in each subnet with service IPs that it has dropped out of.
    lost: dict[Cidr, Address] = field(default_factory=dict)
    vrrp: Vrrp | None = None
    bgp: Bgp | None = None
    # The service IPs that something else has added to this machine, each with what added it.
    intruders: dict[Address, str] = field(default_factory=dict)
    # The step of the keys that named has. See rotation.py.
    keys_step: int = 0

    @property
    def available(self) -> bool:
        return self.ready and not self.drained


Reports = Mapping[Unit, Report]


@dataclass(frozen=True)
class Grant:
    """The units that may hold one address. No other unit may.

    owner   previous_owner   revoked
    A       -                          A holds the address
    B       A                no        B takes the address, while A keeps it
    B       A                yes       B has the address, and A releases it
    -       A                yes       A releases the address, and nobody takes it
    """

    owner: Unit | None
    previous_owner: Unit | None = field(default=None, metadata=stored_as("giver"))
    revoked: bool = False
    # The revision of the plan that last changed this grant.
    since: int = 0
    # A move was undone: the owner never let go, so the other unit releases without a check.
    undone: bool = False

    @property
    def units(self) -> list[Unit]:
        return [unit for unit in (self.owner, self.previous_owner) if unit]


@dataclass(frozen=True)
class Resource:
    """An address that the failover manager is asked to run."""

    since: int
    # The units that the address fits: its home first, then its stand-bys.
    ranking: tuple[Unit, ...] = ()
    # Whether the failover manager has created the resource.
    exists: bool = field(default=False, metadata=stored_as("seen"))
    nodad: bool = False
    router_id: int = 0
    # The address is on its way out of the failover manager, and has no stand-by any more.
    closing: bool = False
    # While the manager moves the address to a new home: the unit that it leaves, and that home.
    moving: tuple[Unit, ...] = ()
    # The drained units that may stop announcing a routed address, each with its `flags_stamp`.
    excused: dict[Unit, int] = field(default_factory=dict)


@dataclass(frozen=True)
class FailoverPlan:
    """What every unit asks of the failover manager."""

    revision: int = 0
    resources: dict[Address, Resource] = field(default_factory=dict)
    nodes: dict[Unit, Node] = field(default_factory=dict)
    # How many nodes the manager had, until it has deleted what names those that have left.
    former_nodes: int = 0
    # Whether the manager is to check named's health on each node.
    checks_health: bool = field(default=False, metadata=stored_as("watched"))
    # Whether the manager is to place addresses by health and ranking.
    constrained: bool = field(default=False, metadata=stored_as("steered"))
    # The names to delete, in order, each with the revision that first asked for the deletion.
    deleted: dict[Name, int] = field(default_factory=dict)
    # The mode of the manager that this is for. Empty for the manager behind the ha relation.
    mode: str = ""
    # The addresses from which each unit's manager talks to the others.
    sources: dict[Unit, tuple[Address, ...]] = field(default_factory=dict)

    @property
    def in_use(self) -> bool:
        return any(resource.exists for resource in self.resources.values())


@dataclass(frozen=True)
class Plan:
    """The leader's decisions. Units act only on `grants` and `failover`."""

    revision: int = 0
    leader: Unit | None = None
    # Whether a failover manager is to take over the addresses.
    fails_over: bool = field(default=False, metadata=stored_as("hacluster"))
    # Whether an address outside the units' subnets is announced to the routers.
    is_routed: bool = False
    # Once true, a unit with nobody to copy from may not start empty.
    had_zones: bool = False
    # Roughly how many zones the units have had, and whether they were lost and are not back yet.
    zone_count: int = 0
    refilling: bool = False
    # Where the leader serves the zones. A new unit reads the plan several hooks before any report.
    zone_source: Address | None = None
    # The service IP that each unit gives to Designate. See pool.py.
    pool: dict[Unit, Address] = field(default_factory=dict)
    # The id of the last valid value of service-ips. None until there has been a valid value.
    listed_id: str | None = None
    # Whether that whole list may become active without a further confirmation.
    approved: bool = False
    # The addresses to serve.
    active: tuple[Address, ...] = field(default=(), metadata=stored_as("in_force"))
    staged: tuple[Address, ...] | None = None
    # The serial of each unit's last confirmation that was used or voided.
    spent: dict[Unit, int] = field(default_factory=dict)
    # The addresses that are no longer active, and are served until their turn to go.
    retiring: tuple[Address, ...] = ()
    # Each active address's home, and a digest of the facts that the homes were chosen from.
    target: dict[Address, Unit] = field(default_factory=dict)
    basis: str = ""
    # In the order in which the owners took the addresses.
    grants: dict[Address, Grant] = field(default_factory=dict)
    failover: FailoverPlan = field(default_factory=FailoverPlan, metadata=stored_as("cluster"))
    # The units whose addresses were taken away, and that have not come back. See evacuation.py.
    evacuated: dict[Unit, int] = field(default_factory=dict)
    # Those of them that no operator has evacuated. They come back undrained.
    presumed_dead: tuple[Unit, ...] = ()
    # Each unit's MACs, and the units that are being removed and still answer. See departures.py.
    macs: dict[Unit, tuple[Mac, ...]] = field(default_factory=dict)
    leaving: tuple[Unit, ...] = ()
    # How many evacuations each unit has come back from. A leader may still see older reports.
    returned: dict[Unit, int] = field(default_factory=dict)
    # What the last edit added, if it removed nothing. That may be the start of a renumbering.
    added: tuple[Address, ...] = ()
    # The addresses that were last taken off the list. A zone may still name one.
    removed: tuple[Address, ...] = ()
    # The id of the change that was tried on one address, and may now go on unit by unit.
    tried: str = ""

    @property
    def wanted(self) -> tuple[Address, ...]:
        """The addresses that must still be served."""
        return (*self.active, *self.retiring)

    def granted_to(self, unit: Unit) -> dict[Address, Grant]:
        return {address: grant for address, grant in self.grants.items() if unit in grant.units}
