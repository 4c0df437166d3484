"""The charm's dealings with Juju, over a fake machine. The lab tests the real one."""

import dataclasses
import json
import time
import types

import ops
import pytest
from ops import testing

import messages
import takeover
from charm import DesignateBindCharm
from host import (
    addresses,
    background,
    departure,
    exporters,
    health,
    kernel,
    ledger,
    lookout,
    named,
    pacemaker,
    standing,
    system,
    zones,
)
from service_ips import wire
from service_ips.model import Grant, Plan, Report

A, B, OWN = "192.0.2.10", "192.0.2.20", "192.0.2.101"
U0, U1 = "designate-bind/0", "designate-bind/1"


def _nothing(*_, **__):
    return None


@pytest.fixture
def machine(monkeypatch):
    machine = types.SimpleNamespace(held=[], named_answers=True, error=None, goal={}, seeded=True)
    machine.designates, machine.drained, machine.after_hook = {}, False, []

    def interfaces():
        lo = kernel.Interface(
            "lo", 1, None, True, tuple(kernel.Entry(a, 32) for a in machine.held)
        )
        eth0 = kernel.Interface("eth0", 2, "52:54:00:00:00:01", True, (kernel.Entry(OWN, 24),))
        return {"lo": lo, "eth0": eth0}

    def hold(keep, claims, *_):
        if machine.error:
            raise system.HostError(machine.error)
        machine.held = sorted({*claims, *(address for address in machine.held if address in keep)})
        return {}

    def configure(templates, options, keys, designate, monitored):
        machine.keys, machine.designate = keys, designate
        return machine.named_answers

    def goal_state():
        units, related = (
            {unit: types.SimpleNamespace(status=status) for unit, status in goals.items()}
            for goals in (machine.goal, machine.designates)
        )
        return types.SimpleNamespace(units=units, relations={"dns-backend": related})

    fakes = {
        kernel: {"interfaces": interfaces, "gateways": lambda: ["192.0.2.1"]}
        | {"arp_restriction": _nothing},
        ledger: {"recover": _nothing, "load": ledger.Ledger},
        addresses: {"held": lambda: list(machine.held), "hold": hold, "inherited": list}
        | {"expect_from_pacemaker": _nothing, "rivals": dict},
        pacemaker: dict.fromkeys(("install_agent", "set_willing", "read"), _nothing),
        health: {
            "named_answers": lambda: machine.named_answers,
            "named_answers_at_once": lambda: machine.named_answers,
            "answering": lambda asked, patience=0: list(asked),
        },
        named: {"install": lambda _: "9.18.0", "configure": configure},
        standing: {"load": lambda: standing.Standing(False, machine.drained, machine.seeded)},
        system: {"save": _nothing, "remove": _nothing, "load": lambda kind, _: kind()},
        zones: {"added": list},
        background: dict.fromkeys(
            ("install", "announce", "await_free", "wake_soon", "follow"), _nothing
        )
        | {"after_hook": machine.after_hook.append},
        ops.hookcmds: {"goal_state": goal_state},
    }
    for module, functions in fakes.items():
        for name, function in functions.items():
            monkeypatch.setattr(module, name, function)
    return machine


def peer_report(*holds, **fields):
    usual = Report(1, ("192.0.2.0/24",), ready=True, seeded=True, holds=holds, serves=holds)
    return {"report": wire.dumps(dataclasses.replace(usual, **fields))}


def state(listed="", leader=True, plan=None, peers=None):
    plan = wire.dumps(plan) if isinstance(plan, Plan) else plan
    relation = testing.PeerRelation(
        "cluster",
        local_app_data={"plan": plan} if plan else {},
        local_unit_data={"private-address": A, "egress-subnets": f"{A}/32"},
        peers_data=peers or {},
    )
    # As Juju may: the service IP first, and as a /32.
    bound = [testing.Address(A, cidr=f"{A}/32"), testing.Address(OWN, cidr="192.0.2.0/24")]
    networks = [
        testing.Network(
            name, [testing.BindAddress(bound, interface_name="eth0")], ingress_addresses=[A, OWN]
        )
        for name in ("cluster", "dns-frontend", "dns-backend")
    ]
    return testing.State(
        config={"service-ips": listed}, leader=leader, relations=[relation], networks=networks
    )


def run(before, event="update_status", times=1):
    for _ in range(times):
        context = testing.Context(DesignateBindCharm)
        before = context.run(getattr(context.on, event)(), before)
    return before


def cluster(after):
    return after.get_relations("cluster")[0]


def plan_of(after):
    return wire.loads(Plan, cluster(after).local_app_data["plan"])


SPLIT = Plan(1, in_force=(A, B), grants={A: Grant(U0, since=1), B: Grant(U1, since=1)})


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
    assert granted.unit_status == ops.WaitingStatus(f"Waiting for {U0} to take {A}")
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
    assert after.unit_status == messages.TOO_NEW()


def test_a_follower_with_no_plan_keeps_what_it_has(machine):
    machine.held = [A]
    after = run(state(A, leader=False, plan="garbled"))
    assert machine.held == [A]
    assert after.unit_status == messages.NO_PLAN()


def test_a_fault_of_the_machine_blocks_and_fails_no_hook(machine):
    machine.error = "cannot write /etc/netplan/x: No space left on device" + "!" * 200
    after = run(state(A), times=2)
    assert after.unit_status.name == after.app_status.name == "blocked"
    assert after.unit_status.message.startswith("cannot write /etc/netplan/x: No space left")
    assert after.unit_status.message.endswith("mend that, and the charm retries")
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
        f"Unit is ready, serving {A} and spare 192.0.2.11, 192.0.2.12 and 87 more"
    )


