"""Behind a real Designate."""

import pytest

from support import designate
from support.designate import wait_until_active
from support.service import APP, CHARM, A, B, eventually

ZONES = 200
LONG = ".".join(["a" * 60] * 3 + ["b" * 30, "test"])


@pytest.fixture(scope="module")
def backend(shared):
    shared.deploy(2, A, B)
    shared.add_designate()
    shared.wait_until_served()
    return shared


def answered_everywhere(service, name, value):
    eventually(lambda: [service.resolve(server, name) for server in (A, B)] == [value] * 2)


def sent_to_designate(service):
    units = service.relation("designate/0", "dns-backend")["related-units"]
    return {unit: shown["data"] for unit, shown in units.items()}


def test_designate_gets_one_key_and_a_service_ip_for_each_unit(backend):
    sent = sent_to_designate(backend)
    (key,) = {data["rndckey"] for data in sent.values()}
    assert sorted(data["private-address"] for data in sent.values()) == [A, B]
    for unit, data in sent.items():
        assert (data["ingress-address"], data["algorithm"]) == (
            backend.own_address(unit),
            "hmac-md5",
        )
        assert backend.shell(unit, "stat -c '%U:%G %a' /etc/bind/rndc.key") == "root:bind 640"
        assert key not in backend.shell(unit, "journalctl --no-pager")
    assert key not in backend.log()
    assert key not in str(backend.relation(backend.leader(), "cluster"))


@pytest.mark.full
def test_designates_targets_outlast_an_option_a_boot_and_a_drain(backend):
    unit, before = backend.owner(A), sent_to_designate(backend)
    for step in (lambda: backend.run(unit, "drain"), lambda: backend.run(unit, "resume")):
        pools = designate.pools(backend)
        step()
        backend.settle()
        assert designate.pools(backend) == pools
    # Juju writes the unit's own address as config-changed commits, and the charm undoes that.
    for step in (lambda: backend.reboot(unit), lambda: backend.juju.config(APP, {"debug": True})):
        step()
        backend.settle()
        eventually(lambda: sent_to_designate(backend) == before)
    backend.juju.config(APP, reset="debug")
    backend.wait_until_served()


@pytest.mark.full
@pytest.mark.standin
def test_rndc_works_on_a_service_ip_that_juju_takes_for_a_units_address(backend):
    unit = backend.owner(A)
    given, other = sent_to_designate(backend)[unit]["private-address"], "192.0.2.30"
    backend.edit(A, B, other)
    backend.lab("network-get", unit, "ghost", other)
    backend.juju.config(APP, {"verbose": True})
    eventually(lambda: f"{other}:953" in backend.shell(backend.owner(other), "ss -Hltn"))
    rndc = f"rndc -k /etc/designate/rndc_designate_bind.key -s {other} status"
    assert "server is up" in backend.shell("designate/0", rndc)
    backend.settle()
    assert sent_to_designate(backend)[unit]["private-address"] == given
    backend.lab("network-get", unit, "normal")
    backend.juju.config(APP, {"verbose": False})
    backend.edit(A, B)


def test_a_new_zone_and_a_change_to_it_reach_every_service_ip(backend):
    record = backend.create_zone("plain.test", "203.0.113.4")
    answered_everywhere(backend, "www.plain.test", "203.0.113.4")
    backend.designate_api("PUT", record, records=["203.0.113.5"])
    answered_everywhere(backend, "www.plain.test", "203.0.113.5")


@pytest.mark.full
def test_zones_outlive_a_unit_and_later_changes_reach_the_new_one(backend):
    record = backend.create_zone("first.test", "203.0.113.7")
    answered_everywhere(backend, "www.first.test", "203.0.113.7")
    backend.create_zone(LONG, "203.0.113.6")
    answered_everywhere(backend, f"www.{LONG}", "203.0.113.6")
    backend.juju.run("designate/0", "add-zones", {"count": ZONES}, wait=300)

    old = backend.owner(B)
    backend.run(old, "drain")
    backend.settle()
    with backend.losing_nothing_on(A, B, name=f"z{ZONES - 1}.test"):
        backend.remove_unit(old)
        new = backend.add_unit()
        backend.wait_until_served()
    assert backend.owner(B) == new
    every = backend.dig(B, "+short", *(f"www.z{n}.test" for n in range(ZONES)))
    assert every.split() == ["203.0.113.1"] * ZONES
    assert backend.resolve(B, "www.first.test") == "203.0.113.7"
    assert backend.resolve(B, f"www.{LONG}") == "203.0.113.6"

    backend.designate_api("PUT", record, records=["203.0.113.8"])
    answered_everywhere(backend, "www.first.test", "203.0.113.8")
    backend.create_zone("second.test", "203.0.113.9")
    answered_everywhere(backend, "www.second.test", "203.0.113.9")


