"""Units watch each other, so that a green status means that the addresses answer."""

import json
import time

import jubilant
import pytest

from support.service import APP, A, B, eventually
from support.traffic import assert_a_flood_moves_nothing

SIX, OTHER_SIX = "2001:db8::53", "2001:db8::54"
GREEN = "active: netplan: 2 of 2 service IPs served"


@pytest.fixture(scope="module")
def deployed(shared_pair):
    shared_pair.edit(A, B)
    return shared_pair


@pytest.fixture
def pair(deployed):
    deployed.wait_for_status(GREEN, seconds=150)
    deployed.wait_until_served()
    deployed.first = deployed.leader()
    (deployed.second,) = set(deployed.units()) - {deployed.first}
    deployed.theirs = next(
        a for a, unit in deployed.owners(A, B).items() if unit == deployed.second
    )
    return deployed


@pytest.mark.full
def test_a_rate_limit_under_a_flood_moves_nothing(pair):
    assert_a_flood_moves_nothing(pair, A, B)


def test_a_dead_machines_address_is_served_again_unasked_and_returns(pair, record_property):
    live, dead, address = pair.first, pair.second, pair.theirs
    began = time.monotonic()
    pair.lab("power-off", dead)
    eventually(lambda: pair.holders(address) == {address: [live]} and pair.answers(address))
    record_property("from the pulled plug to an answer", time.monotonic() - began)
    pair.wait_for_status(f"{GREEN}; {dead} evacuated")

    pair.lab("hold", dead)  # Juju may take long to get through
    began = time.monotonic()
    pair.lab("power-on", dead)
    eventually(lambda: "Released" in pair.shell(dead, f"journalctl -b -t {APP}"))
    record_property("from power-on to letting go", time.monotonic() - began)
    assert pair.owner(address) == live
    pair.lab("release", dead)
    eventually(lambda: pair.holders(address) == {address: [dead]})


@pytest.mark.full
def test_a_unit_that_the_operator_has_evacuated_comes_back_drained(pair):
    live, dead, address = pair.first, pair.second, pair.theirs
    with pytest.raises(jubilant.TaskError, match="still answers"):
        pair.run(live, "evacuate", unit=dead)
    pair.lab("power-off", dead)
    pair.run(live, "evacuate", unit=dead)
    eventually(lambda: pair.answers(address))
    pair.lab("power-on", dead)
    pair.wait_for_status("maintenance: Drained", dead)
    pair.run(dead, "resume")
    eventually(lambda: pair.holders(address) == {address: [dead]})


@pytest.mark.full
def test_a_dead_holder_with_no_heir_shows_and_gets_advice_that_can_work(pair):
    live, dead, address = pair.first, pair.second, pair.theirs
    pair.run(live, "pause")
    pair.wait_until_served()
    pair.lab("power-off", dead)
    status = pair.wait_for_status("blocked")
    assert status.endswith(f"and 1 more: {dead} is down; start it, or add a unit on its subnet")
    shown = pair.run(live, "show-service-ips")
    assert shown["action-needed"] == json.loads(shown["json"])["problem"] == status[9:]
    pair.lab("power-on", dead)
    eventually(lambda: pair.answers(address))
    pair.run(live, "resume")


@pytest.mark.full
def test_a_frozen_machine_lets_go_with_no_hook_and_rests_if_it_dies_again(pair):
    live, frozen, address = pair.first, pair.second, pair.theirs
    programs = f"{APP}-keeper {APP}-watcher"
    pair.lab("power-off", frozen)
    pair.wait_for_status(f"{GREEN}; {frozen} evacuated")
    pair.lab("power-on", frozen)
    eventually(lambda: pair.holders(address) == {address: [frozen]})
    pair.wait_until_served()

    pair.lab("hold", frozen)
    pair.shell(frozen, "mount --bind /bin/false /usr/bin/juju-exec")
    pair.shell(frozen, f"systemctl kill --signal=STOP {programs}")
    pair.lab("drop", frozen, "all")
    pair.wait_for_status(f"{GREEN}; {frozen} evacuated")
    pair.lab("drop", frozen, "off")
    pair.shell(frozen, f"systemctl kill --signal=CONT {programs}")
    eventually(lambda: pair.holders(address) == {address: [live]}, 10)
    pair.shell(frozen, "umount /usr/bin/juju-exec")
    pair.lab("release", frozen)
    pair.wait_for_status("maintenance: Has died again", frozen)
    assert pair.owner(address) == live
    pair.run(frozen, "resume")
    eventually(lambda: pair.holders(address) == {address: [frozen]})


@pytest.mark.full
def test_a_machine_whose_clock_stood_still_too_lets_go_when_it_hears_the_new_holder(pair):
    live, frozen, address = pair.first, pair.second, pair.theirs
    pair.lab("hold", frozen)
    pair.shell(frozen, "mount --bind /bin/false /usr/bin/juju-exec")
    with pair.idling([frozen], "watcher"):  # so that it learns nothing of the time away
        pair.lab("drop", frozen, "all")
        pair.wait_for_status(f"{GREEN}; {frozen} evacuated")
        pair.lab("drop", frozen, "off")
    eventually(lambda: pair.holders(address) == {address: [live]}, 40)
    assert pair.answers(address)
    pair.shell(frozen, "umount /usr/bin/juju-exec")
    pair.lab("release", frozen)
    pair.settle()
    pair.run(frozen, "resume")
    eventually(lambda: pair.holders(address) == {address: [frozen]})


