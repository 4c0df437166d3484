"""Undo what the charm did to the machine."""

import logging

from designate_bind.agent import install
from designate_bind.modes import managers
from designate_bind.monitoring import exporters
from designate_bind.named import service
from designate_bind.network import addresses
from designate_bind.plan.model import Address
from designate_bind.system.commands import Errors

logger = logging.getLogger(__name__)


def clean_up() -> None:
    """Run every step. A step that fails does not stop the others."""
    errors = Errors()
    for step in (
        install.stop,
        release_managed_addresses,
        _release_own_addresses,
        exporters.remove,
        service.retire,
        install.uninstall,
    ):
        errors.attempt(step)


def release_managed_addresses() -> None:
    held = addresses.held()
    managers.leave()
    _log_released(held)


def _release_own_addresses() -> None:
    addresses.drop(held := addresses.held())
    _log_released(held)


def _log_released(held: list[Address]) -> None:
    if released := sorted(set(held) - set(addresses.held())):
        logger.info("Released %s: this unit is being removed", ", ".join(released))
