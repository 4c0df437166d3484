"""The kernel's interfaces, addresses and routes."""

import json
import select
import socket
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from designate_bind.plan.model import Address, Mac, ip
from designate_bind.system import files
from designate_bind.system.commands import run

LO = "lo"

_SETTINGS = Path("/proc/sys/net/ipv4/conf")
_EVENTS = 0x1 | 0x10 | 0x40 | 0x100  # RTMGRP_LINK, _IPV4_IFADDR, _IPV4_ROUTE and _IPV6_IFADDR
_READING = threading.Lock()


@dataclass(frozen=True)
class Entry:
    """One line of `ip address`. An IPv4 address can have several, each with another prefix."""

    address: Address
    prefix: int
    scope: str = "global"
    peer: Address | None = None
    # As `ip` names them: secondary, dynamic, deprecated, dadfailed, noprefixroute...
    flags: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"{self.address}{f' peer {self.peer}' if self.peer else ''}/{self.prefix}"

    @property
    def has_host_prefix(self) -> bool:
        return self.prefix == ip(self.address).max_prefixlen


@dataclass(frozen=True)
class Interface:
    name: str
    index: int
    mac: Mac | None
    has_carrier: bool
    entries: tuple[Entry, ...]
    # Whether it is a member of a bridge or a bond.
    is_port: bool = False

    @cached_property
    def addresses(self) -> dict[Address, int]:
        """The addresses that other machines can reach, with their prefix lengths."""
        return {
            entry.address: entry.prefix
            for entry in self.entries
            if not ip(entry.address).is_loopback and "dadfailed" not in entry.flags
        }

    @cached_property
    def leases(self) -> set[Address]:
        return {entry.address for entry in self.entries if "dynamic" in entry.flags}


Interfaces = dict[str, Interface]


def interfaces() -> Interfaces:
    """Return the interfaces. The same object comes back until the kernel reports a change."""
    with _READING:
        if _wait_for_change(_own_events(), 0):
            _read_interfaces.cache_clear()
        return _read_interfaces()


def locate(found: Interfaces) -> dict[Address, str]:
    """Return the interface that each live address is on. A link comes before lo."""
    return {address: name for name, interface in found.items() for address in interface.addresses}


def gateways() -> list[Address]:
    found = {ip(hop["gateway"]) for _, hop in _hops() if "gateway" in hop}
    return sorted(Address(str(gateway)) for gateway in found if not gateway.is_link_local)


def borrows_source(found: Interfaces) -> bool:
    """Return whether some IPv4 route has no source address of its own, and would take lo's."""
    numbered = {name for name in found if any(ip(a).version == 4 for a in found[name].addresses)}
    return any(
        hop.get("dev", LO) not in (LO, *numbered) and "prefsrc" not in route
        for route, hop in _hops("-4")
    )


def arp_restriction(interface: str) -> str | None:
    """Return the sysctl setting that keeps the interface from answering ARP for lo, if any."""
    for name in ("all", interface):
        if int(files.read(_SETTINGS / name / "arp_ignore") or 0):
            return f"net.ipv4.conf.{name.replace('.', '/')}.arp_ignore"
    return None


def with_host_prefix(address: Address) -> str:
    return f"{address}/{ip(address).max_prefixlen}"


def link_addition(address: Address, interface: str, prefix: int) -> str:
    """Return the command that puts a service IP on a link."""
    # A deprecated address is never the source of outgoing traffic.
    flags = " nodad preferred_lft 0" if ip(address).version == 6 else ""
    return f"address replace {address}/{prefix} dev {interface}{flags}"


def deletion(entry: Entry, interface: str) -> str:
    return f"address delete {entry} dev {interface}"


def apply(commands: Iterable[str]) -> None:
    """Run `ip` commands back to back. One that fails does not stop the others."""
    if batch := "".join(f"{command}\n" for command in commands):
        with _READING:
            _read_interfaces.cache_clear()  # the kernel reports a new IPv6 address a little later
            run("ip", "-force", "-batch", "-", stdin=batch)


def delete(unwanted: Collection[Address]) -> None:
    """Delete these addresses in every form, from every interface."""
    apply(
        f"address flush to {with_host_prefix(address)} dev {interface.name}"
        for interface in (interfaces().values() if unwanted else ())
        for address in {entry.address for entry in interface.entries}.intersection(unwanted)
    )


@contextmanager
def changes() -> Iterator[Callable[[float | None], bool]]:
    """Yield a function that waits for a change of the network, and returns whether one came."""
    with _subscribe() as events:
        yield partial(_wait_for_change, events)


def _subscribe() -> socket.socket:
    events = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
    events.bind((0, _EVENTS))
    return events


_own_events = cache(_subscribe)


def _wait_for_change(events: socket.socket, seconds: float | None) -> bool:
    readable, _, _ = select.select([events], [], [], seconds)
    with suppress(OSError):  # there are no more, or there were too many to queue
        while True:
            events.recv(1, socket.MSG_DONTWAIT)
    return bool(readable)


@cache
def _read_interfaces() -> Interfaces:
    links = json.loads(run("ip", "-json", "address"))
    return {link["ifname"]: _interface(link) for link in links}


def _hops(*family: str) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    routes = json.loads(run("ip", *family, "-json", "route", "show", "table", "all"))
    return [(route, hop) for route in routes for hop in route.get("nexthops", [route])]


def _interface(link: dict[str, Any]) -> Interface:
    entries = tuple(
        Entry(
            Address(str(ip(entry["local"]))),
            entry["prefixlen"],
            entry["scope"],
            entry.get("address"),
            frozenset(flag for flag, value in entry.items() if value is True),
        )
        for entry in link.get("addr_info", [])
        if entry.get("scope") in ("global", "host") and not entry.get("temporary")
    )
    return Interface(
        name=link["ifname"],
        index=link["ifindex"],
        mac=Mac(link["address"]) if link.get("link_type") == "ether" else None,
        has_carrier="LOWER_UP" in link["flags"],
        entries=entries,
        is_port="master" in link,
    )
