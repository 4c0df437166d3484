"""`juju add-unit` and `juju remove-unit`, with no other command."""

import pytest

from support.service import A, B, C, eventually

SIX = "2001:db8::53"
KEYS = "grep -hoP '(?<=secret .)[^\"]+' /etc/bind/*.key /etc/bind/*charm-extra*"
OWN_KEY = 'key "mine" { algorithm hmac-sha256; secret "bXkga2V5IGluIGV4dHJhLWNvbmZpZw=="; };'


@pytest.mark.parametrize("mode", ["netplan", pytest.param("keepalived", marks=pytest.mark.full)])
def test_removing_a_follower_and_then_the_leader_loses_nothing_and_leaves_no_key(service, mode):
    listed = (A, B, C, SIX)
    service.deploy(3, *listed, config={"service-ips-mode": mode, "extra-config": OWN_KEY})
    service.wait_for_status(f"active: {mode}: {len(listed)} of", seconds=180)
    service.wait_until_served()
    leader = service.leader()
    follower = max(set(service.units()) - {leader})
    service.juju.deploy("recorder", to=service.units()[follower].machine)  # it keeps the machine
    service.settle()
    keys = set(service.shell(leader, KEYS).split())

    with service.losing_nothing_on(*listed, rate=200):
        for unit in (follower, leader):
            service.remove_unit(unit)
            service.wait_until_served()
    assert set(service.owners(*listed).values()) == set(service.units())
    assert "is now blocked" not in service.log().partition("Being removed")[2]
    assert len(keys) == 3 and keys.isdisjoint(service.shell("recorder/0", KEYS).split())


@pytest.mark.full
def test_with_hacluster_units_come_and_go_and_the_cluster_still_fails_over(
    service, record_property
):
    def votes():
        return service.shell(service.leader(), "corosync-quorumtool -s | grep Expected")[-1]

    def coordinator():
        node = service.shell(service.leader(), "crmadmin --dc_lookup").split()[-1]
        return next(unit for unit in service.units() if service.shell(unit, "hostname") == node)

    listed = (A, B, C, "192.0.2.40")
    service.deploy(3, *listed)
    service.add_hacluster(3)
    service.wait_for_status("active: hacluster: 4 of 4", seconds=600)
    with service.losing_nothing_on(*listed, rate=200):
        new = service.add_unit()
        eventually(lambda: [new] in service.holders(*listed).values(), 600)
        service.wait_until_served(600)
    assert len(set(service.owners(*listed).values())) == 4 and "standstill" not in service.cib()

    # The second removal leaves fewer units than hacluster's cluster_count.
    with service.probing(*listed, rate=200) as counts:
        for left in "32":
            service.remove_unit(coordinator())
            eventually(lambda left=left: votes() == left, 120)
            service.settle()
            if "cluster_count to 2" in service.application().message:  # to even the addresses out
                service.juju.config("hacluster", {"cluster_count": 2})
            service.wait_until_served(600)
    record_property("longest gap", max(count["longest_gap"] for count in counts.values()))

    dead = service.owner(A)
    node = service.shell(dead, "hostname")
    service.lab("power-off", dead)
    eventually(lambda: all(map(service.answers, listed)), 30)
    service.remove_unit(dead, force=True)
    eventually(lambda: votes() == "1" and node not in service.cib("nodes"), 120)
    service.owners(*listed)
