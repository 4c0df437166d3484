"""Carry out the steps that `decision` has chosen. A zone that fails stops no other."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from designate_bind.named.service import CACHE
from designate_bind.plan.model import Address
from designate_bind.system import files
from designate_bind.system.commands import HostError, run
from designate_bind.zones import rndc, zone_files, zone_import
from designate_bind.zones.decision import Step, Verb
from designate_bind.zones.own_zones import KEPT_SECONDS
from designate_bind.zones.wire import transfers
from designate_bind.zones.wire.bulk_reader import Record
from designate_bind.zones.zone import Inventory, Zone

# Inside named's directory, so that a rename moves each file.
_STAGING, REMOVED = CACHE / "designate-bind-seed", CACHE / "designate-bind-removed"
# For more zones than this, one reload or restart is quicker than a command for each zone.
FEW_ZONES = 100

OnProgress = Callable[[Address, int, int], None]


@contextmanager
def staging() -> Iterator[None]:
    """Provide the place where zones' data waits until `carry_out` gives it to named."""
    try:
        yield
    finally:
        shutil.rmtree(_STAGING, ignore_errors=True)


def stage(zone: Zone, records: list[Record], age: int = 0) -> None:
    """Write a zone's data. `age` has the seconds since its source last refreshed it."""
    try:
        files.make_directory(_STAGING)
        zone_files.write(zone, records, path := _STAGING / zone.file)
        # named counts the expiry from the file's time. A copy must expire when its source does,
        # or two units would keep a dead zone alive between them.
        if age:
            refreshed = time.time() - age
            os.utime(path, (refreshed, refreshed))
    except OSError as error:
        raise HostError(error.strerror) from error


def carry_out(
    steps: Collection[Step],
    here: Inventory,
    is_idle: bool,
    on_progress: OnProgress = lambda *_: None,
) -> dict[str, str]:
    """Return the zones whose step has failed, each with the reason.

    A copy with no peer is staged already. `is_idle` says that no client relies on this unit.
    """
    errors = _fetch([step for step in steps if step.verb is Verb.COPY and step.peer], on_progress)
    left = {step.zone.name: step for step in steps if step.zone.name not in errors}
    copies = [step.zone.localised() for step in left.values() if step.verb is Verb.COPY]
    new = [zone for zone in copies if zone.name not in here.zones]
    if (is_idle or not here.zones) and len(new) > FEW_ZONES:
        errors |= zone_import.install(new, _STAGING)
        for zone in new:
            del left[zone.name]
    empty = [z for z in copies if _is_without_data(z, here.zones.get(z.name))]
    if len(empty) > FEW_ZONES:
        for zone in empty:
            _put_in_place(left.pop(zone.name).zone)
        run("rndc", "reload", timeout=600)

    def attempt(step: Step) -> None:
        try:
            _carry_out(step, here.zones.get(step.zone.name))
        except HostError as error:
            errors[step.zone.name] = str(error).rpartition(" failed: ")[2]

    with ThreadPoolExecutor(4) as threads:
        done = zip(left.values(), threads.map(attempt, left.values()), strict=True)
        for count, (step, _) in enumerate(done):
            if step.peer:
                on_progress(step.peer, count, len(left))
    return errors


def empty_the_bin() -> None:
    """Delete the files of the zones that were removed over a week ago."""
    for path in REMOVED.glob("*"):
        if (files.stamp(path) or 0) / 10**9 < time.time() - KEPT_SECONDS:
            files.remove(path)


def _fetch(steps: list[Step], on_progress: OnProgress) -> dict[str, str]:
    """Fetch the data beside named, so that named stays open to Designate meanwhile."""
    by_peer, errors = defaultdict(list), {}
    for step in steps:
        by_peer[step.peer].append(step.zone)
    for peer, zones in by_peer.items():
        left = {zone.name: zone for zone in zones}
        try:
            with transfers.connect(peer) as connection:
                for done, zone in enumerate(connection.transfer(list(left))):
                    on_progress(peer, done, len(zones))
                    if zone.records:
                        stage(left[zone.name], zone.records, zone.age)
                    else:
                        errors[zone.name] = "its transfer is refused"
                    del left[zone.name]
        except (transfers.Broken, HostError) as error:
            errors |= dict.fromkeys(left, str(error))
    return errors


def _carry_out(step: Step, mine: Zone | None) -> None:
    if step.verb in (Verb.REFRESH, Verb.RETRANSFER):
        rndc.tell(step.verb.name.lower(), step.zone.name)
    elif step.verb is Verb.REMOVE:
        rndc.tell("delzone", step.zone.name)
        _put_aside(step.zone)
    elif step.verb in (Verb.COPY, Verb.ADD):
        if mine:
            rndc.tell("delzone", mine.name)
        try:
            if step.verb is Verb.COPY:
                _put_in_place(step.zone)
            rndc.add(step.zone.localised())
        except HostError:
            if mine:
                rndc.add(mine)
            raise
        if mine and mine.file != step.zone.file:
            _put_aside(mine)


def _is_without_data(copy: Zone, mine: Zone | None) -> bool:
    """Return whether a reload would make named load the copy's file."""
    return bool(mine and mine.serial is None and mine.is_designates and mine.file == copy.file)


def _put_in_place(zone: Zone) -> None:
    files.remove(CACHE / f"{zone.file}.jnl")
    files.rename(_STAGING / zone.file, CACHE / zone.file)


def _put_aside(zone: Zone) -> None:
    with suppress(HostError, OSError):  # there is no file, or no room: the zone goes all the same
        files.make_directory(REMOVED)
        files.rename(CACHE / zone.file, REMOVED / zone.file)
