"""Signed transfers, from a server that dnspython plays."""

import random
from contextlib import nullcontext

import dns.flags
import dns.message
import dns.rrset
import dns.tsig
import pytest

from designate_bind.system.commands import HostError
from designate_bind.zones.wire import transfers
from designate_bind.zones.wire.bulk_signer import Signer

KEY, OTHER_KEY = dns.tsig.Key("peers", b"1" * 32), dns.tsig.Key("peers", b"2" * 32)
SOA = dns.rrset.from_text("a.test.", 60, "IN", "SOA", "ns. admin. 1 2 3 4 5")
WWW = dns.rrset.from_text("www.a.test.", 60, "IN", "A", "192.0.2.1")


class Server:
    """Answers in two messages. The second is signed with this key, if there is one."""

    def __init__(self, key):
        self.key, self.unread = key, b""

    def sendall(self, data):
        query = dns.message.from_wire(data[2:], keyring=KEY)
        first, second = dns.message.make_response(query), dns.message.make_response(query)
        first.answer, second.answer = [SOA], [WWW, SOA]
        self.unread = first.to_wire(multi=True, prepend_length=True)
        if self.key is None:
            second.tsig = None
        second.keyring, context = self.key, first.tsig_ctx if self.key is KEY else None
        self.unread += second.to_wire(multi=True, tsig_ctx=context, prepend_length=True)

    def recv(self, size):
        data, self.unread = self.unread[:size], self.unread[size:]
        return data


class Damaging(Server):
    def __init__(self, at):
        super().__init__(KEY)
        self.at = at

    def sendall(self, data):
        super().sendall(data)
        changed = bytearray(self.unread)
        changed[self.at % len(changed)] ^= 1
        self.unread = bytes(changed)


def transfer(server):
    return next(transfers.Connection(server, KEY).transfer(["a.test"])).records


def test_a_signed_zone_arrives_with_one_soa():
    records = transfer(Server(KEY))
    assert [record.type for record in records] == [SOA.rdtype, WWW.rdtype]


@pytest.mark.parametrize(("key", "error"), [(None, "not signed"), (OTHER_KEY, "fails to verify")])
def test_every_message_must_be_signed_with_our_key(key, error):
    with pytest.raises(transfers.Broken, match=error):
        transfer(Server(key))


@pytest.mark.parametrize("zone", ["a.test", "A.Test.", r"0/25.2.in-addr.arpa", r"a\.b.test"])
def test_dnspython_accepts_our_signed_query(zone):
    ours = Signer(KEY).query(zone, SOA.rdtype, 7)
    read = dns.message.from_wire(ours.wire, keyring=KEY)
    assert read.question == dns.message.make_query(zone, "SOA").question
    assert read.had_tsig and read.mac == ours.mac


def test_no_changed_byte_in_a_reply_changes_the_records():
    whole, refused = transfer(Server(KEY)), 0
    for at in range(400):
        try:
            assert transfer(Damaging(at)) in (whole, [])
        except transfers.Broken:
            refused += 1
    assert refused > 200


class Network:
    """A server whose zone zN has the serial N. Replies come in any order, and some come twice."""

    def __init__(self, losses):
        self.losses, self.replies, self.round_trips = losses, [], 0
        self.random, self.ids = random.Random(1), set()

    def settimeout(self, seconds):
        pass

    def send(self, data):
        reply = dns.message.make_response(dns.message.from_wire(data, keyring=KEY))
        reply.flags |= dns.flags.AA
        self.ids.add(reply.id)
        name = reply.question[0].name
        serial = int(name[0][1:])
        reply.answer = [dns.rrset.from_text(name, 60, "IN", "SOA", f"ns. admin. {serial} 2 3 4 5")]
        self.round_trips += not self.replies
        if self.losses.get(serial):
            self.losses[serial] -= 1
        else:
            self.replies += [reply.to_wire()] * self.random.choice([1, 1, 2])

    def recv(self, size):
        if not self.replies:
            raise TimeoutError
        return self.replies.pop(self.random.randrange(len(self.replies)))


def ask_serials(monkeypatch, network):
    monkeypatch.setattr(transfers, "_peers_key", lambda: KEY)
    monkeypatch.setattr(transfers.liveness, "udp_socket", lambda _: nullcontext(network))
    soas = transfers.soas([f"z{n}.test" for n in range(100)], "192.0.2.1")
    return {name: soa.serial for name, soa in soas.items()}


@pytest.mark.parametrize("first_id", [0, 2**16 - 10])
def test_each_zone_gets_its_own_serial_in_few_round_trips(monkeypatch, first_id):
    monkeypatch.setattr(transfers.random, "getrandbits", lambda _: first_id)
    network = Network(losses={3: 1, 40: 2})
    assert ask_serials(monkeypatch, network) == {f"z{n}.test": n for n in range(100)}
    assert network.round_trips < 10
    assert network.ids == {(first_id + n) % 2**16 for n in range(100)}


def test_a_serial_that_never_comes_is_an_error(monkeypatch):
    with pytest.raises(HostError, match="does not answer"):
        ask_serials(monkeypatch, Network(losses={40: 3}))
