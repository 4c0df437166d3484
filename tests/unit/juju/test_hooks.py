"""The charm's dealings with Juju, over a fake machine. The lab tests the real one."""

import dataclasses
import json
import time

import ops
import pytest
from ops import testing

from charm import DesignateBindCharm
from designate_bind.agent import cleanup
from designate_bind.juju.status import messages
from designate_bind.juju.takeover import adoption
from designate_bind.modes.keepalived.manager import Keepalived
from designate_bind.modes.pacemaker import crm_tools
from designate_bind.monitoring import exporters
from designate_bind.named import liveness, rendering
from designate_bind.named.state import NameServer
from designate_bind.network import ledger
from designate_bind.plan import codec, waits
from designate_bind.plan.model import FailoverPlan, Grant, Plan, Report
from designate_bind.system.commands import HostError
from designate_bind.zones import briefing
from support.hooks import (
    OWN,
    SPLIT,
    U0,
    U1,
    A,
    B,
    cluster,
    deployment,
    peer_report,
    plan_of,
    run,
    state,
    with_designate,
)


def test_install_touches_no_peer_data(machine):
    before = state(A)
    after = run(before, "install")
    assert cluster(after) == cluster(before)
    assert after.workload_version == "9.18.0"
    assert after.opened_ports == {testing.TCPPort(53), testing.UDPPort(53)}


def test_the_leader_takes_an_address_only_in_the_hook_after_its_grant(machine):
    granted = run(state(A))
    assert plan_of(granted).grants[A].owner == U0
    assert machine.held == []
    assert granted.unit_status == ops.WaitingStatus(f"Waiting for this unit to take {A}")
    assert run(granted).unit_status == ops.ActiveStatus(f"Unit is ready, serving {A}")


def test_peers_are_given_the_units_own_address(machine):
    machine.held = [A]
    data = cluster(run(state(A))).local_unit_data
    assert (data["private-address"], data["egress-subnets"]) == (OWN, f"{OWN}/32")
    assert json.loads(data["report"])["own_addresses"] == [OWN]


@pytest.mark.parametrize("data", [{}, {"report": "{garbled"}])
def test_a_peer_with_no_readable_report_keeps_its_grant(machine, data):
    after = run(state(f"{A},{B}", plan=SPLIT, peers={1: data}))
    assert plan_of(after) == SPLIT
    assert after.unit_status == ops.WaitingStatus(f"Waiting for {U1} to report")


@pytest.mark.parametrize(
    ("goal", "owner"), [({U1: "active"}, U1), ({U1: "dying"}, U0), ({}, U0)], ids=str
)
def test_a_unit_missing_from_the_relation_has_departed_only_if_juju_says_so(machine, goal, owner):
    machine.goal = goal
    assert plan_of(run(state(f"{A},{B}", plan=SPLIT))).grants[B].owner == owner


def test_a_plan_in_a_newer_format_is_left_alone_and_so_are_the_addresses(machine):
    machine.held = [A]
    after = run(state(B, plan='{"format": 99}'))
    assert cluster(after).local_app_data["plan"] == '{"format": 99}'
    assert machine.held == [A]
    assert after.unit_status == messages.NEWER_FORMAT()


def test_a_follower_with_no_plan_keeps_what_it_has(machine):
    machine.held = [A]
    after = run(state(A, leader=False, plan="garbled"))
    assert machine.held == [A]
    assert after.unit_status == messages.of_wait(waits.NextPlan())


def test_a_fault_of_the_machine_blocks_and_fails_no_hook(machine):
    machine.error = "cannot write /etc/netplan/x: No space left on device" + "!" * 200
    after = run(state(A), times=2)
    assert after.unit_status.name == after.app_status.name == "blocked"
    assert after.unit_status.message.startswith("cannot write /etc/netplan/x: No space left")
    assert after.unit_status.message.endswith("fix this; the charm will retry")
    assert len(after.unit_status.message) == messages.MAX_LENGTH


def test_a_unit_whose_named_is_down_takes_nothing(machine):
    machine.named_answers = False
    after = run(state(f"{A},{B}", plan=SPLIT, peers={1: peer_report(B)}))
    assert machine.held == []
    assert plan_of(after).grants[A].owner == U1
    assert after.unit_status == messages.NAMED_DOWN()


def test_many_addresses_still_fit_a_line(machine):
    after = run(state("192.0.2.10-192.0.2.99"), times=2)
    assert after.unit_status.message == (
        f"Unit is ready, serving {A}, 192.0.2.11, 192.0.2.12 and 87 more"
    )


def test_an_address_listed_twice_is_logged(machine):
    context = testing.Context(DesignateBindCharm)
    context.run(context.on.config_changed(), state(f"{A},{A}"))
    warnings = [line.message for line in context.juju_log if line.level == "WARNING"]
    assert f"service-ips lists {A} more than once" in warnings


