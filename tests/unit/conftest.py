from pathlib import Path

import pytest
from hypothesis import settings

from designate_bind.system import files, paths, store, systemd

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def disk(monkeypatch, tmp_path):
    """Put the charm's own files and systemd's units in a temporary directory, and return it."""

    def write(path, text, *_):
        assert path.is_relative_to(tmp_path), f"{path} is on this machine"
        differs = files.read(path) != text
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return differs

    for module in (paths, files, store, systemd):
        for name, path in list(vars(module).items()):
            if isinstance(path, Path):
                monkeypatch.setattr(module, name, tmp_path / path.relative_to("/"))
    for module in (files, store):
        monkeypatch.setattr(module, "write", write)  # the real one needs root
    return tmp_path


@pytest.fixture
def systemctl(monkeypatch):
    """Return the list of what systemd is told to do."""
    told = []
    monkeypatch.setattr(systemd, "control", lambda *words: told.append(" ".join(words)))
    return told
