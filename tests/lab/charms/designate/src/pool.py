"""The pool, built from the dns-backend relation."""

import json
import shutil
import subprocess
from pathlib import Path

import services

ID = "794ccc2c-d751-44fe-b57f-8894c9f5c842"  # Designate's default pool.
MDNS_PORT = 5354
ETC = Path("/etc/designate")
FILE = ETC / "pools.yaml"
# A line for each pool that was written, with its addresses.
HISTORY = Path("/var/log/pools")
LOADED = Path(".loaded-pool")
UPDATE_SECONDS = 60  # As long as the real charm waits.
MANAGE_WITHOUT_ZONES = """
from designate.cmd.manage import main
from designate.manage.pool import PoolCommands
PoolCommands._update_zones = lambda *_: None
main()
"""


def key_file(application):
    return ETC / f"rndc_{application.replace('-', '_')}.key"


def write_key(application, secret):
    """The name and the algorithm are fixed, whatever the backend says."""
    file, draft = key_file(application), ETC / "key.new"
    draft.write_text(f'key "rndc-key" {{ algorithm hmac-md5; secret "{secret}"; }};\n')
    shutil.chown(draft, "root", "designate")
    draft.chmod(0o440)
    draft.replace(file)


def describe(master, servers, nameservers):
    """The pool for mdns at `master` and for pairs of an application and an address."""
    targets = [
        {
            "type": "bind9",
            "masters": [{"host": master, "port": MDNS_PORT}],
            "options": {
                "host": address,
                "port": 53,
                "rndc_host": address,
                "rndc_key_file": str(key_file(application)),
            },
        }
        for application, address in servers
    ]
    return {
        "id": ID,
        "name": "default",
        "description": "Built from the dns-backend relation",
        "ns_records": [{"hostname": name, "priority": 10} for name in nameservers],
        "nameservers": [{"host": address, "port": 53} for _, address in servers],
        "targets": targets,
        "also_notifies": [],
    }


def loaded():
    return json.loads(LOADED.read_text()) if LOADED.exists() else None


def load(pool, update_zones):
    """Update the pool and only then restart the worker, which is the real charm's order."""
    FILE.write_text(json.dumps([pool], indent=2))  # JSON is YAML.
    FILE.chmod(0o644)
    with HISTORY.open("a") as history:
        print(*(server["host"] for server in pool["nameservers"]), file=history)
    services.wait()
    manage = ["designate-manage"] if update_zones else ["python3", "-c", MANAGE_WITHOUT_ZONES]
    try:
        subprocess.run([*manage, "pool", "update"], check=True, timeout=UPDATE_SECONDS)
    except subprocess.TimeoutExpired:
        # The pool itself is stored before the first zone is touched.
        services.run("juju-log", "-l", "WARNING", "pool update did not get through all zones")
    services.restart_worker()
    LOADED.write_text(json.dumps(pool))
