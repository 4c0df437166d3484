"""What the released charms stored on a machine opens, and is moved to today's form once."""

import json

import pytest

from designate_bind.agent import migrations
from designate_bind.network import iproute, ledger, netplan
from designate_bind.network.iproute import Entry, Interface
from designate_bind.network.netplan_text import OURS
from designate_bind.system import files, paths, systemd, unit_flags
from designate_bind.zones import deleted_zones, exchange

A, B = "192.0.2.10", "192.0.2.20"
PRIMARY = {"section": "ethernets", "id": "primary"}
ON_THE_LINK = f"network:\n  ethernets:\n    primary:\n      addresses:\n      - {A}/32\n"
GENERATED = f"[Network]\nDHCP=ipv4\nAddress={A}/32\nAddress={B}/32\n"


@pytest.fixture
def ip(disk, systemctl, monkeypatch):
    """A machine that has A on its link. Return the `ip` commands that it is given."""
    ran, entries = [], (Entry("192.0.2.101", 24), Entry(A, 32))
    links = {
        "lo": Interface("lo", 1, None, True, ()),
        "eth0": Interface("eth0", 2, "52:54:00:00:00:01", True, entries),
    }
    monkeypatch.setattr(iproute, "interfaces", lambda: links)
    monkeypatch.setattr(iproute, "apply", ran.extend)
    monkeypatch.setattr(iproute, "arp_restriction", lambda _: None)
    monkeypatch.setattr(netplan, "is_safe", lambda _: True)
    monkeypatch.setattr(netplan, "FILE", disk / "etc/netplan" / netplan.FILE.name)
    monkeypatch.setattr(netplan, "_GENERATED", disk / "generated" / netplan._GENERATED.name)
    return ran


def stored(path, **fields):
    files.write(path, json.dumps({"format": 1, **fields}))


def test_af41f29s_addresses_move_from_the_link_to_lo(ip, disk):
    stored(paths.LEDGER, addresses={A: PRIMARY}, settled=True, pacemakers=[])
    stored(paths.RUNTIME / "networkd-behind.json", flaps={"eth0": 2}, removed=[B])
    files.write(netplan.FILE, ON_THE_LINK)
    files.write(generated := disk / "generated/10-netplan-primary.network", GENERATED)
    migrations.run_pending()
    added, deleted = f"address add {A}/32 dev lo scope global", f"address delete {A}/32 dev eth0"
    assert ip.index(added) < ip.index(deleted)
    assert ledger.load() == ledger.Ledger({A: OURS}, left=(B,))
    assert netplan.is_stored([A]) and list(netplan.FILE.parent.iterdir()) == [netplan.FILE]
    assert generated.read_text() == "[Network]\nDHCP=ipv4\n"


def test_what_9b0efd4_knew_networkd_to_remember_is_still_known(ip):
    stored(paths.LEDGER, addresses={}, left_lo=[B], left_link={A: PRIMARY})
    migrations.run_pending()
    assert ledger.load().left == (A, B)
    assert f"address delete {A}/32 dev eth0" in ip


def test_a_machine_with_nothing_on_a_link_is_left_as_it_is(ip):
    stored(paths.LEDGER, addresses={B: vars(OURS)}, left_lo=[], left_link={})
    before = paths.LEDGER.read_text()
    migrations.run_pending()
    assert (ip, paths.LEDGER.read_text()) == ([], before)


def test_the_timer_and_the_tasks_go(ip, systemctl):
    names = ("designate-bind.timer", "designate-bind@.service", "designate-bind-gate@.service")
    old = [systemd.UNITS / n for n in (*names, "sysinit.target.wants/designate-bind@boot.service")]
    for path in (*old, code := paths.CODE / "host/tasks.py"):
        files.write(path, "")
    migrations.run_pending()
    assert [path for path in (*old, code) if path.exists()] == []
    assert systemctl[0] == "disable --now designate-bind.timer"


def test_a_step_runs_again_only_if_it_has_failed(ip, systemctl, monkeypatch):
    stored(paths.LEDGER, addresses={A: PRIMARY})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(netplan, "store", lambda *_: 1 / 0)
        migrations.run_pending()
    systemctl.clear()
    migrations.run_pending()
    assert (ledger.load().addresses, systemctl) == ({A: OURS}, ["stop designate-bind@*"])

    stored(paths.LEDGER, addresses={A: PRIMARY})
    ip.clear()
    migrations.run_pending()
    assert ip == []


def test_a_unit_that_was_serving_is_level_until_its_named_restarts(disk, monkeypatch):
    monkeypatch.setattr(exchange, "named_pid", lambda: "7")
    migrations.open_gate()
    assert not exchange.is_level()
    unit_flags.save(unit_flags.UnitFlags(seeded=True))
    migrations.open_gate()
    assert exchange.is_level()
    exchange.save_brief(exchange.Brief())
    monkeypatch.setattr(exchange, "named_pid", lambda: "8")
    migrations.open_gate()
    assert not exchange.is_level()


def test_the_deletions_that_an_earlier_release_stored_still_count(disk):
    stored(paths.DELETED_ZONES, zones={"a.test": "slave.a.test.1"})
    assert deleted_zones.load() == {"slave.a.test.1": 0}
