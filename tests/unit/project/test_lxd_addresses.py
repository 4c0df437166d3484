"""The addresses that `tools/test-juju` takes from an LXD bridge."""

import json
import signal

import pytest

from support import lxd_addresses
from support.lxd_addresses import RANGES, choose

BRIDGE = {"ipv4.address": "10.0.8.1/24"}


def hosts(*numbers):
    return [f"10.0.8.{number}" for number in numbers]


def test_with_no_range_dhcp_loses_just_the_four_and_every_lease_stays_in_it():
    leases = [{"address": "10.0.8.253"}, {"address": "fd42::1"}]
    assert choose(BRIDGE, leases) == (
        hosts(250, 251, 252, 254),
        "10.0.8.2-10.0.8.249,10.0.8.253-10.0.8.253",
    )


def test_the_operators_ranges_stay_and_are_avoided():
    ranges = {RANGES: "10.0.8.7-10.0.8.99, 10.0.8.101-10.0.8.254", "ipv4.dhcp.gateway": "10.0.8.6"}
    assert choose(BRIDGE | ranges, [{"address": "10.0.8.4"}]) == (hosts(2, 3, 5, 100), "")


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (BRIDGE | {RANGES: "10.0.8.5-10.0.8.254"}, "fewer than 4 free"),
        ({"ipv4.address": "none"}, "no IPv4 subnet"),
        ({}, "no IPv4 subnet"),
    ],
)
def test_a_bridge_with_no_room_is_refused(config, said):
    with pytest.raises(ValueError, match=said):
        choose(config, [])


@pytest.mark.parametrize("ranges", ["", "10.0.8.2-10.0.8.250"])
def test_the_command_gets_the_addresses_and_the_bridge_ends_as_it_began(monkeypatch, ranges):
    changes = []

    def lxc(verb, *words):
        if verb != "query":
            return changes.append(" ".join(words))
        return json.dumps([] if "leases" in words[0] else {"config": BRIDGE | {RANGES: ranges}})

    monkeypatch.setattr(lxd_addresses, "lxc", lxc)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    script = f'[ "$JUJU_TEST_ADDRESSES" = {",".join(hosts(251, 252, 253, 254))} ] && exit 7'
    assert lxd_addresses.main("br", "sh", "-c", script) == 7
    narrowing = [f"set br {RANGES}=10.0.8.2-10.0.8.250", f"unset br {RANGES}"]
    assert changes == ([] if ranges else narrowing)
