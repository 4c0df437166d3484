"""The benchmark's verdicts, its page and its picture, and the one row that needs no clock."""

import math
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench import converge, page, picture
from bench.figures import losses, spread

PAGE = f"before\n{page.BEGIN}{page.END}after\n"
CLEAN = losses("Lost", [0, 0], "restart", [3, 5])
LOSSY = losses("Lost", [0, 2], "restart", [3, 5])


def rows(text):
    return [line for line in text.splitlines() if line.startswith("| `")]


def test_one_lost_query_in_any_run_misses_the_target():
    assert CLEAN.met and not losses("Lost", [0, 0, 0, 0, 1], "restart", [9] * 5).met
    assert LOSSY.ratio.startswith("0.25")
    assert losses("Lost", [0], "restart", [0]).ratio.startswith("none")


def test_a_spread_is_the_median_and_the_range():
    assert spread([1.234, 2000, 3], "s") == "3 s (1.23 to 2,000)"
    assert spread([1, 2, math.inf], "s") == "2 s (1 to never)"


def test_one_row_is_rewritten_and_all_else_is_kept():
    first = page.rewritten(PAGE, {"handover": CLEAN, "edit": CLEAN}, "a laptop")
    assert [row.split("`")[1] for row in rows(first)] == ["edit", "handover"]
    assert page.rewritten(first, {"edit": CLEAN}, "a laptop") == first
    second = page.rewritten(first, {"edit": LOSSY}, "a laptop")
    assert rows(second)[0].endswith("| MISSED |")
    assert second.replace(rows(second)[0], rows(first)[0]) == first
    assert second.startswith("before\n") and second.endswith("after\n")


def test_no_row_is_put_down_to_a_machine_that_did_not_run_it():
    first = page.rewritten(PAGE, {"edit": CLEAN, "options": CLEAN}, "a laptop")
    mixed = page.rewritten(first, {"edit": CLEAN}, "a server")
    assert "Measured on a laptop." in mixed
    assert ["(on a server)" in row for row in rows(mixed)] == [True, False]
    whole = page.rewritten(mixed, {"edit": CLEAN, "options": CLEAN}, "a server")
    assert whole == first.replace("a laptop", "a server")


def test_the_real_page_can_be_rewritten_and_gives_every_rows_method():
    text = (Path(__file__).parents[3] / "docs/reference/performance.md").read_text()
    method = page.rewritten(text, {}, "a laptop").split(page.END)[1]
    assert tuple(row.split("`")[1] for row in rows(method)) == page.ROWS


def test_the_picture_draws_a_loss_where_it_happened():
    lost_at = [102.5 + n / 500 for n in range(2501)]
    count = {"first_answer": 100, "last_answer": 110, "lost": len(lost_at), "lost_at": lost_at}
    drawn = picture.draw([picture.Scene("A fault", {"A & B": count}, {})])
    strip, gap = (box for box in ElementTree.fromstring(drawn) if box.get("height") == "18")
    width = float(strip.get("width"))
    assert float(gap.get("x")) - float(strip.get("x")) == pytest.approx(width / 4)
    assert float(gap.get("width")) == pytest.approx(width / 2)


@pytest.mark.parametrize("seed", range(3))
def test_the_peer_writes_for_one_edit_are_at_most_linear_in_the_units(seed):
    (_, few), (_, many) = (converge.one_edit(units, seed) for units in (3, 30))
    assert 0 < many <= 10 * few
