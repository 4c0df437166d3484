"""Read the list of service IPs as operators type it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from netaddr import AddrFormatError, IPAddress, IPRange

from designate_bind.plan import lists
from designate_bind.plan.lists import BadValue, quote
from designate_bind.plan.model import Address, ip, list_id

MAX_ADDRESSES = 256

_SHORT_END, _LAST_PART = re.compile(r"[0-9a-fA-F]{1,4}"), re.compile(r"(?<=[.:])[^.:]+$")
_PREFIX = re.compile(r"0|[1-9][0-9]{0,2}")


@dataclass(frozen=True)
class ListedAddress:
    """An address, with the subnet prefix that the operator wrote beside it, if any."""

    address: Address
    prefix: int | None = None

    def __str__(self) -> str:
        return self.address if self.prefix is None else f"{self.address}/{self.prefix}"


@dataclass(frozen=True)
class AddressList:
    entries: tuple[ListedAddress, ...] = ()
    repeated: tuple[Address, ...] = ()

    @property
    def addresses(self) -> tuple[Address, ...]:
        return tuple(entry.address for entry in self.entries)

    @property
    def id(self) -> str:
        return list_id(self.addresses)


def parse(text: str) -> AddressList:
    """Return the addresses in the order given, each once, or raise BadValue."""
    entries: dict[Address, ListedAddress] = {}
    repeated: dict[Address, None] = {}
    count = 0
    for word in lists.words(text):
        for entry in _entries(word):
            if entry.address in entries:
                repeated[entry.address] = None
            entries.setdefault(entry.address, entry)
            count += 1
            # Repeats have a limit too, so that no value takes long to read.
            if len(entries) > MAX_ADDRESSES or count > 4 * MAX_ADDRESSES:
                raise BadValue(f"{quote(word)} goes past the limit of {MAX_ADDRESSES} addresses")
    return AddressList(tuple(entries.values()), tuple(repeated))


def _entries(word: str) -> Iterator[ListedAddress]:
    if "-" in word:
        yield from (ListedAddress(_usable(address, word)) for address in _range(word))
        return

    text, slash, prefix = word.partition("/")
    address = _address(text, word)
    usable, width = _usable(address, word), 8 * len(address.packed)
    if slash and not (_PREFIX.fullmatch(prefix) and int(prefix) <= width):
        raise BadValue(f"{quote(word)} has a bad prefix length; leave it out")
    yield ListedAddress(usable, int(prefix) if slash and int(prefix) < width else None)


def _range(word: str) -> IPRange:
    start, end = word.split("-", 1)
    if _SHORT_END.fullmatch(end):  # "192.0.2.10-12"
        end = _LAST_PART.sub(end, start)
    first, last = _address(start, word), _address(end, word)
    if first.version != last.version:
        raise BadValue(f"{quote(word)} mixes IPv4 and IPv6")
    if first > last:
        raise BadValue(f"{quote(word)} runs backwards; put the lower address first")
    return IPRange(first, last)


def _address(text: str, word: str) -> IPAddress:
    try:
        return IPAddress(text.partition("%")[0])
    except (AddrFormatError, ValueError):
        raise BadValue(f"{quote(word)} is not an IP address") from None


def _usable(address: IPAddress, word: str) -> Address:
    """Return the address in canonical form, or raise BadValue if it cannot be a service IP."""
    faults = {
        "an IPv4-mapped address": address.is_ipv4_mapped(),
        "a loopback address": address.is_loopback(),
        "a multicast address": address.is_multicast(),
        "a link-local address": address.is_link_local(),
        "the unspecified address": not address,
        "tied to one interface": "%" in word,
    }
    for fault, found in faults.items():
        if found:
            raise BadValue(f"{quote(word)} is {fault}; use one from the units' subnet")
    return Address(str(ip(address.packed)))
