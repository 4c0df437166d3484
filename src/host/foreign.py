"""Put back the addresses, routes and rules that networkd sweeps away when it reads its files.

It removes whatever it did not make itself: an operator's, or Pacemaker's.
"""

import json
import logging
from collections.abc import Collection

from host.system import HostError, run
from service_ips.model import Address

logger = logging.getLogger(__name__)

Command = tuple[str, ...]

# What these made comes back by itself, or went for a reason.
_AUTOMATIC = ("proto kernel", "proto dhcp", "proto ra", "proto redirect")
_STATE_WORDS = ("\\", "linkdown", "dead")


def snapshot(leaving: Collection[Address] = ()) -> list[Command]:
    """The `ip` commands that would make what is configured now, in a working order."""
    commands = []
    for link in json.loads(run("ip", "-json", "address")):
        for entry in link.get("addr_info", []):
            fixed = entry.get("scope") == "global" and not entry.get("dynamic")
            if fixed and entry["local"] not in leaving:
                commands.append(_address_command(link["ifname"], entry))
    for family in ("-4", "-6"):
        routes = _lines(family, "route", "show", "table", "all")
        # A route through a gateway needs the route to that gateway first.
        routes.sort(key=lambda words: "via" in words)
        commands += [(family, "route", "add", *words) for words in routes]
        for priority, *words in _lines(family, "rule", "show"):
            commands.append((family, "rule", "add", "priority", priority.rstrip(":"), *words))
    return commands


def restore(before: list[Command]) -> None:
    now = set(snapshot())
    for command in (command for command in before if command not in now):
        try:
            run("ip", *command)
        except HostError as error:
            logger.warning("Could not put back `ip %s`: %s", " ".join(command), error)


def _address_command(interface: str, entry: dict[str, object]) -> Command:
    words = ["address", "add", f"{entry['local']}/{entry['prefixlen']}", "dev", interface]
    for key in ("broadcast", "label"):
        if key in entry:
            words += [key, str(entry[key])]
    if entry["family"] == "inet6":
        words.append("nodad")
    if entry.get("deprecated"):
        words += ["preferred_lft", "0"]
    return tuple(words)


def _lines(*query: str) -> list[list[str]]:
    lines = run("ip", "-oneline", *query).splitlines()
    manual = (line for line in lines if not any(maker in line for maker in _AUTOMATIC))
    return [[word for word in line.split() if word not in _STATE_WORDS] for line in manual]
