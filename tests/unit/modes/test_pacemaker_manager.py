"""Pacemaker as a failover manager on this machine."""

import time
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from designate_bind.modes.base import fingerprint
from designate_bind.modes.pacemaker import crm, crm_tools, manager
from designate_bind.modes.pacemaker.cib import Cib
from designate_bind.modes.pacemaker.manager import Pacemaker
from designate_bind.modes.pacemaker.policy import PacemakerPolicy
from designate_bind.modes.pacemaker.troubles import Stalled
from designate_bind.plan.model import FailoverPlan, Plan
from support.hooks import deployment


@pytest.mark.parametrize(
    ("resource", "commands"), [("res_mysql_vip", []), ("service_ip_192.0.2.10", ["crm_standby"])]
)
def test_only_a_cluster_that_runs_our_resources_is_told_to_stand_by(
    monkeypatch, resource, commands
):
    ran, status = [], f'<result><resources><resource id="{resource}"/></resources></result>'
    monkeypatch.setattr(manager.files, "remove", lambda _: None)
    monkeypatch.setattr(manager.addresses, "failover_held", list)
    monkeypatch.setattr(manager.addresses, "pin", lambda _: None)
    monkeypatch.setattr(crm_tools, "stored_names", frozenset)
    monkeypatch.setattr(crm_tools.shutil, "which", lambda _: True)
    monkeypatch.setattr(crm_tools, "_status", lambda: ElementTree.fromstring(status))
    monkeypatch.setattr(crm_tools, "run", lambda command, *_, **__: ran.append(command))
    assert Pacemaker().leave(has_heir=False) == bool(commands)
    assert ran == commands


@pytest.fixture
def ask(monkeypatch, disk):
    """Apply a plan at some time, when the CIB has these names."""
    monkeypatch.setattr(manager, "_WAITING", disk / "waiting")
    plan, sent = Plan(failover=FailoverPlan(3, checks_health=True)), []
    pacemaker = Pacemaker(lambda *request: sent.append(request))

    def ask(now, *names):
        for clock in ("time", "monotonic"):
            monkeypatch.setattr(time, clock, lambda: now)
        cib = Cib(True, frozenset(), {}, {}, frozenset(names))
        monkeypatch.setattr(crm_tools, "read_cib", lambda: cib)
        seen = replace(deployment("bind/0", plan, {}), failover=pacemaker.observe("bind/0"))
        applied = pacemaker.apply(seen)
        assert applied.report.applied_revision == 3
        return sent[-1][-1], applied.retry_at, list(seen.problems())

    return ask


def test_hacluster_is_asked_again_only_after_a_while_with_no_progress(ask):
    assert ask(1005) == ("", 1025, [])
    assert ask(1026) == ("1025", 1045, [])
    assert ask(1030, crm.HEALTH_PROBE) == ("", 1210, [])
    assert ask(1209, crm.HEALTH_PROBE) == ("", 1210, [])
    assert ask(1211, crm.HEALTH_PROBE) == ("1210", 1330, [])
    assert ask(1330, crm.HEALTH_PROBE) == ("1210", 1390, [Stalled("bind/0", "hacluster")])
    assert ask(1331, crm.HEALTH_PROBE, crm.HEALTH_CLONE) == ("", None, [])


def test_the_fingerprint_tells_what_pacemaker_does_and_nothing_else():
    def seen(*online, **others):
        cib = Cib(True, frozenset(online), {}, {}, frozenset())
        return fingerprint(PacemakerPolicy(cib, "a", **others))

    assert seen("a", "b") == seen("b", "a", hacluster="other") != seen("a")
