"""Configure named from the options, the keys and Designate's relation, and answer Designate."""

import logging
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

import ops
import ops.hookcmds

from designate_bind.bind import config as named_config
from designate_bind.bind.service import Refused
from designate_bind.core.bind_options import BindOptions
from designate_bind.core.model import Address
from designate_bind.juju import designate, migration, secrets
from designate_bind.juju.config import Config
from designate_bind.system import files, store

logger = logging.getLogger(__name__)

_LAST_GOOD = files.STATE / "bind-options.json"
_IN_ANOTHER_FILE = re.compile(r"(?<!\S)(?!/etc/bind/named\.conf\.options)/\S+:\d+:")


@dataclass(frozen=True)
class NameServer:
    """How named is configured."""

    designate_hosts: tuple[str, ...]
    has_peers_key: bool
    open_resolver: bool
    # Which option named has refused, if the last good options are in use for that reason.
    refused_option: str | None
    # An option and the TSIG key that it names, if no file on this machine defines the key.
    undefined_key: tuple[str, str] | None
    # Until when to wait for a working unit of Designate that has not joined this unit (Unix time).
    next_check: int | None

    @property
    def awaits_designate(self) -> bool:
        return self.next_check is not None


@dataclass(frozen=True)
class _Outcome:
    # None if the options are bad, and there were never any good ones.
    options: BindOptions | None
    is_loaded: bool
    refused_option: str | None = None


def configure(
    charm: ops.CharmBase,
    config: Config,
    peers: ops.Relation | None,
    backends: list[ops.Relation],
    own_addresses: Collection[Address],
    mistaken: Collection[Address],
    monitored: bool,
) -> NameServer:
    """Configure named, and give Designate its key.

    `mistaken` has the service IPs here that Juju may give to Designate as some unit's address.
    """
    model, templates = charm.model, charm.charm_dir / "templates"
    keys = secrets.obtain(model, peers, lambda: migration.old_key(charm, backends))
    clients = designate.read(model, backends, own_addresses, mistaken)

    def apply(options: BindOptions) -> bool:
        is_loaded = named_config.apply(templates, options, keys, clients, monitored)
        if is_loaded:  # only named can tell that the options are good
            store.save(_LAST_GOOD, options)
        return is_loaded

    outcome = _apply_or_fall_back(config.bind, apply)
    if outcome.options is None:
        return NameServer((), False, False, outcome.refused_option, None, None)
    wait = None
    if keys.rndc:
        wait = designate.publish_key(model.unit, backends, keys.rndc, outcome.is_loaded)
    return NameServer(
        tuple(clients.hosts),
        keys.peers is not None,
        outcome.options.is_open_resolver,
        outcome.refused_option,
        named_config.undefined_key(outcome.options) if outcome.is_loaded else None,
        wait,
    )


def _apply_or_fall_back(
    options: BindOptions | None, apply: Callable[[BindOptions], bool]
) -> _Outcome:
    """Apply the options, or else the last good ones: a new Designate unit must still get in."""
    blame = None
    if options is not None:
        try:
            return _Outcome(options, apply(options))
        except Refused as error:
            blame = options.blame(str(error), store.load_or_default(BindOptions, _LAST_GOOD))
            if blame is None or _IN_ANOTHER_FILE.search(str(error)):
                raise
            logger.error("%s", error)
    if not _LAST_GOOD.exists():
        return _Outcome(None, False, blame)
    # If named refuses these too, no option is at fault.
    last_good = store.load(BindOptions, _LAST_GOOD)
    return _Outcome(last_good, apply(last_good), blame)
