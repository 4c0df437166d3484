"""The stored format."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from designate_bind.monitoring import expectations, exporters
from designate_bind.named.bind_options import BindOptions
from designate_bind.network import notices
from designate_bind.network.ledger import Ledger
from designate_bind.plan import codec
from designate_bind.plan.model import Plan, Report
from designate_bind.system import last_list
from designate_bind.system.unit_flags import UnitFlags

# Format 1 as released. Later releases must go on reading these.
PLAN = """{"format": 1, "revision": 7, "leader": "bind/0", "hacluster": true, "had_zones": true,
    "listed_id": "5b", "approved": true,
    "in_force": ["192.0.2.10"], "staged": ["2001:db8::53"], "spent": {"bind/1": 2},
    "retiring": ["192.0.2.20"], "target": {"192.0.2.10": "bind/1"}, "basis": "9c",
    "grants": {"192.0.2.10": {"owner": "bind/1", "giver": "bind/0", "revoked": true, "since": 6}},
    "cluster": {
        "revision": 5, "nodes": {"bind/0": "host-0"}, "watched": true, "steered": true,
        "deleted": {"dnsip_ban_1f": 5}, "resources": {
            "192.0.2.20": {"since": 4, "ranking": ["bind/0"], "seen": true, "nodad": true}}}}"""
REPORT = """{"format": 1, "revision": 6, "subnets": ["192.0.2.0/24"], "gateways": ["192.0.2.1"],
    "own_addresses": ["192.0.2.101"], "macs": ["52:54:00:12:34:56"], "zone": "a", "node": "host-0",
    "nodad": true, "ready": true, "drained": true, "holds": ["192.0.2.20"],
    "inherited": ["192.0.2.20"], "serves": ["192.0.2.20"], "failed": ["192.0.2.10"],
    "faulty": true, "confirmation": {"serial": 2, "list_id": "5b", "for_all": true},
    "published": 5, "address": "192.0.2.101", "seeded": true, "had_zones": true, "request": "7e",
    "offer": {"requests": ["3d"], "count": 9}}"""
LEDGER = """{"format": 1, "settled": false, "pacemakers": ["192.0.2.30"], "addresses": {
    "192.0.2.10": {"section": "ethernets", "id": "primary"}, "192.0.2.20": null}}"""
STANDING = """{"format": 1, "paused": true, "drained": true, "seeded": true}"""
IN_FORCE = """{"format": 1, "addresses": ["192.0.2.10"]}"""
WATCHED = """{"format": 1, "addresses": {
    "192.0.2.10": {"on_subnet": true, "wanted": true, "due": 9}}}"""
EXPORTERS = """{"format": 1, "metrics": "4a", "bind": "8c"}"""
CLAIMS = """{"format": 1, "claims": {
    "192.0.2.10": {"interface": "eth0", "giver": ["52:54:00:12:34:56"]}}}"""
BIND_OPTIONS = """{"format": 1, "allowed_nets": ["10.0.0.0/8"], "allowed_recursion_nets": ["none"],
    "allow_transfer_nets": ["!any"], "forwarders": ["192.0.2.53 port 54"], "recursion": true,
    "validate_dnssec": false, "debug": true}"""


def within(old, new):
    if isinstance(old, dict):
        return all(name in new and within(value, new[name]) for name, value in old.items())
    return old == new


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Plan, PLAN),
        (Report, REPORT),
        (Ledger, LEDGER),
        (UnitFlags, STANDING),
        (last_list._Copy, IN_FORCE),
        (expectations._Expected, WATCHED),
        (exporters._Started, EXPORTERS),
        (BindOptions, BIND_OPTIONS),
        (notices._Claims, CLAIMS),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_format_1_opens_whole(kind, text):
    # These asked for a peer's list of zones, and answered. They meant nothing after that.
    stored = {key: v for key, v in json.loads(text).items() if key not in ("request", "offer")}
    assert within(stored, json.loads(codec.dumps(codec.loads(kind, text))))


def test_a_later_release_may_add_fields():
    assert codec.loads(Report, '{"format": 1, "zone": "a", "mood": 3}') == Report(
        availability_zone="a"
    )


def test_a_later_format_is_told_apart_from_garbage():
    with pytest.raises(codec.NewerFormat):
        codec.loads(Plan, '{"format": 2, "grants": 0}')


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
    with pytest.raises(codec.CorruptData):
        codec.loads(Report, json.dumps({"format": 1} | fields))


KEYS = st.sampled_from([*json.loads(PLAN), "owner", "192.0.2.10", "bind/0"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.text() | st.dictionaries(KEYS, JSON).map(lambda data: json.dumps({"format": 1} | data)))
def test_any_text_is_a_plan_or_is_refused(text):
    try:
        plan = codec.loads(Plan, text)
    except (codec.CorruptData, codec.NewerFormat):
        return
    assert codec.loads(Plan, codec.dumps(plan)) == plan
