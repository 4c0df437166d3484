"""Retire the tasks of the release that held service IPs on the link, and that used a timer."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from designate_bind.plan.model import Address
from designate_bind.network import ledger
from designate_bind.system import files
from designate_bind.system import store
from designate_bind.system.commands import run
from designate_bind.system.systemd import UNITS

_TIMER, _GATE = UNITS / "designate-bind.timer", UNITS / "designate-bind-gate@.service"
_TASKS = ("watch", "await", "follow", "flap", "guard", "boot")
_BEHIND = files.RUNTIME / "networkd-behind.json"


@dataclass(frozen=True)
class _Behind:
    # The addresses that have left, and that networkd would bring back at a link flap.
    removed: tuple[Address, ...] = ()


def stop() -> None:
    """Stop that release's tasks, which reload networkd. A copy or an announcement may finish."""
    if not _TIMER.exists():
        return
    with files.lock():
        record = ledger.load()
        if removed := store.load_or_default(_Behind, _BEHIND).removed:
            ledger.save(replace(record, left_link=dict.fromkeys(removed) | record.left_link))
    run("systemctl", "disable", "--now", "--no-reload", _TIMER.name)
    # Stopping a gate takes its link out of dormant mode.
    gates = "designate-bind-gate@*.service"
    run("systemctl", "stop", *(f"designate-bind@{task}.service" for task in _TASKS), gates)
    for path in (_BEHIND, files.RUNTIME / "lock", _GATE, _TIMER):
        files.remove(path)


def remove_code(root: Path) -> None:
    for package in ("host", "service_ips"):
        shutil.rmtree(root / package, ignore_errors=True)
