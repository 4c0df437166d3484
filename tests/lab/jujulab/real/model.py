"""A model whose controller and agents are Juju's own. The lab only provides the machines."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

from .. import disk, layers
from ..common import PATH, LabError
from ..container import Container
from ..model import Model
from ..network import CONTROLLER, SUBNETS, Nic
from ..state import Application
from ..system import run

HERE = Path(__file__).parent
# What the hosts say they are, whichever Debian they run. See layer/build.
BASE = "ubuntu@24.04"
MANIFEST = {"bases": [{"name": "ubuntu", "channel": "24.04", "architectures": ["amd64", "arm64"]}]}
# Juju must look for nothing outside.
SETTINGS = {
    "enable-os-refresh-update": False,
    "enable-os-upgrade": False,
    "disable-telemetry": True,
    "charmhub-url": "http://127.0.0.1:9",
}


def layer(base, charm=None):
    """Return the root of a charm's hosts: the usual one, with what Juju needs on top."""
    return layers.Layer(HERE / "layer", base, below=charm and charm.layer)


class Host(Container):
    def _image(self, app):
        return layer(app.base, app.charm).path

    def _mounts(self):
        return [f"--bind-ro={self.model.programs['mongodb']}:/opt/mongodb"]

    def look(self):
        """Do nothing. Juju's agent looks at the addresses itself."""


class RealModel(Model):
    def __init__(self, settings, directory, log_file):
        super().__init__(settings, directory, log_file)
        self.programs, self.given = settings["juju"], settings["given"]
        self.home = directory / "client"
        self.machines = {}  # By Juju's number for each.
        self.enlisting = asyncio.Lock()  # One at a time, so that Juju's numbers are the lab's.

    def kind_of_host(self, charm):
        return Host

    def client(self, *words):
        """Return the command line for Juju's client. It must run on the lab's client host."""
        settings = {"HOME": self.home, "JUJU_DATA": self.home, "JUJU_MODEL": self.name}
        assignments = (f"{name}={value}" for name, value in settings.items())
        return [
            "env",
            "-i",
            f"PATH={PATH}",
            *assignments,
            self.programs["client"],
            *map(str, words),
        ]

    def _juju(self, *words):
        command = ["ip", "netns", "exec", "client", *self.client(*words)]
        done = subprocess.run(command, input="", capture_output=True, text=True, check=False)
        if done.returncode:
            raise LabError(f"juju {words[0]}: {done.stderr.strip()}")
        return done.stdout

    async def juju(self, *words):
        return await asyncio.to_thread(self._juju, *words)

    async def start(self):
        """Bootstrap a controller on a host of its own, and add this model to it."""
        self._make_keys()
        nic = Nic("eth0", SUBNETS[0], CONTROLLER)
        app = Application("controller", None, self.config["default-base"], "", "", {})
        host = self.hosts["controller"] = Host(self, "controller", app, [nic], "")
        self.net.spared = host.address
        self.provision(host)
        await _booted(host)
        charm = self.with_manifest(HERE / "controller-charm")
        options = [
            f"--{kind}={k}={v}"
            for kind in ("config", "model-default")
            for k, v in SETTINGS.items()
        ]
        await self.juju(
            *("bootstrap", f"manual/ubuntu@{host.address}", "lab", *options),
            f"--metadata-source={self.programs['stream']}",
            f"--controller-charm-path={shutil.make_archive(charm, 'zip', charm)}",
            "--config=mongo-memory-profile=low",
        )
        given = {"logging-config": "<root>=INFO;unit=DEBUG", **self.given, "default-base": BASE}
        await self.juju("add-model", self.name, *(f"--config={k}={v}" for k, v in given.items()))

    def _make_keys(self):
        (self.home / "ssh").mkdir(mode=0o700, parents=True)
        for name in ("ssh/juju_id_rsa", "host"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.home / name)
        disk.write(self.home, "etc/ssh_known_hosts", f"* {(self.home / 'host.pub').read_text()}")
        run("mount", "--bind", self.home / "etc", "/etc/ssh")  # Only this model sees it.

    def provision(self, host):
        for path, source, mode in (
            ("/home/ubuntu/.ssh/authorized_keys", self.home / "ssh/juju_id_rsa.pub", 0o644),
            ("/etc/ssh/ssh_host_ed25519_key", self.home / "host", 0o600),
            ("/etc/ssh/ssh_host_ed25519_key.pub", self.home / "host.pub", 0o644),
            ("/etc/systemd/system/lab-hold.service", HERE / "lab-hold.service", 0o644),
        ):
            disk.write(host.root, path, source.read_text(), mode)
        run("chroot", host.root, "chown", "-R", "ubuntu:", "/home/ubuntu")
        self.switch_on(host)

    def with_manifest(self, charm):
        """Return a copy of a charm's directory that Juju accepts for these hosts."""
        copy = self.directory / "charms" / str(next(self.serials["charm"]))
        shutil.copytree(charm, copy, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        (copy / "manifest.yaml").write_text(json.dumps(MANIFEST))
        return copy

    async def enlist(self, app, places):
        """Make a host for each unit that has none, give it to Juju, and return Juju's --to."""
        async with self.enlisting:
            hosts = [self.machine_for(app, **place) for place in places]
            for host in hosts:
                if host.id not in self.machines:
                    await _booted(host)
                    await self.juju("add-machine", f"ssh:ubuntu@{host.address}")
                    self.machines[host.id] = host
        return ",".join(host.id for host in hosts)

    def status(self):
        """Return `juju status`, with every unit under "units". Note each unit's host."""
        status = json.loads(self._juju("status", "--format=json"))
        status["units"] = {}
        for app in status["applications"].values():
            for name, unit in app.get("units", {}).items():
                if host := self.machines.get(unit.get("machine")):
                    together = {name: unit, **unit.get("subordinates", {})}
                    status["units"] |= together
                    self.hosts = self.hosts | dict.fromkeys(together, host)
        return status

    def host(self, name):
        if name not in self.hosts:
            for unit, shown in self.status()["units"].items():
                if shown.get("leader") and name == f"{unit.partition('/')[0]}/leader":
                    return self.hosts[unit]
        if name not in self.hosts:
            raise LabError(f'unit "{name}" not found')
        return self.hosts[name]


async def _booted(host):
    await host.booting
    if host.failure:
        raise LabError(host.failure)
    await host.run(["systemctl", "start", "ssh"])
