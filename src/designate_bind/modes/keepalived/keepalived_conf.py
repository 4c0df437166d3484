"""Render keepalived's configuration. The keeper does that too, and has no Jinja."""

import re
from collections.abc import Iterator

from designate_bind.modes.keepalived import priority, vrrp_files
from designate_bind.modes.keepalived.unit_settings import Link, Settings
from designate_bind.network import iproute
from designate_bind.plan.model import Address, Cidr, ip, network
from designate_bind.system.commands import HostError

_HEAD = f"""\
# Written by the designate-bind charm. Edits are lost.
global_defs {{
    vrrp_version 3
    # Or else a unit that was cut off never learns that clients have turned to another.
    vrrp_higher_prio_send_advert true
    vrrp_garp_master_repeat 2
    vrrp_garp_master_delay 1
    # An unprivileged container refuses this, and keepalived runs all the same.
    vrrp_priority -20
    max_auto_priority -1
    dynamic_interfaces
}}
# Weight 0 means that any value but 0 gives the address up at once. No file has `init_file`,
# with which keepalived 2.2.8 overwrites the guard's value at every start.
track_file unfit {{
    file {vrrp_files.UNFIT}
    weight 0
}}
track_file condition {{
    file {vrrp_files.CONDITION}
    weight -{priority.STEP}
}}
"""


def render(settings: Settings) -> str:
    parts = (
        _instance(address, subnet, link)
        for subnet, link in settings.links.items()
        for address in link.instances
    )
    return _HEAD + "".join(parts)


def clean_up_commands(settings: Settings) -> Iterator[str]:
    """Yield the `ip` commands that remove what a dead keepalived has left."""
    for link in settings.links.values():
        for address in link.instances:
            yield f"address flush to {iproute.with_host_prefix(address)} dev {link.interface}"


def is_its_form(entry: iproute.Entry) -> bool:
    """Tell keepalived's copy of an address on a link from the copy that a grant may have there."""
    is_ipv4 = ip(entry.address).version == 4
    return not entry.has_host_prefix if is_ipv4 else "noprefixroute" in entry.flags


def _instance(address: Address, subnet: Cidr, link: Link) -> str:
    if not re.fullmatch(r"[\w.-]+", link.interface, re.ASCII):
        raise HostError(f"keepalived cannot use an interface that is named {link.interface}")
    instance = link.instances[address]
    # Neither form is ever the source of outgoing traffic: one is secondary, the other deprecated.
    if ip(address).version == 4:
        form = f"{address}/{network(subnet).prefixlen}"
    else:
        form = f"{address}/128 noprefixroute preferred_lft 0"
    # No router passes a packet on with that TTL, so nobody outside the subnet can take part.
    peers = "".join(f"        {peer} min_ttl 255\n" for peer in link.recipients)
    return f"""
track_file taken-{address} {{
    file {vrrp_files.taken(address)}
    weight 0
}}
vrrp_instance {address} {{
    interface {link.interface}
    virtual_router_id {instance.router_id}
    priority {priority.of_rank(instance.rank)}
    advert_int 0.1
    unicast_src_ip {link.source}
    unicast_ttl 255
    track_src_ip
    check_unicast_src
    unicast_peer {{
{peers}    }}
    virtual_ipaddress {{
        {form}
    }}
    track_file {{
        unfit
        condition
        taken-{address}
    }}
}}
"""
