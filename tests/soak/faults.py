"""What goes wrong. Each fault's `on(site)` is a context, and the fault lifts as that ends.

None lifts after a failed check, so that a model that is kept shows the failure.
"""

import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from soak.wanted import name
from support.service import APP, eventually

_KILLER = Path(__file__).with_name("kill_hook.py").read_text()
_FILLER = Path(__file__).with_name("full-disk").read_text()

# As sed scripts.
GARBLINGS = {
    "cut short": r"s/^\(.\{40\}\).*/\1/",
    "not JSON": "s/.*/}{ ü/",
    "a list": "s/.*/[1]/",
    "wrong type": r's/"revision": *\([0-9]*\)/"revision":"\1"/',
    "bad address": 's/.*/{"format":1,"in_force":["a b"],"holds":["192.0.2.300"]}/',
    "missing": "s/.*//",
}
_NEWER, _OURS_AGAIN = 's/"format": */&99/', r's/\("format": *\)99/\1/'

_ON_A_TERMINAL = "import os, subprocess, sys; subprocess.run(sys.argv[1:], stdin=os.openpty()[1])"
# What an operator types. `netplan try` needs a terminal, and undoes its work when nobody confirms.
NETPLAN_EDITS = {
    "generate": "netplan generate",
    "set": "netplan set ethernets.primary.optional=true",
    "set in a file": "netplan set --origin-hint 70-site ethernets.primary.emit-lldp=false",
}
NETPLAN_APPLIES = {
    "apply": "netplan apply",
    "set and apply": "netplan set ethernets.primary.mtu=1500; netplan apply",
    "try": f"python3 -c '{_ON_A_TERMINAL}' netplan try --timeout 1 | grep Reverting",
}
_ANYCAST = "203.0.113.9/32"


class Fault:
    # Whether it takes the unit's addresses away by itself, the lease among them.
    cuts_off = False


@dataclass(frozen=True)
class PullPlug(Fault):
    unit: int
    cuts_off = True

    @contextmanager
    def on(self, site):
        site.lab("power-off", name(self.unit))
        yield
        site.lab("power-on", name(self.unit))


@dataclass(frozen=True)
class PullPlugInInstall(PullPlug):
    """On a new machine, once it has started this many processes."""

    processes: int

    def on(self, site):
        site.wait_for_host(self.unit)
        counter = "/proc/sys/kernel/ns_last_pid"
        wait = f"while [ $(cat {counter}) -lt {self.processes} ]; do sleep 0.1; done"
        site.shell(name(self.unit), wait)
        return super().on(site)


@dataclass(frozen=True)
class FlapLink(Fault):
    unit: int
    cuts_off = True

    @contextmanager
    def on(self, site):
        site.shell(name(self.unit), "ip link set dev eth0 down")
        yield
        site.shell(name(self.unit), "ip link set dev eth0 up")


@dataclass(frozen=True)
class BlinkLink(Fault):
    """Down and up again, before anything can react."""

    unit: int
    cuts_off = True

    @contextmanager
    def on(self, site):
        site.shell(name(self.unit), "ip link set dev eth0 down; ip link set dev eth0 up")
        yield


@dataclass(frozen=True)
class RestartNetworkd(Fault):
    unit: int
    cuts_off = True

    @contextmanager
    def on(self, site):
        site.shell(name(self.unit), "systemctl restart systemd-networkd")
        yield


@dataclass(frozen=True)
class EditNetplan(Fault):
    unit: int
    how: str

    @contextmanager
    def on(self, site):
        site.shell(name(self.unit), f"set -e; {(NETPLAN_EDITS | NETPLAN_APPLIES)[self.how]}")
        yield


@dataclass(frozen=True)
class ApplyNetplan(EditNetplan):
    cuts_off = True


@dataclass(frozen=True)
class ShareLoopback(Fault):
    """The operator has an address of their own on lo for a while. The charm must leave it."""

    unit: int
    cuts_off = True

    @contextmanager
    def on(self, site):
        unit, file = name(self.unit), "/etc/netplan/60-anycast.yaml"
        text = f"network: {{ethernets: {{lo: {{addresses: [{_ANYCAST}]}}}}}}"
        site.shell(unit, f"umask 077; echo '{text}' > {file}; netplan apply")
        yield
        eventually(lambda: _ANYCAST in site.shell(unit, "ip address show lo"), 30)
        site.shell(unit, f"rm {file}; netplan apply && ip address flush to {_ANYCAST}")


