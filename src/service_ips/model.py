"""What peers tell each other: each unit's report, and the leader's plan.

These classes are the stored format. A new field needs a default; any other change
needs a new format number and a migration (see wire.py).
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
Node = NewType("Node", str)  # a machine, as Pacemaker knows it
Name = NewType("Name", str)  # of a resource or constraint of ours in Pacemaker

ip = cache(ipaddress.ip_address)
network = cache(ipaddress.ip_network)


def unit_number(unit: Unit) -> int:
    return int(unit.rpartition("/")[2])


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def list_id(addresses: Iterable[Address]) -> str:
    """Name a list of addresses, whatever its order."""
    return digest(sorted(addresses))


@dataclass(frozen=True)
class Confirmation:
    """An operator's go-ahead for one list, given on one unit."""

    serial: int
    list_id: str
    for_all: bool = False

    def unless_edited(self, listed_id: str | None) -> "Confirmation":
        """A further edit voids it. The serial stays, so that the next one is higher."""
        return self if listed_id == self.list_id else Confirmation(self.serial, "")


@dataclass(frozen=True)
class Offer:
    """The list of zones that a unit last drew up, and the requests that it answers."""

    requests: tuple[str, ...] = ()
    count: int = 0


@dataclass(frozen=True)
class Report:
    """What one unit is and holds."""

    # The newest change to a grant of this unit's that it has acted on.
    revision: int = 0
    subnets: tuple[Cidr, ...] = ()
    gateways: tuple[Address, ...] = ()
    own_addresses: tuple[Address, ...] = ()
    macs: tuple[Mac, ...] = ()
    zone: str = ""
    node: Node | None = None
    # Whether its IPaddr2 can skip duplicate address detection. Ubuntu 22.04's cannot.
    nodad: bool = False
    ready: bool = False
    drained: bool = False
    # Configured on the host, so up now or after a reboot.
    holds: tuple[Address, ...] = ()
    # Of those, what Pacemaker brought up or left behind.
    inherited: tuple[Address, ...] = ()
    # Up, and answering over UDP and TCP.
    serves: tuple[Address, ...] = ()
    # Granted, and stuck until the operator acts; the unit's status says why.
    failed: tuple[Address, ...] = ()
    # Its machine kept it from bringing an address up, and it has brought none up since.
    faulty: bool = False
    confirmation: Confirmation | None = None
    # The revision of the cluster plan that it has passed on to hacluster.
    published: int = 0
    # Where peers reach it.
    address: Address | None = None
    seeded: bool = False
    had_zones: bool = False
    request: str = ""
    offer: Offer = Offer()
    # The peers whose machines did not answer when this unit had addresses to give away.
    absent: tuple[Unit, ...] = ()
    # A service IP that Juju takes for this unit's address, and may give to Designate.
    mistaken_for: Address | None = None

    @property
    def available(self) -> bool:
        return self.ready and not self.drained


Reports = Mapping[Unit, Report]


@dataclass(frozen=True)
class Grant:
    """The units that may hold one address. No other unit may.

    owner   giver   revoked
    A       -                 A holds it
    B       A       no        B takes it, while A keeps it
    B       A       yes       B has it, and A lets go
    -       A       yes       A lets go, and nobody takes it
    """

    owner: Unit | None
    giver: Unit | None = None
    revoked: bool = False
    # The revision of the plan that last changed this grant.
    since: int = 0


@dataclass(frozen=True)
class Resource:
    """An address that hacluster is asked to run."""

    since: int
    # The units that it fits: its home, then where it goes next.
    ranking: tuple[Unit, ...] = ()
    # Whether it has appeared in the CIB.
    seen: bool = False
    nodad: bool = False


@dataclass(frozen=True)
class ClusterPlan:
    """What every unit asks of hacluster."""

    revision: int = 0
    resources: dict[Address, Resource] = field(default_factory=dict)
    nodes: dict[Unit, Node] = field(default_factory=dict)
    # Whether the health agent is to run, and whether the constraints are to be made.
    watched: bool = False
    steered: bool = False
    # In the order to delete them, each with the revision that first asked for it.
    deleted: dict[Name, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Cib:
    """What Pacemaker has of ours, as one node sees it. It is never stored."""

    quorate: bool
    online: frozenset[Node]
    health: dict[Node | None, bool]
    # Each address that has a resource, with the nodes that run it.
    running: dict[Address, tuple[Node, ...]]
    names: frozenset[Name]
    offline: frozenset[Node] = frozenset()


@dataclass(frozen=True)
class Plan:
    """The leader's decisions. Units act on `grants` and `cluster` alone."""

    revision: int = 0
    leader: Unit | None = None
    hacluster: bool = False
    # Once true, a unit with nobody to copy from may not start empty.
    had_zones: bool = False
    # The last value of the option that parsed; None until there has been one.
    listed_id: str | None = None
    # Whether that list may go into force whole, without a further confirmation.
    approved: bool = False
    in_force: tuple[Address, ...] = ()
    staged: tuple[Address, ...] | None = None
    # The serial of each unit's last confirmation that was used or voided.
    spent: dict[Unit, int] = field(default_factory=dict)
    # No longer in force, and still served until their turn to go.
    retiring: tuple[Address, ...] = ()
    # Where each address in force should end up, and a digest of what that was worked out from.
    target: dict[Address, Unit] = field(default_factory=dict)
    basis: str = ""
    # In the order in which their owners took them.
    grants: dict[Address, Grant] = field(default_factory=dict)
    cluster: ClusterPlan = field(default_factory=ClusterPlan)
