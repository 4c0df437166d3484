"""What the keeper does between hooks. The kernel, the link and the clock are fakes."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from designate_bind.agent import baseline, keeper
from designate_bind.modes.pacemaker import crm_tools
from designate_bind.modes.pacemaker.reviver import Reviver
from designate_bind.network import addresses, iproute, ledger, notices
from designate_bind.network.addresses import Claim
from designate_bind.network.iproute import Entry, Interface
from designate_bind.network.ledger import Ledger
from designate_bind.network.netplan_text import OURS
from designate_bind.system import files, paths
from designate_bind.zones import exchange

A, OWN = "192.0.2.10", Entry("192.0.2.101", 24)
ETH0 = Interface("eth0", 2, "52:54:00:00:00:01", True, (OWN,))
FRONTEND = {"192.0.2.0/24": "eth0"}


@pytest.fixture
def machine(disk, monkeypatch):
    machine = SimpleNamespace(eth0=ETH0, ran=[], announced=[], dropped=[], taken={}, now=0)
    lo = Interface("lo", 1, None, True, ())

    def sleep(seconds):
        machine.now += seconds
        if machine.now > 400:
            raise TimeoutError

    def drop(unwanted):
        machine.dropped += unwanted
        ledger.save(Ledger())

    monkeypatch.setattr(iproute, "interfaces", lambda: {"lo": lo, "eth0": machine.eth0})
    monkeypatch.setattr(iproute, "apply", machine.ran.extend)
    monkeypatch.setattr(iproute, "arp_restriction", lambda _: None)
    monkeypatch.setattr(iproute, "borrows_source", lambda _: False)
    monkeypatch.setattr(addresses, "announce", machine.announced.extend)
    monkeypatch.setattr(
        addresses, "find_conflicts", lambda claims: machine.taken if claims else {}
    )
    monkeypatch.setattr(addresses, "drop", drop)
    for module in (keeper, notices):
        clock = SimpleNamespace(monotonic=lambda: machine.now, sleep=sleep)
        monkeypatch.setattr(module, "time", clock)
    ledger.save(Ledger({A: OURS}, frontend=FRONTEND))
    return machine


def test_an_address_that_has_vanished_is_put_back(machine):
    keeper.Keeper().correct()
    assert machine.ran[-1] == f"address add {A}/32 dev lo scope global"


def test_an_address_is_announced_when_its_links_mac_changes(machine):
    keeping = keeper.Keeper()
    keeping.correct()
    keeping.correct()
    assert machine.announced == []
    machine.eth0 = replace(ETH0, mac="52:54:00:00:00:09")
    keeping.correct()
    assert machine.announced == [A]


def test_after_a_boot_an_address_that_another_host_has_is_given_up(machine):
    machine.taken = {A: "52:54:00:00:00:02"}
    keeper.check_after_boot()
    assert machine.dropped == [A] and paths.BOOT_CHECKED.exists()


@pytest.mark.parametrize(("hook_has_run", "seconds"), [(True, 1.5), (False, 120)])
def test_the_check_after_a_boot_goes_on_until_a_hook_has_run(
    machine, monkeypatch, hook_has_run, seconds
):
    monkeypatch.setattr(baseline, "stamp", lambda: hook_has_run)
    keeper.check_after_boot()
    assert (machine.now, machine.dropped) == (seconds, [])


def test_a_handover_is_announced_several_times_a_second_for_five_minutes(machine):
    notices.announce({A: Claim("eth0")})
    with pytest.raises(TimeoutError):
        notices.announce_forever()
    assert len(machine.announced) == pytest.approx(300 / 0.12, abs=1)


@pytest.mark.parametrize(
    ("runs_here", "taken", "is_revived"),
    [(True, {}, True), (False, {}, False), (True, {A: "52:54:00:00:00:02"}, False)],
)
@pytest.mark.parametrize("frontend", [FRONTEND, {"2001:db8::/64": "eth0"}], ids=["lease", "none"])
def test_an_address_comes_back_only_if_pacemaker_runs_it_here_and_nobody_has_it(
    machine, monkeypatch, runs_here, taken, is_revived, frontend
):
    monkeypatch.setattr(crm_tools, "runs_here", lambda: {A: runs_here})
    ledger.save(Ledger(failover_managed=(A,), frontend=frontend))
    reviver, machine.eth0 = Reviver(), replace(ETH0, entries=(OWN, Entry(A, 24)))
    reviver.look()
    machine.eth0, machine.taken = ETH0, taken
    reviver.look()
    assert machine.ran == [f"address replace {A}/24 dev eth0"] * is_revived


@pytest.mark.parametrize("is_taken", [False, True])
def test_a_withheld_address_comes_up_only_after_the_comparison_and_a_probe(
    machine, monkeypatch, is_taken
):
    files.write(paths.ADDRESSES_WITHHELD, "")
    keeper.Keeper().correct()
    assert machine.ran == []
    machine.taken = {A: "52:54:00:00:00:02"} if is_taken else {}
    monkeypatch.setattr(exchange, "named_pid", lambda: "7")
    exchange.save_result(exchange.Result("7"))
    keeper.release_when_compared()
    assert machine.announced == ([] if is_taken else [A])
    assert bool(machine.ran) != is_taken
