"""The cache of dataclasses' methods."""

import dataclasses

import pytest

from designate_bind.system import class_cache


@pytest.mark.parametrize("damage", [None, b"", b"{garbage"])
def test_a_class_is_the_same_from_a_cache_that_is_whole_or_damaged(monkeypatch, tmp_path, damage):
    def make():
        with class_cache.in_use():
            return dataclasses.make_dataclass("Pair", ["left", ("right", int, 2)], frozen=True)

    monkeypatch.setattr(class_cache, "COMPILED", tmp_path)
    make()
    (stored,) = tmp_path.iterdir()
    if damage is None:
        monkeypatch.setattr(class_cache, "compile", None, raising=False)
    else:
        stored.write_bytes(damage)
    pair = make()
    assert pair(1) == pair(1, 2) != pair(1, 3) and repr(pair(1)) == "Pair(left=1, right=2)"
    assert not hasattr(dataclasses, "exec")
