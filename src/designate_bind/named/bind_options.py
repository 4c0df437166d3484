"""BIND's options, parsed. What goes into named.conf is rendered from the parse, never pasted."""

import ipaddress
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from designate_bind.named import bind_text, match_lists, secondaries
from designate_bind.named.bind_text import Statement
from designate_bind.named.secondaries import Secondary, TsigKey
from designate_bind.plan import lists, secret_option
from designate_bind.plan.lists import BadValue, quote
from designate_bind.plan.secret_option import SecretReader

ACLS = ("allowed_nets", "allowed_recursion_nets", "allow_transfer_nets")

_HIGHEST_RATE = 1000  # named's limit
_NOTIFIES = re.compile(r"\s*notify\s+(yes|true|1|explicit)\s*;", re.I)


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
    # None is the default, which spares the clients inside.
    rate_limit: int | None = None
    hide_identity: bool = False
    secondaries: tuple[Secondary, ...] = ()
    transfer_key: TsigKey | None = None
    catalog_zone: str = ""
    # These may hold keys.
    extra_options: tuple[Statement, ...] = field(default=(), repr=False)
    extra_config: tuple[Statement, ...] = field(default=(), repr=False)

    @property
    def recurses(self) -> bool:
        return self.recursion or bool(self.forwarders)

    @property
    def logs_queries(self) -> bool | None:
        """What extra-options says of the query log. named reads that only when it starts."""
        texts = (each.text for each in self.extra_options if each.keyword == "querylog")
        return next((bool(re.search(r"(?i)\b(yes|true|1)\b", text)) for text in texts), None)

    @property
    def keys(self) -> list[tuple[str, str]]:
        """Each option that names a TSIG key, with the key's name."""
        texts = {option: " ".join(getattr(self, option)) for option in ACLS}
        return [(o, key) for o in ACLS for key in re.findall(r'\bkey "([^"]+)"', texts[o])]

    def blame(self, complaint: str) -> str | None:
        """Return a message that names the option at fault, if named's complaint shows which."""
        unknown = re.search(r"undefined ACL '([^']+)'", complaint)
        for option in ACLS:
            if unknown and f'"{unknown[1]}"' in " ".join(getattr(self, option)):
                return f"{option}: {quote(unknown[1])} is not a network, nor a defined ACL"
        place = re.search(r"/named\.conf\.charm-(extra-\w+):(\d+): (.*)", complaint)
        if place:
            return f"{place[1]}: named refuses line {place[2]}: {place[3]}; correct it"
        if self.transfer_key and "/charm-transfer.key:" in complaint:
            return "transfer-key: named has another key of this name; remove that key, or rename"
        return None

    def suspects(self, last_good: "BindOptions", complaint: str) -> dict[str, str]:
        """Return each field that has changed and that named can refuse, with a message for it."""
        cause, found = complaint.partition(": ")[2] or complaint, {}
        for option in ("extra_config", "extra_options", "secondaries", "catalog_zone"):
            if getattr(self, option) != getattr(last_good, option):
                found[option] = (
                    f"{option.replace('_', '-')}: named refuses it: {cause}; correct it"
                )
        for option in (*ACLS, "forwarders"):
            if new := [e for e in getattr(self, option) if e not in getattr(last_good, option)]:
                value = quote("; ".join(new).replace('"', ""))
                found[option] = (
                    f"{option}: named refuses {value}; see juju debug-log, and correct it"
                )
        return found


def read(config: Mapping[str, object], read_secret: SecretReader = lambda _: None) -> BindOptions:
    """Parse the options. Raise BadValue, naming the option, if any is bad."""
    parsed = partial(lists.read_option, config)
    options = BindOptions(
        tuple(parsed("allowed_nets", match_lists.parse)),
        tuple(parsed("allowed_recursion_nets", match_lists.parse)),
        tuple(parsed("allow_transfer_nets", match_lists.parse)),
        tuple(parsed("forwarders", _forwarders)),
        recursion=bool(config.get("recursion")),
        validate_dnssec=not config.get("disable-dnssec-validation"),
        debug=bool(config.get("debug")),
        rate_limit=None if config.get("rate-limit") is None else parsed("rate-limit", _rate),
        hide_identity=bool(config.get("hide-identity")),
        secondaries=parsed("secondaries", secondaries.parse),
        transfer_key=parsed("transfer-key", lambda text: _transfer_key(text, read_secret)),
        catalog_zone=parsed("catalog-zone", secondaries.parse_catalog_name),
        extra_options=parsed("extra-options", lambda t: bind_text.parse(t, bind_text.IN_OPTIONS)),
        extra_config=parsed("extra-config", lambda t: bind_text.parse(t, bind_text.AT_TOP_LEVEL)),
    )
    if options.catalog_zone and not options.secondaries:
        raise BadValue("catalog-zone: only secondaries may read it; set that option too")
    for statement in options.extra_options if options.secondaries else ():
        if statement.keyword.endswith("notify") and not _NOTIFIES.fullmatch(statement.text):
            raise BadValue(
                f"extra-options: {statement.keyword} clashes with secondaries; remove it"
            )
    return options


def _rate(text: str) -> int:
    if not 0 <= (rate := int(text or 0)) <= _HIGHEST_RATE:
        raise BadValue(f"{rate} is out of range; use 1 to {_HIGHEST_RATE}, or 0 for no limit")
    return rate


def _transfer_key(text: str, read_secret: SecretReader) -> TsigKey | None:
    content = secret_option.read(text, read_secret)
    return None if content is None else secondaries.parse_key(content)


def _forwarders(text: str) -> list[str]:
    tokens, forwarders = deque(lists.words(text)), []
    while tokens:
        word = tokens.popleft()
        try:
            address, interface = match_lists.split_interface(word.partition("#")[0])
            forwarder = f"{ipaddress.ip_address(address)}{interface}"
        except ValueError:
            raise BadValue(f"{quote(word)} is not an IP address; write ADDRESS [port N]") from None
        if port := match_lists.port_after(word, tokens):
            forwarder += f" port {port}"
        if tokens and tokens[0].lower() == "tls":
            forwarder += f" tls {match_lists.name_after(tokens.popleft(), tokens)}"
        forwarders.append(forwarder)
    return forwarders
