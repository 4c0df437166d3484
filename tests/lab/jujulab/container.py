"""A container: an overlay disk, a network namespace, and a systemd booted by systemd-nspawn."""

import asyncio
import contextlib
import os
import shutil
import signal
import tempfile
from asyncio.subprocess import DEVNULL
from pathlib import Path

from . import cgroups, disk, images, network
from .formats import dump
from .machine import Machine
from .system import run

# nsenter keeps every capability; a host must not reach this machine's kernel or clock.
DROPPED = "-sys_boot,-sys_module,-sys_time,-sys_rawio"
# In an unprivileged LXD container, the kernel honours neither.
PRIVILEGES = "CAP_IPC_LOCK,CAP_SYS_NICE"


class Container(Machine):
    SHAPES = (*Machine.SHAPES, "unprivileged")

    def __init__(self, model, number, app, nics, zone):
        super().__init__(model, number, app, nics, zone)
        self.cgroups = [f"{place}/{number}" for place in model.cgroups]
        for name in ("upper", "work"):
            (self.directory / name).mkdir()
        self._mount(self._image(app))

    def _mount(self, image):
        layers = f"lowerdir={image},upperdir={self.directory}/upper"
        options = f"{layers},workdir={self.directory}/work"
        run("mount", "-t", "overlay", "-o", options, "overlay", self.root)

    def change_base(self, base):
        """Put another release's root under all that this host has written or installed."""
        run("umount", self.root)
        # The old root stays below, for the libraries that installed programs still need.
        self.base, old = base, self.base
        self._mount(f"{images.root(base)}:{images.root(old)}")

    def _image(self, app):
        return app.charm.layer.path if app.charm.layer else images.root(self.base)

    def _mounts(self):
        return [f"--bind={self.directory}/sockets:/var/lib/juju/sockets"]

    def _enter(self, proc="/proc", directory="/"):
        """Return the start of a command line that runs the rest on this host."""
        spaces = {"mount": "mnt", **{n: n for n in ("uts", "ipc", "net", "pid", "cgroup")}}
        return [
            "nsenter",
            *(f"--{option}={proc}/{self.init}/ns/{name}" for option, name in spaces.items()),
            *("setpriv", "--pdeathsig=KILL", f"--bounding-set={DROPPED}"),
            *self._env(directory),
        ]

    async def run(self, words, directory="/", umask=0o022):
        # Files, since a daemon that the command starts would hold a pipe open.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            process = await asyncio.create_subprocess_exec(
                *self._enter(directory=directory),
                *words,
                stdin=DEVNULL,
                stdout=stdout,
                stderr=stderr,
                umask=umask,
                start_new_session=True,
            )
            code = await process.wait()
            stdout.seek(0)
            stderr.seek(0)
            output = [file.read().decode(errors="replace") for file in (stdout, stderr)]
        return (code if code >= 0 else 128 - code, *output)

    async def ssh(self, words):
        return {"enter": (self._enter("{init}/root/proc"), words)}

    def addresses(self):
        if self.hostname not in self.model.net.ports:
            return []
        return network.addresses(run("ip", "-n", self.hostname, "-json", "address"))

    def glance(self):
        return network.glance(self.init)

    def read(self, path):
        return Path(f"/proc/{self.init}/root/{path}").read_text()

    def has(self, path):
        return os.path.exists(f"/proc/{self.init}/root/{path}")

    def install(self, source, directory, stale):
        target = self.root / directory[1:]
        target.mkdir(parents=True, exist_ok=True)
        for path in (target / name for name in stale):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        run("cp", "-a", "--remove-destination", f"{source}/.", target)

    def write_netplan(self):
        text = dump({"network": disk.netplan(self)}, "yaml")
        disk.write(self.root, "/etc/netplan/50-cloud-init.yaml", text, 0o600)

    async def _start(self):
        self.model.net.plug(self.hostname, [(n.name, n.subnet, n.mac) for n in self.nics])
        for cgroup in self.cgroups:
            os.makedirs(cgroup, exist_ok=True)
        join = "".join(f"echo $$ > '{cgroup}/cgroup.procs'; " for cgroup in self.cgroups)
        return await asyncio.create_subprocess_exec(
            *("sh", "-ec", join + 'exec "$@"', "-", "systemd-nspawn", "--quiet", "--boot"),
            *("-D", self.root, "-M", self.hostname, "--register=no", "--keep-unit"),
            f"--network-namespace-path=/run/netns/{self.hostname}",
            "--capability=CAP_NET_ADMIN" + f",{PRIVILEGES}" * (self.shape != "unprivileged"),
            "--drop-capability=CAP_SYS_BOOT" + f",{PRIVILEGES}" * (self.shape == "unprivileged"),
            *("--resolv-conf=off", "--timezone=off", "--link-journal=no", "--console=pipe"),
            f"--bind-ro={images.archive(self.base)}:/srv/archive",
            *self._mounts(),
            stdin=DEVNULL,
            start_new_session=True,
        )

    def _find_init(self):
        pid = self.process.pid
        with contextlib.suppress(OSError):
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                if Path(f"/proc/{child}/comm").read_text() == "systemd\n":
                    return int(child)
        return None

    async def _kill(self):
        self.model.net.unplug(self.hostname)  # The links go first.
        while self.process.returncode is None:
            if init := self._find_init():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(init, signal.SIGKILL)
            await asyncio.sleep(0.02)
        self.init = None
        await asyncio.to_thread(cgroups.remove, self.cgroups)

    async def destroy(self):
        await self.power_off()
        run("umount", "--lazy", self.root)
        await super().destroy()
