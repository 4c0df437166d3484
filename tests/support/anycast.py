"""bgp mode in the lab: units in two racks, behind the lab's router."""

import json

from support.service import eventually
from support.zones import fill

X, Y, SIX = "203.0.113.53", "203.0.113.54", "2001:db8:53::53"
OPTIONS = {"service-ips-mode": "bgp", "bgp-asn": 64513, "bgp-peers": "gateway as 64512"}
NEAR, FAR = "subnet=192.0.2.0/24", "subnet=198.51.100.0/24"
# The health zone is only for a unit's own subnets. And the router picks a unit by the ports.
PROBE = {"name": "own.test", "flows": 40}


def deploy(service, *addresses, near=1, far=1):
    """Deploy `near` units on the first subnet, and `far` units on the second."""
    service.lab("router", "on")
    places = ",".join([NEAR] * near + [FAR] * far)
    service.deploy(near + far, *addresses, config=OPTIONS, to=places)
    fill(service, service.units(), 1)
    wait_for_routes(service, addresses[0], service.units())
    service.wait_until_served()


def answers(service, address):
    replies = (service.rcode(address, how, "own.test", "SOA") for how in ("+notcp", "+tcp") * 3)
    return set(replies) == {"NOERROR"}


def next_hops(service, address):
    return json.loads(service.lab("router", "routes")).get(address, [])


def wait_for_routes(service, address, units):
    """Wait until the router sends an IPv4 address's traffic to just these units."""
    hops = sorted(map(service.own_address, units))
    eventually(lambda: next_hops(service, address) == hops)
