"""The service IPs on this machine: the only addresses that the charm ever removes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from host import health, kernel, neighbours, netplan, system
from host.system import HostError
from service_ips.model import Address, Mac

_LEDGER = system.STATE / "addresses.json"

# None for an address that is in the kernel alone, on its way to or from Pacemaker.
_Holdings = dict[Address, netplan.Definition | None]


@dataclass(frozen=True)
class _Ledger:
    """Written before the host changes, so that a run that dies is finished by the next."""

    addresses: _Holdings = field(default_factory=dict)
    settled: bool = True
    # What Pacemaker may bring up here, or leave behind.
    pacemakers: tuple[Address, ...] = ()


@dataclass(frozen=True)
class Claim:
    interface: str
    # Who may answer for the address without being a rival: the unit that hands it over.
    giver: tuple[Mac, ...] = ()
    in_netplan: bool = True
    # The prefix to give it in the kernel; None for a host prefix.
    prefix: int | None = None


def held() -> list[Address]:
    """What the charm has configured, and what Pacemaker has brought up."""
    return [*system.load(_Ledger, _LEDGER).addresses, *inherited()]


def inherited() -> list[Address]:
    """What is up by Pacemaker's doing alone."""
    ledger = system.load(_Ledger, _LEDGER)
    candidates = [address for address in ledger.pacemakers if address not in ledger.addresses]
    interfaces = kernel.interfaces().values() if candidates else ()
    up = {a for interface in interfaces for a in interface.addresses if a not in interface.leases}
    return [address for address in candidates if address in up]


def inherited_claims() -> dict[Address, Claim]:
    """What would bring each of Pacemaker's addresses back as it is now."""
    found = inherited()
    return {
        address: Claim(interface.name, prefix=interface.addresses[address])
        for interface in kernel.interfaces().values()
        for address in found
        if address in interface.addresses
    }


def expect_from_pacemaker(now: Collection[Address], listed: Collection[Address]) -> None:
    """Note that Pacemaker may start these. Earlier notes last while listed or up."""
    with system.lock():
        ledger = system.load(_Ledger, _LEDGER)
        noted = {*now, *inherited(), *(a for a in ledger.pacemakers if a in listed)}
        if noted != set(ledger.pacemakers):
            system.save(_LEDGER, replace(ledger, pacemakers=tuple(sorted(noted))))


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


def hold(
    keep: Collection[Address],
    claims: Mapping[Address, Claim],
    leave: Collection[Address] = (),
    again: bool = False,
) -> dict[Address, Mac]:
    """Keep some, bring some up, leave some to Pacemaker, and drop the rest.

    Return the claims that met a rival. With `again`, write and activate the configuration
    even if it seems to be in place.
    """
    with system.lock():
        ledger, ours = system.load(_Ledger, _LEDGER), held()
        interfaces = kernel.interfaces()
        up = kernel.locate(interfaces)
        wanted = {address: where for address, where in ledger.addresses.items() if address in keep}
        leaving = {address for address in ours if address not in keep and address not in leave}
        missing = {address: claim for address, claim in claims.items() if address not in up}
        try:
            refused = rivals(missing)
        except HostError:
            _change(ledger, wanted, leaving)  # letting go needs no probe
            raise

        adding = {a: claim for a, claim in missing.items() if a not in refused}
        places = {a: up[a] for a in claims if a in up and a in ours}
        places |= {address: claim.interface for address, claim in adding.items()}
        defined = {name: netplan.definition(interfaces[name]) for name in set(places.values())}
        for address, name in places.items():
            where = defined[name] if claims[address].in_netplan else None
            wanted[address] = where or wanted.get(address)
        leaving |= wanted.keys() & refused.keys()
        wanted = {address: where for address, where in wanted.items() if address not in refused}
        _change(ledger, wanted, leaving, adding, again)
        _reshape({address: claims[address] for address in places})  # after networkd's turn
        return refused


def drop(unwanted: Collection[Address]) -> None:
    with system.lock():
        ledger = system.load(_Ledger, _LEDGER)
        rest = {a: where for a, where in ledger.addresses.items() if a not in unwanted}
        _change(ledger, rest, set(unwanted))


def revive(claims: Mapping[Address, Claim]) -> None:
    """Bring back at once any of these that has gone, unless it has a new holder."""
    if claims.keys() <= kernel.locate(kernel.interfaces()).keys():
        return
    with system.lock():
        ledger, up = system.load(_Ledger, _LEDGER), kernel.locate(kernel.interfaces())
        ours = {*ledger.addresses, *ledger.pacemakers}
        gone = {a: claim for a, claim in claims.items() if a in ours and a not in up}
        refused = rivals(gone)
        _add({address: gone[address] for address in gone if address not in refused})


def _change(
    ledger: _Ledger,
    wanted: _Holdings,
    leaving: set[Address],
    adding: Mapping[Address, Claim] = {},
    again: bool = False,
) -> None:
    was_on = kernel.locate(kernel.interfaces())
    # First, so that an address goes even when the disk is full or netplan is broken.
    kernel.delete(leaving | adding.keys())
    text = netplan.render({address: where for address, where in wanted.items() if where})
    rewrite = not ledger.settled or system.read(netplan.FILE) != text or (again and bool(text))
    if rewrite and text:
        netplan.check(text)
    if rewrite or adding:
        intent = replace(ledger, addresses=ledger.addresses | wanted, settled=not rewrite)
        system.save(_LEDGER, intent)
    try:
        netplan.store(text)
    except HostError:
        system.save(_LEDGER, replace(ledger, settled=False))
        raise
    _add(adding)
    if rewrite:
        changed = {was_on[a] for a in (*ledger.addresses, *wanted) if a in was_on}
        # An address is on no interface while its link is down, or after a run that died.
        changed |= netplan.interfaces_of(filter(None, ledger.addresses.values()))
        netplan.activate(changed | {claim.interface for claim in adding.values()}, leaving)
        neighbours.announce(adding)  # a second time, since a broadcast can be lost
        kernel.delete(leaving)  # a link flap may have revived them meanwhile
    if rewrite or wanted != ledger.addresses:
        system.save(_LEDGER, replace(ledger, addresses=wanted, settled=True))


def _add(adding: Mapping[Address, Claim]) -> None:
    for address, claim in adding.items():
        kernel.add(address, claim.interface, claim.prefix)
    health.answering(adding, patience=2)  # draw no client here before named listens
    neighbours.announce(adding)


def _reshape(claims: Mapping[Address, Claim]) -> None:
    for interface in kernel.interfaces().values() if claims else ():
        for address, claim in claims.items():
            kernel.reshape(address, interface, claim.prefix)
