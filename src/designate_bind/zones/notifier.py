"""Send NOTIFY to the outside secondaries from a service IP that is up here, with no hook."""

from collections.abc import Collection
from contextlib import suppress

from designate_bind.named import secondaries, service
from designate_bind.network import iproute
from designate_bind.system import files, paths
from designate_bind.system.commands import HostError
from designate_bind.zones import rndc
from designate_bind.zones.exchange import Brief
from designate_bind.zones.zone import Zone

_NOTIFIED_ZONES = 100


def follow_addresses(brief: Brief, zones: Collection[Zone]) -> None:
    """Change the source if need be. Then tell of the latest changes again: named retries none."""
    if not brief.secondaries:
        return
    here = iproute.locate(iproute.interfaces())
    text = secondaries.notify_options(brief.secondaries, brief.service_ips, here)
    if files.read(paths.NOTIFY_SOURCES) == files.read(service.NOTIFY_FILE) == text:
        return
    files.remove(paths.NOTIFY_SOURCES)
    files.write(service.NOTIFY_FILE, text, 0o640, "bind")
    if not service.reconfigure():
        return
    # Designate's serial is the time of the zone's last change.
    served = [zone for zone in zones if zone.serial is not None]
    latest = sorted(served, key=lambda zone: zone.serial or 0)[-_NOTIFIED_ZONES:]
    for name in filter(None, (brief.catalog, *(zone.name for zone in latest))):
        with suppress(HostError):
            rndc.tell("notify", name)
    files.write(paths.NOTIFY_SOURCES, text)