@dataclass(frozen=True)
class StopDhcp(Fault):
    @contextmanager
    def on(self, site):
        site.lab("dhcp", "stop")
        yield
        site.lab("dhcp", "start")


@dataclass(frozen=True)
class Elect(Fault):
    unit: int

    @contextmanager
    def on(self, site):
        site.lab("elect", name(self.unit))
        yield


@dataclass(frozen=True)
class KillHook(Fault):
    """SIGKILL for the charm, once the host has started this many more processes."""

    unit: int
    processes: int

    @contextmanager
    def on(self, site):
        site.wait_for_host(self.unit)
        ssh = ["lab", "-m", site.juju.model, "ssh", name(self.unit), "--"]
        command = [*ssh, "python3", "-IS", "-c", _KILLER, str(self.processes)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as killer:
            assert killer.stdout.readline() == "ready\n"
            yield
            killed = killer.communicate()[0] == "killed\n"
        site.tally["hooks killed"] += killed
        if killed:
            site.between_hooks(name(self.unit), "true")  # by then Juju knows of the failure


@dataclass(frozen=True)
class LoseCommit(Fault):
    """The unit's next hook does all its work, and Juju keeps none of its writes."""

    unit: int

    @contextmanager
    def on(self, site):
        site.lab("sabotage", name(self.unit))
        yield


@dataclass(frozen=True)
class FillDisk(Fault):
    unit: int
    directories: tuple[str, ...]

    @contextmanager
    def on(self, site):
        script = (name(self.unit), "sh", "-c", _FILLER, "full-disk")
        site.between_hooks(*script, "fill", *self.directories)
        yield
        site.between_hooks(*script, "free", *self.directories)


@dataclass(frozen=True)
class GarblePlan(Fault):
    """Nobody mends it: the leader has to."""

    how: str

    @contextmanager
    def on(self, site):
        _rewrite(site, site.leader(), "plan", GARBLINGS[self.how])
        yield


@dataclass(frozen=True)
class GarbleKeys(Fault):
    """The id of the application's secret."""

    how: str

    @contextmanager
    def on(self, site):
        _rewrite(site, site.leader(), "keys", GARBLINGS[self.how])
        yield


@dataclass(frozen=True)
class GarbleReport(Fault):
    unit: int
    how: str

    @contextmanager
    def on(self, site):
        _rewrite(site, name(self.unit), "report", GARBLINGS[self.how])
        yield
        # A unit gets no hook for its own data, so it may not notice before update-status.
        with suppress(AssertionError):  # a failed hook is for the checks at rest to find
            site.lab("fire", name(self.unit), "update-status")


@dataclass(frozen=True)
class NewerPlan(Fault):
    @contextmanager
    def on(self, site):
        _rewrite(site, site.leader(), "plan", _NEWER)
        yield
        found = eventually(lambda: _rewrite(site, site.leader(), "plan", _OURS_AGAIN))
        assert '"format":99' in found, "the leader wrote over a plan of a newer format"


@dataclass(frozen=True)
class NewerReport(Fault):
    """The unit is held, since the later release that it plays would not write ours."""

    unit: int

    @contextmanager
    def on(self, site):
        site.lab("hold", name(self.unit))
        _rewrite(site, name(self.unit), "report", _NEWER)
        yield
        _rewrite(site, name(self.unit), "report", _OURS_AGAIN)
        site.lab("release", name(self.unit))


def _rewrite(site, unit, key, sed_script):
    """Return the old value. It is one command, so that no hook's write is undone."""
    script = """
        peers=$(relation-ids cluster)
        old=$(relation-get -r $peers $3 "$1" "${4:-$JUJU_UNIT_NAME}")
        relation-set -r $peers $3 "$1=$(printf %s "$old" | sed "$2")"
        printf %s "$old"
    """
    bag = ("--app", APP) if key != "report" else ()
    return site.between_hooks(unit, "sh", "-ec", script, "rewrite", key, sed_script, *bag)
