"""`juju refresh` from OpenStack's charm, unit by unit, with a client asking throughout."""

import pytest

from support.service import APP, CHARM, A, B, C, eventually

U0, U1, U2 = (f"{APP}/{n}" for n in range(3))


def old_deployment(service, units, **config):
    service.deploy(1, config=config, charm="old-designate-bind")
    service.add_designate()
    record = service.create_zone("old.test", "203.0.113.1")
    eventually(lambda: service.resolve(service.own_address(U0), "www.old.test") == "203.0.113.1")
    for _ in range(units - 1):
        service.add_unit()
    return record


def keys(service):
    units = service.relation("designate/0", "dns-backend")["related-units"]
    return {shown["data"]["rndckey"] for shown in units.values()}


def archives(service):
    return service.shell(U0, "ls /var/www/html/zone-syncs 2>/dev/null || true")


def test_a_lone_unit_keeps_its_key_its_zone_and_its_named(service):
    record = old_deployment(service, 1)
    address, key, process = service.own_address(U0), keys(service), service.named_pid(U0)

    with service.losing_nothing_on(address, name="old.test"):
        service.juju.refresh(APP, path=CHARM)
        service.wait_until_served()
    assert (keys(service), service.named_pid(U0)) == (key, process)

    service.designate_api("PUT", record, records=["203.0.113.2"])
    eventually(lambda: service.resolve(address, "www.old.test") == "203.0.113.2")


@pytest.mark.full
def test_with_no_service_ips_the_key_zones_options_and_pause_are_kept(service):
    record = old_deployment(service, 3, allowed_nets="192.0.2.0/24;!any", verbose=True)
    service.run(U2, "pause")
    service.shell(U1, """echo 'include "/etc/bind/rndc.key";' >> /etc/bind/named.conf.local""")
    serving = [service.own_address(unit) for unit in (U0, U1)]
    key, processes = keys(service), [service.named_pid(unit) for unit in (U0, U1)]

    with service.losing_nothing_on(*serving, name="old.test"):
        service.lab("hold", U0)  # the leader goes last
        service.juju.refresh(APP, path=CHARM)
        service.settle()
        assert archives(service)
        service.lab("release", U0)
        service.wait_for_status(f"blocked: Tenants' changes fail while {U2} is down or paused")
        eventually(lambda: all(service.status(unit).startswith("active") for unit in (U0, U1)))
        service.settle()
    assert keys(service) == key
    assert [service.named_pid(unit) for unit in (U0, U1)] == processes
    assert service.status(U2) == "maintenance: Paused; run resume to undo"
    assert service.named_pid(U2) == "0"
    assert service.rcode(serving[0], "-b", "198.51.100.250", "old.test") == "REFUSED"
    assert not archives(service)
    assert service.shell(U0, "ss -Hltn 'sport = 80'; ls /var/cache/bind | grep juju || true") == ""

    service.run(U2, "resume")
    service.wait_until_served()
    service.designate_api("PUT", record, records=["203.0.113.2"])
    for address in map(service.own_address, (U0, U1, U2)):
        eventually(
            lambda address=address: service.resolve(address, "www.old.test") == "203.0.113.2"
        )


@pytest.mark.full
def test_pacemakers_addresses_are_adopted_where_they_run(service):
    record = old_deployment(service, 2)
    service.add_hacluster(2)
    service.juju.config(APP, {"service_ips": f"{A},{B},{C}"})
    service.settle()
    eventually(lambda: all(service.resolve(address, "www.old.test") for address in (A, B, C)))
    before = service.holders(A, B, C)

    with service.losing_nothing_on(A, B, C, name="old.test"):
        service.lab("hold", U1)  # the leader goes first
        service.juju.refresh(APP, path=CHARM)
        service.settle()
        assert service.status(U0) == f"waiting: Waiting for {U1} to report"
        assert archives(service) and "dnsip" not in service.cib()
        service.lab("release", U1)
        service.wait_until_served(180)
    assert service.holders(A, B, C) == before
    assert service.application().message == "hacluster: 3 of 3 service IPs served"
    assert "service_ip_colocation" not in service.cib()

    service.designate_api("PUT", record, records=["203.0.113.2"])
    eventually(lambda: {service.resolve(a, "www.old.test") for a in (A, B, C)} == {"203.0.113.2"})
    service.shell(U1, "systemctl stop named")
    eventually(lambda: service.holders(A, B, C) == {address: [U0] for address in (A, B, C)})
