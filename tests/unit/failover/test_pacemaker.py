"""Pacemaker as a failover manager on this machine."""

import time
from xml.etree import ElementTree

import pytest

from designate_bind.core.failover import crm
from designate_bind.core.failover.cib import Cib
from designate_bind.core.failover.pacemaker import PacemakerPolicy
from designate_bind.core.model import FailoverPlan, Plan
from designate_bind.failover import crm_tools
from designate_bind.failover.pacemaker import Pacemaker


@pytest.mark.parametrize(
    ("resource", "commands"), [("res_mysql_vip", []), ("service_ip_192.0.2.10", ["crm_standby"])]
)
def test_only_a_cluster_that_runs_our_resources_is_told_to_stand_by(
    monkeypatch, resource, commands
):
    ran, status = [], f'<result><resources><resource id="{resource}"/></resources></result>'
    monkeypatch.setattr(crm_tools.shutil, "which", lambda _: True)
    monkeypatch.setattr(crm_tools, "_status", lambda: ElementTree.fromstring(status))
    monkeypatch.setattr(crm_tools, "run", lambda command, *_, **__: ran.append(command))
    assert Pacemaker().leave() == bool(commands)
    assert ran == commands


@pytest.mark.parametrize(
    ("names", "retry", "retry_at"),
    [
        ((), "50", 1020),
        ((crm.HEALTH_PROBE,), "5", 1080),
        ((crm.HEALTH_PROBE, crm.HEALTH_CLONE), "", None),
    ],
)
def test_hacluster_is_asked_again_until_it_has_applied_all(monkeypatch, names, retry, retry_at):
    monkeypatch.setattr(time, "time", lambda: 1005)
    sent, cib = [], Cib(True, frozenset(), {}, {}, frozenset(names))
    plan = Plan(failover=FailoverPlan(3, checks_health=True))
    applied = Pacemaker(lambda *request: sent.append(request)).apply(
        plan, PacemakerPolicy(cib, "n")
    )
    assert (sent[0][-1], applied.revision, applied.retry_at) == (retry, 3, retry_at)
