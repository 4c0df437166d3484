"""The files through which hooks tell the watcher what to check, and learn what it has found."""

from designate_bind.health.verdicts import Findings, Watchlist
from designate_bind.plan.model import digest
from designate_bind.system import files, paths, store


def watchlist() -> Watchlist:
    return store.load_or_default(Watchlist, paths.WATCHLIST)


def save_watchlist(new: Watchlist) -> None:
    store.save(paths.WATCHLIST, new)


def on_peers() -> Findings:
    return store.load_or_default(Findings, paths.PEER_FINDINGS)


def save_on_peers(found: Findings) -> bool:
    """Save the findings, and return whether they have changed."""
    return found != on_peers() and store.save(paths.PEER_FINDINGS, found)


def fingerprint() -> str:
    of_modes = sorted(paths.RUNTIME.glob(f"*/{paths.MODE_FINDINGS}"))
    return digest(*map(files.stamp, (paths.PEER_FINDINGS, paths.ZONE_RESULT, *of_modes)))
