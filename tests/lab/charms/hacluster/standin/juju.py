"""The hook tools, and what a unit remembers between hooks."""

import functools
import json
import os
import subprocess
from pathlib import Path

UNIT = os.environ["JUJU_UNIT_NAME"]
HOSTNAME = os.uname().nodename
MEMORY = Path(".memory.json")


def tell(*command):
    subprocess.run(command, check=True)


def ask(tool, *args):
    return json.loads(subprocess.check_output([tool, "--format=json", *args]) or "null")


_ask_once = functools.cache(ask)


def config(option):
    return _ask_once("config-get")[option]


def is_leader():
    return ask("is-leader")


def relations(endpoint):
    return _ask_once("relation-ids", endpoint) or []


def bag(relation, unit):
    return _ask_once("relation-get", "-r", relation, "-", unit) or {}


def remotes(endpoint):
    """The data of each unit at the other end, by its name."""
    return {
        unit: bag(relation, unit)
        for relation in relations(endpoint)
        for unit in _ask_once("relation-list", "-r", relation) or []
    }


def publish(endpoint, settings):
    for relation in relations(endpoint):
        tell("relation-set", "-r", relation, *(f"{k}={v}" for k, v in settings.items()))


def _memory():
    return json.loads(MEMORY.read_text()) if MEMORY.exists() else {}


def recall(key):
    return _memory().get(key)


def remember(key, value):
    draft = MEMORY.with_suffix(".new")
    draft.write_text(json.dumps({**_memory(), key: value}))
    draft.replace(MEMORY)