@pytest.mark.full
def test_a_resumed_unit_fetches_the_zones_it_lacks_if_their_primary_has_them(backend):
    wait_until_active(backend, backend.create_zone("missed.test", "203.0.113.1"))
    record = backend.create_zone("changed.test", "203.0.113.1")
    answered_everywhere(backend, "www.changed.test", "203.0.113.1")
    answered_everywhere(backend, "www.missed.test", "203.0.113.1")
    away, other = backend.owner(B), backend.owner(A)
    config = backend.shell(other, "rndc showzone missed.test").partition(" {")[2]
    with backend.idling((away, other), "zones"):
        # Designate believes that both have it, so only the charm can bring it back.
        backend.shell(away, "rndc delzone -clean missed.test")
        backend.shell(
            other, f"rndc addzone deleted.test '{{{config.replace('missed', 'deleted')}'"
        )
        backend.shell(away, f"rndc addzone extra.test '{{{config.replace('missed', 'extra')}'")
        backend.run(away, "pause")
    backend.wait_until_served()
    backend.designate_api("PUT", record, records=["203.0.113.2"])
    answered_everywhere(backend, "www.changed.test", "203.0.113.2")

    with backend.losing_nothing_on(A, B, name="missed.test"):
        backend.run(away, "resume")
        eventually(lambda: backend.holders(B) == {B: [away]})
        backend.wait_until_served()
    assert backend.resolve(B, "www.changed.test") == "203.0.113.2"
    listed = backend.shell(away, "named-nzd2nzf /var/cache/bind/_default.nzd")
    assert "missed.test" in listed and "extra.test" not in listed and "deleted.test" not in listed


@pytest.mark.full
def test_designates_queries_pass_an_acl_that_negates_its_network(backend):
    backend.juju.config(APP, {"allowed_nets": "!192.0.2.0/24; any"})
    backend.settle()
    wait_until_active(backend, backend.create_zone("acl.test", "203.0.113.1"))
    assert backend.rcode(A, "www.acl.test") == "REFUSED"
    backend.juju.config(APP, {"allowed_nets": ""})
    backend.settle()


def test_tenants_notice_no_paused_unit_and_it_returns_with_their_changes(backend, record_property):
    doomed, away = designate.create(backend, "doomed.test"), backend.owner(B)
    pools = designate.pools(backend)
    backend.run(away, "pause")
    backend.wait_until_served()
    seconds = designate.seconds_until_active(backend, "meanwhile.test")
    record_property("until a new zone is active", seconds)
    designate.delete(backend, doomed)
    with backend.losing_nothing_on(A, B, name="meanwhile.test"):
        backend.run(away, "resume")
        eventually(lambda: backend.holders(B) == {B: [away]})
    assert backend.rcode(B, "doomed.test", "SOA") == "REFUSED"
    assert designate.pools(backend) == pools


def test_a_stranger_can_command_list_copy_and_notify_nothing_even_with_the_key(backend):
    backend.create_zone("private.test", "203.0.113.1")
    answered_everywhere(backend, "www.private.test", "203.0.113.1")
    unit = backend.leader()
    address, key = backend.own_address(unit), backend.shell(unit, "cat /etc/bind/rndc.key")
    backend.juju.deploy(CHARM, "bystander")
    backend.settle()
    for server in (address, A):
        command = f"echo '{key}' > /tmp/key; rndc -k /tmp/key -s {server} status 2>&1 || true"
        assert "server is up" in backend.shell("designate/0", command)
        assert "server is up" not in backend.shell("bystander/0", command)
    for zone in ("private.test", "zones.designate-bind.invalid"):
        assert "Transfer failed" in backend.dig(A, zone, "AXFR")
    assert backend.rcode(A, "000000000.zones.designate-bind.invalid", "TXT") == "REFUSED"
    assert backend.rcode(A, "+opcode=notify", "private.test", "SOA") == "REFUSED"
    listening = backend.shell(unit, "ss -Hltnp | awk '!/sshd/ {print $4}'").split()
    assert {socket.rpartition(":")[2] for socket in listening} == {"53", "953"}
    backend.juju.remove_application("bystander")


