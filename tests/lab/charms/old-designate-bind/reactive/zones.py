"""Seeding: the leader stops named to pack its zones, and Apache serves the archive to anyone."""

import os
import time
import urllib.request
from pathlib import Path

import unit

ZONES = Path("/var/cache/bind")
ARCHIVES = Path("/var/www/html/zone-syncs")
PACKED = ("juju*", "slave*", "*nzf", "*nzd")
ATTEMPTS = 4


def _offer():
    now = str(time.time())
    ARCHIVES.mkdir(exist_ok=True)
    ARCHIVES.chmod(0o755)
    (ZONES / f"juju-zone-src-{os.environ['JUJU_UNIT_NAME'].replace('/', '_')}").write_text("")
    unit.named("stop")
    names = [file.name for pattern in PACKED for file in ZONES.glob(pattern)]
    unit.run("tar", "-czf", ARCHIVES / f"{now}.tar.gz", *names, cwd=ZONES)
    unit.named("start")
    url = f"http://{unit.ask('unit-get', 'private-address')}:80/zone-syncs/{now}.tar.gz"
    unit.run("leader-set", f"sync_src={url}", f"sync_time={now}")


def _download(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for attempt in range(1, ATTEMPTS):
        try:
            return direct.open(url, timeout=10).read()
        except OSError:
            time.sleep(2 * attempt)
    return direct.open(url, timeout=10).read()


def _fetch(url):
    """named is stopped first, so it stays down if the archive is gone and the hook fails."""
    unit.named("stop")
    archive = ZONES / url.rpartition("/")[2]
    archive.write_bytes(_download(url))
    unit.run("tar", "-xf", archive, cwd=ZONES)
    archive.unlink()
    unit.named("start")


def _seed(store, leader, peers):
    """Take the next step towards having the zones, and say whether the unit has them."""
    settings = unit.ask("leader-get")
    if not store.flag("sync.request.sent"):
        if leader:
            _fetch(settings["sync_src"]) if peers and "sync_time" in settings else _offer()
            return True
        for relation in peers:
            store.set("sync_request", str(time.time()))
            store.set_flag("sync.request.sent")
            unit.publish(relation, {"sync_request": store.get("sync_request")})
    if peers and float(settings.get("sync_time", 0)) >= float(store.get("sync_request")):
        _fetch(settings["sync_src"])
        store.set_flag("sync.request.sent", False)
        return True
    return False


def sync(store, leader):
    peers = unit.relations("cluster")
    if not store.flag("zones.initialised"):
        store.set_flag("zones.initialised", _seed(store, leader, peers))
    if leader and peers and store.flag("zones.initialised"):
        asked = max(float(p.get("sync_request", 0)) for units in peers.values() for p in units)
        if asked > float(unit.ask("leader-get", "sync_time")):
            _offer()
