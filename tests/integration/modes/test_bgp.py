"""bgp mode, with units on two subnets behind a real router."""

import json

import pytest

from support import anycast
from support.anycast import PROBE, SIX, X, answers, next_hops, wait_for_routes
from support.service import APP, eventually

OURS = f"{APP}-bird {APP}-speaker"


@pytest.fixture(scope="module")
def racks(shared):
    anycast.deploy(shared, X, SIX)
    return shared


def near_and_far(service):
    return sorted(service.units(), key=service.own_address)


def test_every_unit_announces_and_the_machines_routing_is_left_alone(racks):
    near, far = near_and_far(racks)
    assert answers(racks, X) and answers(racks, SIX)
    # The second subnet has no IPv6.
    assert racks.application().message == "bgp: 2 of 2 service IPs served; announced from 1 unit"
    assert racks.status(near) == f"active: Unit is ready, serving {X}, {SIX}"
    shown = racks.run(near, "show-service-ips")
    rows = {row["address"]: row for row in json.loads(shown["json"])["addresses"]}
    assert rows[X]["announced-by"] == sorted((near, far)) and rows[X]["answers"]
    assert f"{far} to 198.51.100.1: up" in shown["sessions"]
    assert f"neighbor {racks.own_address(far)} remote-as 64513" in shown["routers"]
    assert f"ip-address={X}" in shown["neutron"]
    racks.assert_has_its_network(near)
    assert racks.shell(near, "ip route show table all proto bird; ss -Htln sport = :179") == ""
    assert racks.shell(near, "systemctl is-active bird || true") == "inactive"
    rated = racks.shell(near, f"systemd-analyze security {OURS} | grep -oP 'level .*: \\K[0-9.]+'")
    assert [float(rating) < 5 for rating in rated.split()] == [True, True]


def test_drain_and_pause_lose_nothing_and_the_last_unit_stays(racks):
    near, far = near_and_far(racks)
    with racks.losing_nothing_on(X, rate=200, **PROBE):
        racks.run(far, "drain")
        racks.wait_for_status("maintenance: Drained, safe to remove", far)
        wait_for_routes(racks, X, [near])
        with pytest.raises(Exception, match="No other ready unit"):
            racks.run(near, "drain")
        racks.run(far, "resume")
        wait_for_routes(racks, X, [near, far])
        racks.run(far, "pause")
        wait_for_routes(racks, X, [near])
        racks.run(far, "resume")
        wait_for_routes(racks, X, [near, far])
    racks.wait_until_served()


def test_with_no_hook_a_unit_withdraws_and_comes_back(racks, record_property):
    near, far = near_and_far(racks)
    for unit in (near, far):
        racks.lab("hold", unit)
    with racks.probing(X, rate=200, **PROBE) as counts:
        racks.shell(far, "systemctl stop named")
        wait_for_routes(racks, X, [near])
        racks.shell(far, "systemctl start named")
        wait_for_routes(racks, X, [near, far])
        racks.lab("power-off", far)
        wait_for_routes(racks, X, [near])
    record_property("lost to two faults", counts[X]["lost"] / 200)
    racks.lab("power-on", far)
    for unit in (near, far):
        racks.lab("release", unit)
    wait_for_routes(racks, X, [near, far])
    racks.wait_until_served()


@pytest.mark.full
def test_a_drained_unit_stands_in_when_the_other_rack_is_lost(racks):
    near, far = near_and_far(racks)
    racks.run(far, "drain")
    wait_for_routes(racks, X, [near])
    racks.lab("drop", near, "all")
    wait_for_routes(racks, X, [far])
    assert answers(racks, X)
    racks.lab("drop", near, "off")
    wait_for_routes(racks, X, [near])
    racks.run(far, "resume")
    racks.wait_until_served()


@pytest.mark.full
def test_a_lost_rack_shows_in_the_status(racks):
    (follower,) = set(racks.units()) - {racks.leader()}
    racks.lab("power-off", follower)
    racks.wait_for_status(follower)
    shown = racks.run(racks.leader(), "show-service-ips")
    assert "unknown: the unit does not answer" in shown["sessions"]
    assert any(row.split()[:3] == [X, "1", "unit"] for row in shown["addresses"].splitlines())
    racks.lab("power-on", follower)
    wait_for_routes(racks, X, racks.units())
    racks.wait_until_served()


@pytest.mark.full
@pytest.mark.parametrize(
    ("option", "value", "text"),
    [
        ("bgp-peers", "gateway", "bgp-peers: gateway has no AS number"),
        ("bgp-communities", "1:2 }; protocol kernel {", "bgp-communities: "),
        ("service-ips", "192.0.2.10", "192.0.2.10 is inside 192.0.2.0/24"),
        ("service-ips-mode", "netplan", f"{X} is an anycast address"),
    ],
)
def test_a_bad_value_blocks_and_changes_nothing(racks, option, value, text):
    good = racks.juju.config(APP)[option]
    with racks.losing_nothing_on(X, SIX, **PROBE):
        racks.juju.config(APP, {option: value})
        racks.settle()
        assert racks.application().current == "blocked" and text in racks.application().message
        racks.juju.config(APP, {option: good})
        racks.wait_until_served()


