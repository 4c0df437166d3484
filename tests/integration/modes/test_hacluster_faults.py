"""hacluster, when it fails as the real charm does. One cluster plays these in order."""

import pytest

from support.service import APP, A, B, C, D, eventually

pytestmark = pytest.mark.full

GREEN = "active: hacluster: 2 of 2 service IPs served"
STORED_CIB = "cat /var/lib/pacemaker/cib/cib.xml"
# Makes the charm believe that it has waited five minutes more.
SKIP_AHEAD = f"""
cd /run/{APP}
since=$(grep -oP '"since":\\K[0-9]+' hacluster.json)
sed -i "s/$since/$((since - 300))/" hacluster.json
"""


def subordinate(service, unit):
    (name,) = service.units()[unit].subordinates
    return name


def wait_for_failed_stop(service, unit):
    def has_failed():
        (shown,) = service.units()[unit].subordinates.values()
        return shown.workload_status.message == 'hook failed: "stop"'

    eventually(has_failed, 180)


def passes(service):
    return service.log().count("Applying the payload")


@pytest.fixture(scope="module")
def trio(shared):
    shared.deploy(3, A, B)
    shared.juju.deploy("hacluster", config={"stop-fails": True, "wait-hangs": True})
    shared.juju.integrate(f"{APP}:ha", "hacluster:ha")
    return shared


def test_a_hook_that_hangs_is_named_with_the_command_that_frees_it(trio):
    def hanging():
        return [u for u in trio.units() if trio.shell(u, "pgrep -f '^./crmadmin' || true")]

    with trio.losing_nothing_on(A, B):
        (stuck,) = eventually(hanging, 300)
        other = min(set(trio.units()) - {stuck})
        trio.wait_for_status("Waiting for hacluster to apply", other)
        trio.run_start_hook(other)
        trio.shell(other, SKIP_AHEAD)
        trio.run_start_hook(other)
        assert trio.status(other) == (
            "blocked: hacluster is stuck; see its status."
            " If a hook hangs: juju ssh hacluster/leader sudo pkill crmadmin"
        )
        trio.shell("hacluster/leader", "pkill crmadmin")
        trio.wait_for_status(GREEN, seconds=300)
        trio.wait_until_served()
    trio.juju.config("hacluster", {"wait-hangs": False})  # or each new leader would hang once


def test_a_paused_node_and_maintenance_mode_are_not_green(trio):
    (standby,) = set(trio.units()) - set(trio.owners(A, B).values())
    paused = "can take no address; run resume on its paused hacluster unit"
    trio.run(subordinate(trio, standby), "pause")
    trio.wait_for_status(f"maintenance: This unit {paused}", standby)
    trio.wait_for_status(f"maintenance: {standby} {paused} (2 of 2 service IPs served)")
    trio.run(subordinate(trio, standby), "resume")
    trio.wait_for_status("active: Unit is ready, standby", standby)

    trio.juju.config("hacluster", {"maintenance-mode": True})
    frozen = "maintenance: Nothing fails over; run juju config hacluster maintenance-mode=false"
    trio.wait_for_status(frozen)
    eventually(lambda: trio.statuses() == [frozen] * 3)
    trio.juju.config("hacluster", {"maintenance-mode": False})
    trio.wait_for_status(GREEN)


@pytest.mark.parametrize(
    ("addresses", "count"),
    [((A, B, C), 1), ((A, B, D), 2), ((A, B), 1)],
    ids=["add", "renumber", "remove"],
)
def test_an_edit_costs_one_pass_to_add_and_one_to_remove(trio, addresses, count):
    trio.wait_until_served()
    before = passes(trio)
    trio.edit(*addresses)
    trio.wait_until_served(180)
    trio.owners(*addresses)
    assert passes(trio) - before == count


