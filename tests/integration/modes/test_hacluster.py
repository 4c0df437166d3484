"""hacluster mode, on real corosync and Pacemaker."""

import time
from collections import Counter

import pytest

from support.service import APP, NETPLAN_FILE, A, B, C, D, eventually, model
from support.traffic import assert_a_flood_moves_nothing
from support.zones import fill

SIX, FAR = "2001:db8::53", "198.51.100.10"
MANY = (A, B, C, D, "192.0.2.50", "192.0.2.60")
STOP_HANGS = "/run/hacluster-stop-hangs"


@pytest.fixture(scope="module")
def cluster(request):
    with model(request) as service:
        service.deploy(3)
        service.add_hacluster(3)
        yield service


@pytest.fixture
def trio(cluster):
    serve(cluster, A, B, C)
    return cluster


def serve(service, *addresses):
    service.edit(*addresses)
    service.wait_until_served(180)


def is_even(owners, units):
    counts = Counter(owners.values())
    return max(counts[unit] for unit in units) - min(counts[unit] for unit in units) <= 1


def failed_over(service, lost, addresses):
    def settled():
        holders = service.holders(*addresses).values()
        return all(len(units) == 1 and units != [lost] for units in holders)

    eventually(settled)
    eventually(lambda: all(map(service.answers, addresses)))
    return service.owners(*addresses)


def back_as(service, owners):
    eventually(lambda: service.holders(*owners) == {a: [u] for a, u in owners.items()}, 120)
    service.wait_until_served()


def test_pacemaker_alone_holds_the_addresses(trio):
    owners = trio.owners(A, B, C)
    assert len(set(owners.values())) == 3
    assert trio.application().message == "hacluster: 3 of 3 service IPs served"
    for address, unit in owners.items():
        assert trio.status(unit) == f"active: Unit is ready, serving {address}"
        assert trio.shell(unit, f"test -e {NETPLAN_FILE} || echo none") == "none"
        assert f"service_ip_{address}" in trio.cib()
    rows = trio.run(owners[A], "show-service-ips")["addresses"].splitlines()[1:]
    assert [row.split() for row in rows] == [
        [address, unit, "-", "assigned", "yes"] for address, unit in owners.items()
    ]
    assert trio.run(owners[A], "apply-service-ips") == {
        "state": "applied",
        "before": A,
        "after": A,
    }


@pytest.mark.parametrize(
    "count", [pytest.param(2, marks=pytest.mark.full), 3, pytest.param(6, marks=pytest.mark.full)]
)
def test_a_pulled_plug_moves_only_that_units_addresses_and_its_return_moves_them_back(
    cluster, count, record_property
):
    addresses, units = MANY[:count], set(cluster.units())
    serve(cluster, *addresses)
    before = cluster.owners(*addresses)
    assert is_even(before, units)
    if count == 2:
        assert "active: Unit is ready, standby" in cluster.statuses()
    lost = before[B]
    with cluster.losing_nothing_on(*(a for a in addresses if before[a] != lost)):
        with cluster.outage_of(B, record_property):
            cluster.lab("power-off", lost)
            during = failed_over(cluster, lost, addresses)
        assert is_even(during, units - {lost})
        eventually(lambda: B in cluster.status(during[B]), 60)
        cluster.lab("power-on", lost)
        back_as(cluster, before)


@pytest.mark.parametrize(
    ("breaking", "mending"),
    [
        ("systemctl stop named", "systemctl start named"),
        pytest.param(
            "systemctl kill -s STOP named", "systemctl kill -s CONT named", marks=pytest.mark.full
        ),
    ],
    ids=["stopped", "hung"],
)
def test_addresses_leave_a_broken_named_and_pacemaker_never_restarts_it(
    trio, breaking, mending, record_property
):
    before = trio.owners(A, B, C)
    sick = before[B]
    with trio.outage_of(B, record_property):
        trio.shell(sick, breaking)
        processes = {unit: trio.named_pid(unit) for unit in trio.units()}
        failed_over(trio, sick, (A, B, C))
    assert {unit: trio.named_pid(unit) for unit in trio.units()} == processes
    trio.shell(sick, mending)
    back_as(trio, before)


@pytest.mark.full
@pytest.mark.parametrize("action", ["drain", "pause"])
def test_drain_and_pause_go_through_the_health_attribute(trio, action):
    before, constraints = trio.owners(A, B, C), trio.cib("constraints")
    trio.run(before[B], action)
    failed_over(trio, before[B], (A, B, C))
    eventually(lambda: trio.status(before[B]).startswith("maintenance: "))
    trio.run(before[B], "resume")
    back_as(trio, before)
    assert trio.cib("constraints") == constraints


@pytest.mark.full
def test_health_that_a_short_split_has_erased_from_the_cib_comes_back(trio):
    before, xpath = trio.owners(A, B, C), "//nvpair[@name='dns-health']"
    trio.shell(trio.leader(), f'cibadmin --delete-all --force --xpath "{xpath}"')
    eventually(lambda: trio.cib("status").count('name="dns-health" value="1"') == 3, 180)
    assert trio.owners(A, B, C) == before


@pytest.mark.full
def test_a_rate_limit_under_a_flood_moves_nothing(trio):
    assert_a_flood_moves_nothing(trio, A, B, C)


