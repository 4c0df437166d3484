"""The service IPs that this machine holds through netplan: the only ones it ever removes."""

import fcntl
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from host import health, kernel, neighbours, netplan, system
from host.system import HostError
from service_ips.model import Address, Mac

_LEDGER = system.STATE / "addresses.json"


@dataclass(frozen=True)
class _Ledger:
    """Written before the host changes, so that a run that dies is finished by the next."""

    addresses: dict[Address, netplan.Definition] = field(default_factory=dict)
    settled: bool = True


@dataclass(frozen=True)
class Claim:
    interface: str
    # Who may answer for the address without being a rival: the unit that hands it over.
    giver: tuple[Mac, ...] = ()


def held() -> list[Address]:
    return list(system.load(_Ledger, _LEDGER).addresses)


def rivals(claims: Mapping[Address, Claim]) -> dict[Address, Mac]:
    """Probe, and return the MAC of whoever else answers for an address."""
    interfaces = kernel.interfaces()
    ours = {interface.mac for interface in interfaces.values()}
    found = {}
    for name in {claim.interface for claim in claims.values()} & interfaces.keys():
        asked = [address for address, claim in claims.items() if claim.interface == name]
        for address, macs in neighbours.probe(interfaces[name], asked).items():
            if others := macs - ours - set(claims[address].giver):
                found[address] = min(others)
    return found


def hold(
    keep: Collection[Address], claims: Mapping[Address, Claim], again: bool = False
) -> dict[Address, Mac]:
    """Keep these, bring those up, and drop the rest. Return the claims that met a rival.

    With `again`, write and activate the configuration even if it seems to be in place.
    """
    with _lock():
        ledger = system.load(_Ledger, _LEDGER)
        interfaces = kernel.interfaces()
        up = kernel.locate(interfaces)
        wanted = {address: where for address, where in ledger.addresses.items() if address in keep}
        missing = {address: claim for address, claim in claims.items() if address not in up}
        try:
            refused = rivals(missing)
        except HostError:
            _change(ledger, wanted, {}, again)  # letting go needs no probe
            raise

        adding = {a: claim.interface for a, claim in missing.items() if a not in refused}
        places = {address: up[address] for address in wanted if address in up} | adding
        defined = {name: netplan.definition(interfaces[name]) for name in set(places.values())}
        for address, name in places.items():
            if where := defined[name]:
                wanted[address] = where
        wanted = {address: where for address, where in wanted.items() if address not in refused}
        _change(ledger, wanted, {a: name for a, name in adding.items() if a in wanted}, again)
        return refused


def drop(unwanted: Collection[Address]) -> None:
    with _lock():
        ledger = system.load(_Ledger, _LEDGER)
        rest = {a: where for a, where in ledger.addresses.items() if a not in unwanted}
        _change(ledger, rest, {}, again=False)


def _change(
    ledger: _Ledger,
    wanted: dict[Address, netplan.Definition],
    adding: dict[Address, str],
    again: bool,
) -> None:
    text = netplan.render(wanted)
    in_place = ledger.settled and wanted == ledger.addresses and system.read(netplan.FILE) == text
    if in_place and not adding and not (again and wanted):
        return

    # First, so that an address goes even when the disk is full or netplan is broken.
    leaving = ledger.addresses.keys() - wanted.keys()
    _delete(leaving | adding.keys())
    if text:
        netplan.check(text)
    system.save(_LEDGER, _Ledger(ledger.addresses | wanted, settled=False))
    try:
        netplan.store(text)
    except HostError:
        system.save(_LEDGER, _Ledger(ledger.addresses, settled=False))
        raise
    for address, name in adding.items():
        kernel.add(address, name)
    health.answering(adding, patience=2)  # draw no client here before named listens
    neighbours.announce(adding)
    netplan.activate(leaving)
    neighbours.announce(adding)  # a second time, since a broadcast can be lost
    _delete(leaving)  # networkd knew them until now, and a link flap may have revived them
    system.save(_LEDGER, _Ledger(wanted))


def _delete(unwanted: Collection[Address]) -> None:
    for interface in kernel.interfaces().values() if unwanted else ():
        for address in {*interface.addresses, *interface.failed}.intersection(unwanted):
            kernel.delete(address, interface)


@contextmanager
def _lock() -> Iterator[None]:
    """Keep the check at boot and a hook from changing addresses at once."""
    path = system.RUNTIME / "lock"
    try:
        path.parent.mkdir(exist_ok=True)
        file = path.open("w")
    except OSError as error:
        raise HostError(f"cannot write {path}: {error.strerror}") from error
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
