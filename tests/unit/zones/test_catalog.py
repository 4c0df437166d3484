"""Which zones the catalog lists, and under which serial."""

import pytest

from designate_bind.named import bind_options
from designate_bind.plan.lists import BadValue
from designate_bind.zones.catalog_members import choose, member_id, next_serial
from designate_bind.zones.zone import Inventory, Zone


def zone(name, number=1, serial=1):
    return Zone(name, f'{{ type slave; file "slave.{name}.{number}"; }}', serial)


def unit(*zones, deleted=()):
    return Inventory({z.name: z for z in zones}, {z.file: 0 for z in deleted})


def members(*zones):
    return {member_id(z.file): z.name for z in zones}


X, Y, Z = ALL = [zone(name) for name in "xyz"]


def test_a_zone_is_listed_once_any_unit_serves_it():
    assert choose({}, [unit(X), unit(Y, zone("z", serial=None))], False) == members(X, Y)


@pytest.mark.parametrize(
    ("units", "has_silent_peer", "listed"),
    [
        ([unit(X), unit(*ALL)], False, ALL),
        ([unit(X, Y)], True, ALL),
        ([unit(), unit()], False, ALL),
        ([unit(X, Y, zone("z", serial=None))], False, ALL),
        ([unit(X, Y, deleted=[Z]), unit(*ALL)], False, ALL),
        ([unit(X, Y), unit(X, Y)], False, [X, Y]),
        ([unit(deleted=ALL)], True, []),
    ],
)
def test_a_unit_that_is_behind_drops_no_member(units, has_silent_peer, listed):
    assert choose(members(*ALL), units, has_silent_peer) == members(*listed)


def test_a_zone_that_is_made_again_has_a_new_id_and_is_listed_once():
    again = zone("x", 2)
    assert choose(members(X), [unit(again, deleted=[X]), unit(X)], False) == members(again)
    assert members(again) != members(X)


@pytest.mark.parametrize(("last", "serial"), [(None, 100), (99, 100), (100, None), (105, 106)])
def test_the_serial_rises_and_never_outruns_the_clock_by_itself(last, serial):
    assert next_serial(last, now=100) == serial


@pytest.mark.parametrize("typed", ["cat.test", " 'CAT.Test.' ", '"cat.test"  # ours\n'])
def test_the_name_is_read_as_people_type_it(typed):
    read = bind_options.read({"catalog-zone": typed, "secondaries": "203.0.113.5"})
    assert read.catalog_zone == "cat.test"


@pytest.mark.parametrize(
    ("typed", "secondaries", "cause"),
    [
        ("a.test b.test", "203.0.113.5", "is not one domain name"),
        ('a" { type hint; }; //', "203.0.113.5", "is not one domain name"),
        ("../x", "203.0.113.5", "is not one domain name"),
        ("health.designate-bind.invalid", "203.0.113.5", "is the charm's name"),
        ("cat.test", "", "set that option too"),
    ],
)
def test_a_bad_name_is_refused(typed, secondaries, cause):
    with pytest.raises(BadValue, match=f"^catalog-zone: .*{cause}"):
        bind_options.read({"catalog-zone": typed, "secondaries": secondaries})