@pytest.mark.full
def test_edits_lose_nothing_on_what_stays_and_leave_nothing_of_what_goes(trio):
    short, long = "192.0.2.15", "192.0.2.150"
    with trio.losing_nothing_on(A, B, C):
        serve(trio, A, B, C, long, short, SIX)
        trio.owners(long, short, SIX)
        trio.edit(A, B, C, long, D, settle=False)
        serve(trio, A, B, C, long)
        trio.assert_gone(short, D, SIX)
        assert f'"service_ip_{short}"' not in trio.cib() and "2001-0db8" not in trio.cib()
        serve(trio, A, B, C, long, short)
    trio.owners(long, short)
    assert f'"service_ip_{short}"' in trio.cib()


@pytest.mark.full
def test_a_strangers_address_halts_a_renumbering_and_never_reaches_the_cib(trio):
    mac = trio.lab("stranger", "add", D)
    with trio.losing_nothing_on(A, B, C):
        trio.edit(A, B, D)
        assert any(f"{D} is in use by {mac}" in status for status in trio.statuses())
        assert D not in trio.cib()
    trio.lab("stranger", "remove", D)
    with trio.probing(C, D) as seen:
        trio.wait_until_served(180)
    assert seen[D]["first_answer"] < seen[C]["last_answer"]
    trio.assert_gone(C)


@pytest.mark.full
def test_a_manual_rollout_waits_for_its_confirmation(trio):
    before = trio.owners(A, B, C)
    trio.juju.config(APP, {"service-ips-rollout": "manual"})
    serve(trio, A, B, D)
    trio.assert_gone(D)
    assert trio.run(before[C], "apply-service-ips")["after"] == D
    trio.settle()
    trio.wait_until_served(180)
    assert trio.owners(A, B, D) == {A: before[A], B: before[B], D: before[C]}
    trio.assert_gone(C)
    trio.juju.config(APP, {"service-ips-rollout": "auto"})


@pytest.mark.full
def test_ipv6_comes_at_no_cost_and_emptying_the_list_leaves_nothing_of_ours(trio):
    with trio.losing_nothing_on(A, B, C):
        serve(trio, A, B, C, SIX)
    trio.owner(SIX)
    serve(trio)
    trio.assert_gone(A, B, C, SIX)
    assert "service_ip" not in trio.cib() and "dnsip" not in trio.cib()
    assert trio.statuses() == ["active: Unit is ready"] * 3


@pytest.mark.full
def test_a_dropped_address_and_a_missing_zone_show_and_clear(trio, record_property):
    before, green = trio.owners(A, B, C), "active: hacluster: 3 of 3 service IPs served"
    began = time.monotonic()
    trio.lab("port-security", before[B], "on")
    trio.wait_for_status(f"blocked: No answer from {B} on {before[B]}")
    record_property("from a missing address pair to the status", time.monotonic() - began)
    trio.lab("port-security", before[B], "off")
    trio.wait_for_status(green)

    fill(trio, trio.units(), 3)
    back_as(trio, before)
    path, began = "/var/cache/bind/slave.z1.test.id", time.monotonic()
    trio.shell(before[B], f"rm {path}; mkdir {path}; systemctl restart named")
    trio.wait_for_status(f"blocked: {before[B]} lacks zone z1.test")
    record_property("from a missing zone to the status", time.monotonic() - began)
    eventually(lambda: trio.resolve(B, "www.z1.test"))
    trio.shell(before[B], f"rmdir {path}")
    back_as(trio, before)
    assert trio.resolve(B, "www.z1.test")


@pytest.mark.full
def test_removing_the_relation_leaves_each_address_on_one_host_and_answering(trio):
    """This must be the last test to use the cluster."""
    serve(trio, A, B, C, SIX)
    before, units = trio.owners(A, B, C, SIX), list(trio.units())
    expected = {address: [unit] for address, unit in before.items()}
    for unit in units:
        trio.shell(unit, f"touch {STOP_HANGS}")

    def holds_steady_until(condition):
        def check():
            assert trio.holders(*before) == expected
            return condition()

        eventually(check, 180)

    def is_stopping(unit):
        return trio.shell(unit, f"cat {STOP_HANGS}") == "hanging"

    with trio.losing_nothing_on(*before):
        trio.juju.remove_relation(APP, "hacluster")
        holds_steady_until(lambda: all(map(is_stopping, units)))
        for address, unit in before.items():
            assert address in trio.shell(unit, f"cat {NETPLAN_FILE}")
        for unit in units:
            trio.shell(unit, f"rm {STOP_HANGS}")
        holds_steady_until(lambda: not any(unit.subordinates for unit in trio.units().values()))
        trio.wait_until_served()
    assert trio.owners(*before) == before


@pytest.mark.full
@pytest.mark.standin
def test_on_two_subnets_an_address_only_goes_to_a_unit_that_it_fits(service):
    service.deploy(3, A, B, FAR, to=["zone=a", "zone=a", "subnet=198.51.100.0/24"])
    service.add_hacluster(3)
    service.wait_until_served(180)
    before = service.owners(A, B, FAR)
    for unit in (before[A], before[FAR]):
        service.shell(unit, "systemctl stop named")
    failed_over(service, before[A], (A, B))
    service.shell(before[B], "crm_resource --wait")
    assert service.holders(A, B, FAR) == {A: [before[B]], B: [before[B]], FAR: [before[FAR]]}
