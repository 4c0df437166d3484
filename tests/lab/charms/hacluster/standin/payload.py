"""Apply the principal's relation data, in the real charm's order and with its quirks."""

import ast
import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from . import juju
from .pacemaker import attempt, change, kind_of, seems_to_exist

# Made after the primitives, in this order, and never updated: relation key to crm command.
CREATED_ONCE = {
    "groups": "group",
    "ms": "ms",
    "orders": "order",
    "clones": "clone",
    "colocations": "colocation",
    "locations": "location",
}


def _field(bag, key):
    text = bag.get(f"json_{key}") or bag.get(key) or "{}"
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text)


def read(bag):
    keys = ("resources", "resource_params", "delete_resources", *CREATED_ONCE)
    return {key: _field(bag, key) for key in keys}


def _daemon_name(name):
    return name.replace("res_", "").replace("_", "-")


def _kill_namesake(name):
    """Kill this host's first process that has the name after a stretch with no digits."""
    table = subprocess.check_output(["ps", "-eo", "pid,cmd"], text=True)
    if found := re.search(rf"(\d+)\s+\D+{_daemon_name(name)}", table):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(found[1]), signal.SIGKILL)


def _has_agent_of_its_name(name, agent):
    parts = agent.split(":")
    return (
        len(parts) > 2 and Path("/usr/lib/ocf/resource.d", parts[1], _daemon_name(name)).exists()
    )


def _delete(name, agent):
    # crm refuses to clean or stop what is no resource, so those calls are left out.
    kind = kind_of(name)
    stop = f"resource stop {name}"
    if kind == "resource":
        if _has_agent_of_its_name(name, agent):
            change(stop)
        else:
            attempt(f"crm_resource --cleanup --resource {name}")
    _kill_namesake(name)
    if kind == "resource":
        change(stop)
    if kind:
        change(f"configure delete {name}")


def _update(name, agent, params):
    """Load a primitive again, unless this unit's last update of it was the same.

    Neither creating nor deleting touches that memory, and the CIB is never compared.
    """
    key = f"updated {name} {agent}"
    if juju.recall(key) == params:
        return
    with tempfile.NamedTemporaryFile("w", encoding="ascii") as file:
        file.write(f"primitive {name} {agent} {params}\n")
        file.flush()
        if not attempt(f"crm configure load update {file.name}"):
            message = f"Cannot update pcmkr resource: {name}"
            juju.tell("status-set", "blocked", message)
            raise RuntimeError(message)
    juju.remember(key, params)


def apply(wanted):
    for name in wanted["delete_resources"]:
        if seems_to_exist(name):
            _delete(name, wanted["resources"].get(name, ""))
    for name, agent in wanted["resources"].items():
        params = wanted["resource_params"].get(name) or ""
        if seems_to_exist(name):
            _update(name, agent, params)
        else:
            change(f"configure primitive {name} {agent} {params}")
    for key, command in CREATED_ONCE.items():
        for name, text in wanted[key].items():
            if not seems_to_exist(name):
                change(f"configure {command} {name} {text}")
    for name in (*wanted["clones"], *wanted["groups"]):
        attempt(f"crm_resource --cleanup --resource {name}")
