"""Set up and instruct the tasks that run between hooks. `__main__` holds the tasks."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from host import copying, lookout, neighbours, system
from host.addresses import Claim
from host.system import run
from service_ips.model import Address

ANNOUNCING = system.RUNTIME / "announcing.json"
GUARDED = system.RUNTIME / "guarded.json"
AWAITED = system.RUNTIME / "awaited.json"

# A copy, because Juju deletes the charm's directory from under a unit removed by force.
_CODE = Path("/usr/local/lib/designate-bind")
_UNITS = Path("/etc/systemd/system")
_TIMER = "designate-bind.timer"
_UNIT_FILES = ("designate-bind@.service", "designate-bind-gate@.service", _TIMER)
_ENABLED = (_TIMER, "designate-bind@boot.service")
_COPY = "designate-bind@copy.service"
_UNIT_NAME = system.STATE / "unit-name"


@dataclass(frozen=True)
class Task:
    claims: dict[Address, Claim] = field(default_factory=dict)


def install(charm_dir: Path, unit_name: str) -> None:
    changed = [
        system.write(_CODE / source.parent.name / source.name, source.read_text())
        for source in sorted(charm_dir.glob("src/*/*.py"))
        if source.parent.name in ("host", "service_ips")
    ]
    system.write(_UNIT_NAME, unit_name)
    units = {name: (charm_dir / "templates" / name).read_text() for name in _UNIT_FILES}
    changed += [system.write(_UNITS / name, text) for name, text in units.items()]
    if any(changed) or not (_UNITS / "multi-user.target.wants" / _TIMER).is_symlink():
        run("systemctl", "daemon-reload")
        run("systemctl", "start", _TIMER)
        run("systemctl", "try-restart", "designate-bind@flap.service")  # it never ends by itself
        run("systemctl", "enable", "--no-reload", *reversed(_ENABLED))


def uninstall() -> None:
    if (_UNITS / _TIMER).exists():
        run("systemctl", "disable", *_ENABLED)
        run("systemctl", "stop", _TIMER, "designate-bind@*.service")
    for name in _UNIT_FILES:
        system.remove(_UNITS / name)
    for directory in (_CODE, system.STATE, system.RUNTIME):
        shutil.rmtree(directory, ignore_errors=True)


def unit_name() -> str:
    return system.read(_UNIT_NAME) or ""


def announce(claims: dict[Address, Claim]) -> None:
    """Keep announcing these addresses, and stop announcing any others."""
    before = system.load(Task, ANNOUNCING).claims
    if claims != before:
        system.save(ANNOUNCING, Task(claims))
    if claims.keys() - before.keys():
        _start("announce")
    # Once more now that the giver is gone, in case it took longer than the task runs.
    neighbours.announce(before.keys() - claims.keys())


def await_free(claims: dict[Address, Claim]) -> None:
    """Wake the charm as soon as the rival for one of these addresses has gone."""
    if claims != system.load(Task, AWAITED).claims:
        system.save(AWAITED, Task(claims))
        _start("await")


def awaited() -> set[Address]:
    return set(system.load(Task, AWAITED).claims)


def guard(claims: dict[Address, Claim]) -> None:
    """Bring any of these addresses straight back when Pacemaker stops it."""
    if claims != system.load(Task, GUARDED).claims:
        system.save(GUARDED, Task(claims))
    if claims:
        _start("guard", anew=False)


def is_guarding() -> bool:
    return bool(system.load(Task, GUARDED).claims)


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


def _start(task: str, anew: bool = True) -> None:
    run(
        "systemctl", "restart" if anew else "start", "--no-block", f"designate-bind@{task}.service"
    )
