"""What removing a unit does to its machine."""

from xml.etree import ElementTree

import pytest

from host import addresses, background, departure, exporters, named, pacemaker
from host.system import HostError

STEPS = [
    (background, "stop"),
    (departure, "leave_cluster"),
    (addresses, "drop"),
    (exporters, "remove"),
    (named, "retire"),
    (pacemaker, "remove_agent"),
    (background, "uninstall"),
]


def test_every_step_is_tried_though_each_fails(monkeypatch):
    tried = []
    for module, name in STEPS:

        def fail(*_, name=name):
            tried.append(name)
            raise HostError(name)

        monkeypatch.setattr(module, name, fail)
    monkeypatch.setattr(addresses, "held", list)
    departure.clean_up()
    assert tried == [name for _, name in STEPS]


@pytest.mark.parametrize(
    ("resource", "commands"), [("res_mysql_vip", []), ("service_ip_192.0.2.10", ["crm_standby"])]
)
def test_only_a_cluster_that_runs_our_resources_is_told_to_stand_by(
    monkeypatch, resource, commands
):
    ran, status = [], f'<result><resources><resource id="{resource}"/></resources></result>'
    monkeypatch.setattr(pacemaker.shutil, "which", lambda _: True)
    monkeypatch.setattr(pacemaker, "_status", lambda: ElementTree.fromstring(status))
    monkeypatch.setattr(pacemaker, "run", lambda command, *_, **__: ran.append(command))
    monkeypatch.setattr(addresses, "inherited", list)
    monkeypatch.setattr(addresses, "drop", lambda _: None)
    departure.leave_cluster()
    assert ran == commands
