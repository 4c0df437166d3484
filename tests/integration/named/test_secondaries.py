"""A real NSD as an outside secondary behind a real Designate, and the rotation of the keys."""

import base64
import re
import secrets
import shlex

import jubilant
import pytest

from support.service import APP, A, B, eventually

pytestmark = pytest.mark.full

NSD, ZONE, PORT = "recorder/0", "outside.test", 5353
FIRST, SECOND = (base64.b64encode(secrets.token_bytes(32)).decode() for _ in range(2))
# It takes a NOTIFY from the service IPs only, and never asks by itself while a test runs.
NSD_CONF = """
server:
    port: {port}
    verbosity: 2
key:
    name: "outside"
    algorithm: hmac-sha256
    secret: "{key}"
zone:
    name: "{zone}"
    min-refresh-time: 3000
    min-retry-time: 3000
"""


def key_of(value):
    return {"name": "outside", "algorithm": "hmac-sha256", "secret": value}


def admit_nsd(service, key):
    service.juju.update_secret(service.secret, key_of(key))
    service.juju.grant_secret(service.secret, APP)
    listed = f"{service.nsd_address}#{PORT}"
    service.juju.config(APP, {"secondaries": listed, "transfer-key": str(service.secret)})
    service.wait_until_served()


def start_nsd(service, key, *primaries):
    text = NSD_CONF.format(port=PORT, key=key, zone=ZONE)
    for address in primaries:
        text += f"    allow-notify: {address} outside\n    request-xfr: AXFR {address} outside\n"
    service.shell(NSD, f"echo {shlex.quote(text)} > /etc/nsd/nsd.conf; systemctl restart nsd")


def reaches_nsd(service, value):
    service.designate_api("PUT", service.record, records=[value])
    nsd = service.nsd_address
    eventually(lambda: service.dig(nsd, "-p", str(PORT), "+short", f"www.{ZONE}") == f"{value}\n")


def transfers(service, host, key=None):
    signed = f"-y hmac-sha256:outside:{key}" if key else ""
    return "XFR size" in service.shell(host, f"dig {signed} @{A} {ZONE} AXFR || true")


@pytest.fixture(scope="module")
def public(shared):
    shared.juju.deploy("recorder")
    options = {"service-ips-mode": "keepalived", "rate-limit": 1, "hide-identity": True}
    shared.deploy(2, A, config=options | {"extra-options": "minimal-any yes;"})
    shared.add_designate()
    shared.shell(NSD, "apt-get update -qq; apt-get install -qq nsd bind9-dnsutils")
    shared.nsd_address = shared.juju.status().apps["recorder"].units[NSD].public_address
    shared.record = shared.create_zone(ZONE, "203.0.113.1")
    shared.wait_until_served()
    shared.secret = shared.juju.add_secret("outside", key_of(FIRST))
    eventually(lambda: shared.resolve(A, f"www.{ZONE}"))
    return shared


def assert_keeps_secret(service, *keys):
    """No log, status, process list or file that others can read has a key."""
    told = service.log() + service.juju.cli("status", "--format=json")
    patterns = " ".join(f"-e {key}" for key in keys)
    for unit in service.units():
        told += service.shell(unit, "journalctl --no-pager; ps axww")
        told += str(service.relation(unit, "cluster"))
        places = "/etc/bind /var/lib/designate-bind /run/designate-bind /var/cache/bind /tmp"
        search = f"runuser -u nobody -- grep -rlsF {patterns} {places} || true"
        assert service.shell(unit, search) == ""
    assert [key for key in keys if key in told] == []


def test_a_secret_blocks_until_it_is_granted_and_then_only_the_listed_signer_gets_in(public):
    with public.losing_nothing_on(A, rate=1):
        listed = f"{public.nsd_address} port {PORT}"
        public.juju.config(APP, {"secondaries": listed, "transfer-key": str(public.secret)})
        public.settle()
        assert all("run juju grant-secret" in status for status in public.statuses())
        assert not transfers(public, NSD) and not transfers(public, NSD, FIRST)
        public.juju.grant_secret(public.secret, APP)
        eventually(lambda: all(status.startswith("active") for status in public.statuses()))
    assert transfers(public, NSD, FIRST)
    assert not transfers(public, NSD) and not transfers(public, NSD, SECOND)
    unlisted = public.dig(A, "-y", f"hmac-sha256:outside:{FIRST}", ZONE, "AXFR")
    assert "Transfer failed" in unlisted


