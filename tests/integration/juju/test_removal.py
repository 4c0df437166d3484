"""`juju remove-unit`, with no other command."""

import pytest

from support.service import A, B, C

SIX = "2001:db8::53"
KEYS = "grep -hoP '(?<=secret .)[^\"]+' /etc/bind/*.key"


@pytest.mark.full
@pytest.mark.parametrize("mode", ["netplan", "keepalived"])
def test_removing_a_follower_and_then_the_leader_keeps_the_service_and_leaves_no_key(
    service, mode
):
    listed = (A, B, C, SIX) if mode == "netplan" else (A, B, C)
    service.deploy(3, *listed, config={"service-ips-mode": mode})
    service.wait_for_status(f"active: {mode}: {len(listed)} of", seconds=180)
    service.wait_until_served()
    leader = service.leader()
    follower = max(set(service.units()) - {leader})
    service.juju.deploy("recorder", to=service.units()[follower].machine)  # it keeps the machine
    service.settle()
    keys = set(service.shell(leader, KEYS).split())
    with service.probing(*listed, rate=200) as counts:
        for unit in (follower, leader):
            service.remove_unit(unit)
            service.wait_until_served()
    for address, count in counts.items():
        # VRRP tells the clients a moment before named listens on the next unit.
        assert count["sent"] and count["lost"] <= (0 if mode == "netplan" else 100), (
            address,
            count,
        )
    assert set(service.owners(*listed).values()) == set(service.units())
    assert "is now blocked" not in service.log().partition("Being removed")[2]
    assert keys.isdisjoint(service.shell("recorder/0", KEYS).split())
