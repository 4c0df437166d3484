"""What the charm writes to `juju debug-log`."""

import dataclasses

import pytest

from support.hooks import SPLIT, U0, U1, A, B, cluster, peer_report, run, state, with_designate


def logged(before, event="start", times=1):
    log = []
    return run(before, event, times, log), log


def test_a_new_address_leaves_its_plan_its_taking_and_each_status(machine):
    _, log = logged(state(A), times=2)
    assert log == [
        f"Plan 2: {U0} is the leader; {A}: added to the list;"
        f" {A}: granted to {U0}, because no unit had it",
        f"Status of {U0} is now waiting: Waiting for this unit to take {A}",
        "Status of designate-bind is now waiting: netplan: 0 of 1 service IPs served;"
        f" waiting for {U0} to take {A}",
        f"Took {A}: plan 2 grants it to this unit",
        f"Status of {U0} is now active: Unit is ready, serving {A}",
        "Status of designate-bind is now active: netplan: 1 of 1 service IPs served",
    ]


@pytest.mark.parametrize("event", ["start", "update_status", "config_changed"])
def test_a_hook_with_nothing_to_do_logs_nothing(machine, event):
    assert logged(run(with_designate(state(A)), times=3), event)[1] == []


@pytest.mark.parametrize(
    ("peers", "cause"),
    [
        ({1: peer_report(B, drained=True)}, "is drained"),
        ({1: peer_report(B, ready=False)}, "is not ready"),
        ({}, "has left"),
    ],
)
def test_a_plan_says_why_an_address_moves(machine, peers, cause):
    _, log = logged(state(f"{A},{B}", plan=SPLIT, peers=peers))
    assert any(f"{B}: moves from {U1} to {U0}, because {U1} {cause}" in line for line in log)


def test_a_release_names_the_new_owner(machine):
    machine.drained, machine.held = True, [A]
    moving = run(state(f"{A},{B}", plan=SPLIT, peers={1: peer_report(B)}))
    taken = dataclasses.replace(cluster(moving), peers_data={1: peer_report(A, B, revision=2)})
    _, log = logged(dataclasses.replace(moving, relations=[taken]), times=2)
    assert f"Plan 3: {A}: {U0} is to release it, because {U1} serves it" in log
    assert f"Released {A}: plan 3 gives it to {U1}" in log


def test_a_refusal_is_logged_once(machine):
    machine.strangers = {A: "52:54:00:00:00:99"}
    _, log = logged(state(A), times=4)
    assert log.count(f"Refused {A}: 52:54:00:00:00:99 answers for it") == 1


def test_no_key_is_logged(machine):
    _, log = logged(with_designate(state(A)), times=3)
    assert log
    assert not [x for x in log if machine.keys.rndc in x or machine.keys.peers in x]
