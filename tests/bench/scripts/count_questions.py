"""On Designate's host: count the UDP queries to mdns for some seconds.

Arguments: SECONDS. Prints JSON. named's queries have an EDNS record, and the charm's have none.
"""

import contextlib
import json
import socket
import sys
import time

counts, deadline = {"charm": 0, "named": 0}, time.monotonic() + float(sys.argv[1])
with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP) as copies:
    copies.settimeout(0.1)
    while time.monotonic() < deadline:
        with contextlib.suppress(TimeoutError):
            packet = copies.recv(2048)
            udp = packet[4 * (packet[0] & 15) :]
            if int.from_bytes(udp[2:4], "big") == 5354:
                counts["named" if udp[19] else "charm"] += 1
print(json.dumps(counts))
