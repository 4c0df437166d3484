"""What a watcher concludes from its probes."""

import pytest

from designate_bind.health.verdicts import Findings, Neighbour, Target, Watchlist, confirmed, judge
from designate_bind.plan.model import Fault

B, FAR, GATEWAY, PEER, FAR_PEER = "192.0.2.20", "10.0.0.5", "192.0.2.1", "192.0.2.102", "10.0.0.9"
U1, U2 = "bind/1", "bind/2"
THEIRS, ROUTER, STRANGER = (f"52:54:00:00:00:0{n}" for n in (1, 2, 3))
NEAR = Watchlist(
    {B: Target(U1, "eth0")},
    {GATEWAY: Neighbour("eth0", None), PEER: Neighbour("eth0", U1)},
    (THEIRS,),
)
WELL = {B: {THEIRS}, PEER: {THEIRS}, GATEWAY: {ROUTER}}
DEAD = Findings((U1,), False, {B: Fault(U1, holder_is_silent=True)})


@pytest.mark.parametrize(
    ("macs", "answering", "found"),
    [
        pytest.param(WELL, [B], Findings(), id="well"),
        pytest.param({GATEWAY: {ROUTER}}, [], DEAD, id="dead holder"),
        pytest.param(WELL | {B: set()}, [], Findings(faults={B: Fault(U1)}), id="no address pair"),
        pytest.param(WELL, [], Findings(faults={B: Fault(U1)}), id="firewall"),
        pytest.param(
            WELL | {B: {THEIRS, STRANGER}},
            [B],
            Findings(faults={B: Fault(U1, STRANGER)}),
            id="stranger",
        ),
        pytest.param({}, [], Findings(cut_off=True), id="cut off"),
        pytest.param(WELL | {GATEWAY: set()}, [B], Findings(), id="only the gateway is dead"),
    ],
)
def test_each_cause_is_told_apart(macs, answering, found):
    assert judge(NEAR, macs, answering, heard_before=[GATEWAY]) == found


def test_a_gateway_that_never_answered_does_not_hide_a_dead_peer():
    assert judge(NEAR, {}, [], heard_before=[]) == DEAD


def test_another_subnet_counts_only_if_it_has_answered_before():
    far = Watchlist({FAR: Target(U2, None, FAR_PEER)})
    assert judge(far, {}, [], heard_before=[]) == Findings()
    assert judge(far, {}, [], [FAR]).faults == {FAR: Fault(U2, holder_is_silent=True)}
    assert judge(far, {}, [FAR_PEER], [FAR]).faults == {FAR: Fault(U2)}


def test_a_fault_counts_only_if_every_round_finds_it_on_the_same_holder():
    assert confirmed([DEAD, DEAD], DEAD) == DEAD
    assert confirmed([DEAD, Findings()], DEAD) == Findings()
    assert confirmed([DEAD, DEAD], Findings()) == Findings()
    moved = Findings(faults={B: Fault(U2)})
    assert confirmed([DEAD, DEAD], moved) == Findings()
