"""Every hook and action."""

import json
import os
from pathlib import Path

import pool
import services
from services import run

PAUSED = Path(".paused")


def ask(tool, *args):
    return json.loads(run(tool, "--format=json", *args) or "null")


def own_address():
    return ask("network-get", "dns-backend", "--primary-address")


def backends():
    """The application and the settings of every remote unit, whether or not it has sent a key."""
    for relation in ask("relation-ids", "dns-backend"):
        for unit in ask("relation-list", "-r", relation):
            yield unit.partition("/")[0], ask("relation-get", "-r", relation, "-", unit)


def reconcile():
    if PAUSED.exists():
        return "maintenance", "Paused"
    units = list(backends())
    # Reversed, so that the first unit of each application wins.
    keys = {app: s["rndckey"] for app, s in units[::-1] if s.get("rndckey") and s.get("algorithm")}
    if not keys:
        # As with the real charm, the last pool stays loaded.
        return "blocked", "Needs a dns-backend with a key"
    for application, key in keys.items():
        pool.write_key(application, key)
    servers = [(application, settings["private-address"]) for application, settings in units]
    wanted = pool.describe(own_address(), servers, ask("config-get", "nameservers").split())
    if wanted != pool.loaded():
        run("status-set", "maintenance", "Updating the pool")
        pool.load(wanted, ask("config-get", "update-zones"))
    return "active", f"Pool targets: {len(servers)}"


def add_zones():
    import bulk  # Slow to load, and no hook needs it.

    if not pool.loaded():
        run("action-fail", "there is no pool yet")
        return
    try:
        results = bulk.add_zones(pool.loaded(), **ask("action-get"))
    except (OSError, ValueError) as error:
        run("action-fail", str(error))
    else:
        run("action-set", *(f"{key}={value}" for key, value in results.items()))


def main():
    event = os.environ["JUJU_DISPATCH_PATH"].partition("/")[2]
    if event == "add-zones":
        add_zones()
        return
    if event in ("update-status", "stop", "remove"):
        return
    if event in ("install", "resume"):
        services.start()
        PAUSED.unlink(missing_ok=True)
    elif event == "pause":
        PAUSED.touch()
        services.stop()
    elif event == "start" and not PAUSED.exists():
        services.wait()
    elif event == "dns-backend-relation-joined":
        run("relation-set", f"private-address={own_address()}")
    run("status-set", *reconcile())


if __name__ == "__main__":
    main()
