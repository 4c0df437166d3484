"""What the agent is sent, and which addresses the exporter is told to expect."""

import base64
import json
import lzma
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import ops
import pytest
from ops import testing

from designate_bind.juju.relations import cos
from designate_bind.monitoring import exporters
from designate_bind.monitoring.exporters import Watch
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Grant, Plan, Report
from designate_bind.plan.policy import Policy
from designate_bind.plan.staging import Request
from designate_bind.system import files, packages
from designate_bind.system.commands import HostError

ROOT = Path(__file__).parents[3]
A, B = "192.0.2.10", "192.0.2.20"
U0, U1 = "dns/0", "dns/1"
NOW = 1_000_000
READY = Report(subnets=("192.0.2.0/24",), ready=True)
NOT_READY = replace(READY, ready=False)
ELSEWHERE = Report(subnets=("198.51.100.0/24",), ready=True)
PLAN = Plan(active=(A,), grants={A: Grant(U1)})


def seen(own=READY, peer=READY, plan=PLAN, paused=False):
    return Deployment(U0, Request(), plan, {U0: own, U1: peer}, Policy()), paused


def watch(situation, earlier=None, now=NOW):
    return cos.watches(*situation, {A: earlier} if earlier else {}, now)[A]


def test_only_active_addresses_are_watched():
    plan = replace(PLAN, staged=(A, B), retiring=("192.0.2.30",))
    assert list(cos.watches(*seen(plan=plan), {}, NOW)) == [A]


def test_a_new_address_has_a_grace_that_later_hooks_do_not_extend():
    new = watch(seen())
    assert new.due > NOW
    assert watch(seen(), new, NOW + 60) == new


def test_an_address_is_due_for_good_once_it_has_been_served():
    served = watch(seen(peer=replace(READY, serves=(A,))), watch(seen()))
    assert served.due <= NOW
    assert watch(seen(), served).due <= NOW


def test_an_unreadable_plan_keeps_the_watch():
    earlier = Watch(on_subnet=True, wanted=True, due=0)
    assert watch(seen(plan=None), earlier) == earlier


@pytest.mark.parametrize(
    ("situation", "wanted"),
    [
        pytest.param(seen(NOT_READY, READY, paused=True), True, id="paused, peer ready or dead"),
        pytest.param(seen(NOT_READY, NOT_READY), True, id="named is down everywhere"),
        pytest.param(seen(NOT_READY, NOT_READY, paused=True), False, id="all paused"),
        pytest.param(seen(ELSEWHERE, NOT_READY), False, id="all on its subnet paused"),
        pytest.param(seen(ELSEWHERE, ELSEWHERE), True, id="its subnet has no unit left"),
    ],
)
def test_an_address_is_wanted_unless_all_its_units_are_paused(situation, wanted):
    assert watch(situation).wanted == wanted


def test_a_unit_knows_whether_it_is_on_the_subnet():
    assert watch(seen(READY)).on_subnet
    assert not watch(seen(ELSEWHERE)).on_subnet


@pytest.fixture
def commands(monkeypatch, tmp_path):
    """A machine under tmp_path that records what is run."""
    ran = []
    for name, path in vars(exporters).copy().items():
        if isinstance(path, Path):
            monkeypatch.setattr(exporters, name, tmp_path / path.relative_to("/"))

    def write(path, text, mode=0):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    monkeypatch.setattr(exporters.systemd, "UNITS", tmp_path)
    monkeypatch.setattr(files, "write", write)
    monkeypatch.setattr(exporters.store, "write", write)
    monkeypatch.setattr(packages, "install", lambda packages: ran.append("apt"))
    monkeypatch.setattr(exporters, "run", lambda *command: ran.append(" ".join(command)))
    monkeypatch.setattr(exporters, "shutil", SimpleNamespace(which=lambda _: "apt" in ran))
    return ran


def maintain(related=True):
    """Return what the agent is sent."""
    meta = {"name": "dns", "provides": {"cos-agent": {"interface": "cos_agent"}}}
    relations = [testing.Relation("cos-agent")] if related else []
    context = testing.Context(ops.CharmBase, meta=meta)
    model = testing.Model("my-cloud", uuid="0123abcd-0000-4000-8000-000000000000")
    with context(context.on.start(), testing.State(relations=relations, model=model)) as hook:
        charm = hook.charm
        charm.framework.charm_dir = ROOT
        agents = charm.model.relations["cos-agent"]
        cos.maintain(charm, agents, *seen())
        return json.loads(agents[0].data[charm.unit]["config"]) if related else None


def test_nothing_runs_until_related_nor_while_nothing_changes(commands):
    maintain(related=False)
    assert commands == []
    first = maintain()
    done = list(commands)
    assert "apt" in done
    assert maintain() == first
    assert commands == done


def test_new_code_restarts_the_exporters(commands):
    for version in ("old", "old", "new"):
        exporters.install(ROOT / "templates", version)
    assert commands.count("systemctl restart designate-bind-metrics.service") == 2
    assert commands.count("apt") == 1


def test_a_failure_of_apt_backs_off_leaves_the_alerts_working_and_can_be_undone(
    commands, monkeypatch
):
    tries, clock = [], SimpleNamespace(time=None)

    def fail(_):
        tries.append(clock.time())
        raise HostError("apt cannot install")

    monkeypatch.setattr(packages, "install", fail)
    monkeypatch.setattr(exporters, "time", clock)
    for now in range(0, 12_000, 15):
        clock.time = lambda now=now: now
        assert exporters.install(ROOT / "templates", "1") > now
    assert tries == [0, 60, 180, 420, 900, 1860, 3780, 7380, 10980]
    maintain()
    assert commands.count("systemctl restart designate-bind-metrics.service") == 1
    maintain(related=False)
    assert [command for command in commands if "disable" in command] == [
        "systemctl disable --now designate-bind-metrics.service"
    ]


def test_every_rule_picks_this_application_and_no_one_unit(commands):
    (group,) = maintain()["metrics_alert_rules"]["groups"]
    assert group["name"] == "my_cloud_0123abcd_dns_service_alerts"
    for rule in group["rules"]:
        selectors = re.findall(r"\b(?:designate_bind_\w+|up)\b(\{.*?\})?", rule["expr"])
        assert selectors
        assert all('juju_model="my-cloud"' in s and 'application="dns"' in s for s in selectors)
        assert "juju_unit" not in rule["expr"]
        assert rule["labels"].keys() == {
            "severity",
            "juju_model",
            "juju_model_uuid",
            "juju_application",
            "juju_charm",
        }


def test_the_dashboard_travels_as_xz_in_base64(commands):
    (packed,) = maintain()["dashboards"]
    unpacked = lzma.decompress(base64.b64decode(packed), lzma.FORMAT_XZ)
    assert json.loads(unpacked)["title"] == "Designate BIND"
