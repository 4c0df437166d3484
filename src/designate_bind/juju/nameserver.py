"""Configure named from the options, the keys and Designate's relation, and answer Designate."""

import logging
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import ops

from designate_bind.named import config as named_config
from designate_bind.zones import notify
from designate_bind.named.rendering import Surroundings
from designate_bind.named.service import Refused
from designate_bind.named import secondaries
from designate_bind.named.bind_options import BindOptions
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address
from designate_bind.plan.model import Plan
from designate_bind.named.rotation import Keys
from designate_bind.juju.relations import designate
from designate_bind.juju.takeover import adoption
from designate_bind.juju.relations import secrets
from designate_bind.juju.config import Config
from designate_bind.network import iproute
from designate_bind.system import files
from designate_bind.system import store
from designate_bind.system import systemd

logger = logging.getLogger(__name__)

_LAST_GOOD = files.STATE / "bind-options.json"
_IN_ANOTHER_FILE = re.compile(
    r"(?<!\S)(?!/etc/bind/(named\.conf\.(options|charm-)|charm-transfer\.key))/\S+:\d+:"
)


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
    # The keys that named has loaded, or will load when it starts.
    keys: Keys | None = None
    has_secondaries: bool = False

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
    deployment: Deployment,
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
    keys = secrets.obtain(model, peers, lambda: adoption.old_key(charm, backends))
    clients = designate.read(model, backends, own_addresses, mistaken)

    def apply(options: BindOptions) -> bool:
        sources = _notify_sources(options, deployment.plan or Plan())
        around = Surroundings(monitored, _our_addresses(deployment), sources)
        is_loaded = named_config.apply(templates, options, keys, clients, around)
        if is_loaded:  # only named can tell that the options are good
            store.save(_LAST_GOOD, options, 0o600)
            notify.catch_up(sources)
        return is_loaded

    outcome = _apply_or_fall_back(config.bind and _without_untried_text(config.bind), apply)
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
        keys if outcome.is_loaded or _is_stopped() else None,
        bool(outcome.options.secondaries),
    )


def _our_addresses(deployment: Deployment) -> tuple[Address, ...]:
    """Return each address from which a unit may check named, besides the anchors.

    The rate limit knows `localhost` only as it was at the last load, so it needs the service IPs.
    """
    reports, plan = deployment.reports.values(), deployment.plan or Plan()
    units = {a for report in reports for a in (*report.own_addresses, report.address) if a}
    return tuple(sorted({*units, *plan.wanted, *plan.grants}))


def _notify_sources(options: BindOptions, plan: Plan) -> dict[Address, Address | None]:
    here = iproute.locate(iproute.interfaces()) if options.secondaries else ()
    return secondaries.notify_sources(options.secondaries, plan.wanted, here)


def _without_untried_text(options: BindOptions) -> BindOptions:
    """Keep new extra text from a stopped named. Only a load shows whether named can start."""
    if not ((options.extra_options or options.extra_config) and _is_stopped()):
        return options
    tried = store.load_or_default(BindOptions, _LAST_GOOD)
    return replace(options, extra_options=tried.extra_options, extra_config=tried.extra_config)


def _is_stopped() -> bool:
    return systemd.state("named") == "inactive"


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
