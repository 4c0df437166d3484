"""The record of this machine's service IPs: the only addresses that the charm ever removes."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field

from designate_bind.network import iproute, loopback
from designate_bind.network.netplan_text import OURS, Definition
from designate_bind.plan.model import Address, Cidr, stored_as, subnet_around
from designate_bind.system import files, last_list, paths, store

logger = logging.getLogger(__name__)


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
    # These have left, and networkd may remember them until the next boot.
    left: tuple[Address, ...] = field(default=(), metadata=stored_as("left_lo"))

    @property
    def on_lo(self) -> list[Address]:
        return [address for address, where in self.addresses.items() if where]

    @property
    def routed(self) -> list[Address]:
        """What a failover manager may put on lo, because it lies in no subnet of this unit."""
        theirs = (a for a in self.failover_managed if self.frontend and a not in self.addresses)
        return [address for address in theirs if not subnet_around(address, self.frontend)]


def load() -> Ledger:
    return store.load_kept(Ledger, paths.LEDGER) or _rebuilt()


def save(ledger: Ledger) -> None:
    store.keep(paths.LEDGER, ledger)


def recover(reported: Collection[Address]) -> None:
    """Replace a ledger that is missing or corrupt. `reported` is what the unit last held."""
    with files.lock():
        if store.load_kept(Ledger, paths.LEDGER) is None:
            ledger = _rebuilt(reported)
            if ledger.addresses or reported or paths.LEDGER.exists():
                logger.warning(
                    "Rebuilt %s from the machine: %s", paths.LEDGER, list(ledger.addresses)
                )
                save(ledger)


def _rebuilt(reported: Collection[Address] = ()) -> Ledger:
    listed = {*last_list.load(), *reported}
    if not listed and not paths.LEDGER.exists():
        return Ledger()
    interfaces = iproute.interfaces()
    lo, up = interfaces[iproute.LO], iproute.locate(interfaces)
    found = (loopback.anchored(lo) | listed) & lo.addresses.keys() | up.keys() & reported
    gone = tuple(sorted(set(reported) - found))
    return Ledger(dict.fromkeys(sorted(found), OURS), settled=not (found or gone), left=gone)
