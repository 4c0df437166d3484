"""A host: an overlay disk, a network namespace, and a systemd booted by systemd-nspawn."""

import asyncio
import contextlib
import os
import signal
import time
from asyncio.subprocess import DEVNULL
from pathlib import Path

from . import cgroups, images, network
from .common import PATH, LabError
from .system import run

BOOT_TIMEOUT = 120
# nsenter keeps every capability; a host must not reach this machine's kernel or clock.
DROPPED = "-sys_boot,-sys_module,-sys_time,-sys_rawio"


class Machine:
    def __init__(self, model, number, app, nics, zone):
        self.model = model
        self.id = str(number)
        self.hostname = f"juju-{model.uuid[-6:]}-{number}"
        self.base, self.shape, self.constraints = app.base, app.shape, app.constraints
        self.nics, self.zone = nics, zone
        self.address = nics[0].addresses[0].partition("/")[0]
        self.directory = model.directory / self.hostname
        self.root = self.directory / "root"
        self.cgroups = [f"{place}/{number}" for place in model.cgroups]
        self.lock = asyncio.Lock()  # Juju's machine lock.
        self.switch = asyncio.Lock()  # Held while the power goes on or off.
        self.powered = False
        self.up = False  # Booted, with its addresses.
        self.ever_up = False
        self.failure = ""
        self.seen = []
        self.nspawn = self.booting = self.init = None
        for name in ("root", "upper", "work", "sockets"):
            (self.directory / name).mkdir(parents=True)
        image = app.charm.layer.path if app.charm.layer else images.root(self.base)
        layers = f"lowerdir={image},upperdir={self.directory}/upper"
        options = f"{layers},workdir={self.directory}/work"
        run("mount", "-t", "overlay", "-o", options, "overlay", self.root)

    def device(self, nic):
        """The interface that carries a NIC's addresses."""
        return nic.name.replace("eth", "br") if self.shape == "bridge" else nic.name

    def addresses(self):
        return network.addresses(self.hostname) if self.hostname in self.model.net.ports else []

    def look(self):
        """Do what Juju's machine agent does when it starts, and at no other time."""
        before, self.seen = self.seen, self.addresses()
        if before and set(before) != set(self.seen):
            for unit in self.model.units:
                if unit.machine is self:
                    unit.config = None  # A change of address causes config-changed.

    def enter(self, proc="/proc", directory="/"):
        """The start of a command line that runs the rest on this host."""
        if not self.init:
            raise LabError(f"machine {self.id} is not running")
        spaces = {"mount": "mnt", **{n: n for n in ("uts", "ipc", "net", "pid", "cgroup")}}
        return [
            "nsenter",
            *(f"--{option}={proc}/{self.init}/ns/{name}" for option, name in spaces.items()),
            *("setpriv", "--pdeathsig=KILL", f"--bounding-set={DROPPED}"),
            *("env", "-i", f"--chdir={directory}", f"PATH={PATH}", "LANG=C.UTF-8"),
        ]

    def read(self, path):
        return Path(f"/proc/{self.init}/root/{path}").read_text()

    def power_on(self):
        self.powered, self.failure = True, ""
        self.booting = self.model.spawn(self._boot())

    async def _boot(self):
        async with self.switch:
            self.model.net.plug(self.hostname, [(n.name, n.subnet, n.mac) for n in self.nics])
            for cgroup in self.cgroups:
                os.makedirs(cgroup, exist_ok=True)
            join = "".join(f"echo $$ > '{cgroup}/cgroup.procs'; " for cgroup in self.cgroups)
            self.nspawn = await asyncio.create_subprocess_exec(
                *("sh", "-ec", join + 'exec "$@"', "-", "systemd-nspawn", "--quiet", "--boot"),
                *("-D", self.root, "-M", self.hostname, "--register=no", "--keep-unit"),
                f"--network-namespace-path=/run/netns/{self.hostname}",
                "--capability=CAP_NET_ADMIN,CAP_IPC_LOCK,CAP_SYS_NICE",
                "--drop-capability=CAP_SYS_BOOT",
                *("--resolv-conf=off", "--timezone=off", "--link-journal=no", "--console=pipe"),
                f"--bind-ro={images.archive(self.base)}:/srv/archive",
                f"--bind={self.directory}/sockets:/var/lib/juju/sockets",
                stdin=DEVNULL,
                start_new_session=True,
            )
        nspawn, deadline = self.nspawn, time.monotonic() + BOOT_TIMEOUT
        while self.powered and self.nspawn is nspawn:
            self.init = self.init or self._find_init()
            if self.init and self._ready():
                self.look()
                self.up = self.ever_up = True
                break
            if nspawn.returncode is not None or time.monotonic() > deadline:
                self.failure = f"machine {self.id} did not come up; see {self.model.log_file}"
                break
            await asyncio.sleep(0.1)
        self.model.touch()

    def _find_init(self):
        pid = self.nspawn.pid
        with contextlib.suppress(OSError):
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                if Path(f"/proc/{child}/comm").read_text() == "systemd\n":
                    return int(child)
        return None

    def _ready(self):
        """Like a real agent, wait for the network, but not for the workload's services."""
        if not os.path.exists(f"/proc/{self.init}/root/run/dbus/system_bus_socket"):
            return False
        present = {str(seen.interface) for seen in self.addresses()}
        return all(cidr in present for nic in self.nics for cidr in nic.addresses)

    async def power_off(self):
        """Pull the plug: the links go first, so that nothing says goodbye."""
        self.powered = self.up = False
        self.model.touch()
        async with self.switch:
            if not self.nspawn:
                return
            self.model.net.unplug(self.hostname)
            while self.nspawn.returncode is None:
                if init := self._find_init():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(init, signal.SIGKILL)
                await asyncio.sleep(0.02)
            self.nspawn = self.init = None
            await asyncio.to_thread(cgroups.remove, self.cgroups)

    async def destroy(self):
        await self.power_off()
        run("umount", "--lazy", self.root)
        await asyncio.to_thread(run, "rm", "-rf", "--one-file-system", self.directory)
