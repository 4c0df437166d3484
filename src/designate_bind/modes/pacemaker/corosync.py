"""Make corosync forget the nodes of removed units.

hacluster takes such a node out of the file, and reloads nothing. corosync would still count the
node's vote, so one more failure could stop every address.
"""

import logging
import re
from contextlib import suppress
from pathlib import Path

from designate_bind.system import files, paths
from designate_bind.system.commands import HostError, run

logger = logging.getLogger(__name__)

_FILE = Path("/etc/corosync/corosync.conf")
# The file's stamp, while corosync has no node that the file lacks.
_LOADED = paths.RUNTIME / "corosync-loaded"


def ring_addresses() -> tuple[str, ...]:
    return tuple(_values(r"ring\d_addr"))


def gone_nodes() -> tuple[str, ...]:
    """Return the ids of the nodes that have left the file, once none of them is a member.

    A leaving node needs the cluster until its hacluster has stopped.
    """
    with suppress(HostError):  # corosync does not run, and reads the file when it starts
        if (stamp := files.stamp(_FILE)) is None or files.read(_LOADED) == str(stamp):
            return ()
        state = run("corosync-cmapctl", "nodelist.node", "runtime.members", timeout=10)
        loaded = re.findall(r"^nodelist\.node\.\d+\.nodeid .* = (\d+)$", state, re.M)
        members = re.findall(r"^runtime\.members\.(\d+)\.status .* = joined$", state, re.M)
        if not (gone := set(loaded).difference(_values("nodeid"))):
            files.write(_LOADED, str(stamp))
        return tuple(sorted(gone)) if gone.isdisjoint(members) else ()
    return ()


def forget(nodes: tuple[str, ...]) -> None:
    run("corosync-cfgtool", "-R", timeout=30)
    logger.info("Reloaded corosync, which still counted node %s", ", ".join(nodes))


def unknown(node_ids: frozenset[str]) -> list[str]:
    """Return those of the ids that neither the file nor the running corosync has."""
    listed = _values("nodeid") if node_ids else []
    is_loaded = listed and files.read(_LOADED) == str(files.stamp(_FILE))
    return sorted(node_ids.difference(listed)) if is_loaded else []


def _values(key: str) -> list[str]:
    with suppress(HostError):  # a file of hacluster's must not fail our hook
        return re.findall(rf"^\s*{key}:\s*(\S+)", files.read(_FILE) or "", re.M)
    return []
