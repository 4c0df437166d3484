"""BIND's address match lists: read one, and tell whom it admits."""

import ipaddress
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import netaddr

from designate_bind.plan import lists
from designate_bind.plan.lists import BadValue, quote

_MAX_DEPTH = 8
_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_KEY_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_PLACE = re.compile(r"\w[\w .,&'/-]*", re.ASCII)
_INTERFACE = re.compile(r"%\w[\w.-]{0,14}(?=/|$)", re.ASCII)
_SHORT_IPV4 = re.compile(r"\d{1,3}(\.\d{1,3}){0,2}(?=/)", re.ASCII)
_BUILT_IN = ("any", "none", "localhost", "localnets")
_GEOIP_FIELDS = (
    *("country", "region", "city", "continent", "postal", "postalcode", "metro", "metrocode"),
    *("area", "areacode", "tz", "timezone", "isp", "asnum", "org", "domain", "netspeed"),
)
_INTERNETS = ("0.0.0.0/0", "2000::/3")
# Narrower networks are too small to matter, and a list can have thousands.
_WIDE_NETWORK = re.compile(r"[0-9a-f.:]+/[0-8]")
_ACL = re.compile(r'(?:^|;)\s*acl\s+"?([^\s"{]+)"?\s*\{', re.M)
_PARSED_TOKEN = re.compile(r'"[^"]*"|[{}!]|[^\s;{}!]+')


def parse(text: str) -> list[str]:
    """Return the list's elements in named.conf's syntax, or raise BadValue."""
    elements = _match_list(deque(lists.words(text, quoted_after=("key", *_GEOIP_FIELDS))))
    if text.strip() and not elements:  # "[]" may mean nobody, and an empty option means anybody
        raise lists.says_nothing(text)
    return elements


def named_acls(configuration: str) -> dict[str, str]:
    """Return the text of each ACL in some of named.conf, from just after its opening brace."""
    return {acl[1]: configuration[acl.end() :] for acl in _ACL.finditer(configuration)}


def admits_the_internet(elements: Sequence[str], acls: Mapping[str, str] = {}) -> bool:
    """Return whether the list admits most of IPv4 or IPv6. A key admits nobody."""

    def admitted(text: Iterator[str], depth: int = 0) -> netaddr.IPSet:
        tokens = (token.strip('"') for token in text)
        allowed, decided, negated = netaddr.IPSet(), netaddr.IPSet(), False
        for token in iter(lambda: next(tokens, "}"), "}"):
            if token == "{":
                blocks = admitted(text, depth).iter_cidrs()
            elif token == "key":
                next(tokens, None)
                blocks = []
            elif token in acls and depth < _MAX_DEPTH:
                blocks = admitted(_tokens(acls[token]), depth + 1).iter_cidrs()
            elif token in ("any", "none"):
                blocks, negated = _INTERNETS, negated != (token == "none")
            else:
                blocks = _wide_network(token)
            for block in map(netaddr.IPNetwork, blocks):
                if block not in decided:
                    allowed |= netaddr.IPSet([] if negated else [block]) - decided
                    decided.add(block)
            negated = token == "!"
        return allowed

    allowed = admitted(_tokens(" ".join(elements)))
    internets = (netaddr.IPSet([internet]) for internet in _INTERNETS)
    return any(2 * (allowed & internet).size > internet.size for internet in internets)


def _tokens(text: str) -> Iterator[str]:
    return (token[0] for token in _PARSED_TOKEN.finditer(text))


def after(token: str, tokens: deque[str]) -> str:
    """Take the word that must follow a token."""
    if not tokens:
        raise BadValue(f"{quote(token)} has nothing after it")
    return tokens.popleft()


def name_after(token: str, tokens: deque[str]) -> str:
    """Take the name that must follow a token, and quote it."""
    name = after(token, tokens)
    if not _KEY_NAME.fullmatch(name):
        raise BadValue(f"{quote(name)} is not a {token}'s name")
    return f'"{name}"'


def port_after(word: str, tokens: deque[str]) -> int | None:
    """Take the port of `ADDRESS#N` or `ADDRESS port N`, if the address has one."""
    _, has_port, port = word.partition("#")
    if not has_port:
        if not tokens or tokens[0].lower() != "port":
            return None
        port = after(tokens.popleft(), tokens)
    if not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise BadValue(f"{quote(port)} is not a port")
    return int(port)


def split_interface(word: str) -> tuple[str, str]:
    """Split `fe80::1%eth0` into the address and `%eth0`. Raise ValueError for any other `%`."""
    found = _INTERFACE.search(word) if ":" in word else None
    rest = word.replace(found[0], "", 1) if found else word
    if "%" in rest:
        raise ValueError(word)
    return rest, found[0] if found else ""


def _match_list(tokens: deque[str], depth: int = 0) -> list[str]:
    elements = []
    while tokens and tokens[0] != "}":
        elements.append(_element(tokens, depth))
    if bool(tokens) != bool(depth):
        raise BadValue('"}" closes nothing' if tokens else '"{" is never closed')
    return elements


def _element(tokens: deque[str], depth: int) -> str:
    token, negation = tokens.popleft(), ""
    if token == "!":
        token, negation = after(token, tokens), "!"
    if token == "{":
        if depth == _MAX_DEPTH:
            raise BadValue(f"braces are nested more than {_MAX_DEPTH} deep")
        inner = "".join(f"{element}; " for element in _match_list(tokens, depth + 1))
        tokens.popleft()
        return f"{negation}{{ {inner}}}"
    if token.lower() in ("key", "geoip"):
        return negation + _keyword(token.lower(), tokens)
    if token.lower() in _BUILT_IN:
        return negation + token.lower()
    # Perhaps an ACL from named.conf.local. named-checkconf has the last word.
    return negation + (f'"{token}"' if _NAME.fullmatch(token) else _network(token))


def _keyword(keyword: str, tokens: deque[str]) -> str:
    """Read `key NAME` or `geoip [db DATABASE] FIELD VALUE`."""
    if keyword == "key":
        return f"key {name_after(keyword, tokens)}"
    field, database = after(keyword, tokens).lower(), ""
    if field == "db":
        database = f"db {name_after(field, tokens)} "
        field = after(field, tokens).lower()
    if field not in _GEOIP_FIELDS:
        raise BadValue(f"{quote(field)} is not a geoip field; write geoip country NL")
    value = after(field, tokens)
    if not _PLACE.fullmatch(value):
        raise BadValue(f"{quote(value)} is not a {field}")
    return f'geoip {database}{field} "{value}"'


def _wide_network(token: str) -> list[str]:
    with suppress(BadValue):  # named will say what is wrong with it
        return [_network(token)] if _WIDE_NETWORK.fullmatch(token) else []
    return []


def _network(word: str) -> str:
    padded = _SHORT_IPV4.sub(lambda short: short[0] + ".0" * (3 - short[0].count(".")), word, 1)
    try:
        text, interface = split_interface(padded if _SHORT_IPV4.match(word) else word)
        given = ipaddress.ip_interface(text)
    except ValueError:
        raise BadValue(f"{quote(word)} is not an address or a network") from None
    if given.ip != given.network.network_address:
        raise BadValue(f"{quote(word)} has host bits set; write {given.network} or {given.ip}")
    return f"{given.ip}{interface}" + (f"/{given.network.prefixlen}" if "/" in word else "")
