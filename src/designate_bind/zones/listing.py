"""The zones that were added with rndc, and their list as peers pass it on.

The list travels as TXT records in a zone of its own, so it is guarded like the zones
themselves: by a transfer signed with the key that only peers have.
"""

import base64
import re
import shutil
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from designate_bind.named import dns_client
from designate_bind.named.service import CACHE, LIST_FILE, LIST_ZONE
from designate_bind.plan.model import LOOPBACK, Address, digest
from designate_bind.system import commands, files
from designate_bind.system.commands import HostError, run
from designate_bind.zones.wire import transfers

DIRECTORY = CACHE
DATABASE = DIRECTORY / "_default.nzd"

_STATEMENT = re.compile(r'zone "((?:[^"\\\s]|\\.)+)" (\{.*\});')
_FILE = re.compile(r'\bfile "([^"]*)";')
_PRIMARIES = re.compile(r"\b(?:masters|primaries)(?: +port (\d+))? *\{([^}]*)\}")
_PRIMARY = re.compile(r"([0-9a-fA-F.:]+)(?: +port (\d+))?(?: +key \S+)? *;")
# A file's name has up to 255 bytes, and named adds ".jnl" for the zone's journal.
_SAFE_FILE = re.compile(r"slave\.[\w.-]{1,245}", re.ASCII)
_CHUNK = 240


@dataclass(frozen=True)
class Zone:
    name: str
    # In braces, as named prints it.
    config: str

    def __str__(self) -> str:
        return f'zone "{self.name}" {self.config};'

    @property
    def is_secondary(self) -> bool:
        return bool(re.search(r"\btype (slave|secondary);", self.config))

    @property
    def has_data(self) -> bool:
        return self.is_secondary or bool(re.search(r"\btype (master|primary);", self.config))

    @property
    def file(self) -> str:
        """The file's name in named's directory. Only Designate's own names are safe to keep."""
        given = _FILE.search(self.config)
        if given and _SAFE_FILE.fullmatch(given[1]):
            return given[1]
        return f"copy.{digest(self.name)}"

    @property
    def has_safe_file(self) -> bool:
        return f'file "{self.file}";' in self.config

    @property
    def file_format(self) -> str:
        given = re.search(r"\bmasterfile-format (raw|text);", self.config)
        return given[1] if given else "raw" if self.is_secondary else "text"

    @property
    def primaries(self) -> list[tuple[str, int]]:
        block = _PRIMARIES.search(self.config)
        listed = _PRIMARY.findall(block[2]) if block else []
        return [(address, int(port or (block and block[1]) or 53)) for address, port in listed]

    def localised(self) -> "Zone":
        if not self.has_data:
            return self
        return Zone(self.name, f'{{ file "{self.file}";{_FILE.sub("", self.config)[1:]}')


def parse(text: str) -> list[Zone]:
    statements = [_STATEMENT.fullmatch(line.strip()) for line in text.splitlines() if line]
    if not all(statements):
        raise HostError("the list of zones is corrupt")
    return [Zone(*statement.groups()) for statement in statements if statement]


def added() -> list[Zone]:
    """Return the added zones. A dump can be wrong while a zone is added, so compare two."""
    if not DATABASE.exists():
        return []
    earlier = None
    for _ in range(10):
        try:
            zones = parse(run("named-nzd2nzf", DATABASE))
        except HostError:
            earlier = None
            continue
        if earlier is not None and earlier <= set(zones):
            return zones
        earlier = set(zones)
    raise HostError(f"named-nzd2nzf cannot read {DATABASE}")


def add(zone: Zone) -> bool:
    """Add one zone with rndc. Return False if Designate has got there first."""
    try:
        run("rndc", "addzone", zone.name, f"{zone.config};")
    except HostError as error:
        if "already exists" in str(error):
            return False
        raise
    return True


def delete(zone: Zone, clean: bool = False) -> None:
    """Delete one zone with rndc. With `clean`, delete its files too."""
    try:
        run("rndc", "delzone", *(["-clean"] if clean else []), zone.name)
    except HostError as error:
        if "not found" not in str(error):
            raise


def make_empty_offer() -> None:
    if not LIST_FILE.exists():
        _write_list([])


def offer(zones: list[Zone]) -> None:
    """Serve this list of zones to the peers."""
    with files.lock("zone-list"):
        loaded = {LIST_ZONE: _write_list(zones)}
        run("rndc", "reload", LIST_ZONE)
        if not commands.wait_for(lambda: transfers.serials(loaded, LOOPBACK) == loaded, 10):
            raise HostError(f"named does not load {LIST_FILE}")


def list_id(zones: Iterable[Zone]) -> str:
    """Return the mailbox in this list's SOA. One query then shows whether two lists differ."""
    return f"{digest(sorted(zone.name for zone in zones))}.invalid."


def configured_names() -> set[str]:
    """Return the zones in the operator's own files, which named would refuse to have twice."""
    lines = run("named-checkconf", "-l").splitlines()
    return {line.split()[0].lower().removesuffix(".") for line in lines if line}


def fetch_offer(source: Address) -> list[Zone]:
    """Return the list of zones that a peer serves."""
    offered = dns_client.transfer(LIST_ZONE, source)
    chunks = sorted(offered.iterate_rdatas("TXT")) if offered else []
    if not chunks:
        raise HostError(f"no list of zones from {source} port 53")
    try:
        packed = "".join(text.to_text().strip('"') for _, _, text in chunks)
        return parse(zlib.decompress(base64.b64decode(packed)).decode())
    except (ValueError, zlib.error) as error:
        raise HostError(f"the list of zones from {source} is corrupt") from error


def give_to_named(path: Path) -> None:
    shutil.chown(path, "bind", "bind")


def _write_list(zones: list[Zone]) -> int:
    """Write the list's zone file, and return its serial."""
    packed = base64.b64encode(zlib.compress("\n".join(map(str, zones)).encode())).decode()
    serial = time.time_ns() // 1000 % 2**31
    lines = ["$TTL 0", f"@ SOA localhost. {list_id(zones)} {serial} 1 1 1 0", "@ NS localhost."]
    lines += [f'{n:09} TXT "{packed[n : n + _CHUNK]}"' for n in range(0, len(packed), _CHUNK)]
    files.write(LIST_FILE, "\n".join(lines) + "\n", 0o640, "bind")
    return serial
