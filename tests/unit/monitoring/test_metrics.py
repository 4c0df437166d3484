"""What a scrape asks of named."""

from unittest.mock import Mock

import pytest

from designate_bind.monitoring import metrics
from designate_bind.named import liveness
from designate_bind.network import iproute
from designate_bind.plan.model import LOOPBACK
from designate_bind.system import files, paths
from designate_bind.zones import rndc


@pytest.mark.parametrize("answers", [True, False])
def test_a_scrape_waits_for_statistics_only_from_a_named_that_answers(monkeypatch, answers):
    statistics = Mock(side_effect=TimeoutError)
    monkeypatch.setattr(metrics, "HTTPConnection", statistics)
    monkeypatch.setattr(liveness, "answering", lambda _: [LOOPBACK] if answers else [])
    monkeypatch.setattr(iproute, "interfaces", dict)
    monkeypatch.setattr(rndc, "added", list)
    assert f"\ndesignate_bind_named_answers {answers:.1f}\n" in metrics.exposition()
    assert statistics.called == answers


def test_a_mode_adds_its_own_metrics(monkeypatch, disk):
    monkeypatch.setattr(liveness, "answering", lambda _: [])
    monkeypatch.setattr(iproute, "interfaces", dict)
    monkeypatch.setattr(rndc, "added", list)
    files.write(paths.RUNTIME / "mode" / paths.MODE_METRICS, "designate_bind_more 1.0\n")
    assert metrics.exposition().endswith("\ndesignate_bind_more 1.0\n")
