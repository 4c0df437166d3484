"""What a new unit serves is what its source serves, record for record."""

import shlex

import pytest

from support.service import AGENT_CODE, APP, A, B, eventually, model

pytestmark = pytest.mark.full

# Every type whose names named compresses, others with names, odd owners, and many messages.
RECORDS = r"""
$TTL 60
@ SOA ns admin 1 3600 600 86400 60
@ NS ns
ns A 203.0.113.1
@ 77 MX 10 Mail
@ 77 MX 20 ns
Mail AAAA 2001:db8::25
alias CNAME Mail
old MB Mail
old MG Mail
old MR Mail
old MINFO Mail ns
1 PTR Mail
_x._tcp SRV 1 2 3 Mail
n NAPTR 1 2 "u" "sip" "" Mail
n RP Mail ns
n AFSDB 1 Mail
n HTTPS 1 Mail alpn=h2
moved DNAME alias
*.wild TXT "a \"b\"" "\000\255" ""
a\.b\032\$\;\(\@\200 TXT "odd"
odd TYPE65280 \# 2 c00c
odd TYPE65281 \# 0
child NS ns.child
ns.child A 203.0.113.2
$GENERATE 1-1500 host$ TXT "a record that is long enough to need several messages: $"
$GENERATE 1-90 many A 198.51.100.$
"""
ZONES = {
    "raw.test": ("secondary", "raw"),
    "text.test": ("secondary", "text"),
    "own.test": ("primary", "text"),
    r"0\032\.x.test": ("secondary", "raw"),
    "64/26.2.0.192.in-addr.arpa": ("secondary", "raw"),
}
MAKE = """
set -e; cd /tmp; printf %s {records} > plain
key=$(dnssec-keygen -q -a ed25519 -f KSK {name}); cat $key.key >> plain
dnssec-signzone -q -z -o {name} -f signed plain $key
named-compilezone -q -k ignore -F {format} -o /var/cache/bind/slave.{number} {name} signed
rndc addzone {quoted} '{{ type {kind}; {primaries} file "slave.{number}";
    masterfile-format {format}; check-names ignore; }};'
"""
TAMPER = """
import socket, sys
from designate_bind.zones.wire import transfers

class Link(socket.socket):
    left = int(sys.argv[1])
    def recv(self, size):
        data = super().recv(size)
        self.left -= len(data)
        return data.replace(b"enough", b"ENOUGH") if self.left < 0 else data

link = Link()
link.connect(("127.0.0.1", 53))
try:
    connection = transfers.Connection(link, transfers._peers_key())
    print(len(next(connection.transfer(["raw.test"])).records))
except transfers.Broken as error:
    print(error)
"""


@pytest.fixture(scope="module", params=["debian@12", "debian@13"])
def copied(request):
    with model(request) as service:
        service.deploy(1, A, B, base=request.param)
        for number, (name, (kind, file_format)) in enumerate(ZONES.items()):
            script = MAKE.format(
                records=shlex.quote(RECORDS),
                name=shlex.quote(name),
                quoted=shlex.quote(f'"{name}"'),
                number=number,
                kind=kind,
                format=file_format,
                primaries="primaries { 192.0.2.250 port 5354; };" * (kind == "secondary"),
            )
            service.shell(f"{APP}/0", script)
        empty = "{ type secondary; primaries { 192.0.2.250 port 5354; }; };"
        service.shell(f"{APP}/0", f"rndc addzone empty.test '{empty}'")
        service.run_start_hook(f"{APP}/0")
        service.add_unit()
        eventually(lambda: service.holders(B) == {B: [f"{APP}/1"]})
        yield service


@pytest.mark.parametrize("name", ZONES)
def test_a_signed_zone_of_many_types_arrives_whole(copied, name):
    dig = f"dig -k /etc/bind/peers.key @127.0.0.1 +noall +answer -q '{name}' -t AXFR | sort"
    source, copy = (copied.shell(f"{APP}/{number}", dig).splitlines() for number in (0, 1))
    assert len(source) > 6000
    assert copy == source


def test_the_file_of_a_primary_zone_can_be_read(copied):
    assert "10 Mail.own.test." in copied.shell(f"{APP}/1", "grep MX /var/cache/bind/slave.2")


def test_a_zone_that_the_source_has_no_data_for_is_added_all_the_same(copied):
    assert "192.0.2.250" in copied.shell(f"{APP}/1", "rndc showzone empty.test")


def test_a_change_on_the_way_is_noticed_in_any_message(copied):
    def transfer(bytes_left_alone):
        python = shlex.join(["python3", "-c", TAMPER, str(bytes_left_alone)])
        return copied.shell(f"{APP}/0", f"cd {AGENT_CODE}; {python}")

    assert int(transfer(10**9)) > 6000
    assert transfer(0) == transfer(200_000) == "The TSIG signature fails to verify."
