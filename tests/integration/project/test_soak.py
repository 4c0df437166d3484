"""A short soak, proof that its checks can fail, and the faults that long soaks have found."""

import itertools
import os
import subprocess
import sys

import pytest

from designate_bind.plan import address_list, codec, lists
from designate_bind.plan.model import FailoverPlan, Grant, Plan, Resource
from soak import changes, faults, green, rest, schedule
from soak.designate import ZoneChange
from soak.play import playing
from soak.schedule import Step
from soak.watcher import BOOT_SECONDS, HEAL_SECONDS, Rules
from support.service import APP, eventually

A = "192.0.2.10"


def first_steps(count, seed, mode="netplan"):
    return list(itertools.islice(schedule.steps(seed, mode), count))


def soak(*words, **environment):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    command = [sys.executable, "-m", "soak", *words]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_seed_gives_the_same_steps_in_every_process():
    once, again = (soak("--list", PYTHONHASHSEED=salt).stdout for salt in "12")
    assert len(once.splitlines()) == 660
    assert once == again != soak("--list", "--seed", "4", "5", "6").stdout


def test_the_default_run_has_every_change_and_every_fault():
    listed = soak("--list", "--mode", "netplan").stdout
    kinds = [*vars(changes).values(), *vars(faults).values()]
    kinds = [kind.__name__ for kind in kinds if hasattr(kind, "__dataclass_fields__")]
    assert len(kinds) > 15
    assert [kind for kind in kinds if f"{kind}(" not in listed] == []
    hows = [*faults.NETPLAN_EDITS, *faults.NETPLAN_APPLIES]
    hows += ["create", "change", "delete", "under the faults", "afterwards"]
    assert [how for how in hows if f"'{how}'" not in listed] == []


@pytest.mark.parametrize("typo", schedule.UNREADABLE)
def test_the_charm_refuses_each_of_the_soaks_typos(typo):
    with pytest.raises(lists.BadValue):
        address_list.parse(typo)


def snapshot(grant=None, boot=1, moving=(), **holdings):
    """Each unit's addresses as two readings. The lease of each is its name."""
    hosts = {
        unit: {"current": True, "own-address": unit, "boot": 1, "readings": readings}
        for unit, readings in holdings.items()
    }
    hosts["b"]["boot"] = boot
    failover = FailoverPlan(resources={A: Resource(1, moving=moving)})
    plan = Plan(grants={A: grant} if grant else {}, failover=failover)
    return {"peer-data": {"cluster": {"plan": codec.dumps(plan)}}, "hosts": hosts}


def steadily(*addresses):
    return [addresses, addresses]


DOUBLE = {"a": steadily("a", A), "b": steadily("b", A)}


@pytest.mark.parametrize("mode", ["netplan", "hacluster"])
def test_a_double_is_allowed_only_between_the_two_units_of_a_handover(mode):
    def breaches(**planned):
        return list(Rules(mode).breaches(snapshot(**planned, **DOUBLE), 0))

    assert not breaches(grant=Grant("a", previous_owner="b"))
    assert breaches(grant=Grant("a", previous_owner="c"))
    assert breaches(grant=Grant("a"))
    assert not breaches(moving=("a", "b"))
    assert breaches(moving=("a", "c"))


def test_an_address_that_moves_between_two_readings_is_neither_doubled_nor_lost():
    rules = Rules("netplan")
    rules.kept = {A}
    assert not list(rules.breaches(snapshot(a=[["a", A], ["a"]], b=steadily("b", A)), 0))
    assert list(rules.breaches(snapshot(a=steadily("a"), b=steadily("b")), 1)) == [
        f"{A} is on no unit"
    ]


def test_a_machine_that_boots_may_double_an_address_for_ten_seconds():
    rules = Rules("netplan")
    assert not list(rules.breaches(snapshot(a=steadily("a", A), b=steadily("b")), 0))
    for now in (100, 99 + BOOT_SECONDS):
        assert not list(rules.breaches(snapshot(boot=2, **DOUBLE), now))
    assert list(rules.breaches(snapshot(boot=2, **DOUBLE), 101 + BOOT_SECONDS))


