"""The machines and their network, in place of network/addresses.py and agent/keeper.py."""

from dataclasses import dataclass, field
from functools import cache

from designate_bind.plan.model import ip, network

FIRST, SECOND, SIX = "192.0.2.0/24", "198.51.100.0/24", "2001:db8::/64"


@dataclass(eq=False)
class Host:
    number: int
    subnets: tuple
    zone: str = ""

    powered: bool = True
    named_works: bool = True
    disk_works: bool = True
    hears_vrrp: bool = True
    has_session: bool = True
    drained: bool = False
    # Goes up whenever the operator drains, pauses or resumes the unit.
    stamp: int = 0
    paused: bool = False
    evacuations: int = 0
    # Whether the last hook offered the machine to the failover managers.
    eligible: bool = False
    has_just_booted: bool = False

    # The ledger: what the charm has configured, and what a failover manager may bring up.
    holds: set = field(default_factory=set)
    noted: set = field(default_factory=set)
    for_failover: bool = False
    # The kernel's addresses. A failover manager sees only those on the link.
    on_lo: set = field(default_factory=set)
    on_link: set = field(default_factory=set)
    # The anycast addresses. They are no part of `up`, since any number of hosts may have one.
    routed: set = field(default_factory=set)

    # For each log of the model, the entry that the last hook saw.
    cursor: dict = field(default_factory=dict)
    # The peers that a new unit has yet to see join.
    unmet: set = field(default_factory=set)
    # The reasons for another hook: a plain wake-up, claims that met a conflict, the peers that
    # the last hook found off, and the peers that it could not hand an address to.
    retry: bool = False
    conflicts: dict = field(default_factory=dict)
    found_off: tuple = ()
    unreached: tuple = ()

    def __post_init__(self):
        self.unit, self.node = f"bind/{self.number}", f"node{self.number}"
        self.mac = f"52:54:00:00:00:{self.number:02x}"
        self.own_addresses = _own_addresses(self.subnets, self.number)

    @property
    def answers(self):
        return self.powered and self.named_works and not self.paused

    @property
    def up(self):
        return self.on_lo | self.on_link if self.powered else set()

    @property
    def failover_held(self):
        return ((self.on_link & self.noted) | self.routed) - self.holds

    @property
    def held(self):
        return self.holds | (self.on_link & self.noted) | self.routed

    def fits(self, address):
        return _fits(self.subnets, address)

    def expect_from_failover(self, now, listed):
        self.noted = {*now, *self.failover_held, *self.noted.intersection(listed)}

    def drop(self, addresses):
        self.holds -= addresses
        self.on_lo -= addresses
        self.on_link -= addresses

    def start(self, address):
        """Bring the address up, as a failover manager does."""
        self.on_link.add(address)
        self.retry = True

    def stop(self, address):
        """Take the manager's copy away. The keeper puts back a copy that the charm needs."""
        if not (address in self.on_lo and self.needs_copy(address)):
            self.on_link.discard(address)
        self.retry = True

    def needs_copy(self, address):
        return self.for_failover or address not in self.on_lo or ":" in address


class Network:
    def __init__(self):
        self.hosts = {}
        # The addresses that machines other than the units answer for.
        self.strangers = set()
        # The hosts of the units that are being removed. Each answers until its peers do.
        self.leavers = {}

    def is_taken(self, address, me, allowed_macs=()):
        """Probe, and return whether any other machine answers for the address."""
        return address in self.strangers or any(
            host is not me and host.powered and host.mac not in allowed_macs
            for host in (*self.hosts.values(), *self.leavers.values())
            if address in host.on_lo or address in host.on_link
        )

    def hold(self, host, keep, claims, leave, on_lo, for_failover):
        """Do what `addresses.hold` does. Return the claims that a full disk has stopped."""
        up, ours = host.up, host.held
        host.drop(ours.difference(keep, leave))
        host.holds.intersection_update(keep)
        host.on_lo.intersection_update(keep)
        host.for_failover, host.conflicts, stopped = for_failover, {}, set()
        for address, macs in claims.items():
            if address not in up and self.is_taken(address, host, macs):
                host.conflicts[address] = macs
                host.holds.discard(address)
            elif address not in up and not host.disk_works:
                stopped.add(address)
            elif address not in up or address in ours:
                host.holds.add(address)
                (host.on_lo.add if address in on_lo else host.on_lo.discard)(address)
                up.add(address)
        for address in host.holds & up:
            if host.needs_copy(address):
                host.on_link.add(address)
            elif address not in leave:
                host.on_link.discard(address)
        return stopped

    def boot(self, host):
        """Bring up what is in netplan, and drop what has found another holder."""
        host.drop({address for address in host.on_lo if self.is_taken(address, host)})
        host.on_link = set(filter(host.needs_copy, host.on_lo))
        host.has_just_booted = True

    def peers_off(self, host):
        """Return the units that share a subnet with the host, and do not answer."""
        off = (peer for peer in self.hosts.values() if not peer.powered)
        return tuple(sorted(peer.unit for peer in off if set(peer.subnets) & set(host.subnets)))

    def reaches(self, unit):
        return unit in self.hosts and self.hosts[unit].answers


@cache
def _own_addresses(subnets, number):
    return tuple(str(network(subnet)[100 + number]) for subnet in subnets)


@cache
def _fits(subnets, address):
    return any(ip(address) in network(subnet) for subnet in subnets)
