"""The lab behaves as Juju does, and leaves nothing behind.

`make test-juju` runs the same tests on a real Juju, which keeps the stand-in true.
"""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="the lab needs root")


class Model:
    def __init__(self):
        self.name = f"selftest-{secrets.token_hex(4)}"
        self.directory = Path("/run/jujulab", self.name)

    def call(self, program, *args, fails=False):
        env = {**os.environ, "JUJU_MODEL": self.name}
        done = subprocess.run(
            [HERE / "bin" / program, *args], env=env, capture_output=True, text=True, timeout=900
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return (done.stderr if fails else done.stdout).strip()

    def juju(self, *args, fails=False):
        return self.call("juju", *args, fails=fails)

    def lab(self, *args, fails=False):
        return self.call("lab", *args, fails=fails)

    def exec(self, unit, commands, fails=False):
        return self.juju("exec", "--unit", unit, "--", commands, fails=fails)

    def hooks(self, unit):
        """The hooks that a unit has run since this was last asked."""
        self.lab("settle")
        return self.lab("ssh", unit, "--", "cat /var/log/hooks; : > /var/log/hooks").splitlines()

    def units(self):
        status = json.loads(self.juju("status", "--format", "json"))
        return status["applications"].get("recorder", {}).get("units", {})

    def roles(self):
        """The leader, and then the others. Any unit may win the first election."""
        units = self.units()
        return sorted(units, key=lambda name: not units[name].get("leader"))

    def log(self, unit):
        return self.juju("debug-log", "--replay", "--no-tail", "--include", unit)

    def last_hooks(self, unit):
        """The last three hooks of a unit that is being removed, once it has gone."""
        until(lambda: unit not in self.units() and '"remove" hook' in self.log(unit))
        return re.findall(r'ran "(\S+)" hook', self.log(unit))[-3:]

    def peer_data(self, unit):
        shown = json.loads(self.juju("show-unit", unit, "--format", "json"))
        return shown[unit]["relation-info"][0]["local-unit"]["data"]


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture
def new():
    """Two units of the recorder charm, at rest."""
    model = Model()
    model.lab("setup")
    model.juju("add-model", model.name)
    try:
        model.juju("deploy", "recorder", "-n", "2")
        model.lab("settle")
        yield model
    finally:
        if model.directory.exists():
            model.juju("destroy-model", model.name, "--no-prompt")


@pytest.fixture
def model(new):
    """The same, with the hooks so far forgotten."""
    for unit in new.units():
        new.lab("ssh", unit, "--", ": > /var/log/hooks")
    return new


def test_hooks_of_a_units_life_come_in_jujus_order(new):
    leader, follower = new.roles()
    for unit, other, leadership in (
        (leader, follower, "leader-elected"),
        (follower, leader, "leader-settings-changed"),
    ):
        assert new.hooks(unit)[:7] == [
            *("install", "peers-relation-created", leadership, "config-changed", "start"),
            *(f"peers-relation-joined {other}", f"peers-relation-changed {other}"),
        ]
    new.juju("remove-unit", leader, "--no-prompt")
    assert new.hooks(follower) == [f"peers-relation-departed {leader}", "leader-elected"]
    assert new.last_hooks(leader) == ["peers-relation-departed", "stop", "remove"]
    assert "juju-log peers:0: remote application: recorder." in new.log(leader)
    assert len(new.juju("debug-log", "--no-tail", "--limit", "1000").splitlines()) == 10
    new.juju("add-unit", "recorder")
    new.lab("settle")
    assert new.units()["recorder/2"]["public-address"] == "192.0.2.103"


def test_only_a_hook_that_succeeds_commits(model):
    model.juju("config", "recorder", "script=relation-set -r 0 a=1; open-port 53; test -e /ok")
    assert 'hook failed: "config-changed"' in model.lab("settle", fails=True)
    until(lambda: {u["workload-status"]["current"] for u in model.units().values()} == {"error"})
    assert "a" not in model.peer_data("recorder/0")
    assert "open-ports" not in model.units()["recorder/0"]
    assert model.juju("run", "recorder/leader", "echo") == "text: hello"
    for unit in model.units():
        model.exec(unit, "touch /ok")
    model.juju("resolved", "--all")
    model.lab("settle")
    assert model.peer_data("recorder/0")["a"] == "1"
    assert model.units()["recorder/0"]["open-ports"] == ["53/tcp"]

    model.exec("recorder/0", "relation-set -r 0 command=1; false", fails=True)
    assert model.peer_data("recorder/0")["command"] == "1"


@pytest.mark.standin
def test_a_sabotaged_hook_commits_nothing_and_runs_again(model):
    model.lab("sabotage", "recorder/0", "config-changed")
    model.juju("config", "recorder", "script=relation-set -r 0 runs=$(echo >>/n; wc -l </n)")
    model.lab("settle")
    assert [model.peer_data(unit)["runs"] for unit in model.units()] == ["2", "1"]


def test_leader_hears_its_own_application_data_but_not_its_unit_data(model):
    leader, follower = model.roles()
    model.exec(leader, "relation-set -r 0 --app a=1")
    assert model.hooks(leader) == model.hooks(follower) == ["peers-relation-changed"]
    model.exec(leader, "relation-set -r 0 --app a=1; relation-set -r 0 b=2")
    assert model.hooks(leader) == []
    assert model.hooks(follower) == [f"peers-relation-changed {leader}"]
    model.exec(follower, "relation-set -r 0 --app a=2", fails=True)

    model.lab("hold", follower)
    for count in "123":
        model.juju("config", "recorder", f"count={count}")
    assert model.hooks(follower) == []
    model.lab("release", follower)
    # A real agent may have chosen its next hook before it met the lock.
    assert model.hooks(follower) in (["config-changed"], ["config-changed"] * 2)


def test_juju_lists_the_addresses_that_its_agent_saw_at_its_start(model):
    _, unit = model.roles()

    def listed():
        return json.loads(model.exec(unit, "network-get front --format=json"))["ingress-addresses"]

    own = four, six = listed()
    added = ("192.0.2.10/32 dev lo", "192.0.2.20/32 dev lo", "192.0.2.11/24 dev eth0")
    model.exec(unit, "; ".join(f"ip address add {address}" for address in added))
    assert listed() == own
    model.lab("restart-agent", unit)
    assert set(model.hooks(unit)) == {"leader-settings-changed", "config-changed"}
    assert model.peer_data(unit)["ingress-address"] == "192.0.2.10"
    model.exec(unit, "ip address flush to 192.0.2.10")
    assert listed() == ["192.0.2.10", four, "192.0.2.20", six, "192.0.2.11"]
    model.lab("power-off", unit)
    model.lab("power-on", unit)
    assert model.hooks(unit)[:3] == ["start", "leader-settings-changed", "config-changed"]
    assert listed() == own


def test_a_space_with_two_subnets_lists_both_links(new):
    new.juju("move-to-space", "alpha", "198.51.100.0/24")
    new.juju("deploy", "recorder", "both", "--bind", "front=alpha")
    new.lab("settle")
    links = json.loads(new.exec("both/0", "network-get front --format=json"))["bind-addresses"]
    assert [(link["interface-name"], link["addresses"][0]["cidr"]) for link in links] == [
        ("eth0", "192.0.2.0/24"),
        ("eth1", "198.51.100.0/24"),
    ]


def test_port_security_lets_out_only_a_ports_own_and_allowed_addresses(model):
    def reached(*addresses):
        script = "for a; do ping -c1 -W1 $a >/dev/null && echo $a; done; ip neigh flush all"
        return model.lab("client", "--", "sh", "-c", script, "-", *addresses).split()

    allowed, others = ["192.0.2.10", "2001:db8::10"], ["192.0.2.11", "2001:db8::11"]
    for address in allowed + others:
        model.exec("recorder/1", f"ip address add {address} dev eth0{' nodad' * (':' in address)}")
    model.lab("port-security", "recorder/1", "on", *allowed)
    assert reached("192.0.2.102", *allowed, *others) == ["192.0.2.102", *allowed]
    model.lab("port-security", "recorder/1", "off")
    assert reached(*others) == others


def test_a_machine_keeps_its_lease_through_a_power_cut_and_a_forced_removal(model):
    leader, follower = model.roles()
    address = model.units()[leader]["public-address"]

    def holders():
        return json.loads(model.lab("holders", address))[address]

    model.lab("power-off", leader)
    assert holders() == []
    shown = model.units()[leader]  # Juju takes minutes to notice.
    assert (shown["workload-status"]["current"], shown["juju-status"]["current"]) == (
        "active",
        "idle",
    )
    assert model.hooks(follower) == ["leader-elected"]
    model.lab("power-on", leader)
    assert model.hooks(leader)[:2] == ["start", "leader-settings-changed"]
    assert holders() == [leader]

    model.lab("power-off", leader)
    model.juju("remove-unit", leader, "--force", "--no-prompt")
    until(lambda: leader not in model.units())
    assert model.hooks(follower) == [f"peers-relation-departed {leader}"]
    model.lab("power-on", leader)
    assert holders() == [leader]
    assert model.hooks(leader) == []
    model.lab("ssh", leader, "--", "juju-exec", "-u", leader, "true", fails=True)


def test_a_live_agent_runs_its_last_hooks_even_by_force(model):
    leader, follower = model.roles()
    model.juju("remove-unit", follower, "--force", "--no-prompt")
    assert model.last_hooks(follower) == ["peers-relation-departed", "stop", "remove"]
    assert model.hooks(leader) == [f"peers-relation-departed {follower}"]
    assert "remote application: recorder." in model.log(follower)


def test_each_unit_sees_its_peers_depart_when_the_application_is_removed(model):
    model.juju("remove-application", "recorder", "--no-prompt")
    for unit in ("recorder/0", "recorder/1"):
        assert model.last_hooks(unit) == ["peers-relation-departed", "stop", "remove"]
        assert "remote application: recorder." in model.log(unit)


def test_a_subordinate_sees_only_its_principal(model):
    model.juju("deploy", "sidecar")
    model.juju("integrate", "recorder", "sidecar")
    model.lab("settle")
    for name, unit in model.units().items():
        (sidecar,) = unit["subordinates"].values()
        assert sidecar["workload-status"]["message"] == f"beside {name}"
    model.juju("remove-unit", "recorder/1", "--no-prompt")
    model.juju("remove-relation", "recorder", "sidecar")
    assert model.hooks("recorder/0").count("side-relation-broken") == 1
    assert ["subordinates" in unit for unit in model.units().values()] == [False]


def test_secrets_and_refresh(model, tmp_path):
    leader, follower = model.roles()
    uri = model.exec(leader, "secret-add --label key word=one")
    assert model.exec(follower, f"secret-get {uri} word") == "one"
    model.exec(leader, f"secret-set {uri} word=two")
    assert (model.hooks(leader), model.hooks(follower)) == ([], ["secret-changed"])
    assert model.exec(follower, "secret-get --label key") == "word: one"
    assert model.exec(follower, "secret-get --label key --refresh") == "word: two"
    assert model.hooks(leader) == ["secret-remove"]

    charm = shutil.copytree(HERE / "charms/recorder", tmp_path / "recorder")
    (charm / "actions.yaml").unlink()
    model.exec(leader, "touch made-by-a-hook")
    model.juju("refresh", "recorder", "--path", charm)
    assert model.hooks(leader) == ["upgrade-charm", "config-changed"]
    model.exec(leader, "test -e made-by-a-hook && test ! -e actions.yaml")


@pytest.mark.parametrize("killed", [False, True])
def test_a_model_leaves_nothing_behind(new, killed):
    cgroups = json.loads((new.directory / "settings").read_text())["cgroups"]
    init = (new.directory / "pid").read_text()
    lists = Path(cgroups[0]).rglob("cgroup.procs")
    pids = [init, *(pid for file in lists for pid in file.read_text().split())]
    assert len(pids) > 4
    assert new.name not in Path("/proc/mounts").read_text()
    if killed:
        keeper = Path(f"/proc/{init}/stat").read_text().split()[3]
        os.kill(int(keeper), signal.SIGKILL)
        until(lambda: new.lab("clean") or not new.directory.exists())
    else:
        new.juju("destroy-model", new.name, "--no-prompt")
    assert not any(map(os.path.exists, [new.directory, *cgroups]))
    until(lambda: not any(os.path.exists(f"/proc/{pid}/exe") for pid in pids))
