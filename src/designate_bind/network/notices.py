"""Start the background tasks, and tell them what to do."""

from dataclasses import dataclass, field

from designate_bind.zones import zone_copy
from designate_bind.plan.model import Address
from designate_bind.network import addresses
from designate_bind.network.addresses import Claim
from designate_bind.system import files
from designate_bind.system import store
from designate_bind.system import systemd
from designate_bind.system.commands import run

UNIT_NAME = files.STATE / "unit-name"

_ANNOUNCING = files.RUNTIME / "announcing.json"
_CONFLICTS = files.RUNTIME / "awaited.json"
_COPY = "designate-bind@copy.service"


@dataclass(frozen=True)
class _Claims:
    claims: dict[Address, Claim] = field(default_factory=dict)


def unit_name() -> str:
    return files.read(UNIT_NAME) or ""


def announce(claims: dict[Address, Claim]) -> None:
    """Keep announcing these addresses, and stop announcing any others."""
    before = announcing()
    if claims != before:
        store.save(_ANNOUNCING, _Claims(claims))
    if claims.keys() - before.keys():
        run("systemctl", "restart", "--no-block", "designate-bind@announce.service")
    # Announce once more at the end, in case the handover took longer than the task runs.
    addresses.announce({a: claim for a, claim in before.items() if a not in claims})


def announcing() -> dict[Address, Claim]:
    return store.load_or_default(_Claims, _ANNOUNCING).claims


def watch_conflicts(claims: dict[Address, Claim]) -> None:
    """Have the watcher wake the charm as soon as another host has freed one of these addresses."""
    if claims != conflicts():
        store.save(_CONFLICTS, _Claims(claims))


def conflicts() -> dict[Address, Claim]:
    return store.load_or_default(_Claims, _CONFLICTS).claims


def start_copying() -> None:
    run("systemctl", "restart", _COPY)


def stop_copying() -> None:
    if is_copying():
        run("systemctl", "stop", _COPY)


def is_copying() -> bool:
    return zone_copy.JOB.exists() and systemd.state(_COPY) == "active"


def after_hook(command: str) -> None:
    """Run a shell command with Juju's hook tools, as soon as this hook is over."""
    run("systemd-run", "--collect", "--no-block", "juju-exec", "-u", unit_name(), command)
