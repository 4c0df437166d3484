"""Which link an address answers on, and which copies it has there."""

from dataclasses import replace

import pytest

from designate_bind.network import iproute, links
from designate_bind.network.iproute import Entry, Interface
from designate_bind.network.ledger import Ledger
from designate_bind.network.netplan_text import OURS

A, SIX = "192.0.2.10", "2001:db8::53"
OWN = (Entry("192.0.2.101", 24), Entry("2001:db8::101", 64))
FRONTEND = {"192.0.2.0/24": "eth0", "2001:db8::/64": "eth0"}
HOLDING = Ledger({A: OURS, SIX: OURS}, frontend=FRONTEND)
ADD_SIX = f"address replace {SIX}/128 dev %s nodad preferred_lft 0"


@pytest.fixture(autouse=True)
def usual_arp(monkeypatch):
    monkeypatch.setattr(iproute, "arp_restriction", lambda _: None)


def link(name, *entries, is_port=False):
    return {name: Interface(name, 2, "52:54:00:00:00:01", True, entries, is_port)}


def changes(interfaces, ledger=HOLDING, spared=()):
    return list(links.changes(ledger.addresses, ledger, interfaces, spared))


def test_only_ipv6_needs_a_copy_and_only_on_the_frontend():
    assert changes(link("eth1", *OWN) | link("eth0", *OWN)) == [ADD_SIX % "eth0"]
    assert changes(link("eth1", *OWN) | link("eth0")) == []
    assert changes(link("eth0", *OWN, Entry(SIX, 128))) == []


def test_the_copy_follows_a_renaming_and_a_new_bridge():
    assert changes(link("ens3", *OWN)) == [ADD_SIX % "ens3"]
    bridged = link("eth0", *OWN, Entry(SIX, 128), is_port=True) | link("br0", *OWN)
    assert changes(bridged) == [ADD_SIX % "br0", f"address delete {SIX}/128 dev eth0"]


def test_an_own_address_from_dhcpv6_has_no_prefix_to_go_by():
    assert changes(link("eth0", Entry("2001:db8::101", 128))) == [ADD_SIX % "eth0"]


def test_a_held_address_keeps_answering_under_an_arp_restriction(monkeypatch):
    monkeypatch.setattr(iproute, "arp_restriction", lambda _: "net.ipv4.conf.all.arp_ignore")
    assert f"address replace {A}/32 dev eth0" in changes(link("eth0", *OWN))


def test_pacemakers_form_comes_with_the_mode_and_goes_once_pacemaker_has():
    plain = link("eth0", *OWN, Entry(SIX, 128))
    assert changes(plain, replace(HOLDING, for_failover=True)) == [
        f"address replace {A}/24 dev eth0"
    ]
    managed = link("eth0", *OWN, Entry(SIX, 128), Entry(A, 24))
    assert changes(managed, spared=[A]) == []
    assert changes(managed) == [f"address delete {A}/24 dev eth0"]


@pytest.mark.parametrize("copies", [(), (Entry(A, 32),)])
def test_pacemakers_form_is_known_when_the_last_hook_ran_with_no_lease(copies):
    ledger = Ledger({A: None}, frontend={"2001:db8::/64": "eth0"})
    assert changes(link("eth0", *OWN, *copies), ledger) == [
        f"address replace {A}/24 dev eth0",
        *(f"address delete {copy} dev eth0" for copy in copies),
    ]


@pytest.mark.parametrize(
    ("entry", "deleted"),
    [(Entry(A, 32), True), (Entry(A, 24), False), (Entry(A, 32, flags={"dynamic"}), False)],
)
def test_an_address_that_has_left_is_deleted_only_in_the_form_that_was_ours(entry, deleted):
    assert bool(changes(link("eth0", *OWN, entry), Ledger(left=(A,)))) == deleted
