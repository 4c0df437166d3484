"""Changes that must cost no query, on the old and the new systemd and netplan."""

import shlex

import pytest

from service import APP, A, B, C, eventually, model

pytestmark = pytest.mark.lab

SIX, OTHER_SIX = "2001:db8::53", "2001:db8::54"
BLINK = "ip link set eth0 down; ip link set eth0 up"
SIGNAL = "systemctl kill designate-bind@flap --signal="
RECORD_EVENTS = "systemd-run --unit=events -p StandardOutput=truncate:/run/events ip monitor"
BEHIND = "/run/designate-bind/networkd-behind.json"


@pytest.fixture(scope="module", params=["debian@12", "debian@13"])
def single(request):
    with model(request) as service:
        service.deploy(1, A, SIX, base=request.param)
        yield service


def test_adding_and_removing_addresses_loses_nothing_even_without_dhcp(single):
    unit = single.leader()
    networkd = single.shell(unit, "pidof systemd-networkd")
    with single.losing_nothing_on(single.own_address(unit), "2001:db8::101", A, SIX):
        for dhcp in ("stop", "start"):
            single.lab("dhcp", dhcp)
            single.edit(A, SIX, B, OTHER_SIX)
            single.owners(B, OTHER_SIX)
            single.edit(A, SIX)
            single.assert_gone(B, OTHER_SIX)
    # A restart costs nothing here, but takes the lease off a link that udev manages.
    assert single.shell(unit, "pidof systemd-networkd") == networkd


def test_what_others_configured_survives_an_edit(single):
    unit = single.leader()
    single.shell(
        unit,
        "ip address add 192.0.2.77/32 dev eth0; ip address add 2001:db8::77/64 dev eth0 nodad;"
        " ip route add 198.51.100.128/25 via 192.0.2.1; ip rule add from 192.0.2.77 lookup 7",
    )
    single.edit(A, SIX, B)
    single.edit(A, SIX)
    found = single.shell(unit, "ip address; ip route; ip rule")
    for text in ("192.0.2.77/32", "2001:db8::77/64", "198.51.100.128/25", "lookup 7"):
        assert text in found


def test_addresses_outlast_a_flap_a_networkd_restart_and_a_reboot_with_no_hook(single):
    unit = single.leader()
    single.edit(A, SIX, C)
    single.shell(unit, "systemctl restart systemd-networkd")  # now it knows the one to be removed
    single.edit(A, SIX, B)
    single.lab("hold", unit)
    for fault in (
        lambda: single.shell(unit, BLINK),
        lambda: single.shell(unit, "systemctl restart systemd-networkd"),
        lambda: (single.lab("power-off", unit), single.lab("power-on", unit)),
    ):
        # Nothing may wake the charm: the host has to do this by itself.
        single.shell(unit, "systemctl disable --now designate-bind.timer")
        fault()
        eventually(lambda: all(map(single.answers, (A, B, SIX))))
        eventually(lambda: single.holders(C) == {C: []}, 5)
    assert "src 192.0.2.101" in single.shell(unit, "ip route get 192.0.2.250")
    assert "src 2001:db8::101" in single.shell(unit, "ip route get 2001:db8::250")
    single.lab("release", unit)
    single.wait_until_served()


def have_networkd_read_a_third(single, unit):
    single.edit(A, SIX, C)
    single.shell(unit, "systemctl restart systemd-networkd")


@pytest.mark.parametrize("removed", ["before a quick flap", "while the link is down"])
def test_a_flap_does_not_bring_back_an_address_even_for_a_moment(single, removed):
    unit = single.leader()
    have_networkd_read_a_third(single, unit)
    single.shell(unit, "systemctl stop designate-bind.timer")
    if removed == "while the link is down":
        single.lab("hold", unit)  # a hook would give up the other addresses too
        single.shell(unit, f"ip link set eth0 down; ip address flush to {C}")
        drop = f"from host import addresses; addresses.drop(['{C}'])"
        single.shell(unit, f'cd /usr/local/lib/{APP}; python3 -c "{drop}"')
        single.edit(A, SIX, settle=False)
    else:
        single.edit(A, SIX)
        single.lab("hold", unit)
    if single.shell(unit, "systemctl --version").startswith("systemd 252"):
        eventually(lambda: "mode DORMANT" in single.shell(unit, "ip link show eth0"), 30)
    single.shell(unit, RECORD_EVENTS)
    eventually(lambda: single.shell(unit, "ip link set lo alias poke; cat /run/events"))
    single.shell(unit, BLINK)
    eventually(lambda: f"inet {A}/32" in single.shell(unit, "grep -v Deleted /run/events || true"))
    eventually(lambda: all(map(single.answers, (single.own_address(unit), A, SIX))))
    assert C not in single.shell(unit, "systemctl stop events; cat /run/events")
    assert "state UP mode DEFAULT" in single.shell(unit, "ip link show eth0")
    single.shell(unit, "systemctl start designate-bind.timer")
    single.lab("release", unit)
    single.wait_until_served()


@pytest.mark.parametrize(
    "fault",
    [
        f"{SIGNAL}STOP; {BLINK}; until ip link | grep 'state DORMANT'; do :; done; {SIGNAL}KILL",
        f"echo garbled > {BEHIND}; {BLINK}",
        f"rm {BEHIND}; {BLINK}",
        "ip link set eth0 down name other; until ip link show other | grep 'mode DEFAULT';"
        " do :; done; ip link set other name eth0 up",
    ],
    ids=["its task dies", "its note is garbled", "its note is lost", "the link is renamed"],
)
@pytest.mark.parametrize("single", ["debian@12"], indirect=True)
def test_the_gate_never_keeps_a_link_down(single, fault):
    unit = single.leader()
    have_networkd_read_a_third(single, unit)
    single.edit(A, SIX)
    eventually(lambda: "state UP mode DORMANT" in single.shell(unit, "ip link show eth0"))
    single.shell(unit, shlex.join(["timeout", "60", "sh", "-c", fault]))
    eventually(lambda: "state UP mode DEFAULT" in single.shell(unit, "ip link show eth0"))
    eventually(lambda: all(map(single.answers, (single.own_address(unit), A, SIX))))
    single.shell(unit, f"rm -f {BEHIND}; networkctl reload; ip address flush to {C}")
    single.wait_until_served()


def test_a_new_unit_takes_a_spare_and_nothing_is_lost(single):
    first = single.leader()
    single.edit(A, SIX)
    single.edit(A, SIX, B, OTHER_SIX)
    with single.losing_nothing_on(single.own_address(first), A, B, SIX, OTHER_SIX):
        new = single.add_unit()
        owners = single.owners(A, B, SIX, OTHER_SIX)
    assert owners == {A: first, SIX: first, B: new, OTHER_SIX: new}
