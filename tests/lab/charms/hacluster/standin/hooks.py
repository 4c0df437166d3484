"""What each hook does."""

import os
import time
from pathlib import Path

from . import corosync, juju, pacemaker, payload, status

RING_KEY = "trigger-corosync-update"
HANG, HANG_SECONDS = Path("/run/hacluster-stop-hangs"), 3


def _introduce():
    address = juju.ask("network-get", "--primary-address", "hanode")
    juju.publish("hanode", {"private-address": address, "hostname": juju.HOSTNAME})


def _set_defaults():
    pacemaker.set_properties(
        {
            # Whatever the option says: in the real charm too, it lasts until the next payload.
            "no-quorum-policy": "stop",
            "cluster-recheck-interval": str(juju.config("cluster_recheck_interval")),
            "stonith-enabled": "false",
            "dc-deadtime": None,
        }
    )
    pacemaker.set_resource_defaults(
        {"resource-stickiness": "100", "failure-timeout": str(juju.config("failure_timeout"))}
    )


def _set_maintenance():
    """Follow the option when it changes, and only on the unit that leads at that moment."""
    wanted = juju.config("maintenance-mode")
    if juju.is_leader() and wanted != bool(juju.recall("maintenance-mode")):
        pacemaker.set_properties({"maintenance-mode": str(wanted).lower()})
    juju.remember("maintenance-mode", wanted)


def _peers_are_coming():
    return len(juju.ask("goal-state")["units"]) >= juju.config("cluster_count") > 1


def config_changed():
    if juju.recall("paused"):
        return
    _introduce()
    if not corosync.started() and _peers_are_coming():
        # The real charm runs a cluster of one until then, which only costs a restart.
        return
    corosync.configure()
    if juju.is_leader():
        _set_defaults()
    _set_maintenance()
    policy = juju.config("no_quorum_policy").lower()
    if policy in status.QUORUM_POLICIES:
        pacemaker.set_properties({"no-quorum-policy": policy})


def _follow_ring_update():
    """Reload corosync if the peer of this hook has newly asked for that."""
    peer = juju.remotes("hanode").get(os.environ.get("JUJU_REMOTE_UNIT"), {})
    request = peer.get(RING_KEY)
    if not request or request == juju.recall(RING_KEY):
        return False
    juju.remember(RING_KEY, request)
    corosync.reload()
    return True


def relation_changed():
    if not juju.relations("hanode"):
        return
    juju.publish("hanode", {"ready": True})
    if _follow_ring_update():
        return
    ready = 1 + sum("ready" in bag for bag in juju.remotes("hanode").values())
    principals = list((juju.remotes("ha") or juju.remotes("juju-info")).values())
    if ready < juju.config("cluster_count") or not principals:
        return
    wanted = payload.read(principals[0])
    first_start = not corosync.started()
    corosync.configure()
    if first_start:
        _set_maintenance()
    if juju.is_leader():
        _set_defaults()
        juju.tell("juju-log", "Applying the payload")
        payload.apply(wanted)
    juju.publish("ha", {"clustered": "yes"})
    juju.publish("hanode", {"member_ready": True})


def peer_departed():
    # The running corosync keeps the old list until an action reloads it.
    if not juju.config("maintenance-mode"):
        corosync.write_conf()


def stop():
    if corosync.started():
        pacemaker.delete_node(juju.HOSTNAME)
        # The real hook now hangs in `systemctl stop pacemaker`, with the machine lock.
        if HANG.exists():
            HANG.write_text("hanging")
        time.sleep(HANG_SECONDS)
        pacemaker.wait_until(lambda: not HANG.exists(), 600)
    corosync.purge()
    juju.remember("started", False)


HANDLERS = {
    "install": corosync.install,
    "config-changed": config_changed,
    "ha-relation-joined": relation_changed,
    "ha-relation-changed": relation_changed,
    "hanode-relation-joined": _introduce,
    "hanode-relation-changed": relation_changed,
    "hanode-relation-departed": peer_departed,
    "stop": stop,
}


def dispatch(name):
    if name in HANDLERS:
        HANDLERS[name]()
    status.report()
