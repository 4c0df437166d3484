"""Copying zones to a new unit, with their primary down."""

import time

import jubilant
import pytest

from support.service import AGENT_CODE, APP, A, B, Service, eventually
from support.zones import add_zone, assert_has_all, fill, lose_every_unit

FREEZE_THE_COPY = """
timeout 120 sh -c 'until grep -qs done /run/designate-bind/zone-result.json; do sleep 0.01; done'
systemctl kill --signal=STOP designate-bind-zones
"""

AWAIT_SEEDING = """
timeout 120 sh -c 'until grep -qs seeded.:.*true /var/lib/designate-bind/standing.json; do
    sleep 0.01; done'
"""

# Designate does this at every update, with its primaries in a random order.
SHUFFLE = """rndc modzone z0.test '{ type slave; file "slave.z0.test.id"; masterfile-format text;
    masters { 192.0.2.251 port 5354; 192.0.2.250 port 5354; }; };';"""


@pytest.mark.parametrize(
    ("base", "count"),
    [("debian@13", 300), pytest.param("debian@12", 10_000, marks=pytest.mark.full)],
)
def test_a_new_unit_has_every_zone_before_it_takes_an_address(
    service, base, count, record_property
):
    service.deploy(1, A, B, base=base)
    source = service.leader()
    fill(service, source, count)
    process = service.named_pid(source)
    with service.losing_nothing_on(service.own_address(source), A, B, name=f"z{count - 1}.test"):
        began = time.monotonic()
        new = service.add_unit()
        service.wait_until_served(600)
        record_property("from add-unit to serving", time.monotonic() - began)
    assert service.owner(B) == new
    assert_has_all(service, B, count)
    assert service.named_pid(source) == process
    assert "192.0.2.250 port 5354" in service.shell(new, "rndc showzone z0.test")

    # Signed, the units compare serials even when allowed_nets shuts them out.
    service.juju.config(APP, {"allowed_nets": "203.0.113.0/24"})
    service.settle()
    names = ["z0.test", "no.test", "own.test"]
    ask = f"print(*sorted(transfers.soas({names}, '{service.own_address(source)}')))"
    python = (
        f'cd {AGENT_CODE}; python3 -c "from designate_bind.zones.wire import transfers; {ask}"'
    )
    assert service.shell(new, python) == "own.test z0.test"

    # With every seeded unit gone, a new one must not serve an empty name server unasked.
    last = lose_every_unit(service)
    assert service.status(last).startswith("blocked: No unit is left to copy zones from")
    service.assert_gone(A, B)
    service.run(last, "skip-seeding")
    service.wait_for_status(f"blocked: Only 0 of about {count + 1} zones are back")
    eventually(lambda: service.holders(A, B) == {A: [last], B: [last]})
    service.run(last, "skip-seeding", accept_loss=True)
    service.wait_until_served()


@pytest.mark.full
@pytest.mark.standin
def test_a_new_unit_goes_on_copying_while_its_first_hooks_are_held_up(service):
    source, new = f"{APP}/0", f"{APP}/1"
    service.deploy(1, A, B)
    fill(service, source, 3)
    service.juju.add_unit(APP)
    eventually(lambda: new in service.units() and service.own_address(new))
    # It is seeded from the plan, mostly some hooks before it sees its peer join.
    service.shell(new, AWAIT_SEEDING)
    service.lab("hold", new)
    add_zone(service, source, "late.test")
    eventually(lambda: service.resolve(service.own_address(new), "www.late.test") == "203.0.113.1")
    service.lab("release", new)
    service.wait_until_served()
    assert service.owner(B) == new
    assert "is in use by" not in service.log()


@pytest.mark.full
def test_a_zone_that_cannot_be_copied_is_named_and_stops_no_other(service):
    service.deploy(1, A, B)
    source = service.leader()
    fill(service, source, 5)
    service.shell(source, "echo 'acl here { any; };' > /etc/bind/named.conf.local; rndc reconfig")
    for name, clause in (("closed", "allow-transfer { none; }"), ("odd", "allow-query { here; }")):
        config = f'{{ type primary; file "/etc/bind/db.own"; {clause}; }};'
        service.shell(source, f"rndc addzone {name}.test '{config}'")
    new = service.add_unit()
    eventually(lambda: service.holders(B) == {B: [new]})
    assert_has_all(service, B, 5)
    assert service.status(new).startswith("blocked: Cannot copy zone closed.test and 1 more: ")
    service.shell(source, "rndc delzone closed.test")
    service.wait_for_status("blocked: Cannot copy zone odd.test: ", new)
    service.shell(source, "rndc delzone odd.test")
    service.wait_for_status(f"active: Unit is ready, serving {B}", new)


