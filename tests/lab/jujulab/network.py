"""A model's subnets. The controller's own network namespace is their switch and gateway."""

import contextlib
import ipaddress
import itertools
import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from .common import LabError
from .router import Router
from .system import ip, run

FIRST_LEASE, LAST_LEASE, CONTROLLER, CLIENT = 101, 248, 249, 250
TENTATIVE = 0x40


class Subnet(NamedTuple):
    space: str
    number: int
    prefix4: str
    prefix6: str = ""

    @property
    def cidrs(self):
        return self.addresses(0)

    @property
    def bridge(self):
        return f"br{self.number}"

    def addresses(self, host):
        six = [f"{self.prefix6}{host or ''}/64"] if self.prefix6 else []
        return [f"{self.prefix4}{host}/24", *six]

    def mac(self, host):
        return f"02:00:00:00:{self.number:02x}:{host:02x}"


SUBNETS = [Subnet("alpha", 0, "192.0.2.", "2001:db8::"), Subnet("frontend", 1, "198.51.100.")]
SPACES = {subnet.space: subnet for subnet in SUBNETS}


class Nic(NamedTuple):
    name: str
    subnet: Subnet
    host: int

    @property
    def mac(self):
        return self.subnet.mac(self.host)

    @property
    def addresses(self):
        return self.subnet.addresses(self.host)


def address(text):
    try:
        return ipaddress.ip_address(text)
    except ValueError as error:
        raise LabError(str(error), 2) from None


class Seen(NamedTuple):
    device: str
    interface: ipaddress.IPv4Interface | ipaddress.IPv6Interface
    secondary: bool = False


def addresses(listing):
    """Return the usable addresses in `ip -json address`, but no link-local or loopback ones."""
    found = [
        Seen(
            link["ifname"],
            ipaddress.ip_interface((item["local"], item["prefixlen"])),
            item.get("secondary", False),
        )
        for link in json.loads(listing)
        for item in link["addr_info"]
        if item["scope"] != "link" and not item.get("tentative")
    ]
    return [seen for seen in found if not seen.interface.ip.is_loopback]


def glance(pid):
    """The usable global addresses in a process's namespace. It starts no command, so is quick."""
    try:
        four, six = (Path(f"/proc/{pid}/net/{n}").read_text() for n in ("fib_trie", "if_inet6"))
    except OSError:  # The host has just been switched off.
        return []
    found = set(re.findall(r"-- (\S+)\n(?: +/.*\n)*? +/32 host LOCAL", four))
    found = {text for text in found if not text.startswith("127.")}
    for digits, _, _, scope, flags, _ in map(str.split, six.splitlines()):
        if scope == "00" and not int(flags, 16) & TENTATIVE:
            found.add(str(ipaddress.IPv6Address(int(digits, 16))))
    return sorted(found)


def _configure(device, cidrs):
    added = [f"address add {cidr} dev {device}{' nodad' * (':' in cidr)}" for cidr in cidrs]
    return [*added, f"link set dev {device} up"]


