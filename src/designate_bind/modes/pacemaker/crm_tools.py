"""Read and change the cluster with Pacemaker's own command-line tools."""

import shutil
import socket
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from xml.etree import ElementTree

from designate_bind.modes.pacemaker import crm
from designate_bind.modes.pacemaker.cib import Cib, Standstill
from designate_bind.plan.model import Address, Name, Node, digest
from designate_bind.system import files, systemd
from designate_bind.system.commands import HostError, run, wait_for

# Pacemaker's configuration, as it is stored for the next start.
STORED_CIB = Path("/var/lib/pacemaker/cib/cib.xml")
_QUICK_STOP = Path("/run/systemd/system/pacemaker.service.d/zz-designate-bind.conf")
_STANDSTILL = "dnsip_standstill"


def node() -> Node:
    return Node(socket.gethostname())


def has_ours() -> bool:
    """Return whether this node's cluster runs the charm's resources. It may be another's."""
    if not shutil.which("crm_mon"):
        return False
    try:
        resources = _status().iter("resource")
    except (HostError, ElementTree.ParseError):
        return False
    return any(crm.is_ours(resource.get("id", "")) for resource in resources)


def read_cib() -> Cib | None:
    """Return the CIB. None means that there is no cluster with an elected coordinator here."""
    if not shutil.which("crm_mon"):
        return None
    try:
        with ThreadPoolExecutor() as beside:
            query = beside.submit(run, "cibadmin", "-Q", "--scope=configuration", timeout=10)
            status, config = _status(), ElementTree.fromstring(query.result())
    except (HostError, ElementTree.ParseError):
        return None
    coordinator = status.find("summary/current_dc[@present='true']")
    if coordinator is None:
        return None

    running = {}
    for resource in status.iterfind("resources/resource"):
        if address := crm.address_of(resource.get("id", "")):
            active = resource.get("role") != "Stopped"
            running[address] = tuple(_names(resource.iterfind("node"))) if active else ()
    health = {}
    for holder in status.iterfind("node_attributes/node"):
        for attribute in holder.iterfind(f"attribute[@name='{crm.HEALTH_ATTRIBUTE}']"):
            health[Node(holder.get("name", ""))] = attribute.get("value") == "1"
    offline = status.findall("nodes/node[@online='false']")
    return Cib(
        quorate=coordinator.get("with_quorum") == "true",
        online=frozenset(_names(status.iterfind("nodes/node[@online='true'][@standby='false']"))),
        offline=frozenset(_names(offline)),
        offline_ids=frozenset(n.get("id", "") for n in offline if n.get("type") == "member"),
        health=health,
        running=running,
        names=_our_names(config),
        standby=frozenset(_names(status.iterfind("nodes/node[@online='true'][@standby='true']"))),
        in_maintenance=status.find("summary/cluster_options[@maintenance-mode='true']")
        is not None,
        standstill=_standstill(config),
    )


def stored_names() -> frozenset[Name]:
    """Return what Pacemaker has of ours on this disk, whether or not it runs."""
    try:
        return _our_names(ElementTree.fromstring(files.read(STORED_CIB) or "<cib/>"))
    except ElementTree.ParseError:
        return frozenset()  # Pacemaker cannot start anything from it either


def delete(names: Collection[Name]) -> None:
    """Delete objects, and the constraints on them, in one change of the CIB."""
    xpaths = (
        f"//configuration//*[@id='{name}'] | //constraints/*[descendant-or-self::*/@*='{name}']"
        for name in names
    )
    command = ("cibadmin", "--delete-all", "--force", "--xpath", " | ".join(xpaths))
    if systemd.is_running("pacemaker"):
        run(*command, timeout=30)
    elif shutil.which("cibadmin"):
        run("env", f"CIB_file={STORED_CIB}", *command, timeout=30)


def runs_here() -> dict[Address, bool] | None:
    """Return, for each address with a resource, whether Pacemaker means it to be up here now."""
    try:
        status = _status()
    except (HostError, ElementTree.ParseError):
        return None
    return {
        address: resource.get("role") == "Started"
        and resource.get("pending") != "Stopping"
        and _names(resource.iterfind("node")) == [node()]
        for resource in status.iterfind("resources/resource")
        if (address := crm.address_of(resource.get("id", "")))
    }


