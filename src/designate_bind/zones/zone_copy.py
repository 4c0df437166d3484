"""Copy zones from a peer, in the background. Nothing here ever deletes a zone."""

import logging
import shutil
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

from designate_bind.named import dns_client
from designate_bind.plan.model import LOOPBACK, Address, Unit
from designate_bind.system import commands, paths, store, systemd
from designate_bind.system.commands import HostError, run
from designate_bind.zones import deleted_zones, listing, zone_files, zone_import
from designate_bind.zones.listing import Zone
from designate_bind.zones.primaries import Primaries, Verdict
from designate_bind.zones.wire import transfers

logger = logging.getLogger(__name__)

_SERVICE = "designate-bind@copy.service"
FEW_ZONES = 1000

# Inside named's directory, so that a rename puts each file in place.
_STAGING = listing.DIRECTORY / "designate-bind-seed"
_STALL_SECONDS, _ZONES_PER_REPORT = 5, 100


@dataclass(frozen=True)
class Job:
    """The hook writes the first four fields, and the task the rest."""

    request: str = ""
    source: Unit | None = None
    address: Address | None = None
    seeding: bool = False
    done: int = 0
    total: int = 0
    finished: bool = False
    error: str | None = None
    # Whether the task has compared the zones with the source's, and how many it then added.
    compared: bool = False
    fetched: int = 0


@dataclass(frozen=True)
class _Missed:
    """The zones that the seeding had to leave out, each with the reason."""

    zones: dict[str, str] = field(default_factory=dict)


def start() -> None:
    """Have systemd run the stored job."""
    systemd.control("restart", _SERVICE)


def stop() -> None:
    if is_running():
        systemd.control("stop", _SERVICE)


def is_running() -> bool:
    return paths.COPY_JOB.exists() and systemd.state(_SERVICE) == "active"


def carry_out() -> None:
    """Do the job that a hook has saved, and save the result for the next hook."""
    job = store.load(Job, paths.COPY_JOB)
    if job.address is None:
        return

    def progress(done: int, total: int) -> None:
        store.save(paths.COPY_JOB, replace(job, done=done, total=total))

    try:
        if job.seeding:
            lacking = _lacking(listing.added(), job.address)
            _seed(lacking, job.address, progress)
            logger.info("Copied %d zones from %s to seed this unit", len(lacking), job.source)
            # After a long copy, the source's watcher has listed the zones that came meanwhile.
            if len(lacking) > FEW_ZONES:
                with suppress(HostError):  # then a hook asks for a comparison
                    job = _compare(job, job.address)
        else:
            job = _compare(job, job.address)
        store.save(paths.COPY_JOB, replace(job, finished=True))
    except (HostError, OSError) as error:
        store.save(paths.COPY_JOB, replace(job, finished=True, error=str(error)))
    finally:
        shutil.rmtree(_STAGING, ignore_errors=True)


def missed(peers: Collection[Address]) -> dict[str, str]:
    """Return the zones that could not be copied, until they are here or no peer has them."""
    before = store.load_or_default(_Missed, paths.MISSED_ZONES).zones
    if not before:
        return {}
    absent = before.keys() - transfers.serials(before, LOOPBACK).keys()
    if peers:
        with suppress(HostError):  # a peer that is silent may have them all
            absent &= {name for peer in peers for name in transfers.serials(absent, peer)}
    left = {name: reason for name, reason in before.items() if name in absent}
    store.save(paths.MISSED_ZONES, _Missed(left))
    return left


def _lacking(added: list[Zone], source: Address) -> list[Zone]:
    ours = {zone.name for zone in added} | listing.configured_names()
    return [zone.localised() for zone in listing.fetch_offer(source) if zone.name not in ours]


def _compare(job: Job, source: Address) -> Job:
    """Add and refresh the zones in which this unit is behind the source."""
    added, left_out = listing.added(), store.load_or_default(_Missed, paths.MISSED_ZONES).zones
    lacking = [zone for zone in _lacking(added, source) if zone.name not in left_out]
    refreshed = _refresh([zone for zone in added if zone.is_secondary], source)
    fetched = _catch_up(lacking)
    if fetched or refreshed:
        text = "Added %d zones and refreshed %d, because this unit was behind %s"
        logger.info(text, fetched, refreshed, job.source)
    return replace(job, compared=True, fetched=fetched)