def test_the_leader_makes_one_key_and_designate_gets_it(machine):
    after = run(with_designate(state()), times=2)
    (secret,) = after.secrets
    sent = after.get_relations("dns-backend")[0].local_unit_data
    assert sent["rndckey"] == secret.latest_content["rndc-key"] == machine.keys.rndc
    assert (sent["algorithm"], sent["private-address"]) == ("hmac-md5", OWN)
    assert machine.keys.peers != machine.keys.rndc
    assert machine.designate == rendering.Designate(["192.0.2.7"], ["10.0.0.0/8"], [OWN])


@pytest.mark.parametrize("leader", [True, False])
def test_the_old_charms_key_is_kept(machine, leader):
    run(with_designate(state(leader=leader), rndckey="b2xk"))
    assert machine.keys.rndc == "b2xk"


def key_sent(after):
    return "rndckey" in after.get_relations("dns-backend")[0].local_unit_data


def test_the_key_goes_out_only_once_named_admits_designate(machine):
    before = with_designate(run(state()))
    nobody = dataclasses.replace(before.get_relations("dns-backend")[0], remote_units_data={})
    assert not key_sent(run(dataclasses.replace(before, relations=[cluster(before), nobody])))
    machine.named_answers = False
    assert not key_sent(run(before))
    machine.named_answers = True
    assert key_sent(run(before))


def test_the_key_waits_for_every_working_unit_of_designate_but_not_for_ever(machine, monkeypatch):
    machine.designates = {"remote/0": "active", "remote/1": "active", "remote/2": "waiting"}
    waiting = run(with_designate(state()))
    assert not key_sent(waiting)
    later = time.time() + 121
    monkeypatch.setattr(time, "time", lambda: later)
    assert key_sent(run(waiting))


@pytest.mark.parametrize("holds_it", [True, False])
def test_a_service_ip_that_juju_lists_first_is_corrected_at_once(machine, holds_it):
    machine.held = [A] * holds_it
    after = run(with_designate(state(A, leader=False, plan="garbled")), "config_changed")
    (command,) = machine.after_hook
    relation = after.get_relations("dns-backend")[0].id
    assert command.startswith(f"relation-set -r {relation} private-address={OWN} ")
    assert (A in machine.designate.control_addresses) == holds_it


def test_rndc_listens_on_a_service_ip_that_juju_takes_for_a_peers_address(machine):
    machine.held = [B]
    run(with_designate(state(leader=False, peers={1: peer_report(mistaken_for=B)})))
    assert machine.designate.control_addresses == [OWN, B]


@pytest.mark.parametrize(
    ("peers", "status"),
    [
        ({}, messages.LAST_COPY()),
        ({1: peer_report(seeded=False, ready=False)}, messages.of_wait(waits.Unseeded(U1))),
        ({1: peer_report()}, ops.MaintenanceStatus("Drained, safe to remove; run resume to undo")),
    ],
)
def test_the_only_copy_of_the_zones_is_never_safe_to_remove(machine, peers, status):
    machine.drained = True
    assert run(state(plan=Plan(1, had_zones=True), peers=peers)).unit_status == status


def test_a_reconciliation_that_fails_early_does_not_repeat_a_healthy_report(machine, monkeypatch):
    well = run(state(A), times=2)

    def fail(*_):
        raise HostError("addresses.json is from a newer charm")

    monkeypatch.setattr(ledger, "recover", fail)
    machine.named_answers = False
    report = codec.loads(Report, cluster(run(well)).local_unit_data["report"])
    assert (report.ready, report.serves, report.holds) == (False, (), (A,))


def test_an_open_resolver_shows_on_the_applications_line_too(machine):
    config = {"recursion": True, "allowed_recursion_nets": "10.0.0.0/8; any"}
    after = run(dataclasses.replace(state(), config=config))
    for status in (after.unit_status, after.app_status):
        assert status.message.endswith(messages.OPEN_RESOLVER)


def test_an_exporter_that_cannot_be_installed_does_not_block_a_serving_unit(machine, monkeypatch):
    monkeypatch.setattr(exporters, "install", lambda *_: int(time.time()) + 60)
    before = run(state(A), times=2)
    related = [*before.relations, testing.Relation("cos-agent")]
    assert run(dataclasses.replace(before, relations=related)).unit_status == ops.ActiveStatus(
        f"Unit is ready, serving {A}{messages.NO_EXPORTER}"
    )


def test_an_old_payload_does_not_stay_with_hacluster_in_keepalived_mode(machine, monkeypatch):
    monkeypatch.setattr(Keepalived, "prepare", lambda *_: None)
    deleted = []
    monkeypatch.setattr(crm_tools, "stored_names", lambda: {"dnsip_probe"})
    monkeypatch.setattr(crm_tools, "delete", deleted.extend)
    plan = Plan(1, leader=U0, failover=FailoverPlan(mode="keepalived"))
    before = state(A, leader=False, plan=plan)
    old = {"json_resources": f'{{"service_ip_{A}": "ocf:heartbeat:IPaddr2"}}'}
    related = [*before.relations, testing.SubordinateRelation("ha", local_unit_data=old)]
    after = run(dataclasses.replace(before, relations=related))
    sent = after.get_relations("ha")[0].local_unit_data
    assert (sent["json_resources"], deleted) == ("{}", ["dnsip_probe"])


