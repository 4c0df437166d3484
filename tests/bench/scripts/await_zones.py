"""On the client: wait until a server answers for every zone named on the first line of stdin.

Arguments: ADDRESS SECONDS [SERVICE_IP]. Prints `silent` or `replying` for its first query, `heard`
at the first reply of any kind, and then the seconds from that to the last answer, or `inf`. With a
service IP, it then prints the seconds until the same server answers there too.
"""

import socket
import struct
import sys
import time

address, seconds, *service_ips = sys.argv[1:]
zones = sys.stdin.readline().split()
deadline = time.monotonic() + float(seconds)
client = socket.socket(type=socket.SOCK_DGRAM)
client.settimeout(0.05)


def exchange(server, name, kind, record_class):
    if time.monotonic() > deadline:
        print("inf")
        sys.exit()
    packed = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    question = packed + struct.pack("!BHH", 0, kind, record_class)
    try:
        client.sendto(struct.pack("!6H", 0, 0, 1, 0, 0, 0) + question, (server, 53))
        while True:  # skip late replies to earlier queries
            reply, (sender, _) = client.recvfrom(512)
            if sender == server and reply[12:].startswith(question):
                return reply
    except OSError:
        return None


def ask(zone):
    """Whether the zone is served, or None if there is no reply."""
    reply = exchange(address, zone, 6, 1)
    return reply and reply[3] & 15 == 0 and reply[7] > 0


def identity(server):
    reply = exchange(server, "hostname.bind", 16, 3)
    return reply if reply and reply[7] else None


print("silent" if ask(zones[0]) is None else "replying")
while ask(zones[0]) is None:
    pass
heard = time.monotonic()
print("heard")
for zone in zones:
    while not ask(zone):
        time.sleep(0.05)
print(time.monotonic() - heard)
for service_ip in service_ips:
    while not (there := identity(service_ip)) or there != identity(address):
        time.sleep(0.05)
    print(time.monotonic() - heard)
