"""Undo what the charm did to the machine."""

import logging

from designate_bind.monitoring import exporters
from designate_bind.agent import install
from designate_bind.named import service
from designate_bind.modes import managers
from designate_bind.network import addresses
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)


def clean_up() -> None:
    """Run every step. A step that fails does not stop the others."""
    steps = (
        install.stop,
        release_addresses,
        exporters.remove,
        service.retire,
        *(manager.uninstall for manager in managers.ALL),
        install.uninstall,
    )
    for step in steps:
        try:
            step()
        except HostError as error:
            logger.error("Could not clean up: %s", error)


def release_addresses(only_managed: bool = False) -> None:
    """Give up the addresses of a unit that is being removed."""
    held = addresses.held()
    try:
        managers.leave()
    finally:
        if not only_managed:
            addresses.drop(addresses.held())
    if released := sorted(set(held) - set(addresses.held())):
        logger.info("Released %s: this unit is being removed", ", ".join(released))
