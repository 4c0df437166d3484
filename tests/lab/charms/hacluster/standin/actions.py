"""What each action does."""

import os
import subprocess

from . import corosync, juju, pacemaker, status
from .hooks import RING_KEY


def pause():
    pacemaker.insist(f"crm_attribute --node {juju.HOSTNAME} --name standby --update on")
    if not pacemaker.wait_until(lambda: not pacemaker.runs_resources(), 15):
        raise RuntimeError("Couldn't pause: Resources still running on unit")
    juju.remember("paused", True)
    status.report()


def resume():
    pacemaker.insist(f"crm_attribute --node {juju.HOSTNAME} --name standby --update off")
    juju.remember("paused", False)
    status.report()


def cleanup():
    name = juju.ask("action-get", "resource").lower()
    pacemaker.insist("crm_resource --cleanup" + ("" if name == "all" else f" --resource {name}"))
    juju.tell("action-set", "result=success")


def _need_leader():
    if not juju.is_leader():
        raise RuntimeError("only the Juju leader can run this action")


def _reload_everywhere():
    request = os.urandom(16).hex()
    juju.publish("hanode", {RING_KEY: request})
    juju.remember(RING_KEY, request)
    corosync.reload()


def update_ring():
    if not juju.ask("action-get", "i-really-mean-it"):
        raise RuntimeError("i-really-mean-it is a required parameter")
    _need_leader()
    known = {juju.HOSTNAME, *(bag.get("hostname") for bag in juju.remotes("hanode").values())}
    strays = sorted(pacemaker.nodes() - known)
    if not strays:
        # Also after a clean removal, which leaves the node in the running corosync.
        juju.tell("action-set", "result=No changes required.")
        return
    for node in strays:
        pacemaker.delete_node(node)
    _reload_everywhere()
    juju.tell("action-set", f"result=Nodes removed: {' '.join(strays)}")


def delete_node_from_ring():
    _need_leader()
    try:
        pacemaker.delete_node(juju.ask("action-get", "node"))
    finally:
        # Even when the action fails, as in the real charm.
        _reload_everywhere()
        juju.tell("action-set", "result=success")


HANDLERS = {
    "pause": pause,
    "resume": resume,
    "cleanup": cleanup,
    "update-ring": update_ring,
    "delete-node-from-ring": delete_node_from_ring,
}


def dispatch(name):
    try:
        HANDLERS[name]()
    except (RuntimeError, subprocess.CalledProcessError) as error:
        juju.tell("action-fail", str(error))
