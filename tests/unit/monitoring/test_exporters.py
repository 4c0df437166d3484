"""What the collector is sent, and when the exporters are started."""

import base64
import json
import lzma
import re
from types import SimpleNamespace

import ops
import pytest
from ops import testing

from designate_bind.juju.relations import cos
from designate_bind.monitoring import exporters
from designate_bind.system import packages
from designate_bind.system.commands import HostError
from support.hooks import deployment


@pytest.fixture
def commands(monkeypatch, disk, systemctl):
    """What systemd is told, and "apt" for each installation."""
    monkeypatch.setattr(exporters, "_OVERRIDE", disk / "override.conf")
    monkeypatch.setattr(packages, "install", lambda _: systemctl.append("apt"))
    monkeypatch.setattr(packages, "is_installed", lambda _: "apt" in systemctl)
    monkeypatch.setattr(exporters, "shutil", SimpleNamespace(which=lambda _: "apt" in systemctl))
    return systemctl


def maintain(related=True):
    """Return what the agent is sent."""
    meta = {"name": "dns", "provides": {"cos-agent": {"interface": "cos_agent"}}}
    relations = [testing.Relation("cos-agent")] if related else []
    context = testing.Context(ops.CharmBase, meta=meta)
    model = testing.Model("my-cloud", uuid="0123abcd-0000-4000-8000-000000000000")
    with context(context.on.start(), testing.State(relations=relations, model=model)) as hook:
        charm = hook.charm
        agents = charm.model.relations["cos-agent"]
        cos.maintain(charm, agents, deployment("dns/0", None, {}), False)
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
        exporters.install(version)
    assert commands.count("restart designate-bind-metrics.service") == 2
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
        assert exporters.install("1") > now
    assert tries == [0, 60, 180, 420, 900, 1860, 3780, 7380, 10980]
    maintain()
    assert commands.count("restart designate-bind-metrics.service") == 1
    maintain(related=False)
    assert [command for command in commands if "disable" in command] == [
        "disable --now designate-bind-metrics.service"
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
