"""Give named many zones at one restart. `rndc addzone` would take minutes."""

import re
from pathlib import Path

from host import named, system, zones
from host.system import HostError, run
from host.zones import Zone

_LIST = zones.DATABASE.with_suffix(".nzf")
_NEXT_LIST, _EARLIER_DATABASE = (zones.DATABASE.with_suffix(end) for end in (".next", ".earlier"))
_MOST_REFUSALS = 100


def refused(copied: list[Zone]) -> dict[str, str]:
    """Return the zones whose statements named would refuse here, each with the reason."""
    left, found = list(copied), {}
    while True:
        try:
            text = f'include "/etc/bind/named.conf";\n{_statements(left)}'
            run("named-checkconf", "/dev/stdin", stdin=text)
        except HostError as error:
            place = re.search(r"/dev/stdin:(\d+): (.*?)(?: /|$)", str(error))
            if not (place and 2 <= int(place[1]) < len(left) + 2) or len(found) == _MOST_REFUSALS:
                raise
            found[left.pop(int(place[1]) - 2).name] = place[2]
        else:
            return found


def install(copied: list[Zone], files: Path) -> None:
    """Add the zones, with their data from this directory. If that fails, named keeps its own."""
    named.verify()
    run("systemctl", "stop", "named", timeout=300)
    try:
        merged = {zone.name: zone for zone in (*copied, *zones.added())}
        for zone in copied:
            if (files / zone.file).exists() and not (zones.DIRECTORY / zone.file).exists():
                system.rename(files / zone.file, zones.DIRECTORY / zone.file)
        system.write(_NEXT_LIST, _statements(list(merged.values())), 0o640, "bind")
        zones.give_to_named(_NEXT_LIST)
        _import(len(merged))
    finally:
        run("systemctl", "start", "named", timeout=900)


def _import(count: int) -> None:
    # named imports a list only into an empty database, and 9.20 will not start otherwise.
    if zones.DATABASE.exists():
        system.rename(zones.DATABASE, _EARLIER_DATABASE)
    try:
        system.rename(_NEXT_LIST, _LIST)
        run("systemctl", "start", "named", timeout=900)
        # named renames the list once it has imported it.
        if count and not system.wait_for(lambda: not _LIST.exists(), 60):
            raise HostError(f"named does not import {_LIST}")
    except HostError:
        run("systemctl", "stop", "named", timeout=300)
        for path in (_LIST, zones.DATABASE):
            system.remove(path)
        if _EARLIER_DATABASE.exists():
            system.rename(_EARLIER_DATABASE, zones.DATABASE)
        named.start()
        raise
    system.remove(_EARLIER_DATABASE)


def _statements(listed: list[Zone]) -> str:
    return "".join(f"{zone}\n" for zone in listed)
