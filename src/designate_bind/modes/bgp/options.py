"""The options of bgp mode, parsed. BIRD's configuration is rendered from the parse."""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from designate_bind.plan import address_list, lists, secret_option
from designate_bind.plan.lists import BadValue, quote, read_option
from designate_bind.plan.model import Address
from designate_bind.plan.secret_option import SecretReader

_MOST_PEERS, _MOST_COMMUNITIES = 256, 32
# RFC 6793 keeps the second for routers that know only short numbers.
_LAST_ASN, _AS_TRANS = 2**32 - 2, 23456
_WELL_KNOWN = {"no-export": "65535:65281", "no-advertise": "65535:65282"}
# TCP's limit. BIRD has no way to write a quote.
_PASSWORD = re.compile(r"[ !#-\[\]-~]{1,80}")


@dataclass(frozen=True)
class Peer:
    # None stands for the unit's gateway.
    router: Address | None
    asn: int


@dataclass(frozen=True)
class Options:
    """This is a stored format."""

    asn: int = 0
    peers: tuple[Peer, ...] = ()
    password: str = field(default="", repr=False)
    # Each has two numbers, or three if it is a large community.
    communities: tuple[tuple[int, ...], ...] = ()


def read(config: Mapping[str, object], read_secret: SecretReader) -> Options:
    """Parse the options. Raise BadValue, naming the option, if any is bad."""
    return Options(
        read_option(config, "bgp-asn", _asn),
        read_option(config, "bgp-peers", _peers),
        read_option(config, "bgp-password", lambda text: _password(text, read_secret)),
        read_option(config, "bgp-communities", _communities),
    )


def _asn(text: str) -> int:
    if not text:
        raise BadValue("bgp mode needs the units' AS number; set it")
    found = re.fullmatch(r"([0-9]{1,10})|([0-9]{1,5})\.([0-9]{1,5})", text)
    asn = int(found[1]) if found and found[1] else 0
    if found and found[2] and int(found[3]) < 2**16:
        asn = int(found[2]) * 2**16 + int(found[3])
    if not 0 < asn <= _LAST_ASN or asn == _AS_TRANS:
        raise BadValue(f"{quote(text)} is not an AS number; use 1 to {_LAST_ASN}")
    return asn


def _peers(text: str) -> tuple[Peer, ...]:
    words, found = deque(lists.words(text.lower())), {}
    while words:
        router = None if (name := words.popleft()) == "gateway" else _router(name)
        number = re.fullmatch(r"asn?([0-9.]*)", words.popleft()) if words else None
        if not (number and (number[1] or words)):
            raise BadValue(f'{name} has no AS number; write it like "{name} as 64512"')
        asn = _asn(number[1] or words.popleft())
        if found.setdefault(router, asn) != asn:
            raise BadValue(f"{name} has two AS numbers; keep one")
        if len(found) > _MOST_PEERS:
            raise BadValue(f'there are more than {_MOST_PEERS}; write "gateway as {asn}"')
    if not found:
        raise BadValue('bgp mode needs a router; set it, as in "gateway as 64512"')
    return tuple(Peer(router, asn) for router, asn in found.items())


def _router(word: str) -> Address:
    if "-" in word or "/" in word:
        raise BadValue(f'{quote(word)} is not one address; write "gateway", or each router')
    return address_list.parse(word).addresses[0]


def _password(text: str, read_secret: SecretReader) -> str:
    if (content := secret_option.read(text, read_secret)) is None:
        return ""
    if "password" not in content:
        raise BadValue('the secret has no field "password"; add it with juju update-secret')
    if not _PASSWORD.fullmatch(password := content["password"].rstrip("\r\n")):
        raise BadValue("use 1 to 80 ASCII characters, with no quote or backslash")
    return password


def _communities(text: str) -> tuple[tuple[int, ...], ...]:
    found = {}
    for word in lists.words(text.lower()):
        plain = _WELL_KNOWN.get(word.replace("_", "-"), word)
        is_shaped = re.fullmatch(r"[0-9]{1,10}(:[0-9]{1,10}){1,2}", plain)
        numbers = tuple(map(int, plain.split(":"))) if is_shaped else ()
        if not numbers or max(numbers) >= 2 ** (16 if len(numbers) == 2 else 32):
            raise BadValue(f"{quote(word)} is no community; write 64512:100, A:B:C or no-export")
        found[numbers] = None
    if len(found) > _MOST_COMMUNITIES:
        raise BadValue(f"there are more than {_MOST_COMMUNITIES}; list fewer")
    return tuple(found)
