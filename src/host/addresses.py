"""Take, keep and drop this machine's service IPs."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from host import health, kernel, ledger, links, loopback, neighbours, netplan, system
from host.ledger import Ledger
from host.netplan_text import OURS
from host.system import HostError
from service_ips.model import Address, Cidr, Mac, ip


@dataclass(frozen=True)
class Claim:
    interface: str
    # Who may answer for the address without being a rival: the unit that hands it over.
    giver: tuple[Mac, ...] = ()
    # False when Pacemaker is about to take the address. It could not stop a copy on lo.
    on_lo: bool = True


def held() -> list[Address]:
    """What the charm has configured, and what Pacemaker has brought up."""
    record = ledger.load()
    return [*record.addresses, *_inherited(record)]


def inherited() -> list[Address]:
    """What is up by Pacemaker's doing alone."""
    return _inherited(ledger.load())


def known_to_pacemaker() -> list[Address]:
    """Return the held addresses that Pacemaker has, or has had."""
    pacemakers = ledger.load().pacemakers
    return [address for address in held() if address in pacemakers]


def reachable(addresses: Collection[Address]) -> list[Address]:
    """Return the addresses that are up where a client on their subnet can find them."""
    interfaces = kernel.interfaces()
    up, homes = kernel.locate(interfaces), links.find(addresses, ledger.load(), interfaces)
    return [
        address
        for address in addresses
        if address in homes
        and address in (up if ip(address).version == 4 else homes[address].addresses)
    ]


def expect_from_pacemaker(now: Collection[Address], listed: Collection[Address]) -> None:
    """Note that Pacemaker may start these. Earlier notes last while listed or up."""
    with system.lock():
        record = ledger.load()
        noted = {*now, *_inherited(record), *(a for a in record.pacemakers if a in listed)}
        if noted != set(record.pacemakers):
            ledger.save(replace(record, pacemakers=tuple(sorted(noted))))


def rivals(claims: Mapping[Address, Claim]) -> dict[Address, Mac]:
    """Probe, and return the MAC of whoever else answers for an address."""
    interfaces = kernel.interfaces() if claims else {}
    ours = {interface.mac for interface in interfaces.values()}
    found = {}
    for name in {claim.interface for claim in claims.values()} & interfaces.keys():
        asked = [address for address, claim in claims.items() if claim.interface == name]
        for address, macs in neighbours.probe(interfaces[name], asked).items():
            if others := macs - ours - set(claims[address].giver):
                found[address] = min(others)
    return found


def announce(claims: Mapping[Address, Claim]) -> None:
    neighbours.announce({address: claim.interface for address, claim in claims.items()})


def hold(
    keep: Collection[Address],
    claims: Mapping[Address, Claim],
    leave: Collection[Address],
    frontend: Mapping[Cidr, str],
    for_pacemaker: bool,
) -> dict[Address, Mac]:
    """Keep some, bring some up, leave some to Pacemaker, and drop the rest.

    Return the claims that met a rival.
    """
    with system.lock():
        before, ours = ledger.load(), held()
        if not (ours or claims or before != Ledger()):
            return {}
        interfaces = kernel.interfaces()
        up = kernel.locate(interfaces)
        after = replace(
            before,
            addresses={a: where for a, where in before.addresses.items() if a in keep},
            frontend=dict(frontend) or before.frontend,  # a link that is down has no subnet
            for_pacemaker=for_pacemaker,
            in_netplan=netplan.is_safe(interfaces),
        )
        leaving = {address for address in ours if address not in keep and address not in leave}
        missing = {address: claim for address, claim in claims.items() if address not in up}
        try:
            refused = rivals(missing)
        except HostError:
            _change(before, after, leaving, leave)  # letting go needs no probe
            raise

        wanted = after.addresses | {
            address: OURS if claim.on_lo else None
            for address, claim in claims.items()
            if address in missing or address in ours
        }
        after = replace(after, addresses={a: w for a, w in wanted.items() if a not in refused})
        adding = {address: claim for address, claim in missing.items() if address not in refused}
        _change(before, after, leaving, leave, adding)
        return refused


def drop(unwanted: Collection[Address]) -> None:
    with system.lock():
        before = ledger.load()
        after = replace(
            before,
            addresses={a: where for a, where in before.addresses.items() if a not in unwanted},
            pacemakers=tuple(a for a in before.pacemakers if a not in unwanted),
        )
        _change(before, after, set(unwanted), spared=after.addresses)


def arrange(record: Ledger, addresses: Collection[Address], spared: Collection[Address]) -> None:
    """Give these addresses the form that the ledger asks for. Additions come first."""
    interfaces = kernel.interfaces()
    lo, scope = interfaces[kernel.LO], "global" if record.in_netplan else "host"
    strays = (loopback.anchored(lo) | set(record.left_lo)) - set(record.on_lo)
    kernel.apply(
        [
            *loopback.additions(lo, [a for a in addresses if record.addresses[a]], scope),
            *links.changes(addresses, record, interfaces, spared),
            *loopback.deletions(lo, strays),
        ]
    )


def _inherited(record: Ledger) -> list[Address]:
    candidates = [address for address in record.pacemakers if address not in record.addresses]
    interfaces = kernel.interfaces().values() if candidates else ()
    up = {a for link in interfaces if link.mac for a in link.addresses if a not in link.leases}
    return [address for address in candidates if address in up]


def _change(
    before: Ledger,
    after: Ledger,
    leaving: set[Address],
    spared: Collection[Address],
    adding: Mapping[Address, Claim] = {},
) -> None:
    # First, so that an address goes whatever else fails. One to add may have failed DAD.
    kernel.delete(leaving | adding.keys())
    on_links = {a: where for a, where in before.addresses.items() if where and where != OURS}
    left_lo = set(before.on_lo) - set(after.on_lo)
    after = replace(
        after,
        addresses={address: where and OURS for address, where in after.addresses.items()},
        left_lo=tuple(sorted({*before.left_lo, *left_lo} - set(after.on_lo))),
        left_link=before.left_link | on_links,
        settled=before.settled and not (left_lo or on_links),
    )
    if after != before:
        ledger.save(after)
    if not after.settled:
        netplan.forget(after.left_lo)
    # Pacemaker may have stopped an address that is not on lo. Only a new claim brings it back.
    live = {*after.on_lo, *adding, *kernel.locate(kernel.interfaces())}
    arrange(after, [address for address in after.addresses if address in live], spared)
    health.answering(adding, patience=2)  # draw no client here before named listens
    announce(adding)
    try:
        _store(after)
    finally:
        announce(adding)  # a second time, since a broadcast can be lost


def _store(record: Ledger) -> None:
    """Make the files agree with the ledger, for the next boot."""
    in_netplan = record.on_lo if record.in_netplan else []
    earlier = (*record.on_lo, *record.left_lo)
    try:
        system.flush(ledger.FILE)
        loopback.prepare_boot(in_netplan)
        if not (record.settled and netplan.is_stored(in_netplan)):
            netplan.store(in_netplan, earlier, record.left_link)
    except HostError:
        with suppress(HostError):  # on a full disk, no file is better than one that is out of date
            netplan.store((), earlier, record.left_link)
        raise
    if not record.settled:
        ledger.save(replace(record, settled=True))
