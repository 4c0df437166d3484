"""Every hook and action."""

import base64
import json
import os
from pathlib import Path

import addresses
import conf
import zones

import unit

APPARMOR = Path("/etc/apparmor.d/disable/usr.sbin.named")
LAST_CONFIG = Path(".juju-persistent-config")


def install(store):
    unit.run("status-set", "maintenance", "Installing packages")
    unit.run("python3", "-m", "venv", "--without-pip", "../.venv")
    unit.run("apt-get", "-q", "update")
    unit.run("apt-get", "-qy", "install", "bind9", "apache2")
    # Ubuntu starts a service as it is installed, whatever this host's policy is.
    unit.run("systemctl", "start", "named", "apache2")
    APPARMOR.parent.mkdir(parents=True, exist_ok=True)
    APPARMOR.touch()
    store.set_flag("installed")


def serve_designate(config, leader):
    key = unit.ask("leader-get", "rndc_key")
    if leader and not key:
        key = base64.b64encode(os.urandom(16)).decode()
        unit.run("leader-set", f"rndc_key={key}")
    related = unit.relations("dns-backend")
    if key and related:
        address = unit.ask("network-get", "dns-backend", "--primary-address")
        settings = {"rndckey": key, "algorithm": "hmac-md5", "private-address": address}
        for relation in related:
            unit.publish(relation, settings)
        APPARMOR.touch()
        conf.render(config, key, address, [one for units in related.values() for one in units])


def status(store, config):
    if addresses.parse(config["service_ips"]) is None:
        return "blocked", "service_ips is malformed"
    if store.flag(addresses.WAITING):
        return "blocked", "service_ips needs hacluster"
    if store.get("unit-paused"):
        return "maintenance", "Paused"
    if not unit.named("is-active"):
        return "blocked", "named is not running"
    return "active", "Unit is ready"


def hook(store, config):
    if not store.flag("installed"):
        install(store)
    leader = unit.ask("is-leader")
    serve_designate(config, leader)
    zones.sync(store, leader)
    before = json.loads(LAST_CONFIG.read_text()) if LAST_CONFIG.exists() else {}
    wanted = config["service_ips"]
    addresses.configure(store, wanted, wanted != before.get("service_ips"))
    LAST_CONFIG.write_text(json.dumps(config))
    LAST_CONFIG.chmod(0o600)


def action(store, name):
    if name == "restart-services":
        unit.named("stop", "start")
        return
    paused = name == "pause"
    unit.named(*(("stop", "disable", "mask") if paused else ("unmask", "enable", "start")))
    store.set("unit-paused", paused)
    store.set_flag("charm.paused", paused)


def main():
    kind, name = os.environ["JUJU_DISPATCH_PATH"].split("/")
    store, config = unit.Store(), unit.ask("config-get")
    action(store, name) if kind == "actions" else hook(store, config)
    unit.run("status-set", *status(store, config))
    store.db.commit()


if __name__ == "__main__":
    main()
