"""A short burst of like queries from the lab's client."""

import json

from support.service import APP, HEALTH_ZONE

NEAR = "192.0.2.250"
# Sends its queries in a second. Beside them, it may send 5 from another address and 30 over TCP.
_FLOOD = """
import collections, json, socket, sys, time
server, zone, source, slowly, total = sys.argv[1:]
name = b"".join(bytes([len(label)]) + label.encode() for label in zone.split("."))
query = bytes.fromhex("0001 0000 0001 0000 0000 0000") + name + bytes.fromhex("00 0006 0001")
counts, sockets = collections.defaultdict(collections.Counter), {}
for address in filter(None, (source, slowly)):
    sockets[address] = socket.socket(type=socket.SOCK_DGRAM)
    sockets[address].setsockopt(socket.SOL_SOCKET, 33, 2**22)  # SO_RCVBUFFORCE
    sockets[address].bind((address, 0))
    sockets[address].settimeout(1)

def count(who, reply):
    counts[who]["truncated" if reply[2] & 2 else "full" if reply[7] else "empty"] += 1

start = time.monotonic()
for number in range(int(total)):
    time.sleep(max(0, start + number / int(total) - time.monotonic()))
    sockets[source].sendto(query, (server, 53))
    if slowly and number % 60 == 0:
        sockets[slowly].sendto(query, (server, 53))
    if slowly and number % 10 == 0:
        with socket.create_connection((server, 53), 5, (source, 0)) as tcp:
            tcp.sendall(len(query).to_bytes(2, "big") + query)
            count("tcp", tcp.makefile("rb").read(14)[2:])
for address, udp in sockets.items():
    try:
        for _ in range(int(total)):
            count(address, udp.recv(512))
    except TimeoutError:
        pass
print(json.dumps(counts))
"""


def flood(service, server, zone, source, slowly="", count=300):
    """Return how many replies were full, truncated or empty, for each source and for "tcp"."""
    command = ("python3", "-c", _FLOOD, server, zone, source, slowly, str(count))
    return json.loads(service.lab("client", "--", *command))


def assert_a_flood_moves_nothing(service, *addresses):
    """The client is on the units' subnet and asks what they ask, for longer than they need."""
    service.juju.config(APP, {"rate-limit": 1})
    service.settle()
    owners, since = service.owners(*addresses), len(service.log())
    for _ in range(15):
        seen = flood(service, addresses[0], HEALTH_ZONE, NEAR)[NEAR]
        assert seen.get("full", 0) < 80
        assert service.holders(*addresses) == {a: [unit] for a, unit in owners.items()}
    assert "Status of" not in service.log()[since:]
    service.juju.config(APP, reset="rate-limit")
    service.settle()
