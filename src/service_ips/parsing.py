"""Read the list of service IPs as operators type it."""

import ipaddress
import re
from collections.abc import Iterator
from dataclasses import dataclass

from service_ips import lists
from service_ips.lists import BadValue, quote
from service_ips.model import Address, list_id

MAX_ADDRESSES = 256

_IP = ipaddress.IPv4Address | ipaddress.IPv6Address

_SHORT_END, _LAST_PART = re.compile(r"[0-9a-fA-F]{1,4}"), re.compile(r"(?<=[.:])[^.:]+$")
_PREFIX = re.compile(r"0|[1-9][0-9]{0,2}")


@dataclass(frozen=True)
class Entry:
    """An address, with the subnet prefix that the operator wrote beside it, if any."""

    address: Address
    prefix: int | None = None

    def __str__(self) -> str:
        return self.address if self.prefix is None else f"{self.address}/{self.prefix}"


@dataclass(frozen=True)
class Listing:
    entries: tuple[Entry, ...] = ()
    repeated: tuple[Address, ...] = ()

    @property
    def addresses(self) -> tuple[Address, ...]:
        return tuple(entry.address for entry in self.entries)

    @property
    def id(self) -> str:
        return list_id(self.addresses)


def parse(text: str) -> Listing:
    """Return the addresses in the order given, each once, or raise BadValue."""
    entries: dict[Address, Entry] = {}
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
    return Listing(tuple(entries.values()), tuple(repeated))


def _entries(word: str) -> Iterator[Entry]:
    if "-" in word:
        start, end = word.split("-", 1)
        if _SHORT_END.fullmatch(end):  # "192.0.2.10-12"
            end = _LAST_PART.sub(end, start)
        first, last = _address(start, word), _address(end, word)
        if first.version != last.version:
            raise BadValue(f"{quote(word)} mixes IPv4 and IPv6")
        if int(first) > int(last):
            raise BadValue(f"{quote(word)} runs backwards; put the lower address first")
        for offset in range(int(last) - int(first) + 1):
            yield Entry(Address(str(_usable(first + offset, word))))
        return

    text, slash, prefix = word.partition("/")
    address = _address(text, word)
    if slash and not (_PREFIX.fullmatch(prefix) and int(prefix) <= address.max_prefixlen):
        raise BadValue(f"{quote(word)} has a bad prefix length; leave it out")
    of_subnet = slash and int(prefix) < address.max_prefixlen
    yield Entry(Address(str(address)), int(prefix) if of_subnet else None)


def _address(text: str, word: str) -> _IP:
    try:
        return _usable(ipaddress.ip_address(text), word)
    except BadValue:
        raise
    except ValueError:
        raise BadValue(f"{quote(word)} is not an IP address") from None


def _usable(address: _IP, word: str) -> _IP:
    faults = {
        "an IPv4-mapped address": getattr(address, "ipv4_mapped", None) is not None,
        "a loopback address": address.is_loopback,
        "a multicast address": address.is_multicast,
        "a link-local address": address.is_link_local,
        "the unspecified address": address.is_unspecified,
        "tied to one interface": "%" in word,
    }
    for fault, found in faults.items():
        if found:
            raise BadValue(f"{quote(word)} is {fault}; use one from the units' subnet")
    return address
