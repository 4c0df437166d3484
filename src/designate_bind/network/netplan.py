"""The charm's netplan file, which puts the service IPs on lo at boot.

The charm never runs `netplan apply` and never reloads networkd: both disturb the machine's links.
"""

import itertools
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import yaml

from designate_bind.network import iproute, netplan_text
from designate_bind.network.netplan_text import HEADER, OURS, SETTINGS
from designate_bind.plan.model import Address
from designate_bind.system import files
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)

FILE = Path("/etc/netplan/zz-designate-bind.yaml")

_GENERATED = Path(f"/run/systemd/network/10-netplan-{OURS.id}.network")
_NETWORKD = tuple(Path(top, "systemd/network") for top in ("/etc", "/run", "/lib"))
_MATCHES_LO = re.compile(r"^\s*(Name\s*=(.*\s)?lo(\s|$)|Type\s*=\s*loopback)", re.M)


def is_safe(interfaces: iproute.Interfaces) -> bool:
    """Return whether netplan may have the addresses.

    networkd uses one file for lo, so ours could hide the machine's own. And netplan gives an
    address global scope, which makes it the source for a route that has no other.
    """
    paths = (path for place in _NETWORKD for path in place.glob("*.network") if path != _GENERATED)
    defines_lo = any(_MATCHES_LO.search(files.read(path) or "") for path in paths)
    return not defines_lo and not iproute.borrows_source(interfaces)


def is_stored(addresses: Collection[Address]) -> bool:
    return files.read(FILE) == _render(addresses)


def store(addresses: Collection[Address], earlier: Collection[Address]) -> None:
    """Make netplan hold these addresses, and none of the earlier ones."""
    written = {*addresses, *earlier}
    cut_from_other_files(written, lambda _, where: where == OURS)
    _set_aside_what_others_wrote(written)
    if text := _render(addresses):
        files.write(FILE, text, 0o600)
    else:
        files.remove(FILE)
        files.remove(_GENERATED)


def cut_from_other_files(addresses: Collection[Address], is_ours: netplan_text.Test) -> None:
    """Take our lines out of the files to which `netplan set` or Juju's bridging has moved them."""
    for path in sorted(set(FILE.parent.glob("*.yaml")) - {FILE}):
        text = files.read(path) or ""
        if any(iproute.with_host_prefix(address) in text for address in addresses):
            with suppress(netplan_text.NotNetplan):  # netplan cannot use that file either
                _replace(path, _without(path, text, addresses, is_ours))


def forget(addresses: Collection[Address], definition: str = OURS.id) -> None:
    """Keep a restart of networkd from bringing these addresses back.

    `netplan generate` would also rewrite every link's file, with edits that nobody has applied.
    """
    stale = {f"Address={iproute.with_host_prefix(address)}" for address in addresses}
    for path in _GENERATED.parent.glob(f"10-netplan-{definition}.network"):
        lines = (files.read(path) or "").splitlines()
        kept = "".join(f"{line}\n" for line in lines if line not in stale)
        try:
            files.write(path, kept, 0o640, "systemd-network")
        except HostError:
            files.remove(_GENERATED)


def _render(addresses: Collection[Address]) -> str | None:
    if not addresses:
        return None
    stanza = SETTINGS | {"addresses": sorted(map(iproute.with_host_prefix, addresses))}
    document = {"network": {"version": 2, OURS.section: {OURS.id: stanza}}}
    return HEADER + yaml.safe_dump(document, sort_keys=False)


def _set_aside_what_others_wrote(addresses: Collection[Address]) -> None:
    """If our file has text that is not ours, give that text a file of its own."""
    try:
        rest = _without(FILE, files.read(FILE) or "", addresses, lambda *_: True)
        if netplan_text.is_empty(rest):
            return
        # In this order, no moment has the machine's definition twice or not at all.
        _replace(FILE, rest)
        ending = "yaml"
    except netplan_text.NotNetplan:
        ending = "txt"  # netplan would refuse it, and leave the machine with no network
    names = (FILE.with_name(f"{FILE.stem}-kept-{n}.{ending}") for n in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    files.rename(FILE, kept)
    logger.warning("%s had text that the charm did not write. It is now in %s", FILE, kept)


def _without(
    path: Path, text: str, addresses: Collection[Address], is_ours: netplan_text.Test
) -> str:
    try:
        return netplan_text.without(text, addresses, is_ours)
    except netplan_text.Entangled as error:
        raise HostError(f"{path} has service IP {error} among other text (delete it)") from None


def _replace(path: Path, text: str) -> None:
    if files.read(path) != text:
        files.write(path, text, path.stat().st_mode & 0o777)
