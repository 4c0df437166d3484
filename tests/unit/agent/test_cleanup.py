"""What removing a unit does to its machine."""

from designate_bind.agent import cleanup, install
from designate_bind.modes import departure, managers
from designate_bind.monitoring import exporters
from designate_bind.named import service
from designate_bind.network import addresses
from designate_bind.system.commands import HostError

STEPS = [
    (managers.Pacemaker, "leave"),
    (managers.Keepalived, "leave"),
    (addresses, "drop"),
    (install, "stop"),
    (exporters, "remove"),
    (service, "retire"),
    (service, "void_keys"),
    (install, "uninstall"),
]


def test_every_step_is_tried_though_each_fails(monkeypatch):
    tried = []
    for step in STEPS:

        def fail(*_, step=step):
            tried.append(step)
            raise HostError(step[1])

        monkeypatch.setattr(*step, fail)
    monkeypatch.setattr(addresses, "held", list)
    monkeypatch.setattr(addresses, "failover_held", list)
    monkeypatch.setattr(departure.notices, "announce", list)
    monkeypatch.setattr(departure, "_wait_until_taken", lambda *_: None)
    cleanup.clean_up(has_heir=False)
    assert tried == STEPS
