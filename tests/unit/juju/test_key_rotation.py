"""What the leader waits for in a rotation of the keys."""

import dataclasses

import pytest
from ops import testing

from charm import DesignateBindCharm
from designate_bind.plan.model import Backend
from support.hooks import U1, peer_report, run, state, with_designate


def rotate(before, **params):
    context = testing.Context(DesignateBindCharm)
    return context.run(context.on.action("rotate-keys", params=params), before)


def content(after):
    (secret,) = after.secrets
    return secret.latest_content


def published(after):
    return after.get_relations("dns-backend")[0].local_unit_data["rndckey"]


def test_with_no_designate_and_no_peer_there_is_nothing_to_wait_for(machine):
    before = run(state(), times=2)
    after = run(rotate(before), times=3)
    assert content(after).keys() == {"rndc-key", "peers-key", "step"}
    assert not set(content(before).values()) & set(content(after).values())
    assert after.app_status.message == "Ready, no service IPs"


def test_a_peer_that_lacks_the_new_keys_holds_them_back_from_designate(machine):
    before = run(with_designate(state(peers={1: peer_report()})), times=2)
    after = run(rotate(rotate(before)), times=3)
    assert (content(after)["step"], published(after)) == ("1", published(before))
    assert after.app_status.message.endswith(f"rotating keys, waiting for {U1}")


def test_a_failed_designate_keeps_the_old_key_alive_until_the_operator_says_otherwise(machine):
    machine.designates = {"designate/0": "error"}
    before = run(with_designate(state()), times=2)
    after = run(rotate(before, grace=1), times=3)
    assert content(after)["other-rndc-key"] == published(before) != published(after)
    assert after.app_status.message.endswith("waiting for designate/0")
    assert "other-rndc-key" not in content(run(rotate(after, grace=0)))


def test_an_offer_in_another_model_holds_nothing_up(machine):
    machine.designates = {"admin/cloud.designate": "joined"}
    after = run(rotate(run(with_designate(state()), times=2), grace=1), times=3)
    assert "waiting for the old key's grace" in after.app_status.message


def test_the_old_key_stays_while_an_evacuated_unit_offers_it_to_designate(machine):
    dead = peer_report(backend=Backend("192.0.2.102"))
    before = run(with_designate(state(peers={1: dead})), times=2)
    context = testing.Context(DesignateBindCharm)
    evacuate = context.on.action("evacuate", params={"unit": U1, "force": True})
    after = run(rotate(run(context.run(evacuate, before)), grace=0), times=4)
    assert content(after)["other-rndc-key"] == published(before) != published(after)


def test_a_unit_that_is_not_the_leader_changes_nothing(machine):
    with pytest.raises(testing.ActionFailed, match="designate-bind/leader"):
        rotate(dataclasses.replace(run(state(), times=2), leader=False))
