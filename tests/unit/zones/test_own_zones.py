"""What a unit knows of its own named, which is a fake."""

from types import SimpleNamespace

import pytest

from designate_bind.system.commands import HostError
from designate_bind.zones import own_zones, rndc
from designate_bind.zones.wire import transfers
from designate_bind.zones.wire.bulk_reader import Soa
from designate_bind.zones.zone import Zone


def zone(number):
    return Zone("a", f'{{ type slave; file "slave.a.{number}"; }}')


@pytest.fixture
def named(disk, monkeypatch):
    named = SimpleNamespace(zones=[zone(1)], stamp=1, fails=None)

    def unless_failing(name, result):
        if named.fails == name:
            raise HostError(name)
        return result

    monkeypatch.setattr(own_zones, "CACHE", disk)
    monkeypatch.setattr(own_zones.files, "stamp", lambda _: named.stamp)
    monkeypatch.setattr(rndc, "added", lambda: unless_failing("list", named.zones))
    soas = {"a": Soa(5, 3600, 86400, 86400)}
    monkeypatch.setattr(transfers, "soas", lambda *_: unless_failing("query", soas))
    return named


@pytest.mark.parametrize("fault", ["list", "query"])
def test_a_look_that_fails_is_made_again(named, fault):
    own, named.fails = own_zones.OwnZones(), fault
    with pytest.raises(HostError):
        own.look()
    named.fails = None
    own.look()
    assert own.zones == {"a": zone(1)._replace(serial=5)}


@pytest.mark.parametrize(
    ("after", "replaced", "deleted"),
    [([], [], ["slave.a.1"]), ([zone(2)], [], ["slave.a.1"]), ([], ["a"], [])],
)
def test_a_zone_counts_as_deleted_unless_this_unit_is_replacing_it(
    named, after, replaced, deleted
):
    own = own_zones.OwnZones()
    own.look()
    named.zones, named.stamp = after, 2
    own.look(replaced)
    assert list(own.deleted) == list(own_zones.OwnZones().deleted) == deleted
    named.zones, named.stamp = [zone(1)], 3
    own.look()
    assert "slave.a.1" not in own.deleted
