"""The link on which each service IP answers, and the copy that some need there.

The kernel answers ARP for an address on lo, but answers IPv6 neighbour discovery only for an
address on the link. A failover manager looks for an address only on the link.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from designate_bind.network import iproute
from designate_bind.network.iproute import Interface, Interfaces
from designate_bind.network.ledger import Ledger
from designate_bind.plan.model import Address, Cidr, ip, network, subnet_around


def find(
    addresses: Iterable[Address], ledger: Ledger, interfaces: Interfaces
) -> dict[Address, Interface]:
    """Return each address's link: the one that has the unit's own address in its subnet.

    That need not be the link of the last hook, which may have been renamed or bridged since.
    """
    service_ips = {*ledger.addresses, *ledger.failover_managed, *ledger.left}
    own = [
        (link, network(f"{address}/{prefix}", strict=False))
        for link in interfaces.values()
        for address, prefix in link.addresses.items()
        if link.mac and address not in service_ips
    ]
    found = {}
    for address in addresses:
        subnet = subnet_around(address, ledger.frontend)
        last = interfaces.get(ledger.frontend[subnet]) if subnet else None
        candidates = [
            link
            for link, around in own
            # DHCPv6 gives an address with no prefix.
            if ip(address) in around or (subnet and around[0] in network(subnet))
            if last is None or last.is_port or link is last
        ]
        if candidates:
            found[address] = min(candidates, key=lambda link: (link.is_port, link is not last))
    return found


def failover_prefix(address: Address, link: Interface, ledger: Ledger) -> int:
    """Return the prefix length that a failover manager gives the address.

    Pacemaker neither sees nor stops a copy with another length.
    """
    # The ledger lacks the subnet if the last hook ran while the unit had no lease.
    on_link = (
        Cidr(str(network(f"{entry.address}/{entry.prefix}", strict=False)))
        for entry in link.entries
        if not entry.has_host_prefix
    )
    subnet = subnet_around(address, ledger.frontend) or subnet_around(address, on_link)
    is_ipv4 = ip(address).version == 4
    return network(subnet).prefixlen if subnet and is_ipv4 else ip(address).max_prefixlen


def changes(
    addresses: Collection[Address],
    ledger: Ledger,
    interfaces: Interfaces,
    spared: Collection[Address],
) -> Iterator[str]:
    """Yield the commands that give each address the copy that it needs, and delete any other.

    A spared address may be a failover manager's too, so it keeps the copy in that manager's form.
    """
    restricted, wanted = cache(iproute.arp_restriction), {}
    homes = find(addresses, ledger, interfaces)
    for address, link in homes.items():
        if ledger.for_failover or ledger.addresses[address] is None:
            wanted[address] = (link.name, failover_prefix(address, link, ledger))
        elif ip(address).version == 6 or restricted(link.name):
            wanted[address] = (link.name, ip(address).max_prefixlen)
    copies = [(entry, name) for name in interfaces for entry in interfaces[name].entries]
    live = {(e.address, name, e.prefix) for e, name in copies if "dadfailed" not in e.flags}
    for address, (name, prefix) in wanted.items():
        if (address, name, prefix) not in live:
            yield iproute.link_addition(address, name, prefix)

    gone = set(ledger.left) - ledger.addresses.keys()
    for entry, name in copies:
        address = entry.address
        if name == iproute.LO or "dynamic" in entry.flags:
            continue
        if address in homes:
            surplus = wanted.get(address) != (name, entry.prefix)
            surplus &= entry.has_host_prefix or address not in spared
        else:
            is_managed = ip(address).version == 6 and address in ledger.failover_managed
            surplus = address in gone and entry.has_host_prefix and not is_managed
        if surplus:
            yield iproute.deletion(entry, name)
