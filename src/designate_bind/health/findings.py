"""The files through which hooks tell the watcher what to check, and learn what it has found."""

from designate_bind.plan.model import ZoneHealth
from designate_bind.plan.model import digest
from designate_bind.health.verdicts import Findings
from designate_bind.health.verdicts import Watchlist
from designate_bind.modes.keepalived import vrrp_files
from designate_bind.system import files
from designate_bind.system import store

# A boot loses all three, so nothing that is said is older than the boot.
_WATCHLIST = files.RUNTIME / "watchlist.json"
_PEERS = files.RUNTIME / "peer-findings.json"
_ZONES = files.RUNTIME / "zone-findings.json"


def watchlist() -> Watchlist:
    return store.load_or_default(Watchlist, _WATCHLIST)


def save_watchlist(new: Watchlist) -> None:
    store.save(_WATCHLIST, new)


def on_peers() -> Findings:
    return store.load_or_default(Findings, _PEERS)


def save_on_peers(found: Findings) -> bool:
    """Save the findings, and return whether they have changed."""
    return found != on_peers() and store.save(_PEERS, found)


def on_zones() -> ZoneHealth:
    return store.load_or_default(ZoneHealth, _ZONES)


def save_on_zones(found: ZoneHealth) -> bool:
    """Save the findings, and return whether they have changed."""
    return found != on_zones() and store.save(_ZONES, found)


def fingerprint() -> str:
    return digest(files.stamp(_PEERS), files.stamp(_ZONES), files.stamp(vrrp_files.FINDINGS))
