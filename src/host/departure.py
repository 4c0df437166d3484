"""When this machine leaves the service, for a pause or for good, or Pacemaker leaves it."""

from host import addresses, background, exporters, named, networkd, pacemaker, system


def let_go(patience: float) -> None:
    """Drop the charm's addresses, and give Pacemaker a moment to move its own."""
    pacemaker.set_willing(False)
    addresses.drop(set(addresses.held()) - set(addresses.inherited()))
    system.wait_for(lambda: not addresses.inherited(), patience)


def leave_cluster() -> None:
    """hacluster takes a node out with its addresses still up, so go before it does."""
    if pacemaker.is_running():
        pacemaker.stand_by()
        system.wait_for(lambda: not addresses.inherited(), 5)
    addresses.drop(addresses.inherited())


def outlast_cluster() -> None:
    """hacluster is about to take Pacemaker away, perhaps before the charm runs again."""
    if cib := pacemaker.read():
        pacemaker.freeze(cib.running)
        background.guard(addresses.inherited_claims())


def clean_up() -> None:
    leave_cluster()
    addresses.drop(addresses.held())
    networkd.catch_up()
    exporters.remove()
    named.retire()
    pacemaker.remove_agent()
    background.uninstall()
