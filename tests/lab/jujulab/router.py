"""The gateway as a BGP router: a real BIRD or FRR, from the hosts' package archive."""

import json
import subprocess
from pathlib import Path

from . import images
from .system import ip, run

OWN_AS, UNITS_AS = 64512, 64513
# What the client reaches through the router.
ROUTED = {"203.0.113.0/24": "192.0.2.1", "2001:db8:53::/64": "2001:db8::1"}
_BASE = "debian@12"
_INSTALL = """
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
apt-get -q update; DEBIAN_FRONTEND=noninteractive apt-get -qy install "$1"
mkdir -p /run/bird; install -d -m 777 /run/frr
"""
_SETTINGS = {
    # Spread flows by their ports too, and keep the client from bypassing the router.
    "ipv4/fib_multipath_hash_policy": "1",
    "ipv6/fib_multipath_hash_policy": "1",
    **{f"ipv4/conf/{name}/send_redirects": "0" for name in ("all", "br0", "br1")},
}
_IGNORE_REDIRECTS = "/proc/sys/net/ipv6/conf/eth0/accept_redirects"


def _bird(subnets, password, bfd, rejects):
    text = "router id 192.0.2.1; log stderr all; protocol device { }\n"
    text += 'protocol bfd { interface "*" { interval 100 ms; multiplier 3; }; }\n' * bfd
    for family in ("ipv4", "ipv6"):
        text += f"protocol kernel {{ merge paths on; {family} {{ export all; }}; }}\n"
    channel = f"{{ import {'none' if rejects else 'all'}; export none; }};"
    for number, (own, cidr) in enumerate(subnets):
        text += f"""protocol bgp {{
            local {own} as {OWN_AS}; neighbor range {cidr} as {UNITS_AS};
            dynamic name "unit{number}_"; error wait time 1, 2; ipv4 {channel} ipv6 {channel}
            {"bfd on;" * bfd} {f'password "{password}";' if password else ""}
        }}\n"""
    return text


def _frr(subnets, password, bfd, rejects):
    lines = [f"router bgp {OWN_AS}", "bgp router-id 192.0.2.1", "neighbor units peer-group"]
    lines.append(f"neighbor units remote-as {UNITS_AS}")
    lines += ["no bgp ebgp-requires-policy"] * (not rejects)
    lines += [f"neighbor units password {password}"] * bool(password)
    lines += ["neighbor units bfd", "neighbor units bfd profile fast"] * bfd
    lines += [f"bgp listen range {cidr} peer-group units" for _, cidr in subnets]
    lines += ["address-family ipv6 unicast", "neighbor units activate"]
    fast = "bfd\n profile fast\n  receive-interval 100\n  transmit-interval 100\n"
    return fast * bfd + "\n".join(lines) + "\n"


_FILE = "/etc/router.conf"
_FRR = [(f"/usr/lib/frr/{name}", "-P0", "-f/dev/null") for name in ("zebra", "bfdd", "bgpd")]
_LOAD_FRR = f"""
for _ in $(seq 300); do
    [ $(vtysh -c 'show daemons' | wc -w) = {len(_FRR)} ] && exec vtysh -f {_FILE}; sleep 0.1
done; exit 1
"""
# For each: its package, its configuration, its daemons, and what to run once they have started.
PROGRAMS = {
    "bird": ("bird2", _bird, [("bird", "-f", "-c", _FILE)], f"bird -p -c {_FILE}"),
    "frr": ("frr", _frr, _FRR, _LOAD_FRR),
}


class Router:
    def __init__(self, directory, subnets):
        self.directory, self.root, self.daemons = directory, directory / "root", []
        self.subnets = [
            (own.partition("/")[0], cidr)
            for subnet in subnets
            for own, cidr in zip(subnet.addresses(1), subnet.cidrs, strict=True)
        ]

    def start(self, program, text, *settings):
        """Run the program with this configuration, or else with one for these settings."""
        self.stop()
        if not self.root.exists():
            self._prepare()
        package, configure, daemons, last_step = PROGRAMS[program]
        inside = ("chroot", self.root)
        run(*inside, "sh", "-ec", _INSTALL, "-", package)
        (self.root / _FILE[1:]).write_text(text or configure(self.subnets, *settings))
        self.daemons = [subprocess.Popen([*inside, *command]) for command in daemons]
        run(*inside, "sh", "-c", last_step)

    def stop(self):
        while self.daemons:
            daemon = self.daemons.pop()
            daemon.terminate()
            daemon.wait()

    def _prepare(self):
        for name in ("root", "upper", "work"):
            (self.directory / name).mkdir(parents=True)
        layers = f"lowerdir={images.root(_BASE)},upperdir={self.directory}/upper"
        options = f"{layers},workdir={self.directory}/work"
        run("mount", "-t", "overlay", "-o", options, "overlay", self.root)
        run("mount", "--bind", "-o", "ro", images.archive(_BASE), self.root / "srv/archive")
        run("mount", "-t", "proc", "proc", self.root / "proc")
        for name, value in _SETTINGS.items():
            Path("/proc/sys/net", name).write_text(value)
        run("nsenter", "--net=/run/netns/client", "tee", _IGNORE_REDIRECTS, stdin="0")
        ip(*(f"route add {cidr} via {via}" for cidr, via in ROUTED.items()), namespace="client")


def routes():
    """Return each address that the gateway has learnt, with its next hops."""
    found = json.loads(run("ip", "-json", "route", "show", "table", "all"))
    return {
        route["dst"]: sorted({hop["gateway"] for hop in route.get("nexthops", [route])})
        for route in found
        if route.get("protocol") in ("bird", "bgp") and route.keys() & {"gateway", "nexthops"}
    }
