"""The keeper's check that named answers on the service IPs."""

import pytest

from designate_bind.agent import listening
from designate_bind.system import daemon, paths

A = "192.0.2.10"


@pytest.mark.parametrize(("failures", "seconds"), [(1, 10), (3, 40)])
def test_a_unit_that_was_deaf_holds_back_longer_each_time(disk, monkeypatch, failures, seconds):
    check, up = listening.Listening().check, [A]
    monkeypatch.setattr(listening.addresses, "up_here", lambda: list(up))
    monkeypatch.setattr(listening, "_deaf", list)
    for _ in range(failures):
        check(100)
    up.clear()
    check(99 + seconds)
    assert paths.NAMED_DEAF.exists()
    check(100 + seconds)
    assert not paths.NAMED_DEAF.exists()


def test_a_thread_that_is_late_gets_its_program_restarted(monkeypatch):
    monkeypatch.setattr(daemon, "_promises", {})
    monkeypatch.setattr(daemon.time, "monotonic", lambda: 100)
    daemon.promise(60)
    assert daemon.is_keeping_promises(159) and not daemon.is_keeping_promises(160)
