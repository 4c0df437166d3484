"""Set up and instruct the tasks that run between hooks. `__main__` holds the tasks."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from host import addresses, copying, link_release, lookout, system
from host.addresses import Claim
from host.system import run
from service_ips.model import Address

ANNOUNCING = system.RUNTIME / "announcing.json"
AWAITED = system.RUNTIME / "awaited.json"

# A copy, because Juju deletes the charm's directory from under a unit removed by force.
_CODE = Path("/usr/local/lib/designate-bind")
_UNITS = Path("/etc/systemd/system")
_TIMER, _KEEPER = "designate-bind.timer", "designate-bind-keeper.service"
_UNIT_FILES = ("designate-bind@.service", _KEEPER, _TIMER)
_ENABLED = (_TIMER, _KEEPER, "designate-bind@boot.service")
# Written last, so that a hook that dies half-way is finished by the next.
_STARTED = system.STATE / "tasks-started"
_COPY = "designate-bind@copy.service"
_UNIT_NAME = system.STATE / "unit-name"


@dataclass(frozen=True)
class Task:
    claims: dict[Address, Claim] = field(default_factory=dict)


def install(charm_dir: Path, unit_name: str) -> None:
    link_release.retire_tasks(_CODE, _UNITS)
    changed = [
        system.write(_CODE / source.parent.name / source.name, source.read_text())
        for source in sorted(charm_dir.glob("src/*/*.py"))
        if source.parent.name in ("host", "service_ips")
    ]
    system.write(_UNIT_NAME, unit_name)
    units = {name: (charm_dir / "templates" / name).read_text() for name in _UNIT_FILES}
    changed += [system.write(_UNITS / name, text) for name, text in units.items()]
    if any(changed):
        system.remove(_STARTED)
    if not (_STARTED.exists() and (_UNITS / "multi-user.target.wants" / _TIMER).is_symlink()):
        run("systemctl", "daemon-reload")
        run("systemctl", "start", _TIMER)
        run("systemctl", "restart", _KEEPER)  # it never ends by itself
        run("systemctl", "enable", "--no-reload", *reversed(_ENABLED))
        system.write(_STARTED, "")


def stop() -> None:
    if (_UNITS / _TIMER).exists():
        run("systemctl", "stop", _TIMER, _KEEPER, "designate-bind@*.service")
        run("systemctl", "disable", *_ENABLED)


def uninstall() -> None:
    for name in _UNIT_FILES:
        system.remove(_UNITS / name)
    for directory in (_CODE, system.STATE, system.RUNTIME):
        shutil.rmtree(directory, ignore_errors=True)


def unit_name() -> str:
    return system.read(_UNIT_NAME) or ""


def announce(claims: dict[Address, Claim]) -> None:
    """Keep announcing these addresses, and stop announcing any others."""
    before = system.load_or_default(Task, ANNOUNCING).claims
    if claims != before:
        system.save(ANNOUNCING, Task(claims))
    if claims.keys() - before.keys():
        _start("announce")
    # Once more now that the giver is gone, in case it took longer than the task runs.
    addresses.announce({a: claim for a, claim in before.items() if a not in claims})


def await_free(claims: dict[Address, Claim]) -> None:
    """Wake the charm as soon as the rival for one of these addresses has gone."""
    if claims != system.load_or_default(Task, AWAITED).claims:
        system.save(AWAITED, Task(claims))
        _start("await")


def awaited() -> set[Address]:
    return set(system.load_or_default(Task, AWAITED).claims)


def follow() -> None:
    """Wake the charm as soon as Pacemaker has done something, for the next two minutes."""
    _start("follow")


def start_copying() -> None:
    run("systemctl", "restart", _COPY)


def stop_copying() -> None:
    if is_copying():
        run("systemctl", "stop", _COPY)


def is_copying() -> bool:
    return copying.JOB.exists() and system.service_state(_COPY) == "active"


def wake_soon() -> None:
    """Have the charm run again once this hook is over."""
    lookout.forget()
    _start("watch", anew=False)


def after_hook(command: str) -> None:
    """Run a shell command with Juju's hook tools, as soon as this hook is over."""
    run("systemd-run", "--collect", "--no-block", "juju-exec", "-u", unit_name(), command)


def _start(task: str, anew: bool = True) -> None:
    run(
        "systemctl", "restart" if anew else "start", "--no-block", f"designate-bind@{task}.service"
    )
