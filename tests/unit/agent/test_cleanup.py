"""What removing a unit does to its machine."""

from designate_bind.agent import cleanup, install
from designate_bind.modes import managers
from designate_bind.monitoring import exporters
from designate_bind.named import service
from designate_bind.network import addresses
from designate_bind.system.commands import HostError

STEPS = [
    (install, "stop"),
    (managers, "leave"),
    (addresses, "drop"),
    (exporters, "remove"),
    (service, "retire"),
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
    cleanup.clean_up()
    assert tried == STEPS
