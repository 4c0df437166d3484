"""Run a command with Juju's hook tools, from outside a hook."""

from designate_bind.system import files, paths
from designate_bind.system.commands import run

LONGEST_SECONDS = 900


def unit_name() -> str:
    return files.read(paths.UNIT_NAME) or ""


def now(command: str) -> None:
    """Run a shell command as soon as the machine lock is free, and wait for its end."""
    run("juju-exec", "-u", unit_name(), command, timeout=LONGEST_SECONDS)


def after_hook(command: str) -> None:
    """Run a shell command as soon as this hook is over."""
    run("systemd-run", "--collect", "--no-block", "juju-exec", "-u", unit_name(), command)