class Network:
    def __init__(self, directory):
        self.directory = directory
        self.leases = {subnet: itertools.count(FIRST_LEASE) for subnet in SUBNETS}
        self.serial = itertools.count(1)
        self.ports = {}
        self.dnsmasq = None
        self.secured = {}  # A namespace to the addresses that its ports let out.
        self.dropping = {}  # A namespace to the nft match for the packets that its ports lose.
        self.router = Router(directory / "router", SUBNETS)
        self.spared = None  # A real controller's address. No fault cuts a host off from it.
        for subnet in SUBNETS:
            ip(
                f"link add name {subnet.bridge} address {subnet.mac(1)} "
                "type bridge mcast_snooping 0",
                *_configure(subnet.bridge, subnet.addresses(1)),
            )
        for switch in ("ipv4/ip_forward", "ipv6/conf/all/forwarding"):
            Path("/proc/sys/net", switch).write_text("1")
        nics = [Nic(f"eth{subnet.number}", subnet, CLIENT) for subnet in SUBNETS]
        self.plug("client", [(nic.name, nic.subnet, nic.mac) for nic in nics])
        lines = [line for nic in nics for line in _configure(nic.name, nic.addresses)]
        ip("link set dev lo up", *lines, namespace="client")
        self.start_dhcp()

    def new_nic(self, name, subnet):
        host = next(self.leases[subnet])
        if host > LAST_LEASE:
            raise LabError(f"no leases left on {subnet.cidrs[0]}")
        return Nic(name, subnet, host)

    def plug(self, namespace, cables):
        """Make a namespace, with an interface for each (name, subnet, MAC)."""
        ports = self.ports[namespace] = [f"port{next(self.serial)}" for _ in cables]
        ip(f"netns add {namespace}")
        # Keep IPv6's duplicate check, but not the random wait before it.
        delay = "/proc/sys/net/ipv6/conf/default/router_solicitation_delay"
        run("nsenter", f"--net=/run/netns/{namespace}", "tee", delay, stdin="0")
        for port, (name, subnet, mac) in zip(ports, cables, strict=True):
            ip(
                f"link add name {port} type veth peer name {name} address {mac} netns {namespace}",
                f"link set dev {port} master {subnet.bridge} up",
            )
        if namespace in self.secured or namespace in self.dropping:
            self._filter()

    def attach(self, host, subnet, make):
        """Give a host one more port, which `make` creates from a name. Return what it returns."""
        port = f"port{next(self.serial)}"
        made = make(port)
        ip(f"link set dev {port} master {subnet.bridge} up")
        self.ports.setdefault(host, []).append(port)
        if host in self.secured or host in self.dropping:
            self._filter()
        return made

    def detach(self, host):
        """Delete those of a host's ports that have not gone with it."""
        for port in self.ports.pop(host):
            with contextlib.suppress(LabError):
                ip(f"link delete dev {port}")

    def secure(self, namespace, allowed):
        """Turn Neutron's port security on, with these addresses, or off with None."""
        self.secured.pop(namespace, None)
        if allowed is not None:
            self.secured[namespace] = allowed
        self._filter()

    def drop(self, namespace, match):
        """Lose the packets to and from a host that match, or with None stop losing any."""
        self.dropping.pop(namespace, None)
        if match is not None:
            self.dropping[namespace] = match
        self._filter()

    def _filter(self):
        rules = []
        for namespace, allowed in self.secured.items():
            four = ", ".join(str(each) for each in allowed if each.version == 4)
            six = [each for each in allowed if each.version == 6]
            sources = ", ".join(["::", "fe80::/10", *map(str, six)])
            # The target of a neighbour advertisement, which this nft has no name for.
            foreign = ["@th,64,16 != 0xfe80", *(f"@th,64,128 != {int(each):#x}" for each in six)]
            for port in self.ports.get(namespace, ()):
                checks = (
                    "ip saddr 0.0.0.0 udp dport 67 accept",
                    f"ip saddr != {{ {four} }} drop",
                    f"arp saddr ip != {{ {four} }} drop",
                    f"ip6 saddr != {{ {sources} }} drop",
                    f"icmpv6 type nd-neighbor-advert {' '.join(foreign)} drop",
                )
                rules += [f"iifname {port} {check}" for check in checks]
        inbound = []
        if self.spared:
            fields = ("ip saddr", "ip daddr", "arp saddr ip", "arp daddr ip")
            inbound = [f"{field} {self.spared} accept" for field in fields]
            rules += inbound
        for namespace, match in self.dropping.items():
            for port in self.ports.get(namespace, ()):
                rules.append(f"iifname {port} {match} drop")
                inbound.append(f"oifname {port} {match} drop")
        table = "table bridge ports {\n"
        for hook, lines in (("prerouting", rules), ("postrouting", inbound)):
            chain = "\n".join([f"type filter hook {hook} priority 0", *lines])
            table += f"chain at_{hook} {{\n{chain}\n}}\n"
        table += "}\n"
        run("nft", "-f", "-", stdin=f"flush ruleset\n{table}")

    def unplug(self, namespace):
        ports = self.ports.pop(namespace)
        ip(*(f"link delete dev {port}" for port in ports), f"netns delete {namespace}")

    def start_dhcp(self):
        if self.dnsmasq:
            return
        lines = ["port=0", "no-ping", "dhcp-authoritative", "leasefile-ro", "log-facility=-"]
        for subnet in SUBNETS:
            lines.append(f"dhcp-range={subnet.prefix4}0,static,255.255.255.0,12h")
            for host in range(FIRST_LEASE, CONTROLLER + 1):
                lines.append(f"dhcp-host={subnet.mac(host)},{subnet.prefix4}{host}")
        conf = self.directory / "dnsmasq.conf"
        conf.write_text("\n".join(lines) + "\n")
        self.dnsmasq = subprocess.Popen(["dnsmasq", "--no-daemon", f"--conf-file={conf}"])

    def stop_dhcp(self):
        if self.dnsmasq:
            self.dnsmasq.kill()
            self.dnsmasq.wait()
            self.dnsmasq = None

    def add_stranger(self, held):
        if f"stranger-{held}" in self.ports:
            raise LabError(f"a stranger already holds {held}")
        for subnet in SUBNETS:
            for cidr in map(ipaddress.ip_network, subnet.cidrs):
                if held in cidr:
                    mac = "02:00:00:01:{:02x}:{:02x}".format(*divmod(next(self.serial), 256))
                    self.plug(f"stranger-{held}", [("eth0", subnet, mac)])
                    lines = _configure("eth0", [f"{held}/{cidr.prefixlen}"])
                    ip(*lines, namespace=f"stranger-{held}")
                    return mac
        raise LabError(f"{held} is on none of the lab's subnets")

    def remove_stranger(self, held):
        if f"stranger-{held}" not in self.ports:
            raise LabError(f"no stranger holds {held}")
        self.unplug(f"stranger-{held}")
