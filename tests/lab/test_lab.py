"""The lab behaves as Juju does, and leaves nothing behind."""

import json
import os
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
        return status["applications"]["recorder"]["units"]

    def peer_data(self, unit):
        shown = json.loads(self.juju("show-unit", unit, "--format", "json"))
        return shown[unit]["relation-info"][0]["local-unit"]["data"]


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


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
    new.hooks("recorder/0")
    new.hooks("recorder/1")
    return new


def test_hooks_of_a_units_life_come_in_jujus_order(new):
    for unit, other, leadership in (
        ("recorder/0", "recorder/1", "leader-elected"),
        ("recorder/1", "recorder/0", "leader-settings-changed"),
    ):
        assert new.hooks(unit)[:7] == [
            *("install", "peers-relation-created", leadership, "config-changed", "start"),
            *(f"peers-relation-joined {other}", f"peers-relation-changed {other}"),
        ]
    new.juju("remove-unit", "recorder/0")
    assert new.hooks("recorder/1") == ["peers-relation-departed recorder/0", "leader-elected"]
    last = new.juju("debug-log", "--include", "recorder/0", "--limit", "3").splitlines()
    assert [line.split('"')[1] for line in last] == ["peers-relation-departed", "stop", "remove"]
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

    model.lab("sabotage", "recorder/0", "config-changed")
    model.juju("config", "recorder", "script=relation-set -r 0 runs=$(echo >>/n; wc -l </n)")
    model.lab("settle")
    assert [model.peer_data(unit)["runs"] for unit in model.units()] == ["2", "1"]


def test_leader_hears_its_own_application_data_but_not_its_unit_data(model):
    model.exec("recorder/0", "relation-set -r 0 --app a=1")
    assert model.hooks("recorder/0") == model.hooks("recorder/1") == ["peers-relation-changed"]
    model.exec("recorder/0", "relation-set -r 0 --app a=1; relation-set -r 0 b=2")
    assert model.hooks("recorder/0") == []
    assert model.hooks("recorder/1") == ["peers-relation-changed recorder/0"]
    model.exec("recorder/1", "relation-set -r 0 --app a=2", fails=True)

    model.lab("hold", "recorder/1")
    for count in "123":
        model.juju("config", "recorder", f"count={count}")
    assert model.hooks("recorder/1") == []
    model.lab("release", "recorder/1")
    assert model.hooks("recorder/1") == ["config-changed"]


def test_juju_lists_the_addresses_that_its_agent_saw_at_its_start(model):
    def listed():
        info = json.loads(model.exec("recorder/1", "network-get front --format=json"))
        return info["ingress-addresses"]

    own = ["192.0.2.102", "2001:db8::102"]
    model.exec("recorder/1", "ip a add 192.0.2.10/32 dev lo; ip a add 192.0.2.11/24 dev eth0")
    assert listed() == own
    model.lab("restart-agent", "recorder/1")
    assert model.hooks("recorder/1") == ["config-changed"]
    assert model.peer_data("recorder/1")["ingress-address"] == "192.0.2.10"
    model.exec("recorder/1", "ip address flush to 192.0.2.10")
    assert listed() == ["192.0.2.10", *own, "192.0.2.11"]
    model.lab("power-off", "recorder/1")
    model.lab("power-on", "recorder/1")
    assert model.hooks("recorder/1") == ["start", "config-changed"]
    assert listed() == own


def test_a_space_with_two_subnets_lists_both_links(new):
    new.juju("move-to-space", "alpha", "198.51.100.0/24")
    new.juju("deploy", "recorder", "both", "--bind", "front=alpha")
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
    def holders():
        return json.loads(model.lab("holders", "192.0.2.101"))["192.0.2.101"]

    model.lab("power-off", "recorder/0")
    assert holders() == []
    assert model.units()["recorder/0"]["juju-status"]["current"] == "lost"
    assert model.hooks("recorder/1") == ["leader-elected"]
    model.lab("power-on", "recorder/0")
    assert model.hooks("recorder/0") == ["start"]
    assert holders() == ["recorder/0"]

    model.lab("power-off", "recorder/0")
    model.juju("remove-unit", "recorder/0", "--force")
    assert model.hooks("recorder/1") == ["peers-relation-departed recorder/0"]
    model.lab("power-on", "recorder/0")
    assert holders() == ["recorder/0"]
    assert model.hooks("recorder/0") == []
    model.lab("ssh", "recorder/0", "--", "juju-exec", "-u", "recorder/0", "true", fails=True)


def test_a_subordinate_sees_only_its_principal(model):
    model.juju("deploy", "sidecar")
    model.juju("integrate", "recorder", "sidecar")
    model.lab("settle")
    for name, unit in model.units().items():
        (sidecar,) = unit["subordinates"].values()
        assert sidecar["workload-status"]["message"] == f"beside {name}"
    model.juju("remove-unit", "recorder/1")
    model.juju("remove-relation", "recorder", "sidecar")
    assert model.hooks("recorder/0").count("side-relation-broken") == 1
    assert ["subordinates" in unit for unit in model.units().values()] == [False]


def test_secrets_and_refresh(model, tmp_path):
    uri = model.exec("recorder/0", "secret-add --label key word=one")
    assert model.exec("recorder/1", f"secret-get {uri} word") == "one"
    model.exec("recorder/0", f"secret-set {uri} word=two")
    assert (model.hooks("recorder/0"), model.hooks("recorder/1")) == ([], ["secret-changed"])
    assert model.exec("recorder/1", "secret-get --label key") == "word: one"
    assert model.exec("recorder/1", "secret-get --label key --refresh") == "word: two"
    assert model.hooks("recorder/0") == ["secret-remove"]

    charm = shutil.copytree(HERE / "charms/recorder", tmp_path / "recorder")
    (charm / "actions.yaml").unlink()
    model.exec("recorder/0", "touch made-by-a-hook")
    model.juju("refresh", "recorder", "--path", charm)
    assert model.hooks("recorder/0") == ["upgrade-charm", "config-changed"]
    model.exec("recorder/0", "test -e made-by-a-hook && test ! -e actions.yaml")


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
