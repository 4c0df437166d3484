"""Each of BIND's options, as a client sees it, on a server with 2,000 zones."""

import re
import subprocess

import pytest

from support.service import APP, CHARM, HEALTH_ZONE, A, eventually
from support.traffic import flood

UNIT, SERVER = f"{APP}/0", "192.0.2.101"
NEAR, FAR = "192.0.2.250", "198.51.100.250"
SECRET = "c2VjcmV0IG9mIHRoZSB0ZXN0cw=="
DEFAULTS = dict.fromkeys(
    ("allowed_nets", "allowed_recursion_nets", "allow_transfer_nets", "forwarders"), ""
) | dict.fromkeys(("recursion", "disable-dnssec-validation", "debug", "hide-identity"), False)
DEFAULTS |= dict.fromkeys(("secondaries", "transfer-key", "extra-options", "extra-config"), "")
DEFAULTS["rate-limit"] = 0

LOCAL = rf"""
printf '$TTL 60\n@ SOA ns. admin. 1 1 1 1 1\n@ NS ns.\n' > /etc/bind/db.test
for n in $(seq 2000); do
    echo "zone z$n.test {{ type primary; notify no; file \"/etc/bind/db.test\"; }};"
done > /etc/bind/named.conf.local
echo 'key ours {{ algorithm hmac-sha256; secret "{SECRET}"; }}; acl office {{ {FAR}; }};' \
    >> /etc/bind/named.conf.local
systemctl restart named
"""
LOG_NOWHERE = 'logging { channel a { file "/none/log"; }; category default { a; }; };'
# Answers every question with one unsigned A record, until its input closes.
UPSTREAM = """
import select, socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("192.0.2.250", 5353))
print("ready", flush=True)
while select.select([server, sys.stdin], [], [], 300)[0] == [server]:
    query, client = server.recvfrom(512)
    question = query[12 : query.index(0, 12) + 5]
    answer = bytes.fromhex("c00c 0001 0001 00000000 0004 cb007135") * (question[-3] == 1)
    header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, bool(answer), 0, 0, 0, 0])
    server.sendto(header + question + answer, client)
"""

IDLE_CONNECTIONS = """
import resource, socket, subprocess, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (4000, 4000))
held = [socket.create_connection((sys.argv[1], 53), 5) for _ in range(3000)]
subprocess.run(["dig", "+tcp", "+short", "+tries=1", "@" + sys.argv[1], sys.argv[2], "SOA"])
"""


@pytest.fixture(scope="module")
def server(shared):
    shared.deploy(1)
    shared.shell(UNIT, LOCAL)
    process = shared.named_pid(UNIT)
    with shared.losing_nothing_on(shared.own_address(UNIT)):
        yield shared
    assert shared.named_pid(UNIT) == process


@pytest.fixture
def upstream(server):
    command = ["lab", "-m", server.juju.model, "client", "--", "python3", "-c", UPSTREAM]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"ready\n"
        yield f"{NEAR}#5353"


def configure(server, **options):
    server.juju.config(APP, DEFAULTS | {k.replace("__", "-"): v for k, v in options.items()})
    server.settle()


def let_in(server, *query):
    query = query or ("z1.test", "SOA")
    codes = {client: server.rcode(SERVER, "-b", client, *query) for client in (NEAR, FAR)}
    assert set(codes.values()) <= {"NOERROR", "REFUSED"}
    return [client for client, code in codes.items() if code == "NOERROR"]


def main_and_full(main, *others):
    """Return a test's cases, of which `make test` plays only the first list."""
    return [*main, *(pytest.param(*case, marks=pytest.mark.full) for case in others)]


@pytest.mark.parametrize(
    ("value", "clients"),
    main_and_full(
        [("", [NEAR, FAR]), ("10.0.0.0/8, 172.16.0.0/12 198.51.100.250", [FAR])],
        ("any", [NEAR, FAR]),
        ("none", []),
        ("localhost", []),
        ("localnets", [NEAR]),
        ("!192.0.2.0/24; any", [FAR]),
        ("198/8", [FAR]),
        ("{ 10/8; { 192.0.2.250; }; }", [NEAR]),
        ("192.0.2.250;\n198.51.100.0/24;", [NEAR, FAR]),
        ("office", [FAR]),
        ("fe80::1%eth0; 192.0.2.250", [NEAR]),
    ),
)
def test_allowed_nets(server, value, clients):
    configure(server, allowed_nets=value)
    assert server.status(UNIT) == "active: Unit is ready"
    assert let_in(server) == clients