@pytest.mark.full
def test_a_zone_made_before_designate_can_reach_a_new_unit_gets_there(backend):
    backend.lab("hold", "designate/0")
    new = backend.add_unit()
    eventually(lambda: backend.status(new).startswith("blocked: No service IP left"))
    backend.create_zone("late.test", "203.0.113.1")
    eventually(
        lambda: backend.resolve(backend.own_address(new), "www.late.test") == "203.0.113.1", 150
    )
    backend.lab("release", "designate/0")
    backend.remove_unit(new)


@pytest.mark.full
def test_a_unit_added_while_zones_are_created_has_them_all_when_it_takes_an_address(backend):
    old, made = backend.owner(B), []
    backend.run(old, "drain")
    backend.settle()
    backend.remove_unit(old)
    (staying,) = backend.units()
    backend.juju.add_unit(APP)

    def create_one_more():
        holders = backend.holders(B)[B]
        if holders != [staying]:
            return next(unit for unit in holders if unit != staying)
        name = f"busy{len(made)}.test"
        backend.designate_api("POST", "/zones", name=f"{name}.", email="admin@example.org")
        eventually(lambda: backend.rcode(A, name, "SOA") == "NOERROR")
        made.append(name)
        # Designate tells only the old unit, and the new one follows some seconds behind.
        for unit in backend.units().keys() - {staying}:
            own = backend.own_address(unit)
            if own and backend.rcode(own, made[0], "SOA") == "NOERROR":
                eventually(lambda own=own: backend.rcode(own, name, "SOA") == "NOERROR")
        return None

    new = eventually(create_one_more, 400)
    listed = backend.shell(new, "named-nzd2nzf /var/cache/bind/_default.nzd")
    # The last one may still be on its way from Designate.
    assert made[:-1] and [name for name in made[:-1] if f'"{name}"' not in listed] == []
    assert "rejected command channel" not in backend.shell(new, "journalctl -u named")
    backend.wait_until_served()


@pytest.mark.full
def test_rndc_listens_on_the_backend_and_service_ips_are_on_the_frontend(service):
    far = "198.51.100.10"
    service.deploy(1, far, bind={"dns-frontend": "frontend"})
    service.add_designate()
    service.create_zone("split.test", "203.0.113.1")
    eventually(lambda: service.resolve(far, "www.split.test") == "203.0.113.1")
    sockets = service.shell(f"{APP}/0", "ss -Hltn 'sport = 953' | awk '{print $4}'").split()
    assert set(sockets) == {"127.0.0.1:953", "192.0.2.101:953"}


@pytest.mark.full
def test_a_zone_that_designate_deleted_is_not_copied_back_from_a_unit_that_missed_it(service):
    service.deploy(2, A, B)
    service.add_designate()
    here, away = service.owner(A), service.owner(B)
    zone = service.create_zone("gone.test", "203.0.113.1").partition("/recordsets")[0]
    service.create_zone("kept.test", "203.0.113.2")
    for name in ("www.gone.test", "www.kept.test"):
        eventually(lambda name=name: service.resolve(A, name) and service.resolve(B, name))
    service.run(away, "pause")
    service.wait_until_served()
    service.designate_api("DELETE", zone)
    eventually(lambda: service.rcode(A, "gone.test", "SOA") == "REFUSED")
    service.run("designate/0", "pause")
    service.run(away, "resume")
    service.wait_for_status("blocked: A peer has deleted zone gone.test", away)
    assert service.holders(A, B) == {A: [here], B: [here]}
    assert service.rcode(A, "gone.test", "SOA") == "REFUSED"
    assert service.run(here, "sync-zones")["deleted-but-on-peers"] == "gone.test"

    service.run("designate/0", "resume")
    eventually(lambda: service.holders(B) == {B: [away]}, 150)
    assert service.rcode(B, "gone.test", "SOA") == "REFUSED"
