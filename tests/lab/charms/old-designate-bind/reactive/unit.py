"""Hook tools, named's service, and the unit's database."""

import json
import os
import sqlite3
import subprocess

# The schema of charmhelpers' unitdata. Values are JSON.
SCHEMA = """
create table if not exists kv (key text, data text, primary key (key));
create table if not exists kv_revisions
    (key text, revision integer, data text, primary key (key, revision));
create table if not exists hooks (version integer primary key autoincrement, hook text, date text);
"""


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def ask(tool, *args):
    return json.loads(run(tool, "--format=json", *args) or "null")


def relations(endpoint):
    """The settings of each remote unit, for each relation that has one."""
    found = {}
    for relation in ask("relation-ids", endpoint):
        if units := ask("relation-list", "-r", relation):
            found[relation] = [ask("relation-get", "-r", relation, "-", unit) for unit in units]
    return found


def publish(relation, settings):
    run("relation-set", "-r", relation, *(f"{key}={value}" for key, value in settings.items()))


def named(*verbs):
    """Do each verb to the service. A failure fails no hook; the last one's result is returned."""
    if "start" in verbs:
        # Hooks follow each other faster here than the real ones, and would hit the start limit.
        verbs = ("reset-failed", *verbs)
    codes = [subprocess.call(["systemctl", "--quiet", verb, "named"]) for verb in verbs]
    return codes[-1] == 0


class Store:
    def __init__(self):
        self.db = sqlite3.connect(".unit-state.db")
        os.chmod(".unit-state.db", 0o600)
        self.db.executescript(SCHEMA)

    def get(self, key, default=None):
        row = self.db.execute("select data from kv where key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, key, value):
        self.db.execute("replace into kv values (?, ?)", [key, json.dumps(value)])

    def flag(self, name):
        return self.get(f"reactive.states.{name}", False) is None

    def set_flag(self, name, raised=True):
        if raised:
            self.set(f"reactive.states.{name}", None)
        else:
            self.db.execute("delete from kv where key = ?", [f"reactive.states.{name}"])
