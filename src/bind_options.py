"""BIND's options, parsed. What goes into named.conf is rendered from the parse, never pasted."""

import ipaddress
import re
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from service_ips.parsing import BadValue, quote

ACLS = ("allowed_nets", "allowed_recursion_nets", "allow_transfer_nets")

_MAX_LENGTH, _MAX_DEPTH = 65536, 8
_COMMENT = re.compile(r"(?:#|//)[^\n]*|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/")
_TOKEN = re.compile(r'"[^"\n]*"|[{}!]|[^\s;,{}!]+')
_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_KEY_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_SHORT_IPV4 = re.compile(r"\d{1,3}(\.\d{1,3}){0,2}(?=/)", re.ASCII)
_BUILT_IN = ("any", "none", "localhost", "localnets")


@dataclass(frozen=True)
class BindOptions:
    """Each list holds elements in named.conf's syntax. This is a stored format."""

    allowed_nets: tuple[str, ...] = ()
    allowed_recursion_nets: tuple[str, ...] = ()
    allow_transfer_nets: tuple[str, ...] = ()
    forwarders: tuple[str, ...] = ()
    recursion: bool = False
    validate_dnssec: bool = True
    debug: bool = False

    @property
    def recurses(self) -> bool:
        return self.recursion or bool(self.forwarders)

    @property
    def is_open_resolver(self) -> bool:
        acl = self.allowed_recursion_nets or self.allowed_nets or ("any",)
        return self.recurses and acl[0] in ("any", "0.0.0.0/0", "::/0")

    def blame(self, complaint: str) -> str | None:
        """Which option names the ACL that named-checkconf does not know, as a message."""
        unknown = re.search(r"undefined ACL '([^']+)'", complaint)
        for option in ACLS:
            if unknown and f'"{unknown[1]}"' in " ".join(getattr(self, option)):
                return f"{option}: {quote(unknown[1])} is not a network, nor a defined ACL"
        return None


def read(config: Mapping[str, object]) -> BindOptions:
    """Raise BadValue, naming the option, if any is bad."""

    def elements(option: str, parse: Callable[[deque[str]], list[str]]) -> tuple[str, ...]:
        text = str(config.get(option) or "")
        try:
            if len(text) > _MAX_LENGTH:
                raise BadValue(f"{len(text)} characters is too long; use wider networks")
            return tuple(parse(deque(_TOKEN.findall(_COMMENT.sub(" ", text)))))
        except BadValue as error:
            raise BadValue(f"{option}: {error}") from None

    return BindOptions(
        elements("allowed_nets", _match_list),
        elements("allowed_recursion_nets", _match_list),
        elements("allow_transfer_nets", _match_list),
        elements("forwarders", _forwarders),
        recursion=bool(config.get("recursion")),
        validate_dnssec=not config.get("disable-dnssec-validation"),
        debug=bool(config.get("debug")),
    )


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
        token, negation = _after(token, tokens), "!"
    if token == "{":
        if depth == _MAX_DEPTH:
            raise BadValue(f"braces are nested more than {_MAX_DEPTH} deep")
        inner = "".join(f"{element}; " for element in _match_list(tokens, depth + 1))
        tokens.popleft()
        return f"{negation}{{ {inner}}}"
    if token == "key":
        name = _after(token, tokens).strip('"')
        if not _KEY_NAME.fullmatch(name):
            raise BadValue(f"{quote(name)} is not a key's name")
        return f'{negation}key "{name}"'
    word = token.strip('"')
    if word.lower() in _BUILT_IN:
        return negation + word.lower()
    # Perhaps an ACL from named.conf.local. named-checkconf has the last word.
    return negation + (f'"{word}"' if _NAME.fullmatch(word) else _network(word))


def _network(word: str) -> str:
    padded = _SHORT_IPV4.sub(lambda short: short[0] + ".0" * (3 - short[0].count(".")), word, 1)
    try:
        if "%" in word:
            raise ValueError(word)
        given = ipaddress.ip_interface(padded if _SHORT_IPV4.match(word) else word)
    except ValueError:
        raise BadValue(f"{quote(word)} is not an address or a network") from None
    if given.ip != given.network.network_address:
        raise BadValue(f"{quote(word)} has host bits set; write {given.network} or {given.ip}")
    return str(given.network if "/" in word else given.ip)


def _forwarders(tokens: deque[str]) -> list[str]:
    forwarders = []
    while tokens:
        word = tokens.popleft()
        try:
            if "%" in word:
                raise ValueError(word)
            forwarder = str(ipaddress.ip_address(word))
        except ValueError:
            raise BadValue(f"{quote(word)} is not an IP address; write ADDRESS [port N]") from None
        if tokens and tokens[0] == "port":
            port = _after(tokens.popleft(), tokens)
            if not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
                raise BadValue(f"{quote(port)} is not a port")
            forwarder += f" port {int(port)}"
        forwarders.append(forwarder)
    return forwarders


def _after(token: str, tokens: deque[str]) -> str:
    if not tokens:
        raise BadValue(f"{quote(token)} has nothing after it")
    return tokens.popleft()
