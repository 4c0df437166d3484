"""A unit's addresses as Juju reports them: as the machine's agent saw them when it started."""

import ipaddress

from . import network
from .common import LabError


def _order(seen):
    """Juju's order. It breaks ties by the text, which can put any service IP first."""
    rank = (seen.interface.version == 6) + 2 * seen.secondary
    return rank, str(seen.interface.ip)


def _on(nic, machine):
    """What the agent saw in the NIC's subnets, on whichever device, lo included."""
    subnets = [ipaddress.ip_network(cidr) for cidr in nic.subnet.cidrs]
    return [seen for seen in machine.seen if any(seen.interface.ip in each for each in subnets)]


def network_info(unit, endpoint):
    """The answer to network-get."""
    machine, space = unit.machine, unit.app.space(endpoint)
    nics = [n for n in machine.nics if machine.model.spaces[n.subnet] == space] or machine.nics[:1]
    nic, macs = nics[0], {seen: each.mac for each in nics for seen in _on(each, machine)}
    found = sorted(macs, key=_order)
    if unit.network_fault[0] == "ghost":
        ghost = unit.network_fault[1]
        fits = [cidr for cidr in map(ipaddress.ip_network, nic.subnet.cidrs) if ghost in cidr]
        length = fits[0].prefixlen if fits else ghost.max_prefixlen
        found.insert(0, network.Seen(machine.device(nic), ipaddress.ip_interface((ghost, length))))
    if not found:
        raise LabError(f'no network config found for binding "{endpoint}"')
    links, listed = {}, []
    for seen in found:
        device, each, _ = seen
        if str(each.ip) not in listed:
            listed.append(str(each.ip))
            mac = "" if device == "lo" else macs.get(seen, nic.mac)
            link = {"mac-address": mac, "interface-name": device, "addresses": []}
            address = {"hostname": "", "value": str(each.ip), "cidr": str(each.network)}
            links.setdefault(device, link)["addresses"].append(address)
    return {
        "bind-addresses": list(links.values()),
        "egress-subnets": [str(ipaddress.ip_network(listed[0]))],
        "ingress-addresses": listed,
    }


def publish(unit, relation):
    """Write the three settings that Juju 3 keeps in each unit's relation data."""
    try:
        info = network_info(unit, relation.ends[unit.app])
    except LabError:
        return
    first = info["ingress-addresses"][0]
    settings = dict.fromkeys(("private-address", "ingress-address"), first)
    relation.bags[unit.name].update({**settings, "egress-subnets": info["egress-subnets"][0]})
