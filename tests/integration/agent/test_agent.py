"""The services that run between hooks, and what the logs say."""

import json

import pytest

from support.service import AGENT_CODE, APP, A, B, eventually

WATCHER = f"{APP}-watcher"


@pytest.fixture(scope="module")
def pair(shared_pair):
    shared_pair.edit(A, B)
    shared_pair.wait_until_served()
    return shared_pair


def charms_log(service):
    lines = service.log().splitlines()
    return [line for line in lines if "juju-log" in line and " DEBUG " not in line]


def test_the_logs_say_why_an_address_moved_and_hold_no_key(pair):
    sick, well = pair.owner(B), pair.owner(A)
    pair.lab("hold", sick)  # or a hook could notice before the watcher does
    pair.shell(sick, "systemctl stop named")
    woken = "Waking the charm: named has stopped"
    eventually(lambda: woken in pair.shell(sick, f"journalctl -t {APP}"))
    pair.lab("release", sick)
    eventually(lambda: pair.holders(B) == {B: [well]})
    pair.settle()
    log = "\n".join(charms_log(pair))
    assert f"Status of {sick} is now blocked: named is not answering" in log
    assert f"{B}: moves from {sick} to {well}, because {sick} is not ready" in log
    assert f"Took {B}: plan" in log and f"Released {B}: plan" in log
    assert "Changed named's configuration: " in log

    keys = pair.shell(sick, "grep -hoP '(?<=secret .)[^\"]+' /etc/bind/*.key").split()
    everything = pair.log() + pair.shell(sick, "journalctl")
    assert len(set(keys)) == 2 and not [key for key in keys if key in everything]
    pair.run(sick, "restart-services")
    pair.wait_until_served()


@pytest.mark.standin
def test_an_idle_unit_logs_nothing_and_is_not_woken(pair):
    unit = pair.leader()
    pair.look_now(unit)
    log, commands = charms_log(pair), json.loads(pair.lab("hooks"))["commands"]
    for hook in ("update-status", "start"):
        pair.lab("fire", unit, hook)
    pair.look_now(unit)
    assert (charms_log(pair), json.loads(pair.lab("hooks"))["commands"]) == (log, commands)


def test_systemd_restarts_a_watcher_that_dies(pair):
    unit, show = pair.leader(), f"systemctl show --value --property=MainPID {WATCHER}"
    before = pair.shell(unit, show)
    pair.shell(unit, f"systemctl kill --signal=KILL {WATCHER}")
    eventually(lambda: pair.shell(unit, show) not in (before, "0"))


@pytest.mark.full
def test_new_code_is_a_new_tree_and_only_the_last_one_stays_beside_it(pair):
    unit, trees = pair.leader(), []
    for _ in range(3):
        pair.juju.exec("echo '#' >> src/designate_bind/__init__.py", unit=unit)
        pair.lab("fire", unit, "upgrade-charm")
        trees.append(pair.shell(unit, f"realpath {AGENT_CODE}"))
    assert sorted(pair.shell(unit, f"realpath {AGENT_CODE}/../*").split()) == sorted(trees[1:])
    process = pair.shell(unit, f"systemctl show --value --property=MainPID {WATCHER}")
    assert pair.shell(unit, f"realpath /proc/{process}/cwd") == trees[-1]


def test_stopped_programs_are_started_again_and_each_is_confined(pair):
    unit, names = pair.leader(), [f"{APP}-{name}" for name in ("keeper", "watcher", "zones")]
    pair.shell(unit, f"systemctl stop {' '.join(names)}")
    pair.run_start_hook(unit)
    assert pair.shell(unit, f"systemctl is-active {' '.join(names)}").split() == ["active"] * 3
    for name in names:
        pair.shell(unit, f"systemd-analyze security --threshold=49 {name}")


@pytest.mark.full
def test_a_watcher_that_hangs_is_restarted_and_one_that_cannot_run_blocks_the_unit(pair):
    unit, show = pair.leader(), f"systemctl show --value --property=MainPID {WATCHER}"
    before = pair.shell(unit, show)
    pair.shell(unit, f"systemctl kill --signal=STOP {WATCHER}")
    eventually(lambda: pair.shell(unit, show) not in (before, "0"), 180)

    broken = f"/run/systemd/system/{WATCHER}.service.d/broken.conf"
    write = rf"printf '[Service]\nExecStart=\nExecStart=false\n' | install -D /dev/stdin {broken}"
    pair.shell(unit, f"{write}; systemctl daemon-reload; systemctl stop {WATCHER}")
    pair.run_start_hook(unit)
    assert pair.status(unit).startswith(f"blocked: {WATCHER} does not run")
    pair.shell(unit, f"rm {broken}; systemctl daemon-reload")
    pair.wait_for_status("active", unit)
