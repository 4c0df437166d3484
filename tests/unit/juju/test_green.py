"""The application's status, on the simulation's models."""

from unittest.mock import Mock

import pytest

from designate_bind.juju.status import statuses
from support.simulation import histories, rest
from support.simulation.scenes import U0, U1, A, B, at_rest


def status_of(model):
    deployment = model.deployment()
    state = Mock(deployment=deployment, rotating=None)
    state.next_wait.return_value = next(deployment.waits(None, True), None)
    return statuses.of_service(state)


@pytest.fixture(autouse=True)
def no_notes(monkeypatch):
    monkeypatch.setattr(statuses, "_notes", lambda *_: "")


@pytest.mark.parametrize("addresses", [(A,), (A, B)])
@pytest.mark.parametrize("options", [{}, {"mode": "keepalived"}], ids=["netplan", "keepalived"])
def test_a_dead_units_last_report_serves_nothing(options, addresses):
    model = at_rest(*addresses, **options)
    assert status_of(model).name == "active"
    model.tell(U1, powered=False)
    model.settle()
    model.tell(U0, named_works=False)
    model.settle()
    assert status_of(model).name == "blocked"
    assert f"0 of {len(addresses)} service IPs served" in status_of(model).message


def test_at_rest_green_means_that_every_address_answers(monkeypatch):
    check, greens = rest.check_despite_faults, []

    def check_status_too(model):
        check(model)
        if model.plan and model.hosts[model.leader].powered and status_of(model).name == "active":
            up = (host.up for host in model.hosts.values() if host.answers)
            assert set(model.plan.active) <= set(model.routers.announced).union(*up)
            greens.append(model.plan.active)

    monkeypatch.setattr(rest, "check_despite_faults", check_status_too)
    for seed in range(20):
        histories.play(seed)
    assert any(greens)
