"""What Pacemaker really runs, and this node's say in it."""

import re
import shutil
import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from host import system
from host.system import HostError, run
from service_ips import payload
from service_ips.model import Address, Cib, Name, Node

_AGENT = Path("/usr/lib/ocf/resource.d/designate-bind/health")
_COROSYNC = Path("/etc/corosync/corosync.conf")
# The agent calls a node healthy only while this file exists.
_WILLING = system.STATE / "willing"


def node() -> Node:
    return Node(socket.gethostname())


def can_skip_dad() -> bool:
    return "nodad" in (system.read(_AGENT.parents[1] / "heartbeat/IPaddr2") or "")


def install_agent(templates: Path) -> None:
    """Whether or not hacluster is related: a node that is probed without it fails for good."""
    system.write(_AGENT, (templates / "health-agent").read_text(), 0o755)


def remove_agent() -> None:
    if not is_running():
        system.remove(_AGENT)


def is_running() -> bool:
    return bool(shutil.which("crm_mon")) and system.is_running("pacemaker")


def ring_addresses() -> list[str]:
    return re.findall(r"^\s*ring\d_addr:\s*(\S+)", system.read(_COROSYNC) or "", re.M)


def set_willing(willing: bool) -> None:
    """Offer this node for addresses, or withdraw it. The agent looks every second."""
    if willing:
        system.write(_WILLING, "")
    else:
        system.remove(_WILLING)


def read() -> Cib | None:
    """Return None unless this node is in a cluster that has elected its coordinator."""
    if not shutil.which("crm_mon"):
        return None
    try:
        status = ElementTree.fromstring(
            run("crm_mon", "--output-as=xml", "--inactive", timeout=10)
        )
        config = ElementTree.fromstring(run("cibadmin", "-Q", "--scope=configuration", timeout=10))
    except (HostError, ElementTree.ParseError):
        return None
    coordinator = status.find("summary/current_dc[@present='true']")
    if coordinator is None:
        return None

    running = {}
    for resource in status.iterfind("resources/resource"):
        if address := payload.address_of(resource.get("id", "")):
            active = resource.get("role") != "Stopped"
            running[address] = tuple(_names(resource.iterfind("node"))) if active else ()
    health = {}
    for holder in status.iterfind("node_attributes/node"):
        for attribute in holder.iterfind(f"attribute[@name='{payload.HEALTH_ATTRIBUTE}']"):
            health[Node(holder.get("name", ""))] = attribute.get("value") == "1"
    kinds = (
        "resources/primitive",
        "resources/clone",
        "resources/clone/primitive",
        "constraints/*",
    )
    ids = [element.get("id", "") for kind in kinds for element in config.iterfind(kind)]
    return Cib(
        quorate=coordinator.get("with_quorum") == "true",
        online=frozenset(_names(status.iterfind("nodes/node[@online='true'][@standby='false']"))),
        offline=frozenset(_names(status.iterfind("nodes/node[@online='false']"))),
        health=health,
        running=running,
        names=frozenset(Name(name) for name in ids if payload.is_ours(name)),
    )


def stand_by() -> None:
    """Have Pacemaker stop everything on this node, which is about to go."""
    with suppress(HostError):  # hacluster may have taken the node out already
        run("crm_standby", "--node", node(), "--lifetime", "reboot", "--update", "on", timeout=10)


def freeze(addresses: Iterable[Address]) -> None:
    """Keep Pacemaker from stopping or moving these while hacluster takes the cluster apart."""
    for name in map(payload.resource_name, addresses):
        with suppress(HostError):
            change = ("--meta", "--set-parameter", "is-managed", "--parameter-value", "false")
            run("crm_resource", "--resource", name, *change, timeout=10)


def _names(elements: Iterable[ElementTree.Element]) -> list[Node]:
    return [Node(element.get("name", "")) for element in elements]
