"""Renumbering a live service, by itself and by hand."""

import pytest

from support.service import APP, A, B, C, D, eventually


@pytest.fixture
def pair(shared_pair):
    shared_pair.juju.config(APP, {"service-ips-rollout": "auto", "service-ips": f"{A},{B}"})
    shared_pair.settle()
    return shared_pair


@pytest.fixture
def manual(pair):
    pair.juju.config(APP, {"service-ips-rollout": "manual"})
    pair.settle()
    return pair


def test_each_new_address_answers_before_an_old_one_goes(pair):
    with pair.probing(A, B, C, D) as seen:
        pair.edit(C, D)
    assert len(set(pair.owners(C, D).values())) == 2
    pair.assert_gone(A, B)
    assert max(seen[new]["first_answer"] for new in (C, D)) < seen[A]["last_answer"]
    assert seen[A]["last_answer"] < seen[B]["last_answer"]
    assert [seen[old]["lost_between_answers"] for old in (A, B)] == [0, 0]
    assert [seen[new]["lost_after_first_answer"] for new in (C, D)] == [0, 0]


@pytest.mark.full
@pytest.mark.standin
def test_the_second_removal_waits_for_the_first_units_report(pair):
    owners = pair.owners(A, B)
    slow, other = owners[A], owners[B]
    pair.lab("elect", other)
    pair.edit(A, B, C, D)
    pair.lab("hold", slow)
    pair.shell(slow, "systemctl stop designate-bind-watcher")
    with pair.losing_nothing_on(B, C, D):
        pair.edit(C, D)
        assert pair.status(other) == f"waiting: Waiting for {slow} to release {A}"
        assert f"waiting for {slow} to release {A}" in pair.application().message
    pair.shell(slow, "systemctl start designate-bind-watcher")
    pair.lab("release", slow)
    pair.settle()
    pair.assert_gone(A, B)


@pytest.mark.full
def test_renumbering_onto_a_strangers_address_halts_and_then_finishes_by_itself(pair):
    mac = pair.lab("stranger", "add", C)
    with pair.losing_nothing_on(A, B):
        pair.edit(C, D)
        blocked, waiting = pair.statuses()
    assert blocked.startswith(f"blocked: {C} is in use by {mac}")
    assert waiting.startswith("waiting: Waiting for designate-bind/") and C in waiting

    pair.lab("stranger", "remove", C)
    pair.wait_until_served()
    eventually(lambda: pair.answers(C))  # the client had cached the stranger
    pair.owners(C, D)
    pair.assert_gone(A, B)


def test_in_manual_mode_an_edit_and_a_dry_run_change_nothing(manual):
    before = manual.owners(A, B)
    with manual.losing_nothing_on(A, B):
        manual.edit(C, D)
        result = manual.run(before[A], "apply-service-ips", all=True, dry_run=True)
        manual.settle()
    assert (result["state"], result["before"]) == ("pending", A)
    assert result["after"] in (C, D)
    manual.assert_gone(C, D)
    assert manual.status(before[A]) == (
        f"active: Unit is ready, serving {A}; change staged, run apply-service-ips"
    )
    assert manual.run(before[A], "show-service-ips")["addresses"].count("staged") == 4


def test_the_action_changes_one_units_share_even_before_the_leader_has_staged_it(manual):
    leader = manual.leader()
    (kept, _), (replaced, unit) = sorted(manual.owners(A, B).items(), key=lambda o: o[1] != leader)
    manual.lab("hold", leader)
    with manual.losing_nothing_on(kept):
        manual.edit(C, D, settle=False)
        result = manual.run(unit, "apply-service-ips")
        manual.lab("release", leader)
        manual.settle()
    assert (result["state"], result["before"], result["after"]) == ("pending", replaced, D)
    assert result["still-staged-on"] == leader
    assert manual.owners(kept, D) == {kept: leader, D: unit}
    manual.assert_gone(replaced, C)
    assert manual.run(unit, "apply-service-ips")["state"] == "applied"

    manual.run(unit, "apply-service-ips", all=True)
    manual.settle()
    assert manual.owners(C, D) == {C: leader, D: unit}
    manual.assert_gone(A, B)


@pytest.mark.full
def test_a_unit_replaced_meanwhile_gets_the_confirmed_address(manual):
    manual.edit(A, C)
    manual.remove_unit(manual.owner(B))
    manual.wait_until_served()
    new = manual.add_unit()
    assert manual.owner(B) == new
    manual.assert_gone(C)
