"""The files that the guard keeps for keepalived. named, the peers and systemd are fakes."""

from unittest.mock import Mock

import pytest

from designate_bind.modes.keepalived import guard, vrrp_files
from designate_bind.modes.keepalived.priority import Condition
from designate_bind.plan.model import Vrrp


class Finished(Exception):
    pass


@pytest.fixture
def play(monkeypatch, disk, systemctl):
    """Return a function that runs the guard of a unit whose named is stopped.

    It calls one of its arguments after each check, and returns the commands that the guard ran.
    """

    def play(*events):
        coming = list(events)

        def wait():
            if not coming:
                raise Finished
            coming.pop(0)()

        named = Mock(wait=wait, check=lambda: guard.Named.STOPPED)
        monkeypatch.setattr(guard, "NamedWatch", lambda _: named)
        with pytest.raises(Finished):
            guard.run_forever()
        return systemctl

    for name in ("CONDITION", "UNFIT", "FINDINGS", "METRICS", "PID"):
        monkeypatch.setattr(vrrp_files, name, disk / name)
    monkeypatch.setattr(guard, "Hearing", lambda _: Mock(findings=Vrrp(), removed_until=0))
    return play


def nothing():
    pass


def test_keepalived_is_left_alone_while_its_files_are_there(play):
    assert play(nothing, nothing) == []


@pytest.mark.parametrize("name", ["CONDITION", "UNFIT"])
def test_a_removed_file_comes_back_and_keepalived_is_reloaded_once(play, name):
    commands = play(getattr(vrrp_files, name).unlink, nothing, nothing)
    assert vrrp_files.CONDITION.read_text() == f"{Condition.HUNG:d}"
    assert vrrp_files.UNFIT.read_text() == "1"
    assert commands == [f"try-reload-or-restart --no-block {vrrp_files.SERVICE}"]
