"""What the real Designate must say before a zone goes, and what keeps a zone behind it."""

import threading

import pytest

from support import designate
from support.service import APP, A, B, C, D, eventually

pytestmark = pytest.mark.full

ONE, ZONES = "203.0.113.1", 8
NAMES = [f"www.z{n}.test" for n in range(ZONES)]
METRICS = "cd /usr/local/lib/designate-bind/current; python3 -c '{}'".format(
    "from designate_bind.monitoring import metrics; print(metrics.exposition())"
)


@pytest.fixture(scope="module")
def deployed(shared):
    shared.deploy(2, A, B, config={"service-ips-mode": "keepalived"})
    shared.add_designate()
    shared.wait_until_served(180)
    shared.juju.run(designate.UNIT, "add-zones", {"count": ZONES})
    return shared


@pytest.fixture
def pair(deployed):
    deployed.wait_until_served(180)
    return deployed


def assert_has_all(service):
    for unit in service.units():
        assert service.dig(service.own_address(unit), "+short", *NAMES).split() == [ONE] * ZONES


def look_again(service):
    """A unit asks Designate about every zone when its named starts."""
    for unit in service.units():
        service.run(unit, "restart-services")


def test_a_large_set_is_served_and_a_zone_that_stays_behind_is_named(pair):
    record = designate.create(pair, "large.test")

    def set_size(size):
        pair.designate_api("PUT", record, records=[f"203.0.113.{n}" for n in range(size)])

    def sizes():
        return {len(pair.dig(a, "+short", "+tcp", "www.large.test").split()) for a in (A, B)}

    set_size(101)
    eventually(lambda: sizes() == {101})
    pair.juju.config(APP, {"extra-options": "max-records-per-type 110;"})
    pair.settle()
    set_size(120)
    status = pair.wait_for_status("blocked: Zone large.test is behind Designate on")
    assert "too many records" in status
    assert 'zone_fault{reason="too many records' in pair.shell(pair.leader(), METRICS)
    assert len(set(pair.owners(A, B).values())) == 2  # no unit is better off
    pair.juju.config(APP, reset="extra-options")
    eventually(lambda: sizes() == {120})


def test_a_private_reverse_zone_is_served_with_recursion_on(pair):
    pair.juju.config(APP, {"recursion": True})
    pair.settle()
    designate.seconds_until_active(pair, "10.in-addr.arpa")
    for address in (A, B):
        assert pair.dig(address, "+short", "10.in-addr.arpa", "NS").split() == ["ns1.lab.test."]
    pair.juju.config(APP, reset="recursion")


def test_a_silent_designate_deletes_nothing_even_on_request(pair):
    first, second = pair.units()
    pair.run(designate.UNIT, "pause")
    pair.shell(first, "rndc delzone z0.test")
    pair.wait_for_status("blocked: A peer has deleted zone z0.test, and Designate is silent")
    assert pair.run(second, "sync-zones", prune=True) == {
        "state": "applied",
        "only-here": "z0.test",
    }
    assert pair.run(first, "sync-zones")["deleted-but-on-peers"] == "z0.test"
    assert pair.resolve(pair.own_address(second), NAMES[0]) == ONE
    pair.run(designate.UNIT, "resume")
    eventually(lambda: pair.resolve(pair.own_address(first), NAMES[0]) == ONE)
    assert_has_all(pair)


def test_a_designate_that_demands_tsig_deletes_nothing(pair):
    designate.demand_tsig(pair, True)
    look_again(pair)
    pair.wait_for_status("blocked: Designate refuses every zone")
    for unit in pair.units():
        assert "pruned" not in pair.run(unit, "sync-zones", prune=True)
    assert_has_all(pair)
    designate.demand_tsig(pair, False)


def test_an_emptied_designate_deletes_nothing_until_the_operator_confirms(pair):
    hide = "update zones set deleted = replace(id, '-', '') where deleted = '0'"
    designate.sql(pair, hide)
    look_again(pair)
    pair.wait_for_status("blocked: Designate refuses every zone")
    designate.create(pair, "first.test")
    pair.wait_for_status("if that is right, run sync-zones prune=true")
    assert_has_all(pair)

    assert "z0.test" in pair.run(pair.leader(), "sync-zones", prune=True)["pruned"]
    for address in (A, B):
        eventually(lambda address=address: pair.dig(address, "+short", *NAMES).split() == [])
        assert pair.resolve(address, "www.first.test") == ONE
    pair.juju.run(designate.UNIT, "add-zones", {"count": ZONES})


def test_a_zone_that_no_unit_was_told_to_delete_goes_and_no_new_unit_gets_it(pair):
    designate.create(pair, "untold.test")
    designate.sql(pair, "update zones set deleted = 'x' where name = 'untold.test.'")
    before, old = designate.pools(pair), pair.owner(B)
    pair.remove_unit(old)
    pair.add_unit()
    pair.wait_until_served(180)
    for unit in pair.units():
        address = pair.own_address(unit)
        eventually(lambda address=address: pair.rcode(address, "untold.test", "SOA") == "REFUSED")
    assert_has_all(pair)
    eventually(lambda: sorted(designate.pools(pair)[-1]) == sorted(before[-1]) == [A, B])


def test_a_stand_by_gives_its_own_address_and_the_status_says_when_that_fails_tenants(pair):
    spare = pair.add_unit()
    pair.wait_until_served(180)
    assert sorted(designate.pools(pair)[-1]) == sorted([A, B, pair.own_address(spare)])
    pair.lab("power-off", spare)
    pair.wait_for_status(f"blocked: Tenants' changes fail while {spare} is down or paused")
    pair.remove_unit(spare, force=True)
    designate.seconds_until_active(pair, "after.test")


def test_a_target_is_renumbered_before_its_address_goes(pair):
    before = len(designate.pools(pair))
    pair.edit(C, D)
    eventually(lambda: pair.holders(A, B) == {A: [], B: []}, 180)
    pair.wait_until_served()
    changes = designate.pools(pair)[before:]
    assert sorted(changes[-1]) == [C, D]
    designate.seconds_until_active(pair, "renumbered.test")
    pair.edit(A, B)
    eventually(lambda: pair.holders(C, D) == {C: [], D: []}, 180)


def test_many_new_zones_and_a_new_unit_raise_no_alarm_and_move_nothing(pair):
    designate.give_priority(pair)
    before, start = pair.owners(A, B), len(pair.log("--level=INFO").splitlines())
    bulk = {"count": 2000, "prefix": "many"}
    adding = threading.Thread(
        target=pair.juju.run, args=(designate.UNIT, "add-zones", bulk), kwargs={"wait": 900}
    )
    adding.start()
    new = pair.add_unit()
    adding.join()
    names = [f"www.many{n}.test" for n in range(2000)]
    eventually(
        lambda: pair.dig(pair.own_address(new), "+short", *names).split() == [ONE] * 2000, 300
    )
    pair.wait_until_served(180)
    log = pair.log("--level=INFO").splitlines()[start:]
    assert [line for line in log if "is now blocked" in line or " Released " in line] == []
    assert pair.owners(A, B) == before


def test_no_pool_has_had_an_address_twice(pair):
    assert [pool for pool in designate.pools(pair) if len(set(pool)) < len(pool)] == []
