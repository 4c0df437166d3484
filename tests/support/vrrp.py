"""An application in keepalived mode."""

import json

from support.service import APP, eventually

KEEPALIVED, GUARD = f"{APP}-keepalived", f"{APP}-vrrp-guard"
SIX = "2001:db8::53"


def resources(service):
    peer_data = json.loads(service.lab("snapshot", APP))["peer-data"]
    return json.loads(peer_data["cluster"]["plan"])["cluster"]["resources"]


def homes_of(service):
    return {address: found["ranking"][0] for address, found in resources(service).items()}


def at_rest(service, *addresses, seconds=120):
    """Wait until keepalived has just these addresses, each at its home. Return the homes."""
    green = f"keepalived: {len(addresses)} of {len(addresses)} service IPs served"

    def homes():
        service.settle()
        if service.application().message != green:
            return None
        found = homes_of(service)
        is_home = service.holders(*addresses) == {a: [unit] for a, unit in found.items()}
        return is_home and all(s.startswith("active") for s in service.statuses()) and found

    return eventually(homes, seconds)
