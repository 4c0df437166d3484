"""BIND's options, parsed. What goes into named.conf is rendered from the parse, never pasted."""

import ipaddress
import re
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from designate_bind.core import lists, match_lists
from designate_bind.core.lists import BadValue, quote

ACLS = ("allowed_nets", "allowed_recursion_nets", "allow_transfer_nets")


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
        return self.recurses and match_lists.admits_the_internet(acl)

    @property
    def keys(self) -> list[tuple[str, str]]:
        """Each option that names a TSIG key, with the key's name."""
        texts = {option: " ".join(getattr(self, option)) for option in ACLS}
        return [(o, key) for o in ACLS for key in re.findall(r'\bkey "([^"]+)"', texts[o])]

    def blame(self, complaint: str, last_good: "BindOptions") -> str | None:
        """Return a message that names the option for which named has made this complaint."""
        unknown = re.search(r"undefined ACL '([^']+)'", complaint)
        for option in ACLS:
            if unknown and f'"{unknown[1]}"' in " ".join(getattr(self, option)):
                return f"{option}: {quote(unknown[1])} is not a network, nor a defined ACL"
        for option in (*ACLS, "forwarders"):
            if new := [e for e in getattr(self, option) if e not in getattr(last_good, option)]:
                value = quote("; ".join(new).replace('"', ""))
                return f"{option}: named refuses {value}; see juju debug-log, and correct it"
        return None


def read(config: Mapping[str, object]) -> BindOptions:
    """Parse the options. Raise BadValue, naming the option, if any is bad."""

    def elements(option: str, parse: Callable[[str], list[str]]) -> tuple[str, ...]:
        try:
            return tuple(parse(str(config.get(option) or "")))
        except BadValue as error:
            raise BadValue(f"{option}: {error}") from None

    return BindOptions(
        elements("allowed_nets", match_lists.parse),
        elements("allowed_recursion_nets", match_lists.parse),
        elements("allow_transfer_nets", match_lists.parse),
        elements("forwarders", _forwarders),
        recursion=bool(config.get("recursion")),
        validate_dnssec=not config.get("disable-dnssec-validation"),
        debug=bool(config.get("debug")),
    )


def _forwarders(text: str) -> list[str]:
    tokens, forwarders = deque(lists.words(text)), []
    while tokens:
        word = tokens.popleft()
        host, has_port, port = word.partition("#")
        try:
            address, interface = match_lists.split_interface(host)
            forwarder = f"{ipaddress.ip_address(address)}{interface}"
        except ValueError:
            raise BadValue(f"{quote(word)} is not an IP address; write ADDRESS [port N]") from None
        if has_port:
            forwarder += _port(port)
        elif tokens and tokens[0].lower() == "port":
            forwarder += _port(match_lists.after(tokens.popleft(), tokens))
        if tokens and tokens[0].lower() == "tls":
            forwarder += f" tls {match_lists.name_after(tokens.popleft(), tokens)}"
        forwarders.append(forwarder)
    return forwarders


def _port(word: str) -> str:
    if not (re.fullmatch(r"[0-9]{1,5}", word) and 0 < int(word) < 65536):
        raise BadValue(f"{quote(word)} is not a port")
    return f" port {int(word)}"
