"""No error in a step crashes a hook. The unit blocks, and the watcher tries again."""

import pytest

from designate_bind.agent import baseline, install
from designate_bind.health import coverage
from designate_bind.juju import nameserver
from designate_bind.juju.relations import cos
from designate_bind.juju.status import statuses
from designate_bind.modes.base import Manager
from designate_bind.network import addresses
from designate_bind.plan import planner
from designate_bind.system.commands import HostError
from support.hooks import A, run, state

STEPS = [
    (Manager, "observe"),
    (install, "ensure"),
    (Manager, "prepare"),
    (nameserver, "configure"),
    (addresses, "hold"),
    (Manager, "apply"),
    (planner, "next_plan"),
    (cos, "maintain"),
    (coverage, "watchlist"),
    (statuses, "of_unit"),
]


@pytest.mark.parametrize("error", [HostError("it broke"), KeyError("it broke")], ids=repr)
@pytest.mark.parametrize("step", STEPS, ids=lambda step: step[1])
def test_an_error_becomes_a_status_and_takes_no_address_away(machine, monkeypatch, step, error):
    def fail(*_):
        raise error

    well = run(state(A), times=3)
    with monkeypatch.context() as patch:
        patch.setattr(*step, fail)
        broken = run(well, "update_status")
    assert broken.unit_status.name == "blocked" and "it broke" in broken.unit_status.message
    assert machine.held == [A]
    assert baseline.load() is None or baseline.load().failed
    assert run(broken, times=2).unit_status == well.unit_status
