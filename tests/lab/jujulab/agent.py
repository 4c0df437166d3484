"""A unit's agent: runs its hooks, actions and commands, one at a time on each machine."""

import asyncio
import contextlib
import time
from dataclasses import dataclass

from . import bindings, resolver
from .common import LabError
from .context import Context
from .state import Status

UNITER = "juju.worker.uniter.operation"
RETRY_SECONDS, LONGEST_RETRY, INJECTED_RETRY = 5, 40, 2


@dataclass
class Failure:
    hook: resolver.Hook
    excused: bool  # By sabotage, a pulled plug or `juju resolved`: settle waits for the retry.
    delay: float
    retry_at: float
    skip: bool = False


def _upgrade_forced(unit):
    return unit.force_refresh and unit.charm is not unit.app.charm


def has_work(model, unit):
    """Whether the agent would do something now, given the machine lock."""
    if unit.gone or unit.held or unit.is_prepared or not unit.machine.up:
        return False
    if unit.failure:
        return unit.failure.retry_at <= time.monotonic() or _upgrade_forced(unit)
    if resolver.next_hook(model, unit):
        return True
    return unit.dying and not any(other.principal is unit for other in model.units)


async def _deploy(unit):
    old, unit.charm = unit.charm, unit.app.charm
    charm, machine = unit.charm, unit.machine
    await asyncio.to_thread(lambda: machine.install(charm.path, unit.directory, charm.stale(old)))


async def _run_hook(model, unit, hook):
    name = hook.name(unit)
    about = f" for {hook.remote}" if hook.remote else ""
    unit.agent = Status("executing", f"running {name} hook{about}")
    if hook.kind in ("install", "upgrade-charm") and unit.charm is not unit.app.charm:
        if hook.kind == "install":
            unit.status = Status("maintenance", "installing charm software")
        await _deploy(unit)
        if unit.gone or not unit.machine.up:
            unit.failure = Failure(hook, True, 0, 0)
            return
    if hook.kind == "created" and hook.relation not in unit.views:
        hook.relation.scope.append(unit)
        bindings.publish(unit, hook.relation)
    resolver.begin(model, unit, hook)
    model.touch()
    sabotaged = unit.sabotage in ("", name)
    if sabotaged:
        unit.sabotage = None
    context, began = Context(model, unit, name, hook), time.monotonic()
    result = await context.dispatch(f"hooks/{name}", {"JUJU_HOOK_NAME": name, **hook.env})
    code, stdout, stderr = result or (0, "", "")
    for level, text in (("DEBUG", stdout), ("WARNING", stderr)):
        for line in text.splitlines():
            model.log(unit, level, f"unit.{unit.name}.{name}", line)
    model.counts["hooks"] += 1
    unit.hooks_run += 1
    injected = (sabotaged and not code) or not unit.machine.up
    if code or injected:
        reason = "killed" if injected else f"exit status {code}"
        model.log(unit, "ERROR", UNITER, f'hook "{name}"{about} failed: {reason}')
        model.counts["failed"] += 1
        delay = min(unit.failure.delay * 2, LONGEST_RETRY) if unit.failure else RETRY_SECONDS
        delay = INJECTED_RETRY if injected else max(delay, RETRY_SECONDS)
        automatic = model.config.get("automatically-retry-hooks", True)
        retry_at = time.monotonic() + (delay if automatic else float("inf"))
        unit.failure = Failure(hook, injected and automatic, delay, retry_at)
        asyncio.get_running_loop().call_later(delay + 0.01, model.touch)
        return
    took = time.monotonic() - began
    verb = "ran" if result else "skipped missing"
    model.log(unit, "INFO", UNITER, f'{verb} "{name}" hook{about} ({took:.2f} s)')
    context.commit()
    resolver.finish(unit, hook)
    unit.failure = None
    if hook.kind == "start" and unit.status.message == "installing charm software":
        unit.status = Status()


async def _step(model, unit):
    if unit.failure and _upgrade_forced(unit):
        await _deploy(unit)  # With no upgrade-charm, as in Juju.
        unit.config = None
    elif unit.failure and unit.failure.skip:
        resolver.finish(unit, unit.failure.hook)
        unit.failure = None
    elif hook := unit.failure.hook if unit.failure else resolver.next_hook(model, unit):
        await _run_hook(model, unit, hook)
    else:
        model.forget(unit)


async def serve(model, unit):
    while not unit.gone:
        await model.until(lambda: unit.gone or has_work(model, unit))
        async with unit.machine.lock:
            if has_work(model, unit):
                await _step(model, unit)
                if unit.failure or not has_work(model, unit):
                    unit.agent = Status("idle")
        model.touch()


@contextlib.asynccontextmanager
async def job(model, unit, doing):
    """Take the machine lock between hooks, for an action or a command."""
    unit.jobs += 1
    try:
        await model.until(lambda: unit.gone or (unit.machine.up and unit.charm))
        await model.until(lambda: unit.gone or not (unit.is_prepared or unit.series_hook))
        async with unit.machine.lock:
            if unit.gone or not unit.machine.up:
                raise LabError(f'the agent of unit "{unit.name}" has gone')
            unit.agent = Status("executing", f"running {doing}")
            try:
                yield
            finally:
                unit.agent = Status("idle")
    finally:
        unit.jobs -= 1
        model.touch()


async def run_commands(model, unit, commands):
    async with job(model, unit, "commands"):
        context = Context(model, unit, "juju-exec")
        code, stdout, stderr = await context.run(["bash", "-c", commands], {})
        model.log(unit, "INFO", UNITER, f"ran commands {commands[:120]!r}: exit status {code}")
        model.counts["commands"] += 1
        if code:
            for line in stderr.splitlines():
                model.log(unit, "WARNING", f"unit.{unit.name}.juju-exec", line)
        context.commit()  # Juju does, even when the commands fail.
        return code, stdout, stderr


async def update_status(model):
    interval = model.config.get("update-status-hook-interval", 300 * model.patience)
    while True:
        await asyncio.sleep(min(interval, 10))
        for unit in model.units:
            if time.monotonic() - unit.last_update >= interval and not unit.fired:
                unit.last_update = time.monotonic()
                unit.fired.append(resolver.Hook("update-status", fired=True))
                model.touch()