@pytest.mark.full
@pytest.mark.parametrize("fault", ["all", "dns"])
def test_no_unit_lets_go_for_a_receiver_that_it_cannot_reach(pair, fault):
    giver, receiver, address = pair.first, pair.second, pair.theirs
    pair.run(receiver, "drain")
    pair.settle()
    pair.lab("drop", receiver, fault)
    with pair.probing(A, B) as counts:
        pair.run(receiver, "resume")
        pair.wait_for_status("blocked", receiver)
        pair.settle()
    # A receiver whose announcements get out draws clients until the handover is undone.
    assert fault == "dns" or [count["lost"] for count in counts.values()] == [0, 0]
    assert pair.owner(address) == giver
    assert pair.application().current == "blocked"
    pair.lab("drop", receiver, "off")
    eventually(lambda: pair.holders(address) == {address: [receiver]}, 120)


@pytest.mark.full
def test_a_missing_address_pair_shows_and_stops_a_handover(pair, record_property):
    first, second, address = pair.first, pair.second, pair.theirs
    began = time.monotonic()
    pair.lab("port-security", second, "on")
    pair.wait_for_status(f"blocked: No answer from {address} on {second}; check firewall and all")
    record_property("from a missing address pair to the status", time.monotonic() - began)
    pair.wait_for_status(f"blocked: No answer from {address} on this unit", second)

    pair.run(second, "drain")
    eventually(lambda: pair.holders(address) == {address: [first]} and pair.answers(address))
    pair.settle()
    with pair.losing_nothing_on(A, B):
        pair.run(second, "resume")
        pair.wait_for_status(f"blocked: Cannot move {address} to this unit", second)
        pair.lab("port-security", second, "on", address)
        eventually(lambda: pair.holders(address) == {address: [second]}, 120)
    pair.lab("port-security", second, "off")


@pytest.mark.full
def test_a_stranger_that_comes_later_shows_until_it_goes(pair, record_property):
    began = time.monotonic()
    mac = pair.lab("stranger", "add", pair.theirs)
    pair.wait_for_status(f"blocked: {pair.theirs} is also in use by {mac}")
    record_property("from a stranger to the status", time.monotonic() - began)
    pair.wait_for_status(f"is also in use by {mac}", pair.second)
    pair.lab("stranger", "remove", pair.theirs)
    pair.wait_for_status(GREEN)


@pytest.mark.full
def test_a_leader_that_is_cut_off_blames_itself(pair):
    pair.lab("drop", pair.first, "all")
    assert "(1 of 2 " in pair.wait_for_status(f"{pair.first} is cut off")
    assert pair.status(pair.first).startswith("blocked: No answer from")
    pair.lab("drop", pair.first, "off")
    pair.wait_for_status(GREEN)


@pytest.mark.full
def test_a_unit_that_was_evacuated_while_cut_off_lets_go_without_juju(pair, record_property):
    live, lost, address = pair.first, pair.second, pair.theirs
    pair.lab("hold", lost)
    pair.shell(lost, "mount --bind /bin/false /usr/bin/juju-exec")
    pair.lab("drop", lost, "all")
    eventually(lambda: pair.answers(address))
    # The unit must have noticed the split too.
    eventually(lambda: "is cut off" in pair.shell(lost, f"journalctl -b -t {APP} | tail -3"))
    began = time.monotonic()
    pair.lab("drop", lost, "off")
    eventually(lambda: pair.holders(address) == {address: [live]}, 30)
    record_property("from the end of a split to letting go", time.monotonic() - began)
    pair.shell(lost, "umount /usr/bin/juju-exec")
    pair.lab("release", lost)
    pair.run(lost, "resume")
    eventually(lambda: pair.holders(address) == {address: [lost]})


@pytest.mark.full
def test_a_dead_leader_is_evacuated_with_ipv6_addresses_too(pair):
    pair.edit(A, B, SIX, OTHER_SIX)
    pair.wait_until_served()
    pair.lab("power-off", pair.first)
    pair.wait_for_status(f"4 of 4 service IPs served; {pair.first} evacuated", seconds=150)
    assert set(pair.owners(A, B, SIX, OTHER_SIX).values()) == {pair.second}
    pair.lab("power-on", pair.first)
    pair.run(pair.first, "resume")
    pair.edit(A, B)


@pytest.mark.full
def test_a_unit_says_that_it_lacks_a_key_until_it_has_the_key(pair):
    key = 'key ext { algorithm hmac-sha256; secret "c2VjcmV0"; };'
    define = f"echo '{key}' > /etc/bind/named.conf.local"
    pair.shell(pair.first, define)
    pair.juju.config(APP, {"allow_transfer_nets": "key ext"})
    pair.settle()
    assert pair.status(pair.first).startswith("active")
    assert 'allow_transfer_nets names key "ext", which this unit lacks' in pair.status(pair.second)
    pair.shell(pair.second, define)
    pair.wait_for_status("active", pair.second)
    for address in (A, B):
        signed = pair.dig(address, "-y", "hmac-sha256:ext:c2VjcmV0", "a.test", "SOA")
        assert "TSIG" in signed and "BADKEY" not in signed
    pair.juju.config(APP, reset="allow_transfer_nets")
