"""The stored format."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service_ips import wire
from service_ips.model import Confirmation, Grant, Plan, Report

# Format 1 as released. Later releases must go on reading these.
PLAN = """{"format": 1, "revision": 7, "leader": "bind/0", "listed_id": "5b", "approved": true,
    "in_force": ["192.0.2.10"], "staged": ["2001:db8::53"], "spent": {"bind/1": 2},
    "retiring": ["192.0.2.20"], "target": {"192.0.2.10": "bind/1"}, "basis": "9c",
    "grants": {
        "192.0.2.10": {"owner": "bind/1", "giver": "bind/0", "revoked": true, "since": 6}}}"""
REPORT = """{"format": 1, "revision": 6, "subnets": ["192.0.2.0/24"], "gateways": ["192.0.2.1"],
    "own_addresses": ["192.0.2.101"], "macs": ["52:54:00:12:34:56"], "zone": "a", "ready": true,
    "drained": true, "holds": ["192.0.2.10"], "serves": [], "failed": ["192.0.2.10"],
    "confirmation": {"serial": 2, "list_id": "5b", "for_all": true}}"""


def test_format_1_opens_whole():
    plan, report = wire.loads(Plan, PLAN), wire.loads(Report, REPORT)
    assert plan.grants == {"192.0.2.10": Grant("bind/1", "bind/0", revoked=True, since=6)}
    assert report.confirmation == Confirmation(2, "5b", for_all=True)
    for value, text in ((plan, PLAN), (report, REPORT)):
        assert json.loads(text).items() <= json.loads(wire.dumps(value)).items()


def test_a_later_release_may_add_fields():
    assert wire.loads(Report, '{"format": 1, "zone": "a", "mood": 3}') == Report(zone="a")


def test_a_later_format_is_told_apart_from_garbage():
    with pytest.raises(wire.TooNew):
        wire.loads(Plan, '{"format": 2, "grants": 0}')


@pytest.mark.parametrize(
    "fields",
    [
        {"holds": ["192.0.2.10; reboot"]},
        {"holds": ["2001:db8::1%$(reboot)"]},
        {"holds": ["2001:DB8::1"]},
        {"macs": ["-x"]},
        {"subnets": ["192.0.2.1/24"]},
        {"revision": True},
        {"confirmation": {}},
    ],
)
def test_a_value_must_be_what_it_claims(fields):
    with pytest.raises(wire.Garbled):
        wire.loads(Report, json.dumps({"format": 1} | fields))


KEYS = st.sampled_from([*json.loads(PLAN), "owner", "192.0.2.10", "bind/0"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.text() | st.dictionaries(KEYS, JSON).map(lambda data: json.dumps({"format": 1} | data)))
def test_any_text_is_a_plan_or_is_refused(text):
    try:
        plan = wire.loads(Plan, text)
    except (wire.Garbled, wire.TooNew):
        return
    assert wire.loads(Plan, wire.dumps(plan)) == plan
