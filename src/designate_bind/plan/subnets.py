"""Which units an address fits, or why it fits none."""

from dataclasses import dataclass
from enum import Enum, auto

from netaddr import IPAddress, IPNetwork

from designate_bind.plan.address_list import ListedAddress
from designate_bind.plan.model import Address, Cidr, Reports, Unit, unit_number


class Reason(Enum):
    OUTSIDE = auto()
    INSIDE = auto()
    ANNOUNCED = auto()
    NOT_A_HOST = auto()
    WRONG_PREFIX = auto()
    NETWORK = auto()
    BROADCAST = auto()
    GATEWAY = auto()
    OWN_ADDRESS = auto()


@dataclass(frozen=True)
class InvalidAddress:
    entry: ListedAddress
    reason: Reason
    # The subnets or the unit that the reason is about.
    about: tuple[str, ...]


class Subnets:
    """The units' subnets, and the addresses in them that are taken."""

    def __init__(self, reports: Reports, is_routed: bool = False):
        """With `is_routed`, an address outside every subnet fits every unit."""
        self._routed_to = frozenset(reports if is_routed else ())
        self._units_on: dict[Cidr, list[Unit]] = {}
        self._gateways: set[Address] = set()
        self._own: dict[Address, Unit] = {}
        for unit in sorted(reports, key=unit_number):
            for subnet in reports[unit].subnets:
                self._units_on.setdefault(subnet, []).append(unit)
            self._gateways.update(reports[unit].gateways)
            self._own.update(dict.fromkeys(reports[unit].own_addresses, unit))
        self._networks = {cidr: IPNetwork(cidr) for cidr in self._units_on}

    def units(self, address: Address) -> frozenset[Unit]:
        """Return the units that can hold the address."""
        if self.is_routed(address):
            return self._routed_to
        usable = (
            cidr for cidr, fault in self._faults(ListedAddress(address)).items() if not fault
        )
        return frozenset(unit for cidr in usable for unit in self._units_on[cidr])

    def is_routed(self, address: Address) -> bool:
        return bool(self._routed_to) and not self._faults(ListedAddress(address))

    def check_routed(self, entry: ListedAddress) -> InvalidAddress | None:
        """Return why the units cannot announce the entry's address, or None if they can."""
        if entry.address in self._own:
            return InvalidAddress(entry, Reason.OWN_ADDRESS, (self._own[entry.address],))
        if around := tuple(self._faults(entry)):
            return InvalidAddress(entry, Reason.INSIDE, around)
        return None if entry.prefix is None else InvalidAddress(entry, Reason.NOT_A_HOST, ())

    def check(self, entry: ListedAddress) -> InvalidAddress | None:
        """Return why no unit can hold the entry's address, or None if some unit can."""
        faults = list(self._faults(entry).values())
        if not faults:
            version = IPAddress(entry.address).version
            alike = [cidr for cidr, subnet in self._networks.items() if subnet.version == version]
            return InvalidAddress(entry, Reason.OUTSIDE, tuple(sorted(alike or self._networks)))
        return faults[0] if all(faults) else None

    def _faults(self, entry: ListedAddress) -> dict[Cidr, InvalidAddress | None]:
        """Check the entry in each subnet that contains its address."""
        address = IPAddress(entry.address)
        around = (cidr for cidr, subnet in self._networks.items() if address in subnet)
        return {cidr: self._fault(entry, address, cidr) for cidr in around}

    def _fault(
        self, entry: ListedAddress, address: IPAddress, cidr: Cidr
    ) -> InvalidAddress | None:
        subnet = self._networks[cidr]
        if entry.address in self._own:
            return InvalidAddress(entry, Reason.OWN_ADDRESS, (self._own[entry.address],))
        if entry.address in self._gateways:
            return InvalidAddress(entry, Reason.GATEWAY, (cidr,))
        # A point-to-point subnet has neither a network address nor a broadcast address.
        if int(address) == subnet.first and subnet.size > 2:
            return InvalidAddress(entry, Reason.NETWORK, (cidr,))
        if int(address) == subnet.last and subnet.size > 2 and subnet.version == 4:
            return InvalidAddress(entry, Reason.BROADCAST, (cidr,))
        if entry.prefix not in (None, subnet.prefixlen):
            return InvalidAddress(entry, Reason.WRONG_PREFIX, (cidr,))
        return None
