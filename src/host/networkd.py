"""Keep systemd-networkd in step with netplan's files, at no cost to a query or a lease.

networkd applies what it last read whenever a link comes up. Before systemd 257 it cannot read
again harmlessly: a reload restarts DHCP, and a restart takes the lease off any link that udev
manages. There it is left alone until a link flaps, when there is nothing left to lose.

It would win the race against that reload, and bring back an address that has moved. So while it
remembers one, the link has a gate: it comes back from a flap as dormant, which networkd takes
for no carrier, until networkd has read its files.
"""

import itertools
import json
import re
import subprocess
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from host import foreign, kernel, system
from host.system import HostError, run
from service_ips.model import Address

_GENTLE_RELOAD = 257
_LINKS = Path("/run/systemd/netif/links")
_BEHIND = system.RUNTIME / "networkd-behind.json"
_GATE = "designate-bind-gate@{}.service"
_STARTING = re.compile(r"^ADMIN_STATE=(pending|initialized)", re.M)


@dataclass(frozen=True)
class _Behind:
    """What networkd has not read yet."""

    # How often each changed interface had lost or gained carrier by then.
    flaps: dict[str, int] = field(default_factory=dict)
    # Addresses that it would bring back.
    removed: tuple[Address, ...] = ()


def await_start(interface: kernel.Interface) -> None:
    system.wait_for(lambda: not _STARTING.search(_state(interface)), 3)


def network_file(interface: kernel.Interface) -> str:
    """The file that networkd really uses for the interface; empty if none."""
    found = re.search(r'^NETWORK_FILE="?([^"\n]+)', _state(interface), re.M)
    return found[1] if found else ""


def follow_files(interfaces: Collection[str], removed: Collection[Address]) -> None:
    """Have networkd take up a change to these interfaces, now or at their next flap."""
    if int(run("systemctl", "--version").split()[1]) >= _GENTLE_RELOAD:
        _reload(removed)
        return
    behind = system.load(_Behind, _BEHIND)
    links = [link for name, link in _links().items() if name in interfaces]
    flaps = {link["ifname"]: _flaps(link) for link in links}
    system.save(_BEHIND, _Behind(flaps | behind.flaps, tuple(sorted({*behind.removed, *removed}))))
    run("systemctl", "start", "--no-block", "designate-bind@flap.service")
    if removed:
        _close_gates(links)


def catch_up() -> None:
    """Reload whatever it costs, because no task will be left to wait for a flap."""
    if _BEHIND.exists():
        _reload(system.load(_Behind, _BEHIND).removed)
        system.remove(_BEHIND)


def reload_at_each_flap(held: Callable[[], Collection[Address]]) -> None:
    command = ("ip", "-oneline", "monitor", "link", "address")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as monitor:
        assert monitor.stdout
        try:
            for _ in itertools.chain(["now"], monitor.stdout):
                try:
                    _reload_if_due(held)
                except HostError:  # the next event tries again, and the link must not wait for it
                    _open_gates()
        finally:
            monitor.kill()


def _reload_if_due(held: Callable[[], Collection[Address]]) -> None:
    with system.lock():
        behind = system.load(_Behind, _BEHIND)
        removed = set(behind.removed) - set(held())  # it may have been given back since
        links = _links()
        flapped = any(_has_flapped(links.get(name), then) for name, then in behind.flaps.items())
        if flapped or removed & kernel.locate(kernel.interfaces()).keys():
            kernel.delete(removed)  # first, since another unit has these and a reload takes time
            _reload(removed)
            kernel.delete(removed)
            system.remove(_BEHIND)
        elif behind.removed:
            _close_gates([links[name] for name in behind.flaps])  # again, after a restart
        elif any(link.get("operstate") == "DORMANT" for link in links.values()):
            _open_gates()


def _has_flapped(link: dict[str, Any] | None, flaps_then: int) -> bool:
    if link is None:
        return True
    if "UP" not in link["flags"]:
        return False  # somebody has taken it down, and a reload would bring it up
    return link.get("operstate") not in ("UP", "UNKNOWN") or _flaps(link) != flaps_then


def _close_gates(links: list[dict[str, Any]]) -> None:
    # A link that is in dormant mode already has our gate, or an 802.1X supplicant's.
    if gates := [_GATE.format(link["ifindex"]) for link in links if link["linkmode"] == "DEFAULT"]:
        # In any other job mode this would cancel a stop of the task, to which they are bound.
        run("systemctl", "restart", "--job-mode=fail", *gates)


def _open_gates() -> None:
    run("systemctl", "stop", _GATE.format("*"))


def _reload(removed: Collection[Address]) -> None:
    before = foreign.snapshot(removed)
    run("networkctl", "reload")
    _open_gates()
    # networkd works in the background: mend at once, and again when it has finished.
    foreign.restore(before)
    system.wait_for(lambda: not _is_busy(), 1)
    foreign.restore(before)


def _state(interface: kernel.Interface) -> str:
    return system.read(_LINKS / str(interface.index)) or ""


def _is_busy() -> bool:
    states = (system.read(path) or "" for path in _LINKS.glob("[0-9]*"))
    return any(_STARTING.search(state) or "ADMIN_STATE=configuring" in state for state in states)


def _links() -> dict[str, Any]:
    links = json.loads(run("ip", "-json", "-stats", "-stats", "link"))
    return {link["ifname"]: link for link in links}


def _flaps(link: dict[str, Any]) -> int:
    return link["stats64"]["tx"].get("carrier_changes", 0)
