"""The files through which hooks brief the synchroniser, and everything else learns its result."""

from dataclasses import dataclass, field
from pathlib import Path

from designate_bind.plan.model import Address, Unit, ZoneHealth
from designate_bind.system import files, paths, store

_NAMED_PID = Path("/run/named/named.pid")


@dataclass(frozen=True, kw_only=True)
class Brief:
    unit: Unit | None = None
    seeded: bool = False
    # The peers that have been seeded.
    peers: dict[Address, Unit] = field(default_factory=dict)
    # The outside secondaries and, if there are any, the service IPs to notify them from.
    secondaries: tuple[Address, ...] = ()
    service_ips: tuple[Address, ...] = ()
    # The name of the catalog zone, if there is one.
    catalog: str = ""
    # Whether the application is known to lack many of its zones.
    is_refilling: bool = False
    designate_hosts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Progress:
    source: Unit
    done: int
    total: int


@dataclass(frozen=True)
class Result:
    # The process id of the named that has been compared with the peers and the primaries.
    compared: str = ""
    # Whether no peer serves better, so that the unit may take an address.
    is_level: bool = False
    health: ZoneHealth = field(default_factory=ZoneHealth)
    # Roughly how many zones named has. Each change of this file costs a hook.
    count: int | None = None
    # The names in the zones' NS records, with their addresses.
    name_servers: dict[str, tuple[Address, ...]] = field(default_factory=dict)
    copying: Progress | None = None
    error: str | None = None

    @property
    def is_current(self) -> bool:
        """Whether named has been compared since it last started."""
        return self.compared != "" and self.compared == named_pid()


def named_pid() -> str:
    return (files.read(_NAMED_PID) or "").strip()


def brief() -> Brief | None:
    return store.load_kept(Brief, paths.ZONE_BRIEF)


def save_brief(new: Brief) -> None:
    store.keep(paths.ZONE_BRIEF, new)


def result() -> Result:
    return store.load_or_default(Result, paths.ZONE_RESULT)


def save_result(new: Result) -> None:
    files.write(paths.ZONES_LEVEL, f"{new.compared if new.is_level else 'no'}\n")
    store.save(paths.ZONE_RESULT, new)


def forget() -> None:
    for path in (paths.ZONE_BRIEF, paths.ZONES_LEVEL, paths.ZONE_RESULT):
        files.remove(path)


def is_level() -> bool:
    """Return whether this unit may take an address. Every mode goes by this gate."""
    return (files.read(paths.ZONES_LEVEL) or "no").strip() == named_pid()
