"""Take this machine out of service, for a pause or for good."""

from host import addresses, background, named, networkd, pacemaker, system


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


def clean_up() -> None:
    leave_cluster()
    addresses.drop(addresses.held())
    networkd.catch_up()
    named.retire()
    pacemaker.remove_agent()
    background.uninstall()
