"""A zone that was added with rndc, and all that one unit has of such zones."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from designate_bind.plan.model import digest

_STATEMENT = re.compile(r'zone "((?:[^"\\\s]|\\.)+)" (\{.*\});')
_FILE = re.compile(r'\bfile "([^"]*)";')
_PRIMARIES = re.compile(r"\b(?:masters|primaries)(?: +port (\d+))? *\{([^}]*)\}")
_PRIMARY = re.compile(r"([0-9a-fA-F.:]+)(?: +port (\d+))?(?: +key \S+)? *;")
# A file's name has up to 255 bytes, and named adds ".jnl" for the zone's journal.
_SAFE_FILE = re.compile(r'\bfile "(slave\.[\w.-]{1,245})";', re.ASCII)
_SECONDARY = re.compile(r"\btype (slave|secondary);")

Server = tuple[str, int]


class Zone(NamedTuple):
    name: str
    # In braces, as named prints it.
    config: str
    # None if named has no data for the zone.
    serial: int | None = None

    def __str__(self) -> str:
        return f'zone "{self.name}" {self.config};'

    @property
    def is_secondary(self) -> bool:
        return bool(_SECONDARY.search(self.config))

    @property
    def is_designates(self) -> bool:
        return self.is_secondary and bool(_SAFE_FILE.search(self.config))

    @property
    def file(self) -> str:
        """The file's name in named's directory. Only Designate's own names are safe to keep.

        Designate puts the zone's id in the name, so a zone that is made again has another file.
        """
        given = _SAFE_FILE.search(self.config)
        return given[1] if given else f"copy.{digest(self.name)}"

    @property
    def file_format(self) -> str:
        given = re.search(r"\bmasterfile-format (raw|text);", self.config)
        return given[1] if given else "raw" if self.is_secondary else "text"

    @property
    def primaries(self) -> list[Server]:
        block = _PRIMARIES.search(self.config)
        listed = _PRIMARY.findall(block[2]) if block else []
        return [(address, int(port or (block and block[1]) or 53)) for address, port in listed]

    def with_primaries(self, servers: Iterable[Server]) -> "Zone":
        listed = "".join(f"{address} port {port}; " for address, port in servers)
        return self._replace(config=_PRIMARIES.sub(f"masters {{ {listed}}}", self.config, 1))

    def localised(self) -> "Zone":
        """Return the zone with a file that is safe to write on this machine."""
        has_data = self.is_secondary or re.search(r"\btype (master|primary);", self.config)
        if not has_data or _SAFE_FILE.search(self.config):
            return self
        return self._replace(config=f'{{ file "{self.file}";{_FILE.sub("", self.config)[1:]}')


@dataclass(frozen=True)
class Inventory:
    zones: Mapping[str, Zone] = field(default_factory=dict)
    # The file of each zone that was deleted on the unit, and when (Unix time).
    deleted: Mapping[str, int] = field(default_factory=dict)


def parse(statement: str) -> Zone:
    if not (found := _STATEMENT.fullmatch(statement.strip())):
        raise ValueError("the list of zones is corrupt")
    return Zone(found[1], found[2])


def is_better(zone: Zone, than: Zone) -> bool:
    """Return whether a copy has data, and the other copy has older data or none."""
    return zone.serial is not None and (than.serial is None or is_newer(zone.serial, than.serial))


def is_newer(serial: int, than: int) -> bool:
    """Compare serials, which wrap around (RFC 1982)."""
    return 0 < (serial - than) % 2**32 < 2**31
