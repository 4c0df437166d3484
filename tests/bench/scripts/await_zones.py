"""On the client: wait until a server answers for every zone named on the first line of stdin.

Arguments: ADDRESS SECONDS. Prints `silent` or `replying` for its first query, `heard` at the
first reply of any kind, and then the seconds from that to the last answer, or `inf`.
"""

import socket
import struct
import sys
import time

address, seconds = sys.argv[1:]
zones = sys.stdin.readline().split()
deadline = time.monotonic() + float(seconds)
client = socket.socket(type=socket.SOCK_DGRAM)
client.settimeout(0.05)


def ask(zone):
    """Whether the zone is served, or None if there is no reply."""
    if time.monotonic() > deadline:
        print("inf")
        sys.exit()
    name = b"".join(bytes([len(label)]) + label.encode() for label in zone.split("."))
    question = name + struct.pack("!BHH", 0, 6, 1)
    try:
        client.sendto(struct.pack("!6H", 0, 0, 1, 0, 0, 0) + question, (address, 53))
        while not (reply := client.recv(512))[12:].startswith(question):
            pass  # a late reply about an earlier zone
    except OSError:
        return None
    return reply[3] & 15 == 0 and reply[7] > 0


print("silent" if ask(zones[0]) is None else "replying")
while ask(zones[0]) is None:
    pass
heard = time.monotonic()
print("heard")
for zone in zones:
    while not ask(zone):
        time.sleep(0.05)
print(time.monotonic() - heard)
