"""Run a command with four free addresses of an LXD bridge in JUJU_TEST_ADDRESSES.

    python3 lxd_addresses.py BRIDGE COMMAND...

By default LXD's DHCP may hand out the whole subnet. The addresses are then taken out of
`ipv4.dhcp.ranges` until the command ends.
"""

import ipaddress
import itertools
import json
import os
import signal
import subprocess
import sys

COUNT = 4
RANGES = "ipv4.dhcp.ranges"


def choose(config, leases):
    """Return the free addresses, and the DHCP ranges that keep them free, if any must be set."""
    if config.get("ipv4.address", "none") in ("", "none"):
        raise ValueError("has no IPv4 subnet that LXD manages; name another in LXD_BRIDGE")
    bridge = ipaddress.ip_interface(config["ipv4.address"])
    hosts = [host for host in bridge.network.hosts() if host != bridge.ip]
    taken = {lease["address"] for lease in leases} | {config.get("ipv4.dhcp.gateway")}
    ranges = [
        [ipaddress.ip_address(end.strip()) for end in text.split("-")]
        for text in config.get(RANGES, "").split(",")
        if text
    ]
    free = [
        host
        for host in hosts
        if str(host) not in taken and not any(first <= host <= last for first, last in ranges)
    ][-COUNT:]
    if len(free) < COUNT:
        raise ValueError(f"has fewer than {COUNT} free addresses outside {RANGES}; narrow that")
    return list(map(str, free)), "" if ranges else _as_ranges(sorted(set(hosts) - set(free)))


def _as_ranges(addresses):
    runs = itertools.groupby(enumerate(addresses), lambda pair: int(pair[1]) - pair[0])
    runs = ([address for _, address in run] for _, run in runs)
    return ",".join(f"{run[0]}-{run[-1]}" for run in runs)


def lxc(*words):
    return subprocess.run(["lxc", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def main(bridge, *command):
    config = json.loads(lxc("query", f"/1.0/networks/{bridge}"))["config"]
    leases = json.loads(lxc("query", f"/1.0/networks/{bridge}/leases"))
    try:
        addresses, ranges = choose(config, leases or [])
    except ValueError as error:
        return f"{bridge} {error}"
    print(f"The service IPs are {', '.join(addresses)}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the range is put back
    try:
        if ranges:
            print(f"Until the tests end, {bridge} has {RANGES}={ranges}", flush=True)
            lxc("network", "set", bridge, f"{RANGES}={ranges}")
        environment = os.environ | {"JUJU_TEST_ADDRESSES": ",".join(addresses)}
        return subprocess.run(command, env=environment).returncode
    finally:
        if ranges:
            lxc("network", "unset", bridge, RANGES)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
