"""Every service IP gives the real Designate's answers, whatever a unit has missed."""

import time

import pytest

from support import designate
from support.service import ROOT, A, B, eventually, model

pytestmark = pytest.mark.full

FULL_DISK = (ROOT / "tests/soak/full-disk").read_text()
ONE, TWO = "203.0.113.1", "203.0.113.2"
BIN = "/var/cache/bind/designate-bind-removed"


def deploy(service, mode):
    service.deploy(2, A, B, config={"service-ips-mode": mode} if mode == "keepalived" else None)
    if mode == "hacluster":
        service.add_hacluster(2)
    service.add_designate()
    service.wait_for_status(f"active: {mode}: 2 of 2", seconds=300)
    service.mode = mode
    service.kept = designate.create(service, "example.org")


def at_rest(service):
    """Return the model, with `here` the leader, and `away` the other unit, which has `address`."""
    service.wait_until_served(180)
    eventually(lambda: len(set(map(tuple, service.holders(A, B).values()))) == 2)
    service.here = service.leader()
    (service.away,) = set(service.units()) - {service.here}
    service.address = A if service.owner(A) == service.away else B
    return service


@pytest.fixture(scope="module", params=["keepalived", "netplan", "hacluster"])
def deployed(request):
    with model(request) as service:
        deploy(service, request.param)
        yield service


@pytest.fixture
def pair(deployed):
    return at_rest(deployed)


def take_out(pair, how):
    pair.lab("power-off", pair.away) if how == "off" else pair.run(pair.away, how)
    eventually(lambda: pair.holders(A, B) == {A: [pair.here], B: [pair.here]})


def bring_back(pair, how):
    if how == "off":
        pair.lab("power-on", pair.away)
    else:
        pair.run(pair.away, "resume")
    eventually(lambda: [pair.away] in pair.holders(A, B).values(), 180)
    pair.wait_until_served()


def listed(service, unit):
    return service.shell(
        unit, "named-nzd2nzf /var/cache/bind/_default.nzd | cut -d'\"' -f2"
    ).split()


def answers(service, name):
    return {service.resolve(address, name) for address in (A, B)}


def assert_never_wrong(counts):
    for count in counts.values():
        assert count["rcodes"].keys() == {"NOERROR"}, count


@pytest.mark.parametrize("how", ["off", "pause"])
def test_tenants_notice_no_absent_unit_and_it_returns_without_what_they_deleted(
    pair, how, record_property
):
    shop = designate.create(pair, f"{how}.example.org")
    name, pools = f"live.{how}.example.org", designate.pools(pair)
    take_out(pair, how)
    record_property(
        "until a new zone is active", designate.seconds_until_active(pair, f"{how}.test")
    )
    designate.delete(pair, shop)
    records = f"{designate.zone_of(pair.kept)}/recordsets"
    pair.designate_api("POST", records, name=f"{name}.", type="A", records=[TWO])
    eventually(lambda: answers(pair, name) == {TWO})
    assert designate.pools(pair) == pools and sorted(pools[-1]) == [A, B]

    with pair.probing(A, B, name=name, rate=200) as counts:
        bring_back(pair, how)
    assert_never_wrong(counts)
    assert f"{how}.test" in listed(pair, pair.away)
    assert f"{how}.example.org" not in listed(pair, pair.away)
    assert f"slave.{how}.example.org." in pair.shell(pair.away, f"ls {BIN}")


