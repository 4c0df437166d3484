"""Ask name servers at a steady rate, and count the queries that get no answer.

Prints `ready`, runs until stdin closes, then prints one JSON object; see docs/development/lab.md.
"""

import argparse
import contextlib
import ipaddress
import itertools
import json
import os
import select
import selectors
import socket
import struct
import sys
import time
from collections import Counter

LOST_AFTER = 2.0
TYPES = {"A": 1, "NS": 2, "CNAME": 5, "SOA": 6, "PTR": 12, "MX": 15, "TXT": 16, "AAAA": 28}
RCODES = dict(enumerate(["NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"]))
SO_SNDBUFFORCE, SO_RCVBUFFORCE = 32, 33


class Target:
    def __init__(self, address, flows, readable):
        self.address = address
        family = socket.AF_INET6 if ipaddress.ip_address(address).version == 6 else socket.AF_INET
        # Not connected, so that an ICMP error for one query cannot fail the next.
        self.sockets = [socket.socket(family, socket.SOCK_DGRAM) for _ in range(flows)]
        for each in self.sockets:
            each.setblocking(False)
            readable.register(each, selectors.EVENT_READ, self)
            # Queries that wait for ARP count against the send buffer.
            for option in (SO_SNDBUFFORCE, SO_RCVBUFFORCE):
                with contextlib.suppress(PermissionError):
                    each.setsockopt(socket.SOL_SOCKET, option, 8 << 20)
        self.sent = []  # The time of each query.
        self.rcodes = {}  # By index into `sent`.
        self.waiting = {}  # Query id to index.

    def send(self, question):
        index = len(self.sent)
        self.waiting[index & 0xFFFF] = index
        self.sent.append(time.time())
        header = struct.pack("!6H", index & 0xFFFF, 0, 1, 0, 0, 0)
        with contextlib.suppress(OSError):  # It then counts as lost.
            self.sockets[index % len(self.sockets)].sendto(header + question, (self.address, 53))

    def drain(self, flow):
        with contextlib.suppress(OSError):
            while True:
                reply = flow.recv(4096)
                if len(reply) < 12 or not reply[2] & 0x80:
                    continue
                index = self.waiting.pop(int.from_bytes(reply[:2], "big"), None)
                if index is not None and time.time() - self.sent[index] <= LOST_AFTER:
                    self.rcodes[index] = RCODES.get(reply[3] & 15, str(reply[3] & 15))

    def outstanding(self):
        newest = max(self.waiting.values(), default=None)
        return newest is not None and time.time() - self.sent[newest] <= LOST_AFTER

    def report(self):
        answered = sorted(self.rcodes)
        lost = [index for index in range(len(self.sent)) if index not in self.rcodes]
        first, last = (answered[0], answered[-1]) if answered else (len(self.sent), -1)
        # From the first query lost to the next one answered.
        steps = itertools.pairwise(answered)
        gaps = [self.sent[after] - self.sent[before + 1] for before, after in steps]
        return {
            "sent": len(self.sent),
            "lost": len(lost),
            "rcodes": Counter(self.rcodes.values()),
            "first_answer": self.sent[first] if answered else None,
            "last_answer": self.sent[last] if answered else None,
            "lost_after_first_answer": sum(index > first for index in lost),
            "lost_between_answers": sum(first < index < last for index in lost),
            "longest_gap": max(gaps, default=0.0),
            "lost_at": [self.sent[index] for index in lost],
        }


def listen(readable, seconds, also=()):
    """Take answers for a while; say whether stdin has closed."""
    # select can wait for less than a millisecond, but cannot take over 1,024 sockets itself.
    for source in select.select([readable, *also], [], [], max(seconds, 0))[0]:
        if source is readable:
            for key, _ in readable.select(0):
                key.data.drain(key.fileobj)
        elif not os.read(source.fileno(), 4096):
            return True
    return False


def main():
    parser = argparse.ArgumentParser(prog="lab probe", description=__doc__)
    parser.add_argument("--rate", type=float, default=50, help="queries a second on each address")
    parser.add_argument("--flows", type=int, default=1, help="source ports for each address")
    parser.add_argument("--name", default="lab.test")
    parser.add_argument("--type", type=str.upper, default="SOA", choices=TYPES)
    parser.add_argument("--max-seconds", type=float, default=600)
    parser.add_argument("addresses", nargs="+", metavar="ADDRESS")
    args = parser.parse_args()
    if args.rate <= 0 or args.flows <= 0:
        parser.error("--rate and --flows must be positive")
    readable = selectors.EpollSelector()
    try:
        targets = [Target(each, args.flows, readable) for each in dict.fromkeys(args.addresses)]
    except ValueError as error:
        parser.error(str(error))
    labels = [label.encode() for label in args.name.split(".") if label]
    question = b"".join(bytes([len(label)]) + label for label in labels)
    question += struct.pack("!BHH", 0, TYPES[args.type], 1)

    due = time.monotonic()
    end = due + args.max_seconds
    while (now := time.monotonic()) < end:
        if now >= due:
            for target in targets:
                target.send(question)
            if len(targets[0].sent) == 1:
                print("ready", flush=True)
            # After a stall, carry on at the rate rather than in a burst.
            due = max(due + 1 / args.rate, now)
        if listen(readable, min(due, end) - time.monotonic(), [sys.stdin]):
            break
    while any(target.outstanding() for target in targets):
        listen(readable, 0.05)
    print(json.dumps({target.address: target.report() for target in targets}))


if __name__ == "__main__":
    main()
