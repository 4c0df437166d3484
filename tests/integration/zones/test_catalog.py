"""A real BIND and a real Knot that know only the catalog, behind a real Designate."""

import base64
import re
import secrets
import shlex
import time

import pytest

from support import designate
from support.service import APP, ROOT, A, B, eventually
from support.zones import carry, lose_every_unit

pytestmark = pytest.mark.full

CATALOG, KEY = "catalog.invalid", base64.b64encode(secrets.token_bytes(32)).decode()
SIGNED = f"-y hmac-sha256:outside:{KEY}"
# Each secondary's package, and where its settings from the guide go.
SECONDARIES = {
    "bind9": ("/etc/bind/named.conf", "named"),
    "knot": ("/etc/knot/knot.conf", "knot"),
}


def from_the_guide(package):
    text = (ROOT / "docs/how-to/secondaries.md").read_text()
    heading = {"bind9": "### BIND", "knot": "### Knot"}[package]
    settings = re.search(r"```text\n(.*?)```", text.partition(heading)[2], re.S)[1]
    return settings.replace("THE SECRET FROM key.yaml", KEY)


@pytest.fixture(scope="module")
def cloud(shared):
    for package in SECONDARIES:
        shared.juju.deploy("recorder", package)
    shared.deploy(2, A, B, config={"service-ips-mode": "keepalived", "allow_transfer_nets": "any"})
    shared.add_designate()
    apps = shared.juju.status().apps
    shared.outside = [apps[name].units[f"{name}/0"].public_address for name in SECONDARIES]
    key = {"name": "outside", "algorithm": "hmac-sha256", "secret": KEY}
    secret = shared.juju.add_secret("outside", key)
    shared.juju.grant_secret(secret, APP)
    options = {"secondaries": ",".join(shared.outside), "transfer-key": str(secret)}
    shared.juju.config(APP, options | {"catalog-zone": f' "{CATALOG.upper()}." '})
    shared.wait_until_served()
    assert shared.shell(shared.leader(), f"dig +short @127.0.0.1 {CATALOG} SOA") == ""
    designate.create(shared, "first.test")
    for package, (path, name) in SECONDARIES.items():
        install = f"apt-get update -qq; apt-get install -qq {package} bind9-dnsutils"
        text = shlex.quote(from_the_guide(package))
        shared.shell(f"{package}/0", f"{install}; echo {text} > {path}; systemctl restart {name}")
    reaches_both(shared, "first.test", "203.0.113.1")
    return shared


def reaches_both(service, zone, www):
    """Return the seconds that it took. With no `www`, the zone must go."""
    began = time.monotonic()
    for server in service.outside:
        eventually(lambda s=server: service.resolve(s, f"www.{zone}") == www, 45)
        assert www or service.rcode(server, "+norecurse", zone, "SOA") == "REFUSED"
    return time.monotonic() - began


def edition(service, address):
    text = service.shell("bind9/0", f"dig {SIGNED} +noall +answer @{address} {CATALOG} AXFR")
    serial = re.search(r"SOA\s+\S+ \S+ (\d+)", text)
    members = {zone: owner for owner, zone in re.findall(r"^(\w+)\..*PTR\s+(\S+)\.$", text, re.M)}
    return serial and (int(serial[1]), members)


def agreed(service):
    def both():
        first, second = edition(service, A), edition(service, B)
        return first == second and first

    return eventually(both)


def test_only_a_secondary_with_the_key_gets_the_catalog(cloud):
    assert "XFR size" not in cloud.shell("bind9/0", f"dig @{A} {CATALOG} AXFR || true")
    assert "XFR size" not in cloud.dig(A, *SIGNED.split(), CATALOG, "AXFR")
    assert "XFR size" in cloud.dig(A, "first.test", "AXFR")
    assert cloud.rcode(A, CATALOG, "SOA") == "REFUSED"


def test_both_follow_a_zones_life_before_and_after_a_failover(cloud, record_property):
    serials, ids = [], []
    for when in ("before", "after"):
        record = cloud.create_zone("shop.test", "203.0.113.1")
        record_property(f"made, {when}", reaches_both(cloud, "shop.test", "203.0.113.1"))
        serial, members = agreed(cloud)
        serials, ids = [*serials, serial], [*ids, members["shop.test"]]
        cloud.designate_api("PUT", record, records=["203.0.113.2"])
        record_property(f"changed, {when}", reaches_both(cloud, "shop.test", "203.0.113.2"))
        cloud.designate_api("DELETE", designate.zone_of(record))
        record_property(f"deleted, {when}", reaches_both(cloud, "shop.test", ""))
        eventually(lambda: designate.ask(cloud, "shop.test") == "REFUSED", 180)
        serials.append(agreed(cloud)[0])
        if when == "before":
            cloud.lab("power-off", author := min(cloud.units()))
            serials.append(agreed(cloud)[0])
    cloud.lab("power-on", author)
    eventually(lambda: [author] in cloud.holders(A, B).values())
    serial, members = agreed(cloud)
    assert [*serials, serial] == sorted([*serials, serial])
    assert ids[0] != ids[1] and list(members) == ["first.test"]


def test_the_serial_rises_through_a_new_unit_and_a_restore(cloud):
    before = agreed(cloud)
    cloud.remove_unit(min(cloud.units()))
    cloud.add_unit()
    cloud.wait_until_served()
    replaced = agreed(cloud)
    backup = cloud.run(cloud.leader(), "create-backup")["path"]
    with carry(cloud, cloud.leader(), backup) as deliver:
        deliver(new := lose_every_unit(cloud), "/root/backup.gz")
    cloud.run(new, "restore-backup", path="/root/backup.gz")
    cloud.wait_until_served(180)
    restored = agreed(cloud)
    assert before[0] <= replaced[0] < restored[0]
    assert before[1] == replaced[1] == restored[1]
    reaches_both(cloud, "first.test", "203.0.113.1")