def set_standstill(standstill: Standstill | None) -> None:
    """Start or end a standstill, in one change of the CIB. A peer may be doing the same."""
    if standstill is None:
        xpath = f"//rsc_defaults/*[@id='{_STANDSTILL}']"
        run("cibadmin", "--delete-all", "--force", "--xpath", xpath, timeout=10)
        return
    end = datetime.fromtimestamp(standstill.ends_at, timezone.utc).isoformat(" ")
    defaults = f"""<rsc_defaults><meta_attributes id="{_STANDSTILL}">
        <rule id="{_STANDSTILL}-rule" score="0">
            <date_expression id="{_STANDSTILL}-end" operation="lt" end="{end}"/>
        </rule>
        <nvpair id="{_STANDSTILL}-managed" name="is-managed" value="false"/>
        <nvpair id="{_STANDSTILL}-unit" name="joining-unit" value="{standstill.unit_number}"/>
    </meta_attributes></rsc_defaults>"""
    options = ("--modify", "--allow-create", "--scope=rsc_defaults", "--xml-pipe")
    run("cibadmin", *options, stdin=defaults, timeout=10)


def set_quick_stop(is_wanted: bool) -> None:
    """Have systemd kill a Pacemaker that does not stop at once, or no longer.

    hacluster starts a new node before it knows every peer, and restarts it for each further peer.
    Such a node finds no coordinator, so its stop would hang, with the cluster in a standstill.
    """
    if is_wanted != _QUICK_STOP.exists():
        if is_wanted:
            files.write(
                _QUICK_STOP, "[Service]\nTimeoutStopSec=5\nKillMode=mixed\nSendSIGKILL=yes\n"
            )
        else:
            files.remove(_QUICK_STOP)
        systemd.control("daemon-reload")


def remove_node(node_id: str) -> None:
    with suppress(HostError):  # hacluster may just have done so
        run("crm_node", "--force", "--remove", node_id, timeout=30)


def stand_by() -> None:
    """Have Pacemaker stop everything on this node, which is about to go."""
    with suppress(HostError):  # hacluster may have taken the node out already
        run("crm_standby", "--node", node(), "--update", "on", timeout=10)


def resign() -> None:
    """Have another node become the coordinator, if this one is.

    A coordinator whose node is deleted never ends, and nothing fails over until it is killed.
    """
    with suppress(HostError, ElementTree.ParseError):
        if _status().find(f"summary/current_dc[@name='{node()}']") is not None:
            systemd.control("restart", "pacemaker")
            wait_for(lambda: (cib := read_cib()) and node() in cib.online | cib.standby, 60)


def stay_out() -> None:
    """Keep Pacemaker from starting at the next boot. hacluster enables it again if it returns."""
    with suppress(HostError):  # hacluster may have removed it already
        systemd.control("disable", "pacemaker")


def freeze(running: Mapping[Address, tuple[Node, ...]]) -> None:
    """Keep Pacemaker from stopping or moving these while hacluster takes the cluster apart.

    hacluster strips `is-managed` from a node's resources before it deletes the node, so each
    address is also banned from every node that does not run it.
    """
    for address, nodes in running.items():
        name = crm.resource_name(address)
        unmanage = ("--meta", "--set-parameter", "is-managed", "--parameter-value", "false")
        with suppress(HostError):
            run("crm_resource", "--resource", name, *unmanage, timeout=10)
        with suppress(HostError):  # a peer may have made it already
            ban = ("--create", "--scope=constraints", "--xml-pipe")
            run("cibadmin", *ban, stdin=_ban_outside(name, nodes), timeout=10)


def _ban_outside(resource: Name, nodes: Iterable[Node]) -> str:
    name = f"dnsip_frozen_{digest(resource)}"
    ban = ElementTree.Element("rsc_location", id=name, rsc=resource)
    rule = ElementTree.SubElement(ban, "rule", id=f"{name}-rule", score="-INFINITY")
    tests = [{"operation": "defined"}, *({"operation": "ne", "value": node} for node in nodes)]
    for number, test in enumerate(tests):
        ElementTree.SubElement(rule, "expression", test, id=f"{name}-{number}", attribute="#uname")
    return ElementTree.tostring(ban, encoding="unicode")


def _standstill(config: ElementTree.Element) -> Standstill | None:
    end, unit = (config.find(f".//*[@id='{_STANDSTILL}-{part}']") for part in ("end", "unit"))
    with suppress(ValueError):  # somebody has edited it
        if end is not None and unit is not None:
            ends_at = datetime.fromisoformat(end.get("end", "")).timestamp()
            return Standstill(int(unit.get("value", "")), int(ends_at))
    return None


def _our_names(cib: ElementTree.Element) -> frozenset[Name]:
    kinds = ("resources//primitive", "resources/clone", "constraints/*")
    ids = (element.get("id", "") for kind in kinds for element in cib.iterfind(f".//{kind}"))
    return frozenset(Name(name) for name in ids if crm.is_ours(name))


def _status() -> ElementTree.Element:
    return ElementTree.fromstring(run("crm_mon", "--output-as=xml", "--inactive", timeout=10))


def _names(elements: Iterable[ElementTree.Element]) -> list[Node]:
    return [Node(element.get("name", "")) for element in elements]
