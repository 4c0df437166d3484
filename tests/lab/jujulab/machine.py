"""What every host has, whether it is a container or a full machine."""

import abc
import asyncio
import time

from .common import PATH, LabError
from .system import run

LOST_SECONDS = 120


class Machine(abc.ABC):
    SHAPES = ("bridge", "unmanaged")
    BOOT_SECONDS, POLL_SECONDS = 120, 0.1

    def __init__(self, model, number, app, nics, zone):
        self.model = model
        self.id = str(number)
        self.hostname = f"juju-{model.uuid[-6:]}-{number}"
        self.base, self.shape, self.constraints = app.base, app.shape, app.constraints
        self.nics, self.zone = nics, zone
        self.address = nics[0].addresses[0].partition("/")[0]
        self.directory = model.directory / self.hostname
        self.root = self.directory / "root"  # What is written here before a first boot is there.
        self.lock = asyncio.Lock()  # Juju's machine lock.
        self.switch = asyncio.Lock()  # Held while the power goes on or off.
        self.powered = False
        self.up = False  # Booted, with its addresses.
        self.ever_up = False
        self.last_up = 0
        self.failure = ""
        self.seen = []
        self.process = self.booting = None
        self.init = None  # A process id for this boot, from when commands can run.
        for name in ("root", "sockets"):
            (self.directory / name).mkdir(parents=True)

    @property
    def is_lost(self):
        """Whether Juju has noticed that the machine is off. Until then, its last status stands."""
        return self.ever_up and not self.up and time.monotonic() - self.last_up > LOST_SECONDS

    def device(self, nic):
        """Return the interface that carries a NIC's addresses."""
        return nic.name.replace("eth", "br") if self.shape == "bridge" else nic.name

    def look(self):
        """Do what Juju's machine agent does when it starts, and at no other time."""
        before, self.seen = self.seen, self.addresses()
        for unit in self.model.units if before else ():
            if unit.machine is self:
                unit.leader_version = None  # An agent forgets which leader settings it has seen.
                if set(before) != set(self.seen):
                    unit.config = None  # A change of address causes config-changed.

    def introduce(self, other):
        """Let this machine resolve another's name."""
        with open(self.root / "etc/hosts", "a") as hosts:
            hosts.write(f"{other.address} {other.hostname}\n")

    def power_on(self):
        self.powered, self.failure = True, ""
        self.booting = self.model.spawn(self._boot())

    async def _boot(self):
        async with self.switch:
            self.process = await self._start()
        process, deadline = self.process, time.monotonic() + self.BOOT_SECONDS
        while self.powered and self.process is process:
            self.init = self.init or self._find_init()
            if self.init and self._ready():
                self.look()
                self.up = self.ever_up = True
                break
            if process.returncode is not None or time.monotonic() > deadline:
                self.failure = f"machine {self.id} did not come up; see {self.model.log_file}"
                break
            await asyncio.sleep(self.POLL_SECONDS)
        self.model.touch()

    def _ready(self):
        """Like a real agent, wait for the network, but not for the workload's services."""
        if not self.has("/run/dbus/system_bus_socket"):
            return False
        present = {str(seen.interface) for seen in self.addresses()}
        return all(cidr in present for nic in self.nics for cidr in nic.addresses)

    async def power_off(self):
        """Pull the plug."""
        if self.up:
            self.last_up = time.monotonic()
        self.powered = self.up = False
        self.model.touch()
        async with self.switch:
            if self.process:
                await self._kill()
                self.process = self.init = None

    async def destroy(self):
        await self.power_off()
        await asyncio.to_thread(run, "rm", "-rf", "--one-file-system", self.directory)

    def _env(self, directory):
        """Return the start of a command line that runs the rest in a clean environment."""
        if not self.init:
            raise LabError(f"machine {self.id} is not running")
        return ["env", "-i", f"--chdir={directory}", f"PATH={PATH}", "LANG=C.UTF-8"]

    @abc.abstractmethod
    async def run(self, words, directory="/", umask=0o022):
        """Run a command, after any NAME=VALUE words. Return its exit code, stdout and stderr."""

    @abc.abstractmethod
    async def ssh(self, words):
        """Return the controller's reply to `lab ssh`."""

    @abc.abstractmethod
    def addresses(self):
        """Return the usable addresses, as a list of `network.Seen`."""

    @abc.abstractmethod
    def glance(self):
        """Return the usable global addresses as text, as quickly as can be done."""

    @abc.abstractmethod
    def read(self, path):
        """Return the text of a file."""

    @abc.abstractmethod
    def has(self, path):
        """Return whether a file exists."""

    @abc.abstractmethod
    def install(self, source, directory, stale):
        """Remove the `stale` names from a directory, and copy the files of `source` into it."""

    @abc.abstractmethod
    def write_netplan(self):
        """Give a new machine the cloud's netplan configuration."""

    @abc.abstractmethod
    async def _start(self):
        """Start the process that is this machine, and return it."""

    @abc.abstractmethod
    def _find_init(self):
        """Return the value for `init`, or None if it is too early."""

    @abc.abstractmethod
    async def _kill(self):
        """End the process, so that nothing on the machine says goodbye."""
