"""Tell the secondaries of the changes that they may have missed while a service IP moved."""

import logging
from collections.abc import Mapping

from designate_bind.plan.model import LOOPBACK, Address, digest
from designate_bind.system import files, paths
from designate_bind.system.commands import HostError, run
from designate_bind.zones import listing
from designate_bind.zones.wire import transfers

logger = logging.getLogger(__name__)

_MOST_ZONES = 100


def catch_up(sources: Mapping[Address, Address | None]) -> None:
    """Notify for the latest zones, if the sources have changed. named retries no such NOTIFY."""
    if not sources:
        files.remove(paths.NOTIFY_SOURCES)
        return
    if files.read(paths.NOTIFY_SOURCES) == digest(sources):
        return
    try:
        serials = transfers.serials([zone.name for zone in listing.added()], LOOPBACK)
        # Designate's serial is the time of the zone's last change.
        latest = sorted(serials, key=serials.__getitem__)[-_MOST_ZONES:]
        for name in latest:
            run("rndc", "notify", name)
    except HostError as error:  # a zone may have gone meanwhile
        logger.warning("Cannot notify the secondaries; the next hook will: %s", error)
        return
    files.write(paths.NOTIFY_SOURCES, digest(sources))