def test_changes_reach_nsd_before_and_after_a_failover(public):
    admit_nsd(public, FIRST)
    start_nsd(public, FIRST, A)
    reaches_nsd(public, "203.0.113.2")
    reaches_nsd(public, "203.0.113.3")
    home = public.owner(A)
    (standby,) = public.units().keys() - {home}

    # As with the controller down, the stand-by's charm does not hear of the failover.
    with public.idling([standby], "watcher"):
        public.lab("hold", standby)
        public.lab("power-off", home)
        eventually(lambda: public.answers(A))
        reaches_nsd(public, "203.0.113.4")
        reaches_nsd(public, "203.0.113.5")
        public.lab("release", standby)

    public.lab("power-on", home)
    public.wait_until_served()
    notifiers = re.findall(r"notify for \S+ from (\S+)", public.shell(NSD, "journalctl -u nsd"))
    assert set(notifiers) == {A}


def test_a_bad_revision_changes_nothing_and_a_good_one_needs_no_restart(public):
    admit_nsd(public, FIRST)
    processes = [public.named_pid(unit) for unit in public.units()]
    public.juju.update_secret(public.secret, key_of(SECOND[:-2]))
    public.settle()
    assert all("transfer-key: the secret's key is not base64" in s for s in public.statuses())
    assert transfers(public, NSD, FIRST)
    public.juju.update_secret(public.secret, key_of(SECOND))
    public.wait_until_served()
    assert transfers(public, NSD, SECOND) and not transfers(public, NSD, FIRST)
    assert [public.named_pid(unit) for unit in public.units()] == processes
    assert_keeps_secret(public, FIRST, SECOND[:-2])


def keys_on(service, unit):
    files = service.shell(unit, "cat /etc/bind/rndc.key /etc/bind/peers.key")
    return re.findall(r'key "(\S+)".*?secret "(\S+)"', files, re.S)


def accepted(service, unit, keys):
    """Return whether the unit takes the rndc key, and the peers' key."""
    (_, rndc), (name, peers) = keys
    address, key = service.own_address(unit), f'key a {{ algorithm hmac-md5; secret "{rndc}"; }};'
    command = f"echo '{key}' > /tmp/key; rndc -k /tmp/key -s {address} status 2>&1 || true"
    copy = service.dig(address, "-y", f"hmac-sha256:{name}:{peers}", ZONE, "AXFR")
    return "server is up" in service.shell("designate/0", command), "XFR size" in copy


@pytest.mark.standin
def test_a_rotation_waits_for_all_and_outlasts_its_leader_while_zones_are_created(public):
    def create_zone():
        name = f"during{len(made)}.test."
        made.append(public.designate_api("POST", "/zones", name=name, email="a@example.org")["id"])

    leader, made = public.leader(), []
    (other,) = public.units().keys() - {leader}
    old = keys_on(public, leader)
    with pytest.raises(jubilant.TaskError, match="run this on designate-bind/leader"):
        public.run(other, "rotate-keys")

    with public.losing_nothing_on(A, rate=1):
        public.lab("hold", other)
        public.lab("hold", "designate/0")
        assert public.run(leader, "rotate-keys")["state"] == "pending"
        public.wait_for_status(f"rotating keys, waiting for {other}")
        create_zone()
        assert keys_on(public, leader)[:2] == old
        public.lab("elect", other)
        public.lab("release", other)
        create_zone()
        public.wait_for_status("waiting for the old key's grace")
        new = keys_on(public, leader)[:2]
        create_zone()  # Designate still has the old key
        for unit in (leader, other):
            assert accepted(public, unit, old) == accepted(public, unit, new) == (True, True)
        public.lab("release", "designate/0")
        public.settle()
        public.run(other, "rotate-keys", grace=0)
        create_zone()
        eventually(lambda: "rotating" not in public.application().message)
        create_zone()

    for unit in (leader, other):
        assert (accepted(public, unit, old), accepted(public, unit, new)) == (
            (False, False),
            (True, True),
        )
    for zone in made:
        eventually(lambda z=zone: public.designate_api("GET", f"/zones/{z}")["status"] == "ACTIVE")
    assert_keeps_secret(public, *(value for _, value in (*old, *new)))
    public.settle()
    assert len(set(re.findall(r"Removed revision (\d+) of the keys", public.log()))) == 3


def test_changes_reach_nsd_from_a_replaced_unit_in_netplan_mode(public):
    public.juju.config(APP, {"service-ips-mode": "netplan", "service-ips": f"{A},{B}"})
    admit_nsd(public, SECOND)
    start_nsd(public, SECOND, A)
    reaches_nsd(public, "203.0.113.6")

    old = public.owner(A)
    public.run(old, "drain")
    public.settle()
    reaches_nsd(public, "203.0.113.7")
    public.remove_unit(old)
    new = public.add_unit()
    public.wait_until_served()
    assert public.owner(A) == new
    reaches_nsd(public, "203.0.113.8")
    assert "minimal-any yes" in public.shell(new, "named-checkconf -px")
