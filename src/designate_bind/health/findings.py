"""The files through which hooks tell the watcher what to check, and learn what it has found."""

from functools import lru_cache
from pathlib import Path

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
    of_modes = filter(None, map(files.stamp, _of_modes(files.stamp(paths.RUNTIME))))
    return digest(files.stamp(paths.PEER_FINDINGS), files.stamp(paths.ZONE_RESULT), *of_modes)


@lru_cache(1)
def _of_modes(directory_stamp: int | None) -> list[Path]:
    """Return where modes keep their findings. The watcher asks too often to look each time."""
    return sorted(path / paths.MODE_FINDINGS for path in paths.RUNTIME.glob("*") if path.is_dir())
