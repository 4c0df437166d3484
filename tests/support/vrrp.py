"""An application in keepalived mode."""

import json

from support.service import APP, eventually

KEEPALIVED, GUARD = f"{APP}-keepalived", f"{APP}-vrrp-guard"
SIX = "2001:db8::53"

_OWN_ADDRESS = "ip -4 -brief address show dev eth0 dynamic | grep -o '192[0-9.]*'"
_SCRIPT = 'vrrp_script dns {{\nscript "{}"\ninterval 1\ntimeout 3\n}}'
_PLAIN = """
global_defs {{
vrrp_version 3
script_user nobody
enable_script_security
}}
{script}
vrrp_instance plain {{
interface eth0
virtual_router_id {router_id}
priority {priority}
advert_int 0.1
{unicast}
virtual_ipaddress {{
{address}/24
}}
{track}
}}
"""


def resources(service):
    peer_data = service.relation(service.leader(), "cluster")["application-data"]
    return json.loads(peer_data["plan"])["cluster"]["resources"]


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


def run_plain_keepalived(service, units, address, router_id, unicast=True, check=""):
    """Run the package's own service, as an operator would write it. The first unit is the home."""
    own = {unit: service.shell(unit, _OWN_ADDRESS) for unit in units}
    for rank, unit in enumerate(units):
        peers = "\n".join(own[other] for other in units if other != unit)
        text = _PLAIN.format(
            address=address,
            router_id=router_id,
            priority=200 - 10 * rank,
            unicast=f"unicast_src_ip {own[unit]}\nunicast_peer {{\n{peers}\n}}" if unicast else "",
            script=_SCRIPT.format(check) if check else "",
            track="track_script {\ndns\n}" if check else "",
        )
        install = "apt-get -qq update; apt-get -qq install keepalived"
        write = f"echo '{text}' > /etc/keepalived/keepalived.conf"
        service.shell(unit, f"{install}; {write}; systemctl restart keepalived")
    eventually(lambda: service.holders(address) == {address: [units[0]]})
