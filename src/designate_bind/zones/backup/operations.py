"""Make a backup while named serves, and fill a unit from one."""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from designate_bind.named.service import CACHE
from designate_bind.plan.model import LOOPBACK, Address
from designate_bind.system import files, paths
from designate_bind.system.commands import HostError
from designate_bind.zones import decision, repairs, rndc
from designate_bind.zones.backup import archive
from designate_bind.zones.backup.archive import Refused, Saved
from designate_bind.zones.decision import Step, Verb
from designate_bind.zones.surveyor import Surveyor
from designate_bind.zones.wire import transfers

_KEPT = 7
# A backup must not take the last of the disk from named.
_SPARE_BYTES = 64 * 2**20


@dataclass
class Restored:
    zones: list[str] = field(default_factory=list)
    # The zones that some unit has already, with the same data or newer.
    kept: list[str] = field(default_factory=list)
    # The zones that Designate has deleted since.
    deleted: list[str] = field(default_factory=list)


def create(application: str) -> tuple[Path, int]:
    """Return the new backup's path, and its number of zones. Remove the oldest backups."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    path, partial = paths.BACKUPS / f"{application}-{stamp}.gz", paths.BACKUPS / ".partial"
    try:
        paths.BACKUPS.mkdir(0o700, parents=True, exist_ok=True)
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            count = archive.write(file, _served_zones())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except (OSError, transfers.Broken) as error:
        files.remove(partial)
        raise HostError(f"cannot make {path}: {getattr(error, 'strerror', '') or error}") from None
    for old in sorted(paths.BACKUPS.glob(f"{application}-{'[0-9]' * 8}T*Z.gz"))[:-_KEPT]:
        files.remove(old)
    return path, count


def restore(path: Path, peers: Collection[Address], is_idle: bool, dry_run: bool) -> Restored:
    """Give named the zones that no unit has a better copy of. Raise Refused for a bad file.

    `is_idle` says that no client relies on this unit, so that named may restart.
    """
    if not (path.is_absolute() and path.is_file()):
        raise Refused("is no file on this unit; copy the backup here, and give its full path")
    with files.lock("zones"), repairs.staging():
        surveyor, found, steps = Surveyor(), Restored(), list[Step]()
        surveyor.differences(peers, insist=True)
        here, units = surveyor.own.inventory, surveyor.units()
        taken = {zone.file: name for name, zone in here.zones.items()}
        configured = rndc.configured_names()
        for zone, records in archive.read(path, shutil.disk_usage(CACHE).free // 2):
            if any(zone.file in unit.deleted for unit in units):
                found.deleted.append(zone.name)
            elif zone.name in configured or not decision.needs_saved_copy(zone, units):
                found.kept.append(zone.name)
            elif taken.get(zone.file, zone.name) != zone.name:
                raise Refused(f"gives {zone.name:.60} the file of another zone")
            else:
                found.zones.append(zone.name)
                steps.append(Step(Verb.COPY if records else Verb.ADD, zone))
                if records and not dry_run:
                    repairs.stage(zone, records)
        if not dry_run and (errors := repairs.carry_out(steps, here, is_idle)):
            raise HostError(f"cannot restore {min(errors)}: {errors[min(errors)]}")
    return found


def _served_zones() -> Iterator[Saved]:
    """Ask named for the data. Its files may be behind, or in another format."""
    zones = {zone.name: zone for zone in rndc.added()}
    with transfers.connect(LOOPBACK) as connection:
        for count, transfer in enumerate(connection.transfer(zones)):
            if count % 100 == 0 and shutil.disk_usage(paths.BACKUPS).free < _SPARE_BYTES:
                raise OSError("the disk is nearly full")
            if not transfer.records and transfers.soas([transfer.name], LOOPBACK):
                raise OSError(f"named refuses the transfer of {transfer.name}")
            # named would refuse a primary with no data, and that would fail the whole restore.
            if transfer.records or zones[transfer.name].is_secondary:
                yield Saved(zones[transfer.name], transfer.records)
