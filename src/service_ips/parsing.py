"""Read the list of service IPs as operators type it."""

import ipaddress
import re
from collections.abc import Iterator
from dataclasses import dataclass

from service_ips.model import Address, list_id

MAX_ADDRESSES = 256
MAX_LENGTH = 64 * MAX_ADDRESSES

_IP = ipaddress.IPv4Address | ipaddress.IPv6Address

# Besides separators, what comes along when a list is pasted: quotes, brackets, invisible marks.
_BETWEEN_ENTRIES = re.compile(r"[\s,;\[\]\"'\u2018\u2019\u201c\u201d\u200b\ufeff]+")
_SPACED_RANGE = re.compile(r"(?<=[0-9a-fA-F])[ \t]{0,3}[-\u2013][ \t]{0,3}(?=[0-9a-fA-F])")
_PREFIX = re.compile(r"0|[1-9][0-9]{0,2}")


class BadValue(ValueError):
    """What is wrong with an option's value, in words for the operator."""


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
    if len(text) > MAX_LENGTH:
        raise BadValue(f"{len(text)} characters is too long; list up to {MAX_ADDRESSES} addresses")
    entries: dict[Address, Entry] = {}
    repeated: dict[Address, None] = {}
    for word in filter(None, _BETWEEN_ENTRIES.split(_SPACED_RANGE.sub("-", text))):
        for entry in _entries(word):
            if entry.address in entries:
                repeated[entry.address] = None
            entries.setdefault(entry.address, entry)
            if len(entries) > MAX_ADDRESSES:
                raise BadValue(f"{quote(word)} goes past the limit of {MAX_ADDRESSES} addresses")
    return Listing(tuple(entries.values()), tuple(repeated))


def quote(text: str) -> str:
    """Quote an operator's text for a message: short, on one line, every character visible."""
    shown = text.encode("unicode_escape").decode()
    return f'"{shown}"' if len(shown) <= 48 else f'"{shown[:45]}..."'


def _entries(word: str) -> Iterator[Entry]:
    if "-" in word:
        first, last = (_address(end, word) for end in word.split("-", 1))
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
