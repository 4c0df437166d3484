"""Signed transfers, from a server that dnspython plays."""

import dns.message
import dns.rrset
import dns.tsig
import pytest

from designate_bind.bind import transfers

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


def test_a_signed_zone_arrives_with_one_soa():
    records = transfers.Connection(Server(KEY), KEY).transfer("a.test")
    assert [record.type for record in records] == [SOA.rdtype, WWW.rdtype]


@pytest.mark.parametrize(("key", "error"), [(None, "not signed"), (OTHER_KEY, "fails to verify")])
def test_every_message_must_be_signed_with_our_key(key, error):
    with pytest.raises(transfers.Broken, match=error):
        transfers.Connection(Server(key), KEY).transfer("a.test")