def test_an_address_listed_twice_is_logged(machine):
    context = testing.Context(DesignateBindCharm)
    context.run(context.on.config_changed(), state(f"{A},{A}"))
    warnings = [line.message for line in context.juju_log if line.level == "WARNING"]
    assert f"service-ips lists {A} more than once" in warnings


def with_designate(before, **local):
    theirs = {"private-address": "192.0.2.7", "egress-subnets": "10.0.0.0/8,any; }; include"}
    backend = testing.Relation("dns-backend", remote_units_data={0: theirs}, local_unit_data=local)
    return dataclasses.replace(before, relations=[*before.relations, backend])


def test_the_leader_makes_one_key_and_designate_gets_it(machine):
    after = run(with_designate(state()), times=2)
    (secret,) = after.secrets
    sent = after.get_relations("dns-backend")[0].local_unit_data
    assert sent["rndckey"] == secret.latest_content["rndc-key"] == machine.keys.rndc
    assert (sent["algorithm"], sent["private-address"]) == ("hmac-md5", OWN)
    assert machine.keys.peers != machine.keys.rndc
    assert machine.designate == named.Designate(["192.0.2.7"], ["10.0.0.0/8"], [OWN])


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


def test_the_key_waits_for_every_working_unit_of_designate_but_not_for_ever(
    machine, files, monkeypatch
):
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
        ({1: peer_report(seeded=False, ready=False)}, messages.UNSEEDED(unit=U1)),
        ({1: peer_report()}, messages.DRAINED()),
    ],
)
def test_the_only_copy_of_the_zones_is_never_safe_to_remove(machine, peers, status):
    machine.drained = True
    assert run(state(plan=Plan(1, had_zones=True), peers=peers)).unit_status == status


def test_a_pass_that_fails_early_does_not_repeat_a_healthy_report(machine, monkeypatch):
    well = run(state(A), times=2)

    def fail(*_):
        raise system.HostError("addresses.json is from a newer charm")

    monkeypatch.setattr(ledger, "recover", fail)
    machine.named_answers = False
    report = wire.loads(Report, cluster(run(well)).local_unit_data["report"])
    assert (report.ready, report.serves, report.holds) == (False, (), (A,))


def test_an_open_resolver_shows_on_the_applications_line_too(machine):
    config = {"recursion": True, "allowed_recursion_nets": "10.0.0.0/8; any"}
    after = run(dataclasses.replace(state(), config=config))
    for status in (after.unit_status, after.app_status):
        assert status.message.endswith(messages.OPEN_RESOLVER)


def test_an_exporter_that_cannot_be_installed_does_not_block_a_serving_unit(machine, monkeypatch):
    monkeypatch.setattr(exporters, "install", lambda _: int(time.time()) + 60)
    before = run(state(A), times=2)
    related = [*before.relations, testing.Relation("cos-agent")]
    assert run(dataclasses.replace(before, relations=related)).unit_status == ops.ActiveStatus(
        f"Unit is ready, serving {A}{messages.NO_EXPORTER}"
    )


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


@pytest.fixture
def files(machine, monkeypatch):
    """Let the machine remember what is saved on it."""
    saved = {}
    monkeypatch.setattr(system, "save", saved.__setitem__)
    monkeypatch.setattr(system, "load", lambda kind, path: saved.get(path, kind()))
    monkeypatch.setattr(system, "remove", lambda path: saved.pop(path, None))


@pytest.fixture
def resting(machine, files, monkeypatch):
    """A unit that is well, and whose next pass, if it makes one, will find named down."""
    monkeypatch.setattr(lookout, "pass_is_due", lambda: False)
    well = run(state(A), "config_changed", times=3)
    machine.named_answers = False
    return well


def test_update_status_makes_no_pass_while_nothing_has_changed(resting):
    assert run(resting).unit_status == ops.ActiveStatus(f"Unit is ready, serving {A}")


def test_any_other_hook_ends_the_rest(resting, machine):
    blocked = run(resting, "config_changed")
    assert blocked.unit_status == messages.NAMED_DOWN()
    machine.named_answers = True
    assert run(blocked).unit_status != messages.NAMED_DOWN()


def test_a_change_on_the_machine_ends_the_rest(resting, monkeypatch):
    monkeypatch.setattr(lookout, "pass_is_due", lambda: True)
    assert run(resting).unit_status == messages.NAMED_DOWN()


def test_peer_data_that_is_not_as_the_pass_left_it_ends_the_rest(resting):
    lost = dataclasses.replace(cluster(resting), local_unit_data={})
    assert run(dataclasses.replace(resting, relations=[lost])).unit_status == messages.NAMED_DOWN()


def test_the_rest_ends_after_an_hour(resting, monkeypatch):
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert run(resting).unit_status == messages.NAMED_DOWN()


def test_a_takeover_that_cannot_be_recorded_changes_nothing(machine, monkeypatch):
    def full(_):
        raise system.HostError("cannot write standing.json: No space left on device")

    monkeypatch.setattr(takeover, "adopt", full)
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
        health, "answering", lambda asked, patience=0: [a for a in asked if reachable or a != B]
    )
    context = testing.Context(DesignateBindCharm)
    context.run(context.on.action("show-service-ips"), before)
    warning = context.action_results.get("warning", "")
    assert warning.startswith(f"{U1} reports serving {B}") != reachable


@pytest.mark.parametrize("event", ["stop", "remove"])
def test_either_of_the_last_hooks_cleans_up(machine, monkeypatch, event):
    monkeypatch.setattr(departure, "clean_up", machine.held.clear)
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
