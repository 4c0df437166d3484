"""Take, keep and drop this machine's service IPs."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from designate_bind.network import arp_ndp, iproute, ledger, links, loopback, netplan
from designate_bind.network.ledger import Ledger
from designate_bind.network.netplan_text import OURS
from designate_bind.plan.model import Address, Cidr, Mac, ip, stored_as
from designate_bind.system import files, paths, store
from designate_bind.system.commands import HostError


@dataclass(frozen=True)
class Claim:
    """Where and how to bring an address up."""

    interface: str
    # The MACs of the unit that hands the address over. An answer from these is no conflict.
    previous_owner: tuple[Mac, ...] = field(default=(), metadata=stored_as("giver"))
    # False when a failover manager is about to take the address. It could not stop a copy on lo.
    on_lo: bool = True


def held() -> list[Address]:
    """Return what the charm has configured, and what a failover manager has brought up."""
    record = ledger.load()
    return [*record.addresses, *_failover_held(record)]


def up_here() -> list[Address]:
    """Return the held addresses that are on an interface now."""
    up = iproute.locate(iproute.interfaces())
    return [address for address in held() if address in up]


def failover_held() -> list[Address]:
    """Return the addresses that are up only because of a failover manager."""
    return _failover_held(ledger.load())


def routed() -> list[Address]:
    """Return the routed addresses that are up here."""
    return _routed(ledger.load())


def route(wanted: Collection[Address]) -> None:
    """Have these routed addresses on lo, and no others. A boot does not bring them back."""
    with files.lock():
        known, lo = set(ledger.load().routed), iproute.interfaces()[iproute.LO]
        # With this scope, the kernel never sends from such an address unasked.
        additions = loopback.additions(lo, sorted(known.intersection(wanted)), "host")
        iproute.apply([*additions, *loopback.deletions(lo, known.difference(wanted))])


def known_to_failover() -> list[Address]:
    """Return the held addresses that a failover manager has, or has had."""
    failover_managed = ledger.load().failover_managed
    return [address for address in held() if address in failover_managed]


def reachable(addresses: Collection[Address]) -> list[Address]:
    """Return the addresses that are up where a client or a router can find them."""
    record, interfaces = ledger.load(), iproute.interfaces()
    up, homes = iproute.locate(interfaces), links.find(addresses, record, interfaces)
    found = {a for a, link in homes.items() if a in (up if ip(a).version == 4 else link.addresses)}
    found.update(_routed(record))
    return [address for address in addresses if address in found]


def expect_from_failover(now: Collection[Address], listed: Collection[Address]) -> None:
    """Record what a failover manager may start. An earlier record lasts while listed or up."""
    with files.lock():
        record = ledger.load()
        noted = {
            *now,
            *_failover_held(record),
            *(a for a in record.failover_managed if a in listed),
        }
        if noted != set(record.failover_managed):
            ledger.save(replace(record, failover_managed=tuple(sorted(noted))))


def probe(links: Mapping[Address, str]) -> dict[Address, set[Mac]]:
    """Return the MACs of the other machines that answer for each address, on the given link."""
    interfaces = iproute.interfaces() if links else {}
    ours = {interface.mac for interface in interfaces.values()}
    found = {}
    for name in interfaces.keys() & links.values():
        asked = [address for address, link in links.items() if link == name]
        found |= {a: macs - ours for a, macs in arp_ndp.probe(interfaces[name], asked).items()}
    return found


def find_conflicts(claims: Mapping[Address, Claim]) -> dict[Address, Mac]:
    """Probe, and return the MAC of whoever else answers for an address."""
    answers = probe({address: claim.interface for address, claim in claims.items()})
    others = {a: macs.difference(claims[a].previous_owner) for a, macs in answers.items()}
    return {address: min(macs) for address, macs in others.items() if macs}


def claims_for(wanted: Collection[Address]) -> dict[Address, Claim]:
    """Return a claim for each of these addresses whose link is up."""
    homes = links.find(wanted, ledger.load(), iproute.interfaces()) if wanted else {}
    return {address: Claim(link.name) for address, link in homes.items() if link.has_carrier}


def announce(claims: Mapping[Address, Claim]) -> None:
    arp_ndp.announce({address: claim.interface for address, claim in claims.items()})


def hold(
    keep: Collection[Address],
    claims: Mapping[Address, Claim],
    leave: Collection[Address],
    frontend: Mapping[Cidr, str],
    for_failover: bool,
    wait_until_served: Callable[[Collection[Address]], object],
) -> dict[Address, Mac]:
    """Keep some addresses, bring some up, leave some to the failover manager, and drop the rest.

    Return the claims that met a conflict. New addresses are announced only after
    `wait_until_served` has returned, so that no client comes here before named listens.
    """
    with files.lock():
        before, ours = ledger.load(), held()
        if not (ours or claims or before != Ledger()):
            return {}
        interfaces = iproute.interfaces()
        up = iproute.locate(interfaces)
        after = replace(
            before,
            addresses={a: where for a, where in before.addresses.items() if a in keep},
            frontend=dict(frontend) or before.frontend,  # a link that is down has no subnet
            for_failover=for_failover,
            in_netplan=netplan.is_safe(interfaces),
        )
        leaving = {address for address in ours if address not in keep and address not in leave}
        missing = {address: claim for address, claim in claims.items() if address not in up}
        try:
            refused = find_conflicts(missing)
        except HostError:
            _change(before, after, leaving, leave)  # a release needs no probe
            raise

        wanted = after.addresses | {
            address: OURS if claim.on_lo else None
            for address, claim in claims.items()
            if address in missing or address in ours
        }
        after = replace(after, addresses={a: w for a, w in wanted.items() if a not in refused})
        adding = {address: claim for address, claim in missing.items() if address not in refused}
        _change(before, after, leaving, leave, adding, wait_until_served)
        return refused


def pin(wanted: Collection[Address]) -> None:
    """Put a copy of these addresses on lo, where no failover manager can stop it."""
    with files.lock():
        if wanted:
            record = ledger.load()
            # With a copy on the link, the manager would find the address doubled, and restart it.
            pinned = record.addresses | dict.fromkeys(wanted, OURS)
            record = replace(record, addresses=pinned, for_failover=False)
            ledger.save(record)
            arrange(record, wanted, spared=record.addresses)


def drop(unwanted: Collection[Address]) -> None:
    with files.lock():
        before = ledger.load()
        after = replace(
            before,
            addresses={a: where for a, where in before.addresses.items() if a not in unwanted},
            failover_managed=tuple(a for a in before.failover_managed if a not in unwanted),
        )
        _change(before, after, set(unwanted), spared=after.addresses)


def arrange(
    record: Ledger, addresses: Collection[Address], spared: Collection[Address]
) -> list[str]:
    """Give these addresses the form that the ledger asks for. Return the commands that it took."""
    interfaces = iproute.interfaces()
    lo, scope = interfaces[iproute.LO], "global" if record.in_netplan else "host"
    strays = (loopback.anchored(lo) | set(record.left)) - {*record.on_lo, *record.routed}
    if paths.ADDRESSES_WITHHELD.exists():
        # An anchor stays, so that networkd's copy of its service IP is always a secondary one.
        iproute.apply(changes := loopback.deletions(lo, record.on_lo, spare_anchors=True))
        return changes
    changes = [
        *loopback.additions(lo, [a for a in addresses if record.addresses[a]], scope),
        *links.changes(addresses, record, interfaces, spared),
        *loopback.deletions(lo, strays),
    ]
    iproute.apply(changes)
    return changes


def _failover_held(record: Ledger) -> list[Address]:
    candidates = [
        address for address in record.failover_managed if address not in record.addresses
    ]
    interfaces = iproute.interfaces().values() if candidates else ()
    up = {a for link in interfaces if link.mac for a in link.addresses if a not in link.leases}
    up.update(_routed(record))
    return [address for address in candidates if address in up]


def _routed(record: Ledger) -> list[Address]:
    return [a for a in record.routed if a in iproute.interfaces()[iproute.LO].addresses]


def _change(
    before: Ledger,
    after: Ledger,
    leaving: set[Address],
    spared: Collection[Address],
    adding: Mapping[Address, Claim] = {},
    wait_until_served: Callable[[Collection[Address]], object] = lambda _: None,
) -> None:
    # Delete first, so that an address goes whatever else fails. A new address may have failed DAD.
    iproute.delete(leaving | adding.keys())
    left = set(before.on_lo) - set(after.on_lo)
    after = replace(
        after,
        left=tuple(sorted({*before.left, *left} - set(after.on_lo))),
        settled=before.settled and not left,
    )
    if after != before:
        ledger.save(after)
    if not after.settled:
        netplan.forget(after.left)
    # A failover manager may have stopped an address that is not on lo. Only a claim restores it.
    live = {*after.on_lo, *adding, *iproute.locate(iproute.interfaces())}
    arrange(after, [address for address in after.addresses if address in live], spared)
    wait_until_served(adding)
    announce(adding)
    try:
        store_for_boot(after)
    finally:
        announce(adding)  # a second time, since a broadcast can be lost


def store_for_boot(record: Ledger) -> None:
    """Make the files agree with the ledger, for the next boot."""
    in_netplan = record.on_lo if record.in_netplan else []
    earlier = (*record.on_lo, *record.left)
    try:
        store.flush(paths.LEDGER)
        loopback.prepare_boot(in_netplan)
        if not (record.settled and netplan.is_stored(in_netplan)):
            netplan.store(in_netplan, earlier)
    except HostError:
        with suppress(HostError):  # on a full disk, no file is better than one that is out of date
            netplan.store((), earlier)
        raise
    if not record.settled:
        ledger.save(replace(record, settled=True))
