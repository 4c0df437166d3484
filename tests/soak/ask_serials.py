"""Runs on the lab's client: for each line of addresses and zones, print what each address serves.

A line is the JSON of [addresses, zones]. The reply has, by address and zone, the serial, or null
if the address answers without the zone. A zone that got no answer in three tries is left out.
"""

import json
import select
import socket
import sys
import time
from contextlib import ExitStack, suppress

import dns.flags
import dns.message

TRIES, SECONDS = 3, 1


def serial_in(reply):
    is_served = reply.flags & dns.flags.AA and reply.answer
    return reply.answer[0][0].serial if is_served else None


def ask(addresses, zones):
    found = {address: {} for address in addresses}
    with ExitStack() as stack:
        links = {}
        for address in addresses:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            links[stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))] = address
        for _ in range(TRIES):
            for link, address in links.items():
                for zone in set(zones) - found[address].keys():
                    query = dns.message.make_query(zone, "SOA", flags=0)
                    with suppress(OSError):  # nobody answers ARP
                        link.sendto(query.to_wire(), (address, 53))
            deadline = time.monotonic() + SECONDS
            while any(len(served) < len(zones) for served in found.values()):
                ready = select.select(links, [], [], max(deadline - time.monotonic(), 0))[0]
                if not ready:
                    break
                for link in ready:
                    reply = dns.message.from_wire(link.recv(4096))
                    zone = reply.question[0].name.to_text(omit_final_dot=True)
                    found[links[link]][zone] = serial_in(reply)
    return found


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(ask(*json.loads(line))), flush=True)
