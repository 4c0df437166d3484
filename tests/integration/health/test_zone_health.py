"""Green means that every unit serves every zone. The zones' primary is down throughout."""

import time
from contextlib import ExitStack

import jubilant
import pytest

from support.service import A, B, eventually, model
from support.zones import add_zone, assert_has_all, fill

COUNT = 60
GREEN = "active: netplan: 2 of 2 service IPs served"
AGE = 'systemctl stop named; touch -d "{} ago" /var/cache/bind/{}; systemctl start named'


@pytest.fixture(
    scope="module", params=["debian@12", pytest.param("debian@13", marks=pytest.mark.full)]
)
def deployed(request):
    with ExitStack() as stack:
        if request.param == "debian@12":
            service = request.getfixturevalue("shared_pair")
            service.edit(A, B)
        else:
            service = stack.enter_context(model(request))
            service.deploy(2, A, B, base=request.param)
        fill(service, service.units(), COUNT)
        yield service


@pytest.fixture
def pair(deployed):
    eventually(lambda: deployed.application().message == GREEN[8:])
    deployed.wait_until_served()
    deployed.first, deployed.second = deployed.owner(A), deployed.owner(B)
    return deployed


def serves(pair, address, name):
    return pair.rcode(address, "+norecurse", name, "SOA") == "NOERROR"


@pytest.mark.parametrize("files", ["slave.*", pytest.param("slave.z7.*", marks=pytest.mark.full)])
def test_expired_zones_are_fetched_from_a_peer(pair, files, record_property):
    pair.shell(pair.second, AGE.format("2 days", files))
    began = time.monotonic()
    eventually(
        lambda: (
            "Copied" in pair.shell(pair.second, "journalctl -t designate-bind")
            and serves(pair, B, "z7.test")
        )
    )
    record_property("from expired zones to their answer", time.monotonic() - began)
    own = pair.own_address(pair.second)
    eventually(lambda: all(serves(pair, own, f"z{n}.test") for n in (0, COUNT - 1)))
    assert_has_all(pair, own, COUNT)


@pytest.mark.full
def test_a_unit_that_cannot_fetch_a_zone_gives_its_address_away(pair, record_property):
    sick, path = pair.second, "/var/cache/bind/slave.new.test.id"
    began = time.monotonic()
    pair.shell(sick, f"mkdir {path}")
    add_zone(pair, pair.first, "new.test")
    pair.wait_for_status(f"blocked: {sick} lacks zone new.test: cannot rename")
    record_property("from a missing zone to the status", time.monotonic() - began)
    eventually(lambda: pair.holders(B) == {B: [pair.first]})
    assert serves(pair, B, "new.test")
    pair.shell(sick, f"rmdir {path}")
    eventually(lambda: pair.holders(B) == {B: [sick]})
    assert serves(pair, B, "new.test")
    for unit in pair.units():
        pair.shell(unit, "rndc delzone new.test")


@pytest.mark.full
def test_the_status_counts_down_and_nothing_moves_when_the_zones_expire_everywhere(pair):
    units = (pair.first, pair.second)
    pair.shell(pair.first, AGE.format("750 minutes", "slave.*"))
    pair.wait_for_status(f"{GREEN}; primaries unreachable, zones expire in 11 h")

    # A copy has the time that its source has left, so two units cannot keep a zone alive.
    pair.shell(pair.second, AGE.format("2 days", "slave.*"))
    pair.wait_for_status("zones expire in 11 h", pair.second)

    with pair.idling(units, "zones"):
        for unit in units:
            pair.shell(unit, AGE.format("2 days", "slave.*"))
    pair.wait_for_status(f"blocked: No unit has data for zone z0.test and {COUNT - 1} more")
    assert pair.owners(A, B) == {A: pair.first, B: pair.second}
    pair.shell(pair.first, AGE.format("1 minute", "slave.*"))
    eventually(lambda: serves(pair, B, "z0.test"))


@pytest.mark.full
def test_sync_zones_lists_fetches_and_prunes(pair):
    with pair.idling([pair.second], "zones"):  # or it would do all this by itself
        play_sync_zones(pair, pair.second, pair.first)


def play_sync_zones(pair, unit, peer):
    extra = """rndc addzone extra.test '{ type primary; file "/etc/bind/db.own"; };'"""
    pair.shell(unit, f"rndc delzone -clean z1.test; rndc delzone own.test; {extra}")
    newer = "sed 's/admin. 1 /admin. 2 /; s/113.1/113.2/' /etc/bind/db.own"
    path = "/var/cache/bind/slave.z2.test.id"
    pair.shell(peer, f"systemctl stop named; {newer} > {path}; systemctl start named")
    found = {"missing": "own.test, z1.test", "older": "z2.test", "only-here": "extra.test"}
    eventually(lambda: "older" in pair.run(unit, "sync-zones", dry_run=True))

    dry = pair.run(unit, "sync-zones", dry_run=True, prune=True)
    assert dry == found | {"state": "pending", "waiting-for": "a run without dry-run"}
    assert not serves(pair, B, "z1.test") and serves(pair, B, "extra.test")
    assert pair.run(unit, "sync-zones") == found | {"state": "applied"}
    assert serves(pair, B, "z1.test") and serves(pair, B, "own.test")
    assert pair.resolve(B, "www.z2.test") == "203.0.113.2"
    assert pair.run(unit, "sync-zones", prune=True)["pruned"] == "extra.test"
    assert not serves(pair, B, "extra.test")
    assert pair.run(unit, "sync-zones") == {"state": "applied"}

    pair.shell(peer, "systemctl stop named")
    with pytest.raises(jubilant.TaskError, match="No peer with the zones answers"):
        pair.run(unit, "sync-zones", prune=True)
    pair.shell(peer, "systemctl start named")
