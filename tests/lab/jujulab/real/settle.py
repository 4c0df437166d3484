"""`lab settle`. Juju does not say whether a hook is due, so wait for a quiet while."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from ..common import LabError
from ..syntax import number, parse, seconds

# Longer than Juju takes to tell an agent of a change.
QUIET_SECONDS, POLL_SECONDS = 3, 0.2
# An agent adds a line whenever it lets go of the machine lock.
LOCK_LOG = "var/log/juju/machine-lock.log"
HOLD = "etc/systemd/system/multi-user.target.wants/lab-hold.service"


async def settle(model, request):
    call = parse(request.words, "timeout= max-hooks=")
    deadline = time.monotonic() + seconds(call.timeout, 300)
    most, before = number(call.max_hooks, 200), _hooks_run(model)
    counts, quiet_since, busy = before, time.monotonic(), ["hooks"]
    while time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)
        last, counts = counts, _hooks_run(model)
        for host, count in counts.items():
            if count - before.get(host, count) > most:
                raise LabError(f"hooks never stop: machine {host.id} has run more than {most}")
        if counts != last or any(map(_is_locked, counts)):
            quiet_since = time.monotonic()
        elif time.monotonic() - quiet_since >= QUIET_SECONDS:
            busy = list(_busy(model, await asyncio.to_thread(model.status)))
            if not busy and _hooks_run(model) == counts and not any(map(_is_locked, counts)):
                return
            quiet_since = time.monotonic() - QUIET_SECONDS / 2
    raise LabError(f"timed out; still busy: {', '.join(busy or ['hooks'])}")


def _is_working(host):
    return host.powered and not (host.root / HOLD).is_symlink()


def _hooks_run(model):
    logs = {host: host.root / LOCK_LOG for host in model.machines.values() if _is_working(host)}
    return {host: log.read_bytes().count(b"\n") for host, log in logs.items() if log.exists()}


def _is_locked(host):
    with suppress(OSError):
        lock = os.stat(f"/proc/{host.init}/root/tmp/juju-machine-lock")
        name = f" {os.major(lock.st_dev):02x}:{os.minor(lock.st_dev):02x}:{lock.st_ino} "
        return name in Path("/proc/locks").read_text()
    return False


def _busy(model, status):
    """Yield what is still to happen. Raise if it never will."""
    units = {
        name: unit for name, unit in status["units"].items() if _is_working(model.hosts[name])
    }
    for name, unit in units.items():
        workload, agent = unit["workload-status"], unit["juju-status"]
        if workload["current"] == "error":
            raise LabError(f"{name}: {workload['message']}")
        if agent["current"] != "idle" or "life" in workload or "life" in agent:
            yield f"{name} ({agent.get('message') or agent['current']})"
    for app, shown in status["applications"].items():
        own = {name: unit for name, unit in status["units"].items() if name.startswith(f"{app}/")}
        leaders = [name for name, unit in own.items() if unit.get("leader")]
        if own.keys() & units.keys() and not any(model.hosts[name].powered for name in leaders):
            yield f"an election in {app}"
        if own.keys() < shown.get("units", {}).keys():
            yield f"machines for {app}"
