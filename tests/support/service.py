"""The application as an operator and a client see it, in the lab: on either Juju."""

import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import jubilant

APP = "designate-bind"
ROOT = Path(__file__).parents[2]
CHARM = Path(os.environ.get("CHARM_PATH") or ROOT / f"dist/{APP}.charm")
A, B, C, D = "192.0.2.10", "192.0.2.20", "192.0.2.30", "192.0.2.40"
SIXES = ("2001:db8::53", "2001:db8::54")
# The `lab` commands that a real Juju cannot carry out.
NEED_THE_STAND_IN = ("elect", "sabotage", "network-get", "umask", "hooks", "snapshot")
HEALTH_ZONE = "health.designate-bind.invalid"
AGENT_CODE = f"/usr/local/lib/{APP}/current"
NETPLAN_FILE = "/etc/netplan/zz-designate-bind.yaml"
# Prints a count that grows whenever networkd starts, reloads or configures a link.
NETWORKD_STARTS = "journalctl -u systemd-networkd | grep -ciE 'configuring|reload|start'"
LOOK_NOW = f"""cd {AGENT_CODE}; python3 -c '
from designate_bind.agent import baseline, changes, watcher
last = baseline.load()
if reason := "a retry" if last is None or last.failed else changes.anywhere(last):
    watcher.wake(reason)'
"""
_IDLE = r"[Service]\nWatchdogSec=0\nExecStart=\nExecStart=sleep infinity\n"
_HTTP = """
import sys, urllib.request as web
method, url, body = sys.argv[1:]
request = web.Request(url, body.encode(), {"Content-Type": "application/json"}, method=method)
print(web.build_opener(web.ProxyHandler({})).open(request, timeout=60).read().decode())
"""


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.2)
    return result


def released(commit):
    """Return the path of a released charm, which is packed from this repository's history."""
    return Path(subprocess.check_output([ROOT / "tools/pack-release", commit], text=True).strip())


@contextlib.contextmanager
def model(request):
    failures = request.session.testsfailed
    with jubilant.temp_model() as juju:
        service = Service(juju)
        yield service
        if request.session.testsfailed > failures:
            lines = [
                line for line in service.log("--level=INFO").splitlines() if "juju-log" in line
            ]
            print(juju.cli("status"), *lines[-150:], sep="\n")


