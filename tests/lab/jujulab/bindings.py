"""A unit's addresses as Juju reports them, with Juju's habit of putting a service IP first."""

import ipaddress

from .common import LabError


def _is_single(interface):
    return interface.network.num_addresses == 1


def network_info(unit, endpoint):
    """The answer to network-get."""
    machine, space = unit.machine, unit.app.space(endpoint)
    nic = next((nic for nic in machine.nics if nic.subnet.space == space), machine.nics[0])
    device = machine.device(nic)
    found = [ipaddress.ip_interface(cidr) for cidr in machine.addresses().get(device, [])]
    found.sort(key=lambda each: (each.version, not _is_single(each)))
    if unit.network_fault[0] == "ghost":
        ghost = unit.network_fault[1]
        fits = [cidr for cidr in map(ipaddress.ip_network, nic.subnet.cidrs) if ghost in cidr]
        length = fits[0].prefixlen if fits else ghost.max_prefixlen
        found.insert(0, ipaddress.ip_interface((ghost, length)))
    if not found:
        raise LabError(f'no network config found for binding "{endpoint}"')
    listed = [{"hostname": "", "value": str(each.ip), "cidr": str(each.network)} for each in found]
    link = {"mac-address": nic.mac, "interface-name": device, "addresses": listed}
    return {
        "bind-addresses": [link],
        "egress-subnets": [str(ipaddress.ip_network(found[0].ip))],
        "ingress-addresses": [str(each.ip) for each in found],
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