@pytest.mark.parametrize("serial", ["lower", "same"])
def test_a_zone_that_is_made_again_has_its_new_records(pair, serial):
    name = f"{serial}.test"

    def set_serial(record, value, www):
        """Designate's next serial is one higher."""
        designate.sql(pair, f"update zones set serial = {value} where name = '{name}.'")
        pair.designate_api("PUT", record, records=[www])
        eventually(lambda: answers(pair, f"www.{name}") == {www})
        designate.wait_until_active(pair, record)

    set_serial(first := designate.create(pair, name, "203.0.113.9"), 2_000_000_000, ONE)
    take_out(pair, "pause")
    designate.delete(pair, first)
    again = designate.create(pair, name, "203.0.113.9")
    set_serial(again, 2_000_000_000 if serial == "same" else 1_900_000_000, TWO)
    records = f"{designate.zone_of(again)}"
    bring_back(pair, "pause")
    assert answers(pair, f"www.{name}") == {TWO}
    assert records.rpartition("/")[2] in pair.shell(pair.away, f"rndc showzone {name}")


def test_a_unit_that_boots_while_designate_is_off_copies_its_peers_record_first(pair):
    records, name = f"{designate.zone_of(pair.kept)}/recordsets", "late.example.org"
    pair.lab("power-off", pair.away)  # in netplan mode, it may be back before it is evacuated
    pair.designate_api("POST", records, name=f"{name}.", type="A", records=[TWO])
    eventually(lambda: pair.resolve(pair.own_address(pair.here), name) == TWO, 180)
    pair.run(designate.UNIT, "pause")
    with pair.probing(A, B, name=name, rate=200) as counts:
        pair.lab("power-on", pair.away)
        eventually(
            lambda: [pair.away] in pair.holders(A, B).values() and answers(pair, name) == {TWO},
            180,
        )
        pair.wait_until_served()
    pair.run(designate.UNIT, "resume")
    assert_never_wrong(counts)
    designate.wait_until_active(pair, records)


def test_a_unit_with_a_full_disk_takes_no_address_until_it_has_the_zones(pair):
    sick, names = pair.away, [f"www.full{n}.test" for n in range(50)]
    pair.shell(sick, "systemctl stop named")
    pair.lab("ssh", sick, "--", "sh", "-c", FULL_DISK, "-", "fill", "/var/cache/bind")
    pair.shell(sick, "systemctl start named")
    eventually(lambda: [sick] in pair.holders(A, B).values())
    for number in range(50):
        pair.create_zone(f"full{number}.test", ONE)
    pair.wait_for_status(f"blocked: {sick} lacks zone full")
    eventually(lambda: pair.holders(A, B) == {A: [pair.here], B: [pair.here]})
    eventually(
        lambda: all(pair.dig(a, "+short", *names).split() == [ONE] * 50 for a in (A, B)), 180
    )

    pair.run(sick, "drain")
    with pair.probing(A, B, name=names[-1], rate=200) as counts:
        pair.shell(sick, "rm /var/cache/bind/.filler; mount -o remount,size=64m /var/cache/bind")
        bring_back(pair, "drain")
    assert_never_wrong(counts)
    wrong = [name for name in names if pair.resolve(pair.own_address(sick), name) != ONE]
    assert wrong == [], pair.shell(sick, f"journalctl | grep -F {wrong[0][4:]} | tail -40")
    pair.shell(sick, "systemctl stop named")
    pair.lab("ssh", sick, "--", "sh", "-c", FULL_DISK, "-", "free", "/var/cache/bind")
    pair.shell(sick, "systemctl start named")


def test_a_unit_that_designate_does_not_tell_follows_its_peer(pair, record_property):
    take_out(pair, "drain")
    told, untold = pair.own_address(pair.here), pair.own_address(pair.away)

    def follow(what, value):
        eventually(lambda: pair.resolve(told, "www.news.test") == value)
        began = time.monotonic()
        eventually(lambda: pair.resolve(untold, "www.news.test") == value)
        record_property(f"until {what} has reached the other unit", time.monotonic() - began)

    record = pair.create_zone("news.test", ONE)
    follow("a new zone", ONE)
    pair.designate_api("PUT", record, records=[TWO])
    follow("a change", TWO)
    designate.wait_until_active(pair, record)
    pair.designate_api("DELETE", designate.zone_of(record))
    follow("a deletion", "")
    bring_back(pair, "drain")