@pytest.mark.parametrize("hacluster", [False, True])
def test_only_pacemaker_may_double_an_address_in_a_split_and_only_until_it_heals(hacluster):
    rules = Rules("hacluster" if hacluster else "netplan")
    assert not list(rules.breaches(snapshot(a=steadily("a", A), b=steadily()), 0))
    assert bool(list(rules.breaches(snapshot(**DOUBLE), 1))) != hacluster
    assert list(rules.breaches(snapshot(**DOUBLE), 1 + HEAL_SECONDS))


def test_keepalived_may_double_an_address_for_under_a_second():
    rules = Rules("keepalived")
    found = [bool(list(rules.breaches(snapshot(**DOUBLE), now))) for now in (0, 0.9, 1)]
    assert found == [False, False, True]


WRONG = {(A, "z.test"): "wrong"}


def verdicts(rule, *looks):
    """Each look is its time, whether the status is green, and the wrong answers."""
    return [bool(rule.breaches(is_green, wrong, now)) for now, is_green, wrong in looks]


def test_an_answer_may_be_wrong_for_under_a_minute_of_green_status():
    rule = green.Rule()
    looks = (0, True, {}), (100, True, WRONG), (159, True, WRONG), (160, True, WRONG)
    assert verdicts(rule, *looks) == [False, False, False, True]
    assert (rule.checks, rule.calm_checks, rule.longest_wrong) == (3, 0, 60)


def test_a_status_that_is_not_green_starts_the_minute_again():
    looks = (0, True, WRONG), (70, False, WRONG), (71, True, WRONG), (130, True, WRONG)
    assert verdicts(green.Rule(), *looks, (131, True, WRONG)) == [False] * 4 + [True]


def test_after_a_calm_green_minute_one_wrong_answer_is_too_many():
    rule = green.Rule()
    rule.calm_since = 10
    looks = (0, True, {}), (68, True, WRONG), (69, True, {}), (70, True, WRONG)
    assert verdicts(rule, *looks) == [False, False, False, True]


def test_silence_a_missing_zone_an_old_serial_and_a_deleted_zone_are_all_wrong():
    serials = {"good": 2, "gone": None, "silent": 1, "missing": 1, "old": 2, "back": None}
    served = {A: {"good": 2, "gone": None, "missing": None, "old": 1, "back": 1}}
    wrong = green.wrong_answers(served, serials)
    assert [zone for _, zone in wrong] == ["silent", "missing", "old", "back"]


@pytest.fixture(scope="module")
def player():
    with playing("netplan") as made:
        yield made


@pytest.mark.full
@pytest.mark.standin
def test_a_few_steps(player):
    for step in first_steps(2, seed=1):
        player.play(step)


def complaint(watcher):
    try:
        watcher.check()
    except AssertionError as error:
        return str(error)


@pytest.mark.full
@pytest.mark.standin
def test_the_checks_notice_a_double_a_stray_a_dark_address_and_a_lost_lease(player):
    site, watcher, address = player.site, player.watcher, player.wanted.in_force[0]
    owner = site.owner(address)
    other = min(set(site.units()) - {owner})

    def problems_after(unit, command):
        site.shell(unit, command)
        return "\n".join(rest.problems(site, player.wanted))

    watcher.expect()
    for unit in site.units():  # or the charm would mend things first
        site.shell(unit, "systemctl stop designate-bind-{watcher,keeper}")
    site.settle()

    assert f"{address} is held by [" in problems_after(other, f"ip a add {address} dev eth0")
    assert f"{address} is on " in eventually(lambda: complaint(watcher))
    site.shell(other, f"ip address flush to {address}")
    assert "192.0.2.99, which is not listed" in problems_after(other, "ip a add 192.0.2.99 dev lo")
    site.shell(other, "ip address flush to 192.0.2.99")
    assert f"{address} does not answer" in problems_after(owner, "systemctl stop named")
    site.shell(owner, "systemctl start named")
    assert "lacks its lease" in problems_after(other, "ip -4 address flush dev eth0 dynamic")
    eventually(lambda: f"{other} lost its lease" in (complaint(watcher) or ""))
    with pytest.raises(AssertionError, match="after the faults lifted"):
        rest.reach(site, player.wanted, patience=0)


