"""The record of this machine's service IPs: the only addresses that the charm ever removes."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field

from designate_bind.plan.model import Address
from designate_bind.plan.model import Cidr
from designate_bind.plan.model import stored_as
from designate_bind.network import iproute
from designate_bind.network import loopback
from designate_bind.network.netplan_text import OURS
from designate_bind.network.netplan_text import Definition
from designate_bind.system import files
from designate_bind.system import last_list
from designate_bind.system import store

logger = logging.getLogger(__name__)

FILE = files.STATE / "addresses.json"


@dataclass(frozen=True)
class Ledger:
    """Written before an address is added, so that a run that dies is finished by the next."""

    # None for an address that is only on its link, for a failover manager to take.
    addresses: dict[Address, Definition | None] = field(default_factory=dict)
    # Whether netplan's files are known to have lost the addresses that have left.
    settled: bool = True
    # What a failover manager may bring up here, or leave behind.
    failover_managed: tuple[Address, ...] = field(default=(), metadata=stored_as("pacemakers"))
    # The interface of each dns-frontend subnet, at the last hook.
    frontend: dict[Cidr, str] = field(default_factory=dict)
    # Whether each address is also on its link, where a failover manager looks for it.
    for_failover: bool = False
    # Whether the addresses on lo are in a netplan file. See `netplan.is_safe`.
    in_netplan: bool = True
    # networkd may remember these until the next boot: on lo, and on a link from an old release.
    left_lo: tuple[Address, ...] = ()
    left_link: dict[Address, Definition | None] = field(default_factory=dict)

    @property
    def on_lo(self) -> list[Address]:
        return [address for address, where in self.addresses.items() if where]


def load() -> Ledger:
    return store.load_kept(Ledger, FILE) or _rebuilt()


def save(ledger: Ledger) -> None:
    store.keep(FILE, ledger)


def recover(reported: Collection[Address]) -> None:
    """Replace a ledger that is missing or corrupt. `reported` is what the unit last held."""
    with files.lock():
        if store.load_kept(Ledger, FILE) is None:
            ledger = _rebuilt(reported)
            if ledger.addresses or reported or FILE.exists():
                logger.warning("Rebuilt %s from the machine: %s", FILE, list(ledger.addresses))
                save(ledger)


def _rebuilt(reported: Collection[Address] = ()) -> Ledger:
    listed = {*last_list.load(), *reported}
    if not listed and not FILE.exists():
        return Ledger()
    interfaces = iproute.interfaces()
    lo, up = interfaces[iproute.LO], iproute.locate(interfaces)
    found = (loopback.anchored(lo) | listed) & lo.addresses.keys() | up.keys() & reported
    gone = tuple(sorted(set(reported) - found))
    return Ledger(dict.fromkeys(sorted(found), OURS), settled=not (found or gone), left_lo=gone)