def test_a_key_in_allowed_nets(server):
    configure(server, allowed_nets="key ours")
    assert let_in(server) == []
    assert let_in(server, "-y", f"hmac-sha256:ours:{SECRET}", "z1.test", "SOA") == [NEAR, FAR]


def test_allow_transfer_nets(server):
    def copying():
        replies = {c: server.dig(SERVER, "-b", c, "z1.test", "AXFR") for c in (NEAR, FAR)}
        return [client for client, reply in replies.items() if "XFR size" in reply]

    configure(server)
    assert copying() == []
    configure(server, allow_transfer_nets="198.51.100.0/24")
    assert copying() == [FAR]


def test_recursion(server):
    configure(server)
    assert " ra" not in server.dig(SERVER, HEALTH_ZONE, "SOA").partition("flags:")[2][:16]
    assert let_in(server, "www.elsewhere.test") == []
    configure(server, recursion=True, allowed_recursion_nets="localnets")
    assert "flags: qr aa rd ra;" in server.dig(SERVER, HEALTH_ZONE, "SOA")
    assert server.status(UNIT) == "active: Unit is ready"


def test_forwarders_and_who_may_use_them(server, upstream):
    forwarding = {"forwarders": upstream, "disable__dnssec__validation": True}
    configure(server, **forwarding)
    assert server.resolve(SERVER, "www.example.org") == "203.0.113.53"
    assert let_in(server, "www.example.org") == [NEAR]
    configure(server, allowed_nets=f"!{NEAR}; any", **forwarding)
    assert let_in(server, "www.example.org") == []
    configure(
        server, allowed_recursion_nets="all", extra__config="acl all { any; };", **forwarding
    )
    assert let_in(server, "www.example.org") == [NEAR, FAR]
    assert server.status(UNIT).endswith("ready; open resolver, set allowed_recursion_nets")
    configure(server, allowed_nets=FAR, **forwarding)
    assert let_in(server, "www.example.org") == [FAR]
    configure(server, allowed_recursion_nets=NEAR, **forwarding)
    assert let_in(server, "www.example.org") == [NEAR]

    configure(server, forwarders=upstream)
    assert server.rcode(SERVER, "+time=5", "unsigned.example.org") == "SERVFAIL"


def test_debug(server):
    for debug in (True, False):
        configure(server, debug=debug)
        cursor = server.shell(UNIT, "journalctl -n0 --show-cursor").rpartition(" ")[2]
        server.shell(UNIT, "rndc reconfig; journalctl --sync")
        lines = server.shell(
            UNIT, f"journalctl -qu named -p debug..debug --after-cursor '{cursor}'"
        )
        assert bool(lines) == debug


def test_rate_limit(service):
    """In a model of its own, since the limit would cut the other model's probe short."""
    service.deploy(1)
    assert flood(service, SERVER, HEALTH_ZONE, NEAR) == {NEAR: {"full": 300}}
    assert 200 <= flood(service, SERVER, "localhost", FAR, count=900)[FAR]["full"] < 800
    assert service.dig(SERVER, "+short", "version.bind", "CH", "TXT") == ""
    assert len(service.dig(SERVER, "+short", "+notcp", "localhost", "ANY").splitlines()) == 1
    configure(service, rate__limit=10)
    drops = "journalctl --sync; journalctl -u named | grep -c 'rate limit drop'"
    logged = service.shell(UNIT, drops)
    limited = flood(service, SERVER, "localhost", NEAR, slowly=FAR)
    assert limited[NEAR]["full"] < 80 and limited[NEAR]["truncated"] > 0
    assert limited[FAR] == {"full": 5} and limited["tcp"] == {"full": 30}
    assert service.shell(UNIT, drops) == logged

    service.edit(A)
    burst = f"yes @{A} {HEALTH_ZONE} SOA +short +nocookie +ignore +tries=1 +time=1 | head -30"
    assert service.shell(UNIT, f"{burst} | dig -f - | grep -c nobody") == "30"

    own = "logging { category lame-servers { null; }; };"
    service.shell(UNIT, f"echo '{own}' > /etc/bind/named.conf.local")
    configure(service, rate__limit=10, extra__options="rate-limit { slip 0; };")
    assert service.status(UNIT).startswith("active")
    assert flood(service, SERVER, HEALTH_ZONE, NEAR)[NEAR].keys() == {"full"}


