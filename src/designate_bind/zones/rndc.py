"""Read and change named's list of the zones that were added with rndc."""

from contextlib import suppress

from designate_bind.named.service import CACHE
from designate_bind.system import files
from designate_bind.system.commands import HostError, run
from designate_bind.zones.zone import Zone, parse

DATABASE = CACHE / "_default.nzd"


def added() -> list[Zone]:
    """Return the added zones. A dump can lack some if named writes meanwhile, so then join two."""
    earlier: dict[str, Zone] = {}
    for _ in range(10):
        if (stamp := files.stamp(DATABASE)) is None:
            return []
        with suppress(HostError, ValueError):
            zones = list(map(parse, run("named-nzd2nzf", DATABASE).splitlines()))
            if files.stamp(DATABASE) == stamp:
                return zones
            if earlier:
                return list((earlier | {zone.name: zone for zone in zones}).values())
            earlier = {zone.name: zone for zone in zones}
    raise HostError(f"named-nzd2nzf cannot read {DATABASE}")


def configured_names() -> set[str]:
    """Return the zones in the operator's own files, which named would refuse to have twice."""
    lines = run("named-checkconf", "-l").splitlines()
    return {line.split()[0].lower().removesuffix(".") for line in lines if line}


def add(zone: Zone) -> None:
    """Add a zone. It is no error if Designate has got there first."""
    for _ in range(2):
        try:
            if tell("addzone", zone.name, f"{zone.config};") or not _drop_if_unstored(zone.name):
                return
        except HostError:
            _drop_if_unstored(zone.name)
            raise


def tell(verb: str, name: str, *more: str) -> bool:
    """Run a command for one zone. Return False if the zone is already there, or already gone."""
    try:
        run("rndc", verb, f'"{name}"', *more)
    except HostError as error:
        if ("already exists" if verb == "addzone" else "failed: not found") not in str(error):
            raise
        return False
    return True


def _drop_if_unstored(name: str) -> bool:
    """Delete a zone that named has in memory alone, as after `addzone` on a full disk.

    No list shows such a zone, and Designate cannot update it. Return whether there was one.
    """
    try:
        tell("showzone", name)
    except HostError as error:
        return str(error).endswith("failed: failure") and tell("delzone", name)
    return False
