"""What the alerts may expect of each service IP. Hooks write this, and the metrics read it."""

import time
from dataclasses import dataclass, field

from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address
from designate_bind.system import paths, store

# How long a new address may take to give its first answer.
_GRACE_SECONDS = 15 * 60


@dataclass(frozen=True)
class Expectation:
    on_subnet: bool
    wanted: bool
    # From when the address should answer (Unix time).
    due: int


@dataclass(frozen=True)
class _Expected:
    addresses: dict[Address, Expectation] = field(default_factory=dict)


def load() -> dict[Address, Expectation]:
    return store.load_or_default(_Expected, paths.EXPECTED).addresses


def update(deployment: Deployment, paused: bool) -> None:
    store.save(paths.EXPECTED, _Expected(of(deployment, paused, load(), int(time.time()))))


def of(
    deployment: Deployment, paused: bool, earlier: dict[Address, Expectation], now: int
) -> dict[Address, Expectation]:
    """Return what to expect of each active address. A staged or retiring one need not answer."""
    if deployment.plan is None:
        return earlier

    def due(address: Address) -> int:
        if deployment.is_served(address):
            return 0
        return earlier[address].due if address in earlier else now + _GRACE_SECONDS

    return {
        address: Expectation(
            on_subnet=deployment.unit in deployment.subnets.units(address),
            wanted=_is_wanted(address, deployment, paused),
            due=due(address),
        )
        for address in deployment.plan.active
    }


def _is_wanted(address: Address, deployment: Deployment, paused: bool) -> bool:
    """Return whether the address should answer. It need not if all its units are paused.

    A dead peer's last report says that it is ready. A peer that is not ready, and not paused
    either, is alive to speak for itself.
    """
    units = deployment.subnets.units(address)
    return not units or any(
        not paused if unit == deployment.unit else deployment.reports[unit].ready for unit in units
    )
