"""Which units an address fits, and why it fits none."""

from dataclasses import dataclass
from enum import Enum, auto

from service_ips.model import Address, Cidr, Reports, Unit, ip, network, unit_number
from service_ips.parsing import Entry


class Reason(Enum):
    OUTSIDE = auto()
    WRONG_PREFIX = auto()
    NETWORK = auto()
    BROADCAST = auto()
    GATEWAY = auto()
    OWN_ADDRESS = auto()


@dataclass(frozen=True)
class Misfit:
    entry: Entry
    reason: Reason
    # The subnets or the unit that the reason speaks of.
    about: tuple[str, ...]


class Fit:
    """The units' subnets, and the addresses in them that are taken."""

    def __init__(self, reports: Reports):
        self._units_on: dict[Cidr, list[Unit]] = {}
        self._gateways: set[Address] = set()
        self._own: dict[Address, Unit] = {}
        for unit in sorted(reports, key=unit_number):
            for subnet in reports[unit].subnets:
                self._units_on.setdefault(subnet, []).append(unit)
            self._gateways.update(reports[unit].gateways)
            self._own.update(dict.fromkeys(reports[unit].own_addresses, unit))

    def units(self, address: Address) -> frozenset[Unit]:
        subnets = [s for s in self._around(address) if not self._misfit_in(s, Entry(address))]
        return frozenset(unit for subnet in subnets for unit in self._units_on[subnet])

    def misfit(self, entry: Entry) -> Misfit | None:
        misfits = [self._misfit_in(subnet, entry) for subnet in self._around(entry.address)]
        if not misfits:
            version = ip(entry.address).version
            alike = [subnet for subnet in self._units_on if network(subnet).version == version]
            return Misfit(entry, Reason.OUTSIDE, tuple(sorted(alike or self._units_on)))
        return misfits[0] if all(misfits) else None

    def _around(self, address: Address) -> list[Cidr]:
        return [subnet for subnet in self._units_on if ip(address) in network(subnet)]

    def _misfit_in(self, cidr: Cidr, entry: Entry) -> Misfit | None:
        subnet, address = network(cidr), ip(entry.address)
        point_to_point = subnet.max_prefixlen - subnet.prefixlen <= 1
        if entry.address in self._own:
            return Misfit(entry, Reason.OWN_ADDRESS, (self._own[entry.address],))
        if entry.address in self._gateways:
            return Misfit(entry, Reason.GATEWAY, (cidr,))
        if address == subnet.network_address and not point_to_point:
            return Misfit(entry, Reason.NETWORK, (cidr,))
        if address == subnet.broadcast_address and subnet.version == 4 and not point_to_point:
            return Misfit(entry, Reason.BROADCAST, (cidr,))
        if entry.prefix not in (None, subnet.prefixlen):
            return Misfit(entry, Reason.WRONG_PREFIX, (cidr,))
        return None
