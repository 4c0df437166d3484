"""When a zone that is wrong gets reported."""

import pytest

from designate_bind.zones.agenda import Agenda
from designate_bind.zones.complaints import Complaints
from designate_bind.zones.decision import Step, Verb
from designate_bind.zones.zone import Zone


def zone(name="a", serial=1):
    return Zone(name, f'{{ type slave; file "slave.{name}.1"; }}', serial)


def test_a_copy_that_fails_twice_makes_the_unit_lack_the_zone():
    agenda, step = Agenda(), Step(Verb.COPY, zone(), "peer")
    agenda.record("a", (None, zone()), step, "disk full", 0)
    assert not agenda.is_settled() and agenda.health({}, 0).counts == {}
    agenda.record("a", (None, zone()), step, "disk full", 1)
    health = agenda.health({}, 1)
    assert (health.counts, health.example, health.reason) == ({"lacking": 1}, "a", "disk full")


@pytest.mark.parametrize(("complaints", "seconds"), [({"a": "too many records"}, 10), ({}, 30)])
def test_a_zone_that_stays_behind_is_reported_sooner_with_a_reason(complaints, seconds):
    agenda = Agenda()
    agenda.record("a", (zone(),), Step(Verb.REFRESH, zone()), "", 100)
    assert agenda.health(complaints, 99 + seconds).counts == {}
    assert agenda.health(complaints, 100 + seconds).counts == {"behind": 1}


def test_a_zone_that_keeps_changing_is_never_behind_for_long():
    agenda = Agenda()
    for now in range(100):
        agenda.doubt({"a": (zone(serial=now),)}, now)
        agenda.record("a", (zone(serial=now),), Step(Verb.REFRESH, zone()), "", now)
        assert agenda.health({}, now).counts == {}


def test_a_new_units_zones_are_copied_first_and_checked_later():
    agenda, names = Agenda(), [f"z{n}" for n in range(1000)]
    copies = {name: (None, zone(name), zone(name)) for name in names}
    agenda.doubt(copies | {"odd": (None, zone("odd"), None)}, 0)
    assert agenda.take_doubted(0, at_once=True) == (["odd"], names)
    assert sorted(agenda.take_unchecked(2000, names)) == sorted(names)


def test_at_rest_every_zone_has_its_turn_and_every_other_round_asks_nothing():
    agenda = Agenda()
    assert [agenda.take_unchecked(20, "ab") for _ in range(6)] == [[], ["a"], [], ["b"], [], ["a"]]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (
            "transfer of '0/25.test/IN' from 192.0.2.7#5354: failed while receiving responses:"
            " too many records",
            "too many records",
        ),
        ("zone 0/25.test/IN: refresh: unexpected rcode (REFUSED) from primary", "refresh: unex"),
        ("zone 0/25.test/IN: serial number (4) received from primary 192.0.2.7#5354 < ours", "se"),
    ],
)
def test_nameds_first_reason_stands_until_the_zone_arrives(line, reason):
    log = Complaints()
    log.read(line, 100)
    log.read("transfer of '0/25.test/IN' from 192.0.2.7#5354: Transfer status: failure", 100.1)
    log.read("zone other.test/IN: sending notifies (serial 1)", 100.2)
    assert log.take_new() == {"0/25.test"} and log.reasons()["0/25.test"].startswith(reason)
    log.read("zone 0/25.test/IN: transferred serial 5", 200)
    assert log.reasons() == {}


def test_a_zone_that_has_been_copied_is_not_asked_about_again_at_once():
    agenda = Agenda()
    agenda.record("a", (zone(), zone()), Step(Verb.COPY, zone(), "peer"), "", 0)
    assert agenda.unresolved() == set()