# The list of 3,000 zones fits in 256 KiB, and the database made from it does not.
IMPORT_ON_A_FULL_DISK = r"""
systemctl stop named; cp -a /var/cache/bind /run/bind-copy
mount -t tmpfs -o size=2m small /var/cache/bind; cp -a /run/bind-copy/. /var/cache/bind
systemctl start named; cd /var/cache/bind
head -c $(( $(df -B1 --output=avail . | tail -1) - ROOM )) /dev/zero > filler
cd /usr/local/lib/designate-bind/current; python3 -c '
from pathlib import Path
from designate_bind.zones import zone, zone_import
config = "{ type secondary; primaries { 192.0.2.250; }; }"
zones = [zone.Zone(f"new{n}.test", config) for n in range(3000)]
Path("empty").mkdir()
zone_import.install(zones, Path("empty"))
' 2>&1 | tail -1
"""


@pytest.mark.full
@pytest.mark.parametrize("base", ["debian@12", "debian@13"])
@pytest.mark.parametrize("room", [0, 256 * 1024])
def test_a_disk_that_fills_as_a_copy_is_installed_costs_no_zone(service, base, room):
    service.deploy(1, A, base=base)
    unit = service.leader()
    fill(service, unit, 5)
    with service.idling([unit], "zones"):
        error = service.shell(unit, IMPORT_ON_A_FULL_DISK.replace("ROOM", str(room)))
    assert "HostError" in error and ("addzone" in error) == (room == 0)
    eventually(lambda: service.resolve(A, "www.own.test"))
    assert_has_all(service, A, 5)


@pytest.mark.full
def test_a_copy_outlasts_a_restart_of_its_source_and_the_deletion_of_a_zone(service):
    count, source, new = 3000, f"{APP}/0", f"{APP}/1"
    service.deploy(1, A, B)
    fill(service, source, count + 1)
    service.juju.add_unit(APP)
    eventually(lambda: new in service.units() and service.own_address(new))
    service.shell(new, FREEZE_THE_COPY)
    copied = service.shell(new, "ls /var/cache/bind/designate-bind-seed").split()
    gone = next(f"z{n}.test" for n in range(count, 0, -1) if f"slave.z{n}.test.id" not in copied)
    service.shell(source, f"{SHUFFLE} rndc delzone {gone}; systemctl restart --no-block named")
    service.shell(new, "systemctl kill --signal=CONT designate-bind-zones")
    eventually(lambda: service.holders(B) == {B: [new]}, 300)
    kept = [f"www.z{n}.test" for n in range(count + 1) if f"z{n}.test" != gone]
    assert service.dig(B, "+short", *kept).split() == ["203.0.113.1"] * count
    assert service.rcode(B, gone, "SOA") == "REFUSED"


@pytest.mark.full
def test_a_copy_shows_its_progress_and_starts_again_when_interrupted():
    count = 3000
    with jubilant.temp_model(config={"juju-http-proxy": "http://192.0.2.249:3128"}) as juju:
        service = Service(juju)
        service.deploy(1, A, B)
        fill(service, f"{APP}/0", count)
        juju.add_unit(APP)
        new = f"{APP}/1"
        eventually(lambda: new in service.units() and service.own_address(new))
        service.shell(new, FREEZE_THE_COPY)
        service.wait_for_status(f"maintenance: Copying zones from {APP}/0", new)
        with pytest.raises(jubilant.TaskError, match="may have the zones"):
            service.run(new, "skip-seeding")
        service.lab("power-off", new)
        assert service.holders(B) == {B: [f"{APP}/0"]}
        service.lab("power-on", new)
        eventually(lambda: service.holders(B) == {B: [new]}, 300)
        assert_has_all(service, B, count)
