"""Give a running named a peer's copy of some zones."""

import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from designate_bind.named.dns_client import Soa
from designate_bind.plan.model import Address
from designate_bind.system.commands import HostError, run
from designate_bind.zones import listing, zone_files
from designate_bind.zones.listing import Zone
from designate_bind.zones.wire import transfers
from designate_bind.zones.wire.bulk_reader import Record

# Above this, one `rndc reload` is quicker than deleting and adding each zone.
_FEW_ZONES = 50


def fetch(
    wanted: Mapping[Zone, Soa], source: Address, present: Collection[str], loaded: bool = False
) -> None:
    """Fetch zones. `wanted` has the source's SOA of each, and `present` the zones that named has.

    `loaded` says that named has older data for the present zones, which a reload would keep.
    A zone that fails stops no other. Its error is raised at the end.
    """
    by_reload = not loaded and sum(zone.name in present for zone in wanted) > _FEW_ZONES
    errors = []
    try:
        with transfers.connect(source) as connection:
            for zone, soa in wanted.items():
                try:
                    if records := connection.transfer(zone.name):
                        _install(zone, records, soa, zone.name in present, by_reload)
                except (HostError, OSError) as error:
                    errors.append(f"{zone.name}: {error}")
    except transfers.Broken as error:
        errors.append(f"the transfer from {source} failed: {error}")
    if by_reload:
        run("rndc", "reload", timeout=600)
    if errors:
        raise HostError(errors[0])


def _install(
    zone: Zone, records: list[Record], soa: Soa, is_present: bool, by_reload: bool
) -> None:
    path, staged = listing.DIRECTORY / zone.file, listing.DIRECTORY / "designate-bind-fetched"
    zone_files.write(zone, records, staged)
    if zone.is_secondary:
        # named counts the expiry from the file's time. A copy must expire when its source does,
        # or two units would keep a dead zone alive between them.
        refreshed = time.time() - max(0, soa.expire - soa.expires_in)
        os.utime(staged, (refreshed, refreshed))
    in_place = is_present and by_reload and zone.has_safe_file
    if is_present and not in_place:
        listing.delete(zone)
    try:
        with suppress(FileNotFoundError):
            path.with_name(f"{path.name}.jnl").unlink()
        staged.replace(path)
    except OSError:
        if is_present and not in_place:
            listing.add(zone)
        raise
    if not in_place:
        listing.add(zone.localised())