@pytest.mark.full
def test_communities_reach_the_router_with_no_loss(racks):
    with racks.losing_nothing_on(X, **PROBE):
        racks.juju.config(APP, {"bgp-communities": "64512:100; No-Export 1:2:3"})
        ask = f"birdc -s /run/{APP}-bird/control show route all export to_192_0_2_1"
        eventually(lambda: "(1, 2, 3)" in racks.shell(near_and_far(racks)[0], ask))
    assert "(64512,100) (65535,65281)" in racks.shell(near_and_far(racks)[0], ask)


@pytest.mark.full
def test_a_session_comes_back_after_bird_could_not_listen(racks):
    """A new lease can cause this too, for a moment. A taken port causes it every time."""
    near, far = near_and_far(racks)
    squat = "systemd-run --unit squatter python3 -m http.server --directory /dev/null 17953"
    racks.shell(near, f"systemctl stop {APP}-bird; {squat}")
    eventually(lambda: "python3" in racks.shell(near, "ss -Htlnp sport = :17953"))
    racks.shell(near, f"systemctl start {APP}-bird")
    racks.wait_for_status("is down: No listening socket", near)
    racks.shell(near, "systemctl stop squatter")
    wait_for_routes(racks, X, [near, far])
    racks.wait_until_served()


@pytest.mark.full
def test_the_status_is_not_green_while_the_router_refuses(racks):
    racks.lab("router", "on", "--reject")
    racks.wait_for_status("do not deliver")
    eventually(lambda: "down" in racks.run(racks.leader(), "show-service-ips")["addresses"])
    racks.lab("router", "on")
    racks.juju.config(APP, {"bgp-peers": "gateway as 64999"})
    racks.wait_for_status("is down: Bad peer AS")
    racks.juju.config(APP, {"bgp-peers": "192.0.2.1 AS64512"})
    racks.wait_for_status("has no router of bgp-peers")
    racks.juju.config(APP, anycast.OPTIONS)
    racks.wait_until_served()


@pytest.mark.full
@pytest.mark.parametrize("fault", [("port-security", "on"), ("drop", "dns")])
def test_the_status_is_not_green_while_one_units_share_is_lost(racks, fault):
    (follower,) = set(racks.units()) - {racks.leader()}
    racks.lab(fault[0], follower, fault[1])
    try:
        racks.wait_for_status(f"blocked: The routers of {follower} do not deliver")
    finally:
        racks.lab(fault[0], follower, "off")
    racks.wait_until_served()


@pytest.mark.full
@pytest.mark.parametrize("bfd", [0, 1])
@pytest.mark.parametrize("password", [0, 1])
@pytest.mark.parametrize("program", ["bird", "frr"])
def test_it_peers_with_each_router(racks, program, password, bfd):
    secret = ""
    if password:
        secret = racks.juju.add_secret(f"{program}{bfd}", {"password": "s3cr;t#{}"})
        racks.juju.grant_secret(secret, APP)
    options = ["--password", "s3cr;t#{}"] * password + ["--no-bfd"] * (not bfd)
    racks.lab("router", "on", "--program", program, *options)
    racks.juju.config(APP, {"bgp-password": str(secret)})
    racks.settle()
    wait_for_routes(racks, X, racks.units())
    eventually(lambda: next_hops(racks, SIX))
    assert answers(racks, X) and answers(racks, SIX)
    state = "up, with BFD" if bfd else "up, with no BFD"
    shown = lambda: racks.run(racks.leader(), "show-service-ips")["sessions"]  # noqa: E731
    eventually(lambda: [line.split(": ")[1] for line in shown().splitlines()] == [state] * 3)
    racks.wait_until_served()
    eventually(lambda: ("no BFD on" in racks.application().message) != bfd)
    if bfd:  # without it, the route would stay for 9 s
        near, far = near_and_far(racks)
        racks.lab("drop", far, "all")
        try:
            eventually(lambda: next_hops(racks, X) == [racks.own_address(near)], 5)
        finally:
            racks.lab("drop", far, "off")
    assert "s3cr" not in racks.log()


@pytest.mark.full
def test_units_come_and_go_with_no_loss_and_leave_nothing(service):
    anycast.deploy(service, X)
    leader = service.leader()
    service.juju.deploy("recorder", to=service.units()[leader].machine)  # it keeps the machine
    with service.losing_nothing_on(X, rate=200, **PROBE):
        new = service.add_unit(to=anycast.FAR)
        wait_for_routes(service, X, service.units())
        service.remove_unit(leader)
        wait_for_routes(service, X, service.units())
        service.wait_until_served()
        service.force_out(new)
        wait_for_routes(service, X, service.units())
    assert service.shell("recorder/0", f"ip -o address show to {X}; pgrep bird || true") == ""


@pytest.mark.full
def test_the_machines_own_bird_keeps_its_ports(service):
    service.lab("router", "on")
    service.deploy(1)
    unit = service.leader()
    own = "router id 192.0.2.9; protocol device {} protocol bfd {}"
    own += " protocol bgp { local as 1; neighbor 192.0.2.9 as 1; direct; passive; ipv4; }"
    service.shell(unit, f"apt-get install -qy bird2; echo '{own}' > /etc/bird/bird.conf")
    state = "systemctl show -p MainPID bird; ss -Htulnp '( sport = :179 or sport = :3784 )'"
    service.shell(unit, "systemctl restart bird")
    before = eventually(lambda: ":179" in (text := service.shell(unit, state)) and text)
    service.juju.config(APP, anycast.OPTIONS | {"service-ips": X})
    service.wait_for_status(
        "active: bgp: 1 of 1 service IPs served; announced from 1 unit; no BFD"
    )
    assert service.answers(X) and service.shell(unit, state) == before
