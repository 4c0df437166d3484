"""Copy zones from a peer, in the background. Nothing here ever deletes a zone."""

import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from host import serials, system, zones
from host.health import LOOPBACK
from host.system import HostError, run
from host.zones import Zone
from service_ips.model import Address, Unit

JOB = system.RUNTIME / "copying.json"

# Inside named's directory, since its AppArmor profile allows it no other.
_WORKSHOP = zones.DIRECTORY / "designate-bind-seed"
_STALL_SECONDS, _ATTEMPTS = 5, 4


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


def carry_out() -> None:
    job = system.load(Job, JOB)
    if job.address is None:
        return

    def progress(done: int, total: int) -> None:
        system.save(JOB, replace(job, done=done, total=total))

    try:
        added = zones.added()
        ours = {zone.name for zone in added} | _configured_names()
        lacking = [
            zone.localised() for zone in zones.fetch_offer(job.address) if zone.name not in ours
        ]
        if job.seeding:
            _seed(lacking, job.address, progress)
        else:
            _refresh([zone for zone in added if zone.is_secondary], job.address)
            _catch_up(lacking)
        system.save(JOB, replace(job, finished=True))
    except (HostError, OSError) as error:
        system.save(JOB, replace(job, finished=True, error=str(error)))
    finally:
        shutil.rmtree(_WORKSHOP, ignore_errors=True)


def _seed(lacking: list[Zone], source: Address, progress: Callable[[int, int], None]) -> None:
    """Fetch the data with a named of our own, so that the real one stays open to Designate."""
    shutil.rmtree(_WORKSHOP, ignore_errors=True)
    _WORKSHOP.mkdir()
    zones.give_to_named(_WORKSHOP)
    wanted, gone = [zone for zone in lacking if zone.has_data], set()
    missing = wanted
    for _ in range(_ATTEMPTS):
        if missing:
            missing = _transfer(
                missing, source, lambda left: progress(len(wanted) - left, len(wanted))
            )
        codes = {zone: _ask_source(zone, source) for zone in missing}
        # REFUSED: deleted since it was listed. SERVFAIL: the source has no data for it either.
        gone |= {zone for zone in missing if codes[zone] == "REFUSED"}
        missing = [zone for zone in missing if codes[zone] == "NOERROR"]
    if missing:
        raise HostError(f"{source} does not transfer {missing[0].name}")
    _install([zone for zone in lacking if zone not in gone])


def _transfer(wanted: list[Zone], source: Address, progress: Callable[[int], None]) -> list[Zone]:
    """Return the zones that had not come when the transfers stalled."""
    statements = (
        f'zone "{zone.name}" {{ type secondary; primaries {{ {source} key {zones.KEY_NAME}; }};'
        f' file "{zone.file}"; masterfile-format {zone.file_format}; }};'
        for zone in wanted
    )
    preamble = f"""
        include "{zones.KEY_FILE}";
        options {{
            directory "{_WORKSHOP}"; pid-file none; session-keyfile none;
            listen-on {{ none; }}; listen-on-v6 {{ none; }};
            recursion no; dnssec-validation no; notify no;
            serial-query-rate 2000; transfers-in 20; transfers-per-ns 20;
        }};
        controls {{ }};
        logging {{ category default {{ null; }}; }};
    """
    system.write(_WORKSHOP / "named.conf", "\n".join((preamble, *statements)), 0o640, "bind")
    with subprocess.Popen(
        ["named", "-f", "-u", "bind", "-c", _WORKSHOP / "named.conf"]
    ) as fetcher:
        try:
            # Loading a long list takes a while before the first transfer.
            deadline = time.monotonic() + _STALL_SECONDS + len(wanted) / 200
            while wanted and time.monotonic() < deadline and fetcher.poll() is None:
                time.sleep(0.1 + len(wanted) / 10_000)
                arrived = {path.name for path in _WORKSHOP.iterdir()}
                left = [zone for zone in wanted if zone.file not in arrived]
                if len(left) < len(wanted):
                    wanted, deadline = left, time.monotonic() + _STALL_SECONDS
                    progress(len(wanted))
        finally:
            fetcher.kill()  # it renames each file into place whole, and has nothing else to save
    return wanted


def _ask_source(zone: Zone, source: Address) -> str:
    code = zones.response_code(zone, source, "-k", zones.KEY_FILE)
    if code not in ("NOERROR", "REFUSED", "SERVFAIL", "NXDOMAIN"):
        raise HostError(f"{source} stopped answering")
    return "REFUSED" if code == "NXDOMAIN" else code


def _install(copied: list[Zone]) -> None:
    """Import the whole list at a restart: `rndc addzone` would take minutes."""
    text = "".join(f"{zone}\n" for zone in copied)
    run("named-checkconf", "/dev/stdin", stdin=f'include "/etc/bind/named.conf";\n{text}')
    run("systemctl", "stop", "named", timeout=300)
    try:
        meanwhile = {zone.name: zone for zone in zones.added()}
        for zone in copied:
            if (_WORKSHOP / zone.file).exists() and not (zones.DIRECTORY / zone.file).exists():
                (_WORKSHOP / zone.file).rename(zones.DIRECTORY / zone.file)
        merged = {zone.name: zone for zone in copied} | meanwhile
        # named imports a list only into an empty database, and 9.20 will not start otherwise.
        system.remove(zones.DATABASE)
        listing = zones.DATABASE.with_suffix(".nzf")
        system.write(listing, "".join(f"{zone}\n" for zone in merged.values()), 0o640, "bind")
        zones.give_to_named(listing)
    finally:
        run("systemctl", "start", "named", timeout=900)


def _refresh(secondaries: list[Zone], peer: Address) -> None:
    """A missed NOTIFY is not made up for at a start: named waits for minutes before it asks."""
    names = [zone.name for zone in secondaries]
    ours = serials.of(names, LOOPBACK)
    for name, serial in serials.of(names, peer).items():
        if serial != ours.get(name):
            run("rndc", "refresh", name)


def _catch_up(lacking: list[Zone]) -> None:
    """Add those that their primary still has: the peer may have missed a deletion."""
    silent: set[tuple[str, str]] = set()
    fetched, faults = [], []
    for zone in (zone for zone in lacking if zone.is_secondary):
        code = None
        for address, port in (primary for primary in zone.primaries if primary not in silent):
            if code := zones.response_code(zone, address, "-p", port):
                break
            silent.add((address, port))
        if code == "NOERROR":
            try:
                run("rndc", "addzone", zone.name, f"{zone.config};")
                fetched.append(zone)
            except HostError as error:
                if "already exists" not in str(error):  # Designate may have got there first
                    faults.append(f"{zone.name}: {error}")
        elif code in (None, "SERVFAIL") and zone.primaries:
            faults.append(f"no primary answers for {zone.name}")
    for zone in fetched:
        if not system.wait_for(lambda zone=zone: _is_loaded(zone), 10):
            break
    if faults:
        raise HostError(faults[0])


def _is_loaded(zone: Zone) -> bool:
    return zones.response_code(zone, LOOPBACK, "-k", zones.KEY_FILE) == "NOERROR"


def _configured_names() -> set[str]:
    """Zones in the operator's own files, which named would refuse to have twice."""
    lines = run("named-checkconf", "-l").splitlines()
    return {line.split()[0].lower().removesuffix(".") for line in lines if line}
