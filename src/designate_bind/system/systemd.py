"""Install, control and ask about systemd's services."""

from pathlib import Path

from designate_bind.system import files
from designate_bind.system.commands import run

UNITS = Path("/etc/systemd/system")
# named can take minutes to load its zones. Each service has a shorter limit of its own.
_LONGEST_SECONDS = 900


def control(verb: str, *arguments: str) -> None:
    run("systemctl", verb, *arguments, timeout=_LONGEST_SECONDS)


def show(names: str, *services: str) -> list[str]:
    """Return the values of these properties that are not empty."""
    return run("systemctl", "show", "--value", f"--property={names}", *services).split()


def state(name: str) -> str:
    return show("ActiveState", name)[0]


def is_running(name: str) -> bool:
    """Return whether the service runs, is starting or is stopping."""
    return state(name) not in ("inactive", "failed")


def are_active(*names: str) -> bool:
    return set(show("ActiveState", *names)) == {"active"}


def is_installed(source: Path) -> bool:
    """Return whether systemd has this unit file as it is here, and starts it if it says so."""
    text = source.read_text()
    is_enabled = "[Install]" not in text or any(UNITS.glob(f"*.wants/{source.name}"))
    return is_enabled and files.read(UNITS / source.name) == text


def install(*sources: Path) -> None:
    """Give systemd these unit files, and enable them."""
    for source in sources:
        files.write(UNITS / source.name, source.read_text())
    # This also makes systemd read the files again.
    control("enable", *(source.name for source in sources if "[Install]" in source.read_text()))


def uninstall(*names: str) -> None:
    """Stop those of the services that are installed, and remove their unit files."""
    if present := [name for name in names if (UNITS / name).exists()]:
        control("disable", "--now", *present)
    for name in present:
        files.remove(UNITS / name)
