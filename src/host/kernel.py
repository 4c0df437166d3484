"""The kernel's interfaces, addresses and routes."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from host.system import run
from service_ips.model import Address, Mac, ip


@dataclass(frozen=True)
class Interface:
    name: str
    index: int
    mac: Mac | None
    has_carrier: bool
    # Global addresses with their prefix lengths, in the kernel's order.
    addresses: dict[Address, int]
    # IPv6 addresses that failed duplicate address detection: present, and dead for good.
    failed: tuple[Address, ...] = ()
    leases: tuple[Address, ...] = ()
    # As "address/prefix": one IPv4 address can be there with two prefixes.
    forms: tuple[str, ...] = ()


def interfaces() -> dict[str, Interface]:
    links = json.loads(run("ip", "-json", "address"))
    return {link["ifname"]: _interface(link) for link in links}


def locate(found: dict[str, Interface]) -> dict[Address, str]:
    """The name of the interface that each live address is on."""
    return {address: name for name, interface in found.items() for address in interface.addresses}


def gateways() -> list[Address]:
    routes = json.loads(run("ip", "-json", "route", "show", "table", "all"))
    hops = [hop for route in routes for hop in route.get("nexthops", [route])]
    found = {ip(hop["gateway"]) for hop in hops if "gateway" in hop}
    return sorted(Address(str(gateway)) for gateway in found if not gateway.is_link_local)


def with_host_prefix(address: Address) -> str:
    return f"{address}/{ip(address).max_prefixlen}"


def add(address: Address, interface: str, prefix: int | None = None) -> None:
    # A host prefix, and for IPv6 a deprecated address, is never the source of outgoing traffic.
    flags = ("nodad", "preferred_lft", "0") if ip(address).version == 6 else ()
    run("ip", "address", "replace", _form(address, prefix), "dev", interface, *flags)


def reshape(address: Address, interface: Interface, prefix: int | None) -> None:
    """Leave a live IPv4 address with this prefix alone, and never without one."""
    forms = [form for form in interface.forms if form.startswith(f"{address}/")]
    if ip(address).version == 6 or not forms:
        return
    if _form(address, prefix) not in forms:
        add(address, interface.name, prefix)
    for form in set(forms) - {_form(address, prefix)}:
        run("ip", "address", "delete", form, "dev", interface.name)


def delete(unwanted: Collection[Address]) -> None:
    for interface in interfaces().values() if unwanted else ():
        for address in {*interface.addresses, *interface.failed}.intersection(unwanted):
            # `flush` takes it whatever its prefix.
            run("ip", "address", "flush", "to", with_host_prefix(address), "dev", interface.name)


def _form(address: Address, prefix: int | None) -> str:
    return f"{address}/{prefix}" if prefix else with_host_prefix(address)


def _interface(link: dict[str, Any]) -> Interface:
    entries = {
        Address(str(ip(entry["local"]))): entry
        for entry in link.get("addr_info", [])
        if entry.get("scope") == "global" and not entry.get("temporary")
    }
    return Interface(
        name=link["ifname"],
        index=link["ifindex"],
        mac=Mac(link["address"]) if link.get("link_type") == "ether" else None,
        has_carrier="LOWER_UP" in link["flags"],
        addresses={a: e["prefixlen"] for a, e in entries.items() if not e.get("dadfailed")},
        failed=tuple(a for a, entry in entries.items() if entry.get("dadfailed")),
        leases=tuple(a for a, entry in entries.items() if entry.get("dynamic")),
        forms=tuple(f"{e['local']}/{e['prefixlen']}" for e in link.get("addr_info", [])),
    )
