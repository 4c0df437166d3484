"""Make the text of named's files in /etc/bind."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jinja2

from designate_bind.named import bind_text, liveness, match_lists, rotation, service
from designate_bind.named.bind_options import BindOptions
from designate_bind.named.rotation import Keys
from designate_bind.named.secondaries import TsigKey
from designate_bind.plan.model import ANCHORS, Address, Cidr
from designate_bind.system import files, paths

# "charm-" keeps new files clear of those that an operator may have made by hand.
EXTRA_FILES = ("named.conf.charm-extra-options", "named.conf.charm-extra-config")

_TEMPLATES = Path(__file__).with_name("templates")
# RFC 1918, 6598 and 4193.
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
_FIRST_WITH_LIMITS = (9, 18, 28)
_CONTROL_KEYS = ("designate-bind-rndc", "designate-bind-rndc-2")


@dataclass(frozen=True)
class Designate:
    hosts: list[str]
    subnets: list[str]
    # The addresses on which Designate reaches this unit.
    control_addresses: list[str]


@dataclass(frozen=True)
class Surroundings:
    monitored: bool = False
    # The units' own addresses, and the service IPs.
    our_addresses: tuple[Address, ...] = ()
    # The subnets of every unit's dns-frontend binding.
    subnets: tuple[Cidr, ...] = ()
    # Whether the service IPs are announced to routers.
    is_routed: bool = False


def render(
    options: BindOptions, keys: Keys, designate: Designate, around: Surroundings
) -> dict[str, str]:
    """Return the texts by file name. A file comes before the files that refer to it."""
    files.make_directory(paths.COMPILED)
    environment = jinja2.Environment(
        # Compiling the templates anew would take a tenth of a hook.
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(paths.COMPILED)),
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    rendered = {"db.designate-bind-health": (_TEMPLATES / "health.zone").read_text()}
    for name, defined in _key_files(keys, options.transfer_key).items():
        rendered[name] = environment.get_template("keys.j2").render(keys=defined)
    rendered[EXTRA_FILES[0]] = bind_text.options_block(options.extra_options, options.rate_limit)
    rendered[EXTRA_FILES[1]] = "".join(statement.text for statement in options.extra_config) + "\n"
    peers = {
        "key_names": rotation.PEERS_KEY_NAMES,
        "key_file": service.PEERS_KEY_FILE,
        "list_zone": service.LIST_ZONE,
        "list_file": service.LIST_FILE,
    }
    # Only if it is in use, or each new peer would reload every named.
    is_limited = bind_text.TRUSTED in rendered[EXTRA_FILES[0]]
    # The default must not be an open resolver, also where allowed_nets admits everyone.
    has_default = options.recurses and not options.allowed_recursion_nets
    recurses_inside = has_default and _admits_the_internet(options, options.allowed_nets)
    # Not for the default limit: with our `logging`, named would refuse an operator's own.
    is_set = options.rate_limit or any(s.keyword == "rate-limit" for s in options.extra_options)
    quietens_log = is_set and not _has_own_logging(options)
    for name in ("named.conf.options", "named.conf"):
        rendered[name] = environment.get_template(f"{name}.j2").render(
            options=options,
            designate=designate,
            control_keys=_CONTROL_KEYS if keys.rndc else (),
            peers=peers if keys.peers else None,
            trusted={"name": bind_text.TRUSTED, "ours": around.our_addresses}
            if is_limited
            else None,
            inside={"name": bind_text.INSIDE, "nets": (*_PRIVATE, *around.subnets)},
            recurses_inside=recurses_inside,
            quietens_log=quietens_log,
            catalog_file=service.catalog_file(options.catalog_zone),
            notify_file=service.NOTIFY_FILE,
            statistics_port=service.STATISTICS_PORT if around.monitored else None,
            health_zone=liveness.ZONE,
            units_zone=around.is_routed and liveness.UNITS_ZONE,
            our_addresses=around.our_addresses,
            anchors=ANCHORS,
            has_limits=tuple(map(int, re.findall(r"\d+", service.version())))
            >= _FIRST_WITH_LIMITS,
            has_default_zones=(service.ETC / "named.conf.default-zones").exists(),
        )
    return rendered


def is_open_resolver(options: BindOptions) -> bool:
    nets = options.allowed_recursion_nets
    return options.recurses and bool(nets) and _admits_the_internet(options, nets)


def _admits_the_internet(options: BindOptions, elements: Sequence[str]) -> bool:
    defined = ""
    if any('"' in element for element in elements):  # it may name an ACL
        with suppress(service.Refused):
            defined = service.check()
        defined += "".join(statement.text for statement in options.extra_config)
    return match_lists.admits_the_internet(elements or ["any"], match_lists.named_acls(defined))


def _has_own_logging(options: BindOptions) -> bool:
    """Return whether the operator has a `logging` statement. named allows only one."""
    if any(statement.keyword == "logging" for statement in options.extra_config):
        return True
    try:
        whole = service.check()
    except service.Refused as error:
        return "'logging' redefined" in str(error)
    return "logging {" in whole and 'channel "charm_' not in whole


def _key_files(keys: Keys, transfer_key: TsigKey | None) -> dict[str, list[TsigKey]]:
    defined = {"charm-transfer.key": [transfer_key] if transfer_key else []}
    if keys.rndc:
        # Always both names, so that this file suits the named.conf of any step of a rotation.
        secrets = zip(_CONTROL_KEYS, (keys.rndc, keys.other_rndc or keys.rndc), strict=True)
        defined["charm-controls.key"] = [
            TsigKey(name, "hmac-md5", secret) for name, secret in secrets
        ]
        defined["rndc.key"] = [TsigKey("rndc-key", "hmac-md5", keys.rndc)]
    if keys.peers:
        secrets = zip(keys.peers_key_names, (keys.peers, keys.other_peers), strict=True)
        defined[service.PEERS_KEY_FILE.name] = [
            TsigKey(name, "hmac-sha256", secret) for name, secret in secrets if secret
        ]
    return defined
