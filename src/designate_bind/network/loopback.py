"""The form that a service IP has on lo.

Juju writes a machine's first address into every relation, and sorts secondary addresses last.
So each IPv4 service IP is secondary: it follows an *anchor*, a loopback address that names the
service IP as its peer. An anchor makes no route, and nothing listens on it.
"""

from collections.abc import Collection

from designate_bind.network import iproute
from designate_bind.network.iproute import LO, Entry, Interface
from designate_bind.plan.model import ANCHORS, Address, ip
from designate_bind.system import files, paths


def anchored(lo: Interface) -> set[Address]:
    """Return the service IPs that have an anchor."""
    return {entry.peer for entry in lo.entries if entry.peer and ip(entry.address) in ANCHORS}


def additions(lo: Interface, wanted: Collection[Address], scope: str) -> list[str]:
    """Return the commands that put addresses on lo, or correct their form."""
    entries, commands = _by_service_ip(lo), []
    for address in wanted:
        present = entries.get(address, [])
        if ip(address).version == 6:
            # With a route of its own, a failover manager would take lo for the address's link.
            if not any({"deprecated", "noprefixroute"} <= entry.flags for entry in present):
                commands.append(f"{iproute.link_addition(address, LO, 128)} noprefixroute")
        elif not any(_is_right(entry, address, scope) for entry in present):
            commands += [iproute.deletion(entry, LO) for entry in present]
            commands += [_anchor(address, scope), f"address add {address}/32 dev lo scope {scope}"]
    return commands


def deletions(
    lo: Interface, unwanted: Collection[Address], spare_anchors: bool = False
) -> list[str]:
    entries = _by_service_ip(lo)
    found = (entry for address in unwanted for entry in entries.get(address, ()))
    return [iproute.deletion(entry, LO) for entry in found if not (spare_anchors and entry.peer)]


def prepare_boot(in_netplan: Collection[Address]) -> None:
    """Store the anchors that must be there before netplan's addresses."""
    if commands := [f"{_anchor(a, 'global')}\n" for a in in_netplan if ip(a).version == 4]:
        files.write(paths.ANCHORS, "".join(sorted(commands)))
    else:
        files.remove(paths.ANCHORS)


def _anchor(address: Address, scope: str) -> str:
    local = ANCHORS[int(ip(address)) % ANCHORS.num_addresses]
    return f"address replace {local} peer {address}/32 dev lo scope {scope} noprefixroute"


def _is_right(entry: Entry, address: Address, scope: str) -> bool:
    return entry.address == address and entry.scope == scope and "secondary" in entry.flags


def _by_service_ip(lo: Interface) -> dict[Address, list[Entry]]:
    """Secondary entries come first, since deleting a primary one can take them along."""
    found: dict[Address, list[Entry]] = {}
    for entry in sorted(lo.entries, key=lambda entry: "secondary" not in entry.flags):
        if entry.has_host_prefix:
            address = entry.peer if entry.peer and ip(entry.address) in ANCHORS else entry.address
            found.setdefault(address, []).append(entry)
    return found