def _seed(lacking: list[Zone], source: Address, progress: Callable[[int, int], None]) -> None:
    """Fetch the data beside named, so that it stays open to Designate meanwhile."""
    shutil.rmtree(_STAGING, ignore_errors=True)
    _STAGING.mkdir()
    wanted = [zone for zone in lacking if zone.has_data]
    # REFUSED: deleted since it was listed. SERVFAIL: the source has no data for it either.
    codes = {zone: _ask_source(zone, source) for zone in _fetch(wanted, source, progress)}
    # The source answers for these, so it may only have been away for a while.
    withheld = _fetch([zone for zone in codes if codes[zone] == "NOERROR"], source, progress)
    if len(withheld) > zone_import.MOST_REFUSALS or len(withheld) == len(wanted) > 1:
        raise HostError(f"{source} does not transfer {len(withheld)} zones")
    left_out = {zone.name: "its transfer is refused" for zone in withheld}
    gone = {zone for zone in codes if codes[zone] == "REFUSED"}
    # A secondary zone can still get its data from its primary.
    gone |= {zone for zone in withheld if not zone.is_secondary}
    run("sync", "--file-system", _STAGING, timeout=900)
    left_out |= zone_import.install([zone for zone in lacking if zone not in gone], _STAGING)
    for name, reason in left_out.items():
        logger.warning("Cannot copy zone %s: %s", name, reason)
    store.save(paths.MISSED_ZONES, _Missed(left_out))


def _fetch(wanted: list[Zone], source: Address, progress: Callable[[int, int], None]) -> set[Zone]:
    """Return the zones that had not come when the transfers stalled.

    A source that is still loading its zones declines as one does that lacks them, so ask again.
    """
    left, last_arrival = dict.fromkeys(wanted), time.monotonic()
    while left:
        try:
            with transfers.connect(source) as connection:
                for zone in list(left):
                    left[zone] = left.pop(zone)  # if it breaks the connection, the others go first
                    if records := connection.transfer(zone.name):
                        zone_files.write(zone, records, _STAGING / zone.file)
                        del left[zone]
                        last_arrival = time.monotonic()
                        if len(left) % _ZONES_PER_REPORT == 0:
                            progress(len(wanted) - len(left), len(wanted))
            has_tried_all = True
        except transfers.Broken as error:
            logger.warning("The connection to %s failed: %s", source, error)
            has_tried_all = False
        # One broken transfer can take longer than a stall.
        timeout = _STALL_SECONDS if has_tried_all else _STALL_SECONDS + transfers.TIMEOUT_SECONDS
        if not left or time.monotonic() > last_arrival + timeout:
            break
        time.sleep(1)
    return set(left)


def _ask_source(zone: Zone, source: Address) -> str:
    code = dns_client.zone_status(zone.name, source, signed=True)
    if code not in ("NOERROR", "REFUSED", "SERVFAIL", "NXDOMAIN"):
        raise HostError(f"{source} stopped answering on port 53")
    return "REFUSED" if code == "NXDOMAIN" else code


def _refresh(secondaries: list[Zone], peer: Address) -> int:
    """Refresh the zones whose serial differs from the peer's, and return how many there are.

    After a missed NOTIFY, even a named that has just started waits for minutes before it asks.
    """
    names = [zone.name for zone in secondaries]
    ours, theirs = transfers.serials(names, LOOPBACK), transfers.serials(names, peer)
    different = [name for name, serial in theirs.items() if serial != ours.get(name)]
    for name in different:
        run("rndc", "refresh", name)
    return len(different)


def _catch_up(lacking: list[Zone]) -> int:
    """Add the zones that their primary still has, and return how many it has added.

    The peer may have missed a deletion.
    """
    primaries, deleted = Primaries(), deleted_zones.load()
    fetched, faults = [], []
    for zone in (zone for zone in lacking if zone.is_secondary and zone not in deleted):
        verdict = primaries.ask(zone)
        if verdict is Verdict.HAS_IT:
            try:
                if listing.add(zone):
                    fetched.append(zone)
            except HostError as error:
                faults.append(f"{zone.name}: {error}")
        elif verdict is Verdict.SILENT and zone.primaries:
            faults.append(f"no primary answers for {zone.name}")
    for zone in fetched:
        if not commands.wait_for(lambda zone=zone: _is_loaded(zone), 10):
            break
    if faults:
        raise HostError(faults[0])
    return len(fetched)


def _is_loaded(zone: Zone) -> bool:
    return dns_client.zone_status(zone.name, LOOPBACK, signed=True) == "NOERROR"
