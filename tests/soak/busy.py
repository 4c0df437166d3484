"""Keep every core busy beside 64 addresses in keepalived mode. No address may change hands."""

import os
import subprocess
import time

import jubilant

from support.service import APP, Service
from support.vrrp import GUARD, KEEPALIVED, at_rest

_LISTED = [f"192.0.2.{host}" for host in range(10, 74)]
_IDLE_SECONDS = 60
_PROGRAMS = (KEEPALIVED, GUARD, *(f"{APP}-{name}" for name in ("watcher", "keeper", "zones")))
# User and system time in clock ticks, with that of the children that have ended.
_TICKS = """set -e; main=$(systemctl show --value --property=MainPID {})
for pid in $main $(pgrep --exact --parent $main keepalived); do
    cut -d' ' -f14-17 /proc/$pid/stat; done"""
_CHANGES = f"journalctl -u {KEEPALIVED} | grep -c 'Entering .* STATE'"


def busy(minutes, base, say, why_stop):
    """Return a line that sums the run up, or raise AssertionError."""
    with jubilant.temp_model(config={"default-base": base} if base else None) as juju:
        service = Service(juju)
        service.deploy(3, config={"service-ips-mode": "keepalived"})
        service.edit(*_LISTED)
        homes, units = at_rest(service, *_LISTED, seconds=600), sorted(service.units())
        say(f"busy: in the model {juju.model}")
        idle = _idle_percents(service, units)
        assert all(map(all, idle.values())), f"a program was not found: {idle}"
        say(f"busy: % of a core at rest, for {', '.join(_PROGRAMS)}: {idle}")

        changes, began = [service.shell(unit, _CHANGES) for unit in units], time.monotonic()
        command = ["timeout", f"{60 * minutes:.0f}", "sha256sum", "/dev/zero"]
        burners = [subprocess.Popen(command) for _ in range(2 * os.cpu_count())]
        while burners[0].poll() is None and not why_stop():
            time.sleep(1)
        for burner in burners:
            burner.terminate()
            burner.wait()
        took = (time.monotonic() - began) / 60
        for unit, before in zip(units, changes, strict=True):
            assert service.shell(unit, _CHANGES) == before, service.shell(unit, "journalctl -n 60")
        assert service.owners(*_LISTED) == homes
    most = max(map(sum, idle.values()))
    return f"{took:.0f} busy minutes, no move; at rest a unit used at most {most:.2f} % of a core"


def _idle_percents(service, units):
    def read():
        return {
            unit: [
                sum(map(int, service.shell(unit, _TICKS.format(name)).split()))
                for name in _PROGRAMS
            ]
            for unit in units
        }

    began, before = time.monotonic(), read()
    time.sleep(_IDLE_SECONDS)
    ticks = (time.monotonic() - began) * os.sysconf("SC_CLK_TCK")
    return {
        unit: [
            round(100 * (new - old) / ticks, 2) for old, new in zip(before[unit], now, strict=True)
        ]
        for unit, now in read().items()
    }