@pytest.mark.full
def test_tcp_outlasts_thousands_of_idle_connections(server):
    idle = ("python3", "-c", IDLE_CONNECTIONS, SERVER, HEALTH_ZONE)
    assert "nobody.invalid" in server.lab("client", "--", *idle)


@pytest.mark.full
def test_a_named_that_has_run_out_of_tcp_clients_says_so(server):
    server.edit(A)
    configure(server, extra__options="tcp-clients 10; tcp-initial-timeout 1200;")
    hold = "import socket, sys; held = [socket.create_connection((%r, 53)) for _ in range(20)]"
    command = ["python3", "-c", f"{hold % SERVER}; sys.stdin.read()"]
    lab = ["lab", "-m", server.juju.model, "client", "--"]
    with subprocess.Popen([*lab, *command], stdin=subprocess.PIPE):
        server.wait_for_status("blocked: named has no room for more TCP clients", UNIT)
    server.wait_for_status("active", UNIT)
    server.edit()
    configure(server)


def test_the_query_log_follows_its_option_and_can_have_a_file(server):
    to_file = 'logging { channel q { file "/var/log/named/q"; }; category queries { q; }; };'
    configure(server, extra__options="querylog yes;", extra__config=to_file)
    assert "query logging is ON" in server.shell(UNIT, "rndc status")
    server.resolve(SERVER, "logged.z1.test")
    eventually(lambda: "logged.z1.test" in server.shell(UNIT, "cat /var/log/named/q"))
    configure(server)
    assert "query logging is OFF" in server.shell(UNIT, "rndc status")


@pytest.mark.full
def test_of_two_changed_options_the_status_names_the_bad_one(server):
    configure(server, extra__options="minimal-responses yes;", extra__config=LOG_NOWHERE)
    assert server.status(UNIT).startswith("blocked: extra-config: named refuses")
    configure(server)


def test_hide_identity(server):
    address = server.own_address(UNIT)

    def told():
        names = ("version.bind", "hostname.bind", "id.server", "authors.bind")
        return [name for name in names if server.dig(address, "+short", name, "CH", "TXT")]

    configure(server)
    assert "hostname.bind" in told() and "version.bind" not in told()
    configure(server, hide__identity=True, rate__limit=1000)
    assert told() == [] and "NSID" not in server.dig(address, "+nsid", "z1.test", "SOA")
    assert server.status(UNIT) == "active: Unit is ready"


def test_secondaries_may_query_and_transfer_and_get_no_recursion(server):
    configure(server, secondaries=f"{FAR} port 5353", allowed_nets="none", recursion=True)
    assert let_in(server) == [FAR] and let_in(server, "www.elsewhere.test") == []
    assert "XFR size" in server.dig(SERVER, "-b", FAR, "z1.test", "AXFR")
    assert "Transfer failed" in server.dig(SERVER, "-b", NEAR, "z1.test", "AXFR")
    assert "Transfer failed" in server.dig(SERVER, "-b", FAR, HEALTH_ZONE, "AXFR")


def test_with_a_transfer_key_a_secondary_must_sign(server):
    def copies(client, *signed):
        return "XFR size" in server.dig(SERVER, "-b", client, *signed, "z1.test", "AXFR")

    content = {"name": "theirs", "algorithm": "hmac-sha256", "secret": SECRET}
    secret, signed = server.juju.add_secret("key", content), ("-y", f"hmac-sha256:theirs:{SECRET}")
    server.juju.grant_secret(secret, APP)
    configure(server, secondaries=FAR, transfer__key=str(secret), allow_transfer_nets=FAR)
    assert (copies(FAR, *signed), copies(FAR), copies(NEAR, *signed)) == (True, False, False)


def test_extra_text_takes_effect_and_may_replace_the_charms_tuning(server):
    configure(
        server,
        extra__options='# ours\nVersion "a; b"; transfers-out 200; /* } */ zone-statistics no',
        extra__config=f"acl far {{ {FAR}; }};"
        ' zone x.test { type primary; file "/etc/bind/db.test"; };',
        allowed_nets="far",
    )
    assert server.status(UNIT) == "active: Unit is ready"
    assert let_in(server, "x.test", "SOA") == [FAR]
    assert server.dig(SERVER, "-b", FAR, "+short", "version.bind", "CH", "TXT") == '"a; b"\n'


