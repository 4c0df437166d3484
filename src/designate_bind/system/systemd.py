"""Ask systemd about services."""

from pathlib import Path

from designate_bind.system.commands import run

UNITS = Path("/etc/systemd/system")


def state(name: str) -> str:
    return run("systemctl", "show", "--value", "--property=ActiveState", name).strip()


def is_running(name: str) -> bool:
    """Return whether the service runs, is starting or is stopping."""
    return state(name) not in ("inactive", "failed")


def are_active(*names: str) -> bool:
    states = run("systemctl", "show", "--value", "--property=ActiveState", *names).split()
    return set(states) == {"active"}
