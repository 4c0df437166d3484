"""What is left by the release that held service IPs on the link, in the machine's definition."""

from dataclasses import dataclass, replace
from pathlib import Path

from host import ledger, system
from host.system import run
from service_ips.model import Address

_BEHIND = system.RUNTIME / "networkd-behind.json"


@dataclass(frozen=True)
class _Behind:
    # The addresses that have left, and that networkd would bring back at a link flap.
    removed: tuple[Address, ...] = ()


def retire_tasks(code: Path, units: Path) -> None:
    """Stop that release's tasks, which reload networkd. The keeper takes over their work."""
    gate = units / "designate-bind-gate@.service"
    if not gate.exists():
        return
    with system.lock():
        record = ledger.load()
        if removed := system.load_or_default(_Behind, _BEHIND).removed:
            ledger.save(replace(record, left_link=dict.fromkeys(removed) | record.left_link))
    tasks = (f"designate-bind@{task}.service" for task in ("flap", "guard", "boot"))
    # Stopping a gate takes its link out of dormant mode.
    run("systemctl", "stop", *tasks, "designate-bind-gate@*.service")
    modules = (code / "host/networkd.py", code / "host/foreign.py")
    for path in (*modules, _BEHIND, system.RUNTIME / "lock", gate):
        system.remove(path)
