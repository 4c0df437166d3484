"""On a unit: for each line of stdin, `add` or `delete` ADDRESS, and echo the line when done."""

import socket
import struct
import subprocess
import sys

(address,) = sys.argv[1:]
link = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
link.bind(("eth0", 0))
mac, packed = link.getsockname()[4], socket.inet_aton(address)
announcement = struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1) + mac + packed + bytes(6) + packed

for line in sys.stdin:
    verb = line.strip()
    subprocess.run(["ip", "address", verb, f"{address}/32", "dev", "eth0"], check=True)
    if verb == "add":
        link.sendto(announcement, ("eth0", 0x0806, 0, 0, b"\xff" * 6))
    print(verb)
