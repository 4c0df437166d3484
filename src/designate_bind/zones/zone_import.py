"""Give named many zones at one restart. `rndc addzone` would take minutes."""

from pathlib import Path

from designate_bind.named import service
from designate_bind.system import commands, files, systemd
from designate_bind.system.commands import HostError
from designate_bind.zones import rndc, zone_files
from designate_bind.zones.zone import Zone

_LIST = rndc.DATABASE.with_suffix(".nzf")
_NEXT_LIST, _EARLIER_DATABASE = (rndc.DATABASE.with_suffix(end) for end in (".next", ".earlier"))
# With more than this, the fault is not in single zones.
_MOST_REFUSALS = 100


def install(copied: list[Zone], directory: Path) -> dict[str, str]:
    """Add the zones, with their data from this directory. If that fails, named keeps its own.

    Return the zones that named refuses, each with the reason.
    """
    service.verify()
    commands.run("sync", "--file-system", directory, timeout=900)
    for zone in copied:
        if (directory / zone.file).exists():
            files.rename(directory / zone.file, service.CACHE / zone.file)
    refused = _try_each_kind(copied)
    systemd.control("stop", "named")
    try:
        merged = {zone.name: zone for zone in copied if zone.name not in refused}
        merged |= {zone.name: zone for zone in rndc.added()}
        files.write(_NEXT_LIST, "".join(f"{zone}\n" for zone in merged.values()), 0o640, "bind")
        zone_files.give_to_named(_NEXT_LIST)
        _import(len(merged))
    finally:
        systemd.control("start", "named")
    return refused


def _try_each_kind(copied: list[Zone]) -> dict[str, str]:
    """Add one zone of each kind with rndc. Return those that named refuses, with the reasons.

    One statement that named refuses would keep it from starting, and named-checkconf misses some.
    """
    accepted, refused = set(), {}
    for zone in copied:
        if (kind := zone.config.replace(zone.file, "")) in accepted:
            continue
        try:
            rndc.add(zone)
            accepted.add(kind)
        except HostError as error:
            refused[zone.name] = f"named refuses it ({str(error).rpartition(': ')[2]})"
            if len(refused) > _MOST_REFUSALS or len(refused) == len(copied) > 1:
                raise  # the fault is this machine's
    return refused


def _import(count: int) -> None:
    # named imports a list only into an empty database, and 9.20 will not start otherwise.
    if rndc.DATABASE.exists():
        files.rename(rndc.DATABASE, _EARLIER_DATABASE)
    try:
        files.rename(_NEXT_LIST, _LIST)
        systemd.control("start", "named")
        # named renames the list when it has finished, and 9.18 does so even if the disk was full.
        commands.wait_for(lambda: not (count and _LIST.exists()), 60)
        if 2 * len(rndc.added()) < count:  # Designate may have deleted a few since
            raise HostError(f"named does not import {_LIST}")
    except HostError:
        systemd.control("stop", "named")
        for path in (_LIST, _LIST.with_suffix(".nzf~"), rndc.DATABASE):
            files.remove(path)
        if _EARLIER_DATABASE.exists():
            files.rename(_EARLIER_DATABASE, rndc.DATABASE)
        service.start()
        raise
    files.remove(_EARLIER_DATABASE)
