"""Each of BIND's options, as a client sees it, on a server with 2,000 zones."""

import subprocess

import pytest

from support.service import APP, HEALTH_ZONE

pytestmark = pytest.mark.lab

UNIT, SERVER = f"{APP}/0", "192.0.2.101"
NEAR, FAR = "192.0.2.250", "198.51.100.250"
SECRET = "c2VjcmV0IG9mIHRoZSB0ZXN0cw=="
DEFAULTS = dict.fromkeys(
    ("allowed_nets", "allowed_recursion_nets", "allow_transfer_nets", "forwarders"), ""
) | dict.fromkeys(("recursion", "disable-dnssec-validation", "debug"), False)

LOCAL = rf"""
printf '$TTL 60\n@ SOA ns. admin. 1 1 1 1 1\n@ NS ns.\n' > /etc/bind/db.test
for n in $(seq 2000); do
    echo "zone z$n.test {{ type primary; notify no; file \"/etc/bind/db.test\"; }};"
done > /etc/bind/named.conf.local
echo 'key ours {{ algorithm hmac-sha256; secret "{SECRET}"; }}; acl office {{ {FAR}; }};' \
    >> /etc/bind/named.conf.local
systemctl restart named
"""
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


@pytest.fixture(scope="module")
def server(shared):
    shared.deploy(1)
    shared.shell(UNIT, LOCAL)
    process = shared.named_pid(UNIT)
    with shared.losing_nothing_on(SERVER):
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


@pytest.mark.parametrize(
    ("value", "clients"),
    [
        ("", [NEAR, FAR]),
        ("any", [NEAR, FAR]),
        ("none", []),
        ("localhost", []),
        ("localnets", [NEAR]),
        ("!192.0.2.0/24; any", [FAR]),
        ("198/8", [FAR]),
        ("{ 10/8; { 192.0.2.250; }; }", [NEAR]),
        ("192.0.2.250;\n198.51.100.0/24;", [NEAR, FAR]),
        ("10.0.0.0/8, 172.16.0.0/12 198.51.100.250", [FAR]),
        ("office", [FAR]),
        ("fe80::1%eth0; 192.0.2.250", [NEAR]),
    ],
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
    assert let_in(server, "www.example.org") == [NEAR, FAR]
    assert (
        server.status(UNIT) == "active: Unit is ready; open resolver, set allowed_recursion_nets"
    )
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


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("allowed_nets", 'any; }; include "other.conf"', '"}" closes nothing'),
        ("allowed_nets", "localnet", '"localnet" is not a network'),
        ("allowed_nets", "# 10.0.0.0/8", '"# 10.0.0.0/8" lists nothing'),
        ("forwarders", "dns.example.org", '"dns.example.org" is not an IP address'),
    ],
)
def test_a_bad_value_blocks_and_leaves_named_as_it_was(server, option, value, said):
    configure(server, allowed_nets=FAR)
    files = server.shell(UNIT, "cat /etc/bind/named.conf*|md5sum")
    server.juju.config(APP, {option: value})
    server.settle()
    assert server.status(UNIT).startswith(f"blocked: {option}: {said}")
    assert server.shell(UNIT, "cat /etc/bind/named.conf*|md5sum") == files
    assert let_in(server) == [FAR]
