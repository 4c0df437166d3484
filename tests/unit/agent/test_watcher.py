"""When the watcher wakes the charm. The clock and the machine are fakes."""

import dataclasses
import itertools
import types

import pytest

from designate_bind.agent import baseline, changes
from designate_bind.agent.baseline import Baseline, Network
from designate_bind.agent.watcher import Watcher
from designate_bind.system.commands import HostError

WELL = Baseline(
    network=Network(), files="", named_answers=True, serves=(), mode="netplan", failover=""
)
CHECKS = (
    "in_tasks",
    "in_network",
    "in_dns",
    "in_failover",
    "in_files",
    "in_programs",
    "in_conflicts",
)


@pytest.fixture
def machine(monkeypatch):
    """`changed` has the checks that find a change, and `checked` when each check ran."""
    machine = types.SimpleNamespace(baseline=WELL, stamp=1, now=0, changed=set(), checked={})
    monkeypatch.setattr(baseline, "load", lambda: machine.baseline)
    monkeypatch.setattr(baseline, "stamp", lambda: machine.baseline and machine.stamp)
    for name in CHECKS:

        def check(_, name=name):
            machine.checked.setdefault(name, []).append(machine.now)
            return name if name in machine.changed else None

        monkeypatch.setattr(changes, name, check)
    return machine


def wakes(machine, seconds, netlink_at=()):
    """Return the times of waking. Each wake runs a hook, which saves a baseline."""
    watcher, found = Watcher(0), []
    for tick in range(4 * seconds + 1):
        machine.now = tick / 4
        if watcher.tick(machine.now, machine.now in netlink_at):
            found.append(machine.now)
            machine.stamp += 1
            machine.changed.clear()
    return found


def gaps(times):
    return [later - earlier for earlier, later in itertools.pairwise(times)]


def test_a_machine_that_does_not_change_is_checked_and_never_wakes_the_charm(machine):
    assert wakes(machine, 60, netlink_at=[20]) == []
    assert machine.checked["in_dns"] == [15, 30, 45, 60]


def test_a_change_of_the_network_is_heard_and_any_other_is_found(machine):
    machine.changed = {"in_network"}
    assert wakes(machine, 20, netlink_at=[1]) == [4]
    machine.changed = {"in_dns"}
    assert wakes(machine, 20, netlink_at=[1]) == [15]


@pytest.mark.parametrize("left", [None, dataclasses.replace(WELL, failed=True)])
def test_retries_back_off(machine, left):
    machine.baseline = left
    assert [round(gap) for gap in gaps([0, *wakes(machine, 200)])] == [15, 30, 60, 60]


@pytest.mark.parametrize(
    ("waiting", "check", "shortest"),
    [
        ({"conflicts": ("192.0.2.10",)}, "in_conflicts", 0.25),
        ({"awaits_failover": True}, "in_failover", 1.5),
    ],
)
def test_what_the_charm_waits_for_is_polled_quickly_and_then_less(
    machine, waiting, check, shortest
):
    machine.baseline = dataclasses.replace(WELL, **waiting)
    assert wakes(machine, 600) == []
    times = machine.checked[check]
    assert max(gaps([time for time in times if time < 120])) == shortest
    assert len([time for time in times if time > 540]) <= 8


def test_a_change_that_a_hook_makes_during_a_check_wakes_nothing(machine, monkeypatch):
    def overtaken(_):
        machine.stamp += 1
        return "a file has changed"

    monkeypatch.setattr(changes, "in_files", overtaken)
    assert wakes(machine, 30) == []


def test_a_check_that_fails_wakes_the_charm(machine, monkeypatch):
    def fail(_):
        raise HostError("cannot run ip")

    monkeypatch.setattr(changes, "in_network", fail)
    assert wakes(machine, 15) == [15]
