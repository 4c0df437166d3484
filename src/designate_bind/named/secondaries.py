"""Outside secondaries: who they are, the key that they sign with, and whence to notify them."""

import ipaddress
import re
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from designate_bind.named import bind_text, match_lists
from designate_bind.plan import lists
from designate_bind.plan.lists import BadValue, quote
from designate_bind.plan.model import Address, ip

_MOST = 256
_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
_NAME = re.compile(r"(?=.{1,200}$)\w[\w-]{0,62}(\.\w[\w-]{0,62})*", re.ASCII)
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4}){1,256}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_PADDING = " \t\r\n\"';"


@dataclass(frozen=True)
class Secondary:
    address: Address
    port: int = 53


@dataclass(frozen=True)
class TsigKey:
    name: str
    algorithm: str
    secret: str = field(repr=False)


def parse(text: str) -> tuple[Secondary, ...]:
    """Read a list of `ADDRESS [port N]`, or raise BadValue."""
    tokens, found = deque(lists.words(text)), {}
    while tokens:
        word = tokens.popleft()
        try:
            address = ipaddress.ip_address(word.partition("#")[0])
        except ValueError:
            raise BadValue(f"{quote(word)} is not an IP address; write ADDRESS [port N]") from None
        is_mapped = address.version == 6 and address.ipv4_mapped
        if address.is_unspecified or address.is_multicast or is_mapped or "%" in word:
            raise BadValue(f"{quote(word)} is no server's address; write ADDRESS [port N]")
        found[Secondary(Address(str(address)), match_lists.port_after(word, tokens) or 53)] = None
    if len(found) > _MOST:
        raise BadValue(f"{len(found)} servers are too many; list up to {_MOST}")
    return tuple(found)


def parse_catalog_name(text: str) -> str:
    """Read the name of the catalog zone, which may be empty, or raise BadValue."""
    if not (names := [word.lower().removesuffix(".") for word in lists.words(text)]):
        return ""
    if len(names) > 1 or not _NAME.fullmatch(names[0]):
        raise BadValue(f"{quote(text.strip())} is not one domain name; write catalog.invalid")
    if bind_text.OUR_NAMES.fullmatch(names[0]):
        raise BadValue(f"{quote(names[0])} is the charm's name; choose another")
    return names[0]


def parse_key(content: Mapping[str, str]) -> TsigKey:
    """Read a secret's content, or raise BadValue. Quote no field: any of them may be the key."""
    fields = {name: value.strip(_PADDING) for name, value in content.items()}
    secrets = {"".join(fields[name].split()) for name in ("secret", "value") if name in fields}
    if len(secrets) != 1 or not {"name", "algorithm"} <= fields.keys():
        raise BadValue("the secret needs the fields name, algorithm and secret; run update-secret")
    name, secret = fields["name"].lower().removesuffix("."), secrets.pop()
    algorithm = fields["algorithm"].lower().partition(".")[0].removeprefix("hmac").lstrip("-_")
    if not _NAME.fullmatch(name):
        raise BadValue("the secret's name is not a domain name; run update-secret")
    if bind_text.OUR_NAMES.fullmatch(name):
        raise BadValue("the secret's name is one of the charm's own; run update-secret")
    if algorithm not in _ALGORITHMS:
        raise BadValue("the secret's algorithm is unknown; run update-secret with hmac-sha256")
    if not _BASE64.fullmatch(secret):
        raise BadValue("the secret's key is not base64; run update-secret with tsig-keygen's key")
    return TsigKey(name, f"hmac-{algorithm}", secret)


def notify_options(
    secondaries: Collection[Address], service_ips: Sequence[Address], here: Collection[Address]
) -> str:
    """Return the options that say which secondaries this unit notifies, and from where.

    A unit that holds no service IP leaves the NOTIFY to those that do. If a family has no service
    IP at all, every unit sends from its own address.
    """
    lists, sources = "", ""
    for version in sorted({ip(address).version for address in secondaries}):
        family = [address for address in service_ips if ip(address).version == version]
        held = [address for address in family if address in here]
        if family:
            # Also when none is here, or a NOTIFY that is still due would go from the own address.
            # Not in a `server` statement: BIND 9.18.49 accepts it there, and does not use it.
            sources += f"notify-source{'-v6' * (version == 6)} {(held or family)[0]};\n"
        if held or not family:
            lists += f"designate_bind_notified_v{version}; "
    # With this comment, a new secondary hears of the latest changes too.
    heading = f"// Written by the designate-bind charm, for {', '.join(secondaries)}.\n"
    return heading + (f"also-notify {{ {lists}}};\n" if lists else "") + sources