@pytest.mark.full
@pytest.mark.standin
def test_the_green_rule_notices_a_zone_that_the_charm_does_not_fetch():
    with playing("netplan") as player:
        site = player.site
        player.play(Step(changes.Nothing(), zone=ZoneChange("create", "new.test")))
        for unit in site.units():  # or the charm would mend it, or say so
            site.lab("hold", unit)
            site.shell(unit, "systemctl stop designate-bind-watcher designate-bind-zones")
        site.shell(site.owner(A), "rndc delzone new.test")
        with pytest.raises(AssertionError, match=f"^{A} lacks new.test, after 60 s of green"):
            player.play(Step(changes.Nothing(), linger="afterwards"))
        assert player.green.rule.calm_checks > 0


FOUND = {
    "a plug pulled while dpkg works": [
        Step(changes.AddUnit(), then=faults.PullPlugInInstall(3, processes=300)),
    ],
    "a garbled id of the secret": [
        Step(changes.Nothing(), (faults.GarbleKeys("not JSON"),)),
        Step(changes.Nothing(), (faults.GarbleKeys("missing"),)),
    ],
    "a quick flap after an address that networkd has read has moved": [
        Step(changes.Nothing(), (faults.RestartNetworkd(0),)),
        Step(changes.Action(0, "drain")),
        Step(changes.Nothing(), (faults.BlinkLink(0),)),
    ],
    "a unit that gives up its addresses while its link is down": [
        Step(changes.Nothing(), (faults.RestartNetworkd(0),)),
        Step(changes.Action(0, "drain"), (faults.FlapLink(0),)),
    ],
    "a zone that changes while no unit is up": [
        Step(changes.Action(1, "pause")),
        Step(changes.Action(2, "pause")),
        Step(
            changes.Nothing(),
            (faults.PullPlug(0),),
            zone=ZoneChange("change", "z0.test"),
            linger="afterwards",
        ),
    ],
    "the plan, the option and a holder lost together": [
        Step(changes.UnreadableEdit((), "192.0.2.300")),
        Step(changes.Nothing(), (faults.Elect(1),)),
        # The leader cannot rebuild the plan before the unit has gone.
        Step(changes.ForceOutDead(0), (faults.NewerReport(2), faults.GarblePlan("missing"))),
    ],
}


@pytest.mark.full
@pytest.mark.standin
@pytest.mark.parametrize("steps", FOUND.values(), ids=FOUND)
def test_what_a_soak_once_found(steps):
    with playing("netplan") as player:
        for step in steps:
            player.play(step)


@pytest.mark.full
@pytest.mark.standin
def test_keepalived_takes_no_address_while_its_unit_has_no_lease():
    with playing("keepalived") as player, faults.StopDhcp().on(player.site):
        site, unit = player.site, f"{APP}/1"
        player.watcher.expect(disturbed=[unit])
        site.lab("hold", unit)
        site.shell(unit, "ip link set eth0 down; ip link set eth0 up")
        looks = site.tally["snapshots"]
        eventually(lambda: site.tally["snapshots"] > looks + 100)
        assert " is on " not in (complaint(player.watcher) or "")


@pytest.mark.full
def test_running_out_of_time_is_no_pass():
    done = soak("--mode", "netplan", "--minutes", "0")
    assert done.returncode == 3
    assert "OUT OF TIME after 0 of 80 steps" in done.stdout


@pytest.mark.full
@pytest.mark.parametrize("mode", ["netplan", "hacluster"])
def test_a_longer_soak(mode):
    done = soak("--mode", mode, "--seed", "2", "--steps", "10")
    assert done.returncode == 0, done.stdout + done.stderr
