"""A pair of units in each mode, with named confined by AppArmor and beside systemd-resolved.

`lab settle` and `juju destroy-model` fail on any denial, so every test on a full machine is a test
of that. The tests of this file are one story. The second unit is a container, to save time.
"""

import pytest
from machines import PATIENCE, SIX, UNIT, assert_booted_well, wait_for_answers

from support.service import APP, A, B, eventually, model
from support.vrrp import at_rest
from support.zones import assert_has_all, fill

SECOND, ZONES, LISTED = f"{APP}/1", 20, (A, B, SIX)
ZONE_TEXT = r"$TTL 60\n@ SOA ns. admin. 1 3600 600 86400 60\n@ NS ns.\nwww A 203.0.113.1\n"


@pytest.fixture(scope="module")
def deployed(request):
    with model(request) as service:
        service.deploy(1, *LISTED)
        service.wait_until_served(PATIENCE)
        yield service


@pytest.fixture
def service(deployed):
    yield deployed
    deployed.settle()
    profile = deployed.shell(UNIT, f"cat /proc/{deployed.named_pid(UNIT)}/attr/current")
    assert profile == "named (enforce)"
    assert deployed.lab("denials") == ""


def test_a_denial_is_noticed(service):
    # The file's mode lets named read it, and named's profile does not.
    service.shell(UNIT, "install -m 644 /etc/bind/db.designate-bind-health /srv/db.outside")
    add = """rndc addzone outside.test '{ type primary; file "/srv/db.outside"; };'"""
    assert "permission denied" in service.shell(UNIT, f"{add} 2>&1 || true")

    def why_settle_fails():
        try:
            return service.settle()
        except AssertionError as error:
            return str(error)

    assert 'profile="named" name="/srv/db.outside"' in eventually(why_settle_fails)
    assert all("/srv/db.outside" in line for line in service.lab("denials").splitlines())


def test_resolved_and_named_keep_their_own_port_53_whichever_starts_first(service):
    assert_booted_well(service, UNIT)
    for first, second in (("named", "systemd-resolved"), ("systemd-resolved", "named")):
        service.shell(UNIT, f"systemctl stop {second}; systemctl restart {first}")
        service.shell(UNIT, f"systemctl start {second}")
        wait_for_answers(service, *LISTED)
        # Only resolved knows this name, and dig finds it through /etc/resolv.conf.
        assert service.shell(UNIT, "dig +short +time=30 _gateway") == "192.0.2.1"
    service.wait_until_served(PATIENCE)


def test_netplan_mode_with_seeding_options_and_a_transfer(service):
    fill(service, UNIT, ZONES)
    assert service.add_unit(to="lxd") == SECOND
    eventually(lambda: service.holders(B) == {B: [SECOND]}, PATIENCE)
    service.wait_until_served(PATIENCE)
    assert_has_all(service, B, ZONES)
    service.lab("elect", SECOND)  # A leader runs more hooks, and the container is quicker.

    options = {"debug": True, "rate-limit": 100, "allow_transfer_nets": "192.0.2.0/24"}
    service.juju.config(APP, options)
    service.wait_until_served(PATIENCE)
    # As Designate adds and deletes a zone.
    secondary = f'{{ type slave; masters {{ {B}; }}; file "slave.new.test.id"; }};'
    primary = '{ type primary; file "/etc/bind/db.new"; };'
    service.shell(SECOND, f"printf '{ZONE_TEXT}' > /etc/bind/db.new")
    with service.idling((UNIT, SECOND), "zones"):  # or each would copy the other's zone
        service.shell(SECOND, f"rndc addzone new.test '{primary}'")
        service.shell(UNIT, f"rndc addzone new.test '{secondary}'")
        eventually(lambda: service.shell(UNIT, "ls /var/cache/bind/slave.new.test.id || true"))
        assert service.resolve(A, "www.new.test") == "203.0.113.1"
        service.shell(UNIT, "rndc delzone -clean new.test; rndc stats")
        service.shell(SECOND, "rndc delzone new.test")
    service.juju.config(APP, reset="debug")
    service.wait_until_served(PATIENCE)


def assert_outlasts_a_power_cut(service):
    homes = service.holders(*LISTED)
    assert homes[A] == [UNIT]
    service.lab("power-off", UNIT)
    eventually(lambda: service.holders(*LISTED) == {a: [SECOND] for a in LISTED}, PATIENCE)
    wait_for_answers(service, *LISTED)
    service.lab("power-on", UNIT)
    assert_booted_well(service, UNIT)
    eventually(lambda: service.holders(*LISTED) == homes, PATIENCE)
    service.wait_until_served(PATIENCE)
    assert_has_all(service, A, ZONES)


def test_keepalived_mode_with_a_failover(service):
    service.juju.config(APP, {"service-ips-mode": "keepalived"})
    at_rest(service, *LISTED, seconds=PATIENCE)
    assert_outlasts_a_power_cut(service)


def test_hacluster_mode_with_a_failover(service):
    service.juju.config(APP, {"service-ips-mode": "hacluster"})
    service.add_hacluster(2)
    service.wait_for_status("active: hacluster: 3 of 3 service IPs served", seconds=2 * PATIENCE)
    service.wait_until_served(PATIENCE)
    assert_outlasts_a_power_cut(service)
