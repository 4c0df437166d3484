"""Reading what OpenStack's charm has stored."""

import sqlite3
from contextlib import closing

import pytest
from charmhelpers.core import unitdata

from designate_bind.juju.takeover import legacy_charm
from designate_bind.system import files


@pytest.fixture(autouse=True)
def runtime(monkeypatch, tmp_path):
    monkeypatch.setattr(files, "RUNTIME", tmp_path / "run")


@pytest.mark.parametrize("paused", [True, False])
def test_the_pause_is_read_while_ops_holds_the_database(tmp_path, paused):
    database = str(tmp_path / ".unit-state.db")
    with closing(unitdata.Storage(database)) as storage:
        storage.set("unit-paused", paused)
        storage.flush()
    with closing(sqlite3.connect(database, isolation_level=None)) as held:
        held.execute("BEGIN EXCLUSIVE")
        assert legacy_charm.was_paused(tmp_path) == paused


def test_a_missing_or_corrupt_database_means_no_pause(tmp_path):
    assert not legacy_charm.was_paused(tmp_path)
    (tmp_path / ".unit-state.db").write_text("not a database")
    assert not legacy_charm.was_paused(tmp_path)
