"""When this machine leaves the service, for a pause or for good, or Pacemaker leaves it."""

import logging

from host import addresses, background, exporters, named, pacemaker, system
from host.system import HostError

logger = logging.getLogger(__name__)


def let_go(patience: float) -> None:
    """Drop the charm's addresses, and give Pacemaker a moment to move its own."""
    pacemaker.set_willing(False)
    addresses.drop(set(addresses.held()) - set(addresses.inherited()))
    system.wait_for(lambda: not addresses.inherited(), patience)


def leave_cluster() -> None:
    """hacluster takes a node out with its addresses still up, so go before it does."""
    if pacemaker.has_ours():
        pacemaker.stand_by()
        system.wait_for(lambda: not addresses.inherited(), 5)
    addresses.drop(addresses.inherited())


def outlast_cluster() -> None:
    """hacluster is about to take Pacemaker away, perhaps before the charm runs again."""
    if cib := pacemaker.read():
        pacemaker.freeze(cib.running)


def clean_up() -> None:
    """Undo what the charm did to the machine. A step that fails does not stop the others."""
    steps = (
        background.stop,
        leave_cluster,
        lambda: addresses.drop(addresses.held()),
        exporters.remove,
        named.retire,
        pacemaker.remove_agent,
        background.uninstall,
    )
    for step in steps:
        try:
            step()
        except HostError as error:
            logger.error("Could not clean up: %s", error)
