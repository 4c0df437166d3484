"""A lab model for the rows to run in, with a control server that no row touches."""

import contextlib
import shlex
import subprocess
from pathlib import Path

import jubilant

from support.service import CHARM, HEALTH_ZONE, A, B, Service

RATE = 500
_MOST_VOID_RUNS = 3


def script(name, *arguments):
    """The command that runs one of scripts/ on a host, which cannot see this checkout."""
    source = Path(__file__).with_name("scripts").joinpath(f"{name}.py").read_text()
    return ["python3", "-uISc", source, *map(str, arguments)]


def lost(counts):
    """An error is of no more use to a client than silence."""
    return sum(count["sent"] - count["rcodes"].get("NOERROR", 0) for count in counts.values())


class Stage(Service):
    def __init__(self, juju, runs, scenes):
        super().__init__(juju)
        self.runs = runs
        self.scenes = scenes
        self._control_lost = 0
        juju.deploy(CHARM, "control")

    @contextlib.contextmanager
    def watching(self, *addresses, name=HEALTH_ZONE, rate=RATE, flows=1):
        """Probe these and the control; afterwards the dict holds the counts of these."""
        control = self.juju.status().apps["control"].units["control/0"].public_address
        with self.probing(control, *addresses, name=name, rate=rate, flows=flows) as counts:
            yield counts
        seen = counts.pop(control)
        self._control_lost += seen["lost"]
        if not seen["lost"] and seen["sent"] < 0.9 * rate * (
            seen["last_answer"] - seen["first_answer"]
        ):
            print(f"  busy: the probe fell short of {rate} queries a second")

    def trusted(self, run):
        """What `run` returns, from a run in which the control lost nothing."""
        for _ in range(_MOST_VOID_RUNS):
            self._control_lost = 0
            result = run()
            if not self._control_lost:
                return result
            print(f"  void: the control lost {self._control_lost} queries")
        raise SystemExit("The control keeps losing queries: this machine is too busy.")

    def repeat(self, run):
        """Call `run`, which returns a dict of figures, and gather each figure's values."""
        gathered = {}
        for _ in range(self.runs):
            figures = self.trusted(run)
            print("  " + ", ".join(f"{name} {value:.5g}" for name, value in figures.items()))
            for name, value in figures.items():
                gathered.setdefault(name, []).append(value)
        return gathered

    @contextlib.contextmanager
    def charm_asleep(self, *units):
        """Keep the charm from reacting to what a baseline does on its hosts."""
        with self.idling(units, "watcher", "zones"):
            self.settle()
            yield

    def start(self, *arguments):
        """Start a `lab` command, with pipes to it."""
        command = ["lab", "-m", self.juju.model, *arguments]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )

    def resolves(self, address):
        return self.rcode(address, HEALTH_ZONE, "SOA") == "NOERROR"

    def awaiting_zones(self, address, zones, seconds=300, service_ips=()):
        """Start scripts/await_zones.py, which disturbs a measurement less than polling would."""
        command = script("await_zones", address, seconds, *service_ips)
        waiter = self.start("client", "--", *command)
        print(*zones, file=waiter.stdin)
        return waiter

    def serves_within(self, seconds, address, zones):
        with self.awaiting_zones(address, zones, seconds) as waiter:
            return waiter.stdout.read().split()[-1] != "inf"

    def await_zones(self, address, zones):
        assert self.serves_within(300, address, zones), f"{address} lacks some zones"

    def in_hook_context(self, unit, command):
        return self.juju.exec(shlex.join(command), unit=unit, wait=600).stdout


@contextlib.contextmanager
def model(set_up, runs, scenes):
    with jubilant.temp_model() as juju:
        stage = Stage(juju, runs, scenes)
        set_up(stage)
        yield stage


def pair(stage):
    stage.deploy(2, A, B)
    stage.wait_until_served()