def test_a_unit_whose_hacluster_cannot_stop_gives_the_command_and_boots_with_no_address(trio):
    leaving = trio.owner(B)
    stuck = subordinate(trio, leaving)
    trio.juju.config("hacluster", {"cluster_count": 2})
    trio.juju.deploy("recorder", to=trio.units()[leaving].machine)  # it keeps the machine
    with trio.losing_nothing_on(A, B):
        trio.juju.remove_unit(leaving)
        wait_for_failed_stop(trio, leaving)
        remedy = f"if {stuck} fails to stop, run juju resolved --no-retry {stuck}"
        trio.wait_for_status(f"maintenance: Being removed; {remedy}", leaving)
        trio.reboot(leaving)
        trio.shell(leaving, "systemctl is-system-running --wait || true")
        assert trio.shell(leaving, "systemctl is-active pacemaker || true") == "inactive"
        trio.juju.cli("resolved", "--no-retry", stuck)
        eventually(lambda: leaving not in trio.units(), 180)
        votes = "corosync-quorumtool -s | grep Expected"
        eventually(lambda: trio.shell(trio.leader(), votes).endswith("2"), 180)
    trio.wait_until_served(360)
    trio.owners(A, B)


def test_a_pacemaker_that_outlives_hacluster_has_nothing_of_ours_to_start(trio):
    units = {unit: subordinate(trio, unit) for unit in trio.units()}
    with trio.losing_nothing_on(A, B):
        trio.juju.remove_relation(APP, "hacluster")
        for unit, stuck in units.items():
            wait_for_failed_stop(trio, unit)
            trio.wait_for_status(f"run juju resolved --no-retry {stuck}", unit)
        trio.juju.cli("resolved", "--no-retry", "--all")
        eventually(lambda: not any(unit.subordinates for unit in trio.units().values()))
        eventually(lambda: not any("resolved" in status for status in trio.statuses()))
        trio.wait_until_served()
        drained = trio.owner(B)
        trio.run(drained, "drain")
        trio.wait_for_status("Drained", drained)
        trio.reboot(drained)
        for unit in units:
            assert trio.shell(unit, "systemctl is-enabled pacemaker") == "enabled"
            stored = trio.shell(unit, STORED_CIB)
            assert "<primitive" not in stored and "<rsc_location" not in stored
        eventually(lambda: "Current DC: juju" in trio.shell(drained, "crm_mon -1 || true"))
        trio.shell(drained, "crm_resource --wait --timeout 60")
        trio.settle()
        assert drained not in trio.owners(A, B).values()
    assert trio.application().message == "netplan: 2 of 2 service IPs served"


def test_whoever_else_adds_an_address_is_named(trio):
    (other,) = set(trio.units()) - {trio.owner(B)}
    trio.run(other, "resume")
    trio.wait_until_served()
    address = next(a for a, unit in trio.owners(A, B).items() if unit != other)
    # A resource of the operator's own, in the Pacemaker that is left.
    trio.shell(other, "crm -F configure property no-quorum-policy=ignore")
    resource = f"ocf:heartbeat:IPaddr2 params ip={address} op monitor interval=5s"
    trio.shell(other, f"crm -F configure primitive vip {resource}")
    trio.shell(other, "crm -F configure location here vip rule -inf: '#uname' ne $(hostname)")
    trio.shell(other, "crm -F node ready")
    named = f"blocked: {address} was added on {other} by Pacemaker; remove it there"
    trio.wait_for_status(named, seconds=180)
    trio.shell(other, "crm -w resource stop vip; crm configure delete vip")
    trio.wait_for_status("active: netplan: 2 of 2")
    trio.wait_until_served()
    trio.owners(A, B)


def test_an_application_that_cannot_finish_its_removal_is_not_green(service):
    service.deploy(1, A)
    service.add_hacluster(1, **{"stop-fails": True})
    service.wait_for_status("active: hacluster: 1 of 1", seconds=180)
    unit = service.leader()
    service.juju.remove_application(APP)
    wait_for_failed_stop(service, unit)
    eventually(lambda: not service.answers(A))
    remedy = "if hacluster/0 fails to stop, run juju resolved --no-retry hacluster/0"
    service.wait_for_status(f"maintenance: The leader is being removed; {remedy}")
    service.juju.cli("resolved", "--no-retry", "hacluster/0")
    eventually(lambda: APP not in service.juju.status().apps, 180)