def test_a_blackhole_spares_the_charms_own_checks(server):
    configure(server, extra__options=f"blackhole {{ 127/8; {FAR}; }};")
    assert server.status(UNIT) == "active: Unit is ready"
    assert server.rcode(SERVER, "-b", FAR, "z1.test", "SOA") is None


@pytest.mark.parametrize(
    ("option", "value", "said"),
    main_and_full(
        [
            ("allowed_nets", 'any; }; include "other.conf"', '"}" closes nothing'),
            (
                "extra-config",
                f"key a {{ {SECRET}; }};",
                "named refuses line 1: unknown option '...'",
            ),
        ],
        ("allowed_nets", "localnet", '"localnet" is not a network'),
        ("allowed_nets", "# 10.0.0.0/8", '"# 10.0.0.0/8" lists nothing'),
        ("forwarders", "dns.example.org", '"dns.example.org" is not an IP address'),
        ("rate-limit", 1001, "1001 is out of range"),
        (
            "extra-options",
            "\nminimal-ani yes;",
            "named refuses line 2: unknown option 'minimal-ani'",
        ),
        ("extra-options", 'managed-keys-directory "/none";', "named refuses it: invalid managed"),
        (
            "extra-config",
            'zone z1.test { type primary; file "a"; };',
            "named refuses line 1: zone",
        ),
        ("extra-config", LOG_NOWHERE, "named refuses it: isc_stdio_open '/none/log' failed"),
    ),
)
def test_a_bad_value_blocks_and_leaves_named_as_it_was(server, option, value, said):
    configure(server, allowed_nets=FAR)
    files = server.shell(UNIT, "cat /etc/bind/named.conf*|md5sum")
    server.juju.config(APP, {option: value})
    server.settle()
    assert server.status(UNIT).startswith(f"blocked: {option}: {said}")
    assert server.shell(UNIT, "cat /etc/bind/named.conf*|md5sum") == files
    assert let_in(server) == [FAR]
    assert SECRET not in server.status(UNIT) + server.log()


@pytest.mark.full
def test_text_that_fails_only_at_load_keeps_named_from_no_start(service):
    def boots_with_the_last_good_text():
        service.lab("hold", UNIT)
        service.reboot(UNIT)
        eventually(lambda: service.dig(SERVER, "+short", "version.bind", "CH", "TXT") == '"a"\n')
        service.lab("release", UNIT)
        service.wait_for_status("blocked: extra-config: named refuses it", UNIT)

    service.deploy(1, config={"extra-options": 'version "a";'})
    service.juju.config(APP, {"extra-config": LOG_NOWHERE})
    service.settle()
    boots_with_the_last_good_text()

    service.shell(UNIT, "systemctl stop named")
    service.juju.config(APP, {"extra-config": LOG_NOWHERE.replace("/log", "/other")})
    service.settle()
    boots_with_the_last_good_text()


def test_notify_keys_and_limits_on_the_newer_bind_and_over_ipv6(service):
    six, outside = "2001:db8::53", "outside/0"
    service.juju.deploy(CHARM, "outside", base="debian@13", config={"debug": True})
    options = {"rate-limit": 10, "hide-identity": True, "secondaries": "2001:db8::101"}
    service.deploy(1, A, six, base="debian@13", config=options)
    service.wait_until_served()
    zone = '{ type primary; file "/etc/bind/db.designate-bind-health"; };'
    service.shell(UNIT, f"rndc addzone x.test '{zone}'")
    eventually(lambda: re.search(f"{six}#.*notify", service.shell(outside, "journalctl -u named")))
    assert flood(service, A, HEALTH_ZONE, NEAR)[NEAR]["full"] < 80

    old = service.shell(UNIT, "cat /etc/bind/rndc.key | tee /root/old.key")
    service.run(UNIT, "rotate-keys")
    service.settle()
    assert service.shell(UNIT, "cat /etc/bind/rndc.key") != old
    assert "server is up" in service.shell(UNIT, "rndc status")
    assert "server is up" not in service.shell(UNIT, "rndc -k /root/old.key status || true")
    assert service.application().message == "netplan: 2 of 2 service IPs served"