class Service:
    # False during a test that is not marked `standin`.
    may_use_stand_in = True

    def __init__(self, juju):
        self.juju = juju

    def deploy(self, units, *addresses, config=None, charm=CHARM, **options):
        listed = {"service-ips": ",".join(addresses)} if addresses else {}
        self.juju.deploy(charm, APP, num_units=units, config=listed | (config or {}), **options)
        self.settle()

    def edit(self, *addresses, settle=True):
        self.juju.config(APP, {"service-ips": ",".join(addresses)})
        if settle:
            self.settle()

    def add_unit(self, **options):
        before = set(self.units())
        self.juju.add_unit(APP, **options)
        self.settle()
        (unit,) = set(self.units()) - before
        return unit

    def remove_unit(self, unit, force=False):
        self.juju.remove_unit(unit, force=force)
        eventually(lambda: unit not in self.units(), 600)
        self.settle()

    def force_out(self, unit):
        """Remove a live unit so that it runs no hook. `--force` alone lets its agent run them."""
        self.lab("hold", unit)
        self.remove_unit(unit, force=True)
        self.lab("release", unit)

    def add_hacluster(self, cluster_count, **faults):
        self.juju.deploy("hacluster", config={"cluster_count": cluster_count, **faults})
        self.juju.integrate(f"{APP}:ha", "hacluster:ha")
        self.settle()

    def add_designate(self):
        # Or else Designate's own `pool update` could hide a failure to seed.
        self.juju.deploy("designate", config={"update-zones": False})
        self.juju.integrate(APP, "designate")
        self.settle()

    def designate_api(self, method, path, **body):
        address = self.juju.status().apps["designate"].units["designate/0"].public_address
        url = f"http://{address}:9001/v2{path}"
        reply = self.lab("client", "--", "python3", "-c", _HTTP, method, url, json.dumps(body))
        return json.loads(reply or "{}")

    def create_zone(self, name, www):
        """Return the path of its www record in Designate's API."""
        zone = self.designate_api("POST", "/zones", name=f"{name}.", email="admin@example.org")
        records = f"/zones/{zone['id']}/recordsets"
        made = self.designate_api("POST", records, name=f"www.{name}.", type="A", records=[www])
        return f"{records}/{made['id']}"

    def resolve(self, server, name):
        return self.dig(server, "+short", name).strip()

    def rcode(self, server, *query):
        found = re.search(r"status: (\w+)", self.dig(server, *query))
        return found and found[1]

    def relation(self, unit, endpoint):
        """What the unit sees of a relation."""
        shown = json.loads(self.juju.cli("show-unit", unit, "--format", "json"))[unit]
        return next(info for info in shown["relation-info"] if info["endpoint"] == endpoint)

    def cib(self, scope="configuration"):
        return self.shell(self.leader(), f"cibadmin --query --scope {scope}")

    def run(self, unit, action, /, **params):
        params = {name.replace("_", "-"): value for name, value in params.items()}
        return self.juju.run(unit, action, params).results

    def settle(self):
        """Return once no hook is due."""
        self.lab("settle", "--timeout", "600")

    def log(self, *options):
        """Return the model's whole log. jubilant's `debug_log` would give ten lines."""
        return self.juju.cli("debug-log", "--replay", "--no-tail", *options)

    def wait_until_served(self, seconds=90):
        """For changes that the watcher, not a hook, sets off."""

        def served():
            self.settle()
            waiting = any(status.startswith("waiting") for status in self.statuses())
            return self.application().current == "active" and not waiting

        eventually(served, seconds)

    def run_start_hook(self, unit):
        """Make the charm look at everything again."""
        self.lab("fire", unit, "start")

    def reboot(self, unit):
        self.lab("power-off", unit)
        self.lab("power-on", unit)

    def wait_for_status(self, text, unit=None, seconds=90):
        """Wait until a unit's status, or the application's, has this text. Return the status."""

        def shown():
            found = self.application()
            status = self.status(unit) if unit else f"{found.current}: {found.message}"
            return text in status and status

        return eventually(shown, seconds)

    @contextlib.contextmanager
    def idling(self, units, *programs):
        """Keep some of the charm's programs from working. A hook would start a stopped one."""
        names = [f"{APP}-{program}.service" for program in programs]
        files = [f"/run/systemd/system/{name}.d/idle.conf" for name in names]
        # With a pattern, it is no error that an earlier release lacks a program.
        patterns = " ".join(f"'{name}*'" for name in names)
        again = f"systemctl daemon-reload; systemctl restart {patterns}"
        for unit in units:
            written = (f"printf '{_IDLE}' | install -D /dev/stdin {file}" for file in files)
            self.shell(unit, "; ".join((*written, again)))
        try:
            yield
        finally:
            for unit in units:
                self.shell(unit, f"rm -f {' '.join(files)}; {again}")

    def look_now(self, unit):
        """Do now what the watcher would do within 15 s."""
        self.shell(unit, LOOK_NOW)
        self.settle()

    def units(self):
        return self.juju.status().apps[APP].units

    def application(self):
        return self.juju.status().apps[APP].app_status

    def leader(self):
        return next(name for name, unit in self.units().items() if unit.leader)

    def status(self, unit):
        status = self.units()[unit].workload_status
        return f"{status.current}: {status.message}"

    def statuses(self):
        return sorted(map(self.status, self.units()))

    def own_address(self, unit):
        return self.units()[unit].public_address

    def shell(self, unit, command):
        return self.lab("ssh", unit, "--", command)

    def named_pid(self, unit):
        """Not `pidof`, which also finds the `named -v` of a hook."""
        return self.shell(unit, "systemctl show --value --property=MainPID named").strip()

    def holders(self, *addresses):
        """For each address, the units whose kernel has it."""
        return json.loads(self.lab("holders", *addresses))

    def owners(self, *addresses):
        """The one holder of each address, every one of which must answer."""
        holders = self.holders(*addresses)
        assert all(len(units) == 1 for units in holders.values()), holders
        assert [address for address in addresses if not self.answers(address)] == []
        return {address: units[0] for address, units in holders.items()}

    def owner(self, address):
        return self.owners(address)[address]

    def assert_gone(self, *addresses):
        assert self.holders(*addresses) == {address: [] for address in addresses}

    def dig(self, address, *query):
        command = self._lab_line(
            "client", "--", "dig", "+time=1", "+tries=2", f"@{address}", *query
        )
        return subprocess.run(command, capture_output=True, text=True).stdout

    def source_towards(self, unit, address):
        return json.loads(self.shell(unit, f"ip -json route get {address}"))[0]["prefsrc"]

    def assert_has_its_network(self, unit):
        """The unit has its lease and its default routes, and sends from its own addresses."""
        own = self.own_address(unit)
        eventually(lambda: f" {own}/24" in self.shell(unit, "ip -4 address show dynamic"))
        for family in ("-4", "-6"):
            eventually(lambda family=family: self.shell(unit, f"ip {family} route show default"))
        assert self.source_towards(unit, "198.51.100.250") == own
        own_six = f"2001:db8::{own.rpartition('.')[2]}"
        eventually(lambda: self.source_towards(unit, "2001:db8::250") == own_six, 10)

    def answers(self, address):
        replies = (self.dig(address, how, HEALTH_ZONE, "SOA") for how in ("+notcp", "+tcp"))
        return all("status: NOERROR" in reply for reply in replies)

    def _lab_line(self, *arguments):
        return ["lab", "-m", self.juju.model, *arguments]

    def lab(self, *arguments):
        is_allowed = self.may_use_stand_in or arguments[0] not in NEED_THE_STAND_IN
        assert is_allowed, f"a test that runs `lab {arguments[0]}` must be marked `standin`"
        done = subprocess.run(self._lab_line(*arguments), capture_output=True, text=True)
        if done.returncode:
            raise AssertionError(f"lab {arguments}: {done.stdout}{done.stderr}")
        return done.stdout.strip()

    @contextlib.contextmanager
    def probing(self, *addresses, name=HEALTH_ZONE, rate=50, flows=1):
        """Ask each address throughout the block; afterwards the dict holds the counts."""
        options = ["--name", name, "--rate", str(rate), "--flows", str(flows)]
        options += ["--max-seconds", "3600"]
        command = self._lab_line("probe", *options)
        counts = {}
        with subprocess.Popen(
            [*command, *addresses], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as probe:
            assert probe.stdout.readline() == "ready\n"
            try:
                yield counts
            finally:
                counts.update(json.loads(probe.communicate()[0]))

    @contextlib.contextmanager
    def outage_of(self, address, record_property):
        with self.probing(address) as counts:
            yield
        record_property("outage", counts[address]["longest_gap"])

    @contextlib.contextmanager
    def losing_nothing_on(self, *addresses, **options):
        with self.probing(*addresses, **options) as counts:
            yield
        for address, count in counts.items():
            assert count["sent"] > 0
            assert count["rcodes"] == {"NOERROR": count["sent"]}, (address, count)