def test_a_unit_with_no_address_names_the_family_when_the_list_has_both(machine):
    six = "2001:db8::53"
    subnets = ("192.0.2.0/24", "2001:db8::/64")
    grants = {A: Grant(U1, since=1), six: Grant(U1, since=1)}
    plan = Plan(1, active=(A, six), grants=grants, target={A: U1, six: U1})
    before = state(f"{A},{six}", plan=plan, peers={1: peer_report(A, six, subnets=subnets)})
    assert run(before, times=2).unit_status == ops.BlockedStatus(
        "No IPv4 service IP left for this unit (1 for 2 units); add one to service-ips"
    )


def test_a_leader_that_is_being_removed_leaves_nothing_green(machine, monkeypatch):
    monkeypatch.setattr(cleanup, "clean_up", lambda _: None)
    after = run(run(state(A), times=3), "stop")
    assert after.unit_status == ops.MaintenanceStatus("Being removed")
    assert after.app_status == ops.MaintenanceStatus("The leader is being removed")


def test_too_many_addresses_for_hacluster_change_nothing(machine):
    before = run(state("192.0.2.10-192.0.2.26"), times=2)
    related = [*before.relations, testing.SubordinateRelation("ha")]
    after = run(dataclasses.replace(before, relations=related))
    assert "hacluster takes 16 addresses, not 17" in after.unit_status.message
    assert plan_of(after) == plan_of(before)


@pytest.mark.parametrize(
    ("goal", "status"), [({U1: "active"}, messages.NO_OFFER()), ({}, messages.NO_SOURCE())]
)
def test_a_new_unit_is_alone_only_if_juju_knows_of_no_other(machine, goal, status):
    machine.seeded, machine.goal = False, goal
    assert run(state(leader=False, plan=Plan(1, had_zones=True))).unit_status == status


def test_a_takeover_that_cannot_be_recorded_changes_nothing(machine, monkeypatch):
    def full(_):
        raise HostError("cannot write standing.json: No space left on device")

    monkeypatch.setattr(adoption, "adopt", full)
    before = state(A)
    after = run(before, "upgrade_charm")
    assert after.unit_status.message.startswith("cannot write standing.json")
    assert cluster(after) == cluster(before)


@pytest.mark.parametrize("reachable", [True, False])
def test_show_service_ips_warns_of_an_address_that_only_its_holder_reaches(
    machine, monkeypatch, reachable
):
    before = run(state(f"{A},{B}", plan=SPLIT, peers={1: peer_report(B)}))
    monkeypatch.setattr(
        liveness, "answering", lambda asked, timeout=0: [a for a in asked if reachable or a != B]
    )
    context = testing.Context(DesignateBindCharm)
    context.run(context.on.action("show-service-ips"), before)
    warning = context.action_results.get("warning", "")
    assert warning.startswith(f"{U1} reports serving {B}") != reachable


@pytest.mark.parametrize("event", ["stop", "remove"])
def test_either_of_the_last_hooks_cleans_up(machine, monkeypatch, event):
    monkeypatch.setattr(cleanup, "clean_up", lambda _: machine.held.clear())
    machine.held.append(A)
    run(state(A), event)
    assert machine.held == []


def test_the_leader_finds_the_secret_again_when_its_id_is_garbled(machine):
    before = run(state())
    keys, shared = machine.keys, cluster(before).local_app_data
    garbled = dataclasses.replace(cluster(before), local_app_data={**shared, "keys": "}{"})
    after = run(dataclasses.replace(before, relations=[garbled]))
    assert machine.keys == keys
    assert cluster(after).local_app_data["keys"] == shared["keys"]


def test_a_new_unit_follows_the_leaders_zones_until_the_leader_has_joined(machine):
    def peers_in_brief(reports):
        plan = Plan(1, leader=U1, zone_source="192.0.2.102")
        briefing.brief(deployment(U0, plan, reports), NameServer(has_peers_key=True), True, False)
        return machine.brief.peers

    for machine.seeded in (False, True):
        assert peers_in_brief({}) == {"192.0.2.102": U1}
    assert peers_in_brief({U1: Report(address="192.0.2.103", seeded=True)}) == {"192.0.2.103": U1}


def test_a_new_unit_takes_no_address_from_a_peer_that_has_yet_to_join(machine):
    plan = Plan(1, active=(A,), leader=U1, grants={A: Grant(U0, previous_owner=U1, since=1)})
    run(state(A, leader=False, plan=plan))
    assert machine.held == []
    run(state(A, leader=False, plan=plan, peers={1: peer_report(A)}))
    assert machine.held == [A]
