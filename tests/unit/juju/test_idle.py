"""When update-status may skip the reconciliation."""

import dataclasses
import time

import ops
import pytest

from designate_bind.juju.status import messages
from support.hooks import A, cluster, run, state


@pytest.fixture
def idle(machine):
    """A unit that is well, and whose next reconciliation, if it runs, will find named down."""
    well = run(state(A), times=3)
    machine.named_answers = False
    return well


def reconciles(before):
    return run(before, "update_status").unit_status == messages.NAMED_DOWN()


def test_update_status_does_nothing_while_nothing_has_changed(idle):
    assert run(idle, "update_status").unit_status == ops.ActiveStatus(
        f"Unit is ready, serving {A}"
    )


def test_a_unit_that_is_not_well_is_never_idle(idle, machine):
    blocked = run(idle)
    assert blocked.unit_status == messages.NAMED_DOWN()
    machine.named_answers = True
    assert run(blocked, "update_status").unit_status != messages.NAMED_DOWN()


@pytest.mark.parametrize("change", [("files", "edited"), ("held", []), ("services_run", False)])
def test_a_change_on_the_machine_ends_it(idle, machine, change):
    setattr(machine, *change)
    assert reconciles(idle)


def test_peer_data_that_a_dead_hook_did_not_commit_ends_it(idle):
    lost = dataclasses.replace(cluster(idle), local_unit_data={})
    assert reconciles(dataclasses.replace(idle, relations=[lost]))


def test_it_ends_after_an_hour(idle, monkeypatch):
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert reconciles(idle)
