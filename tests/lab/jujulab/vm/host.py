"""A full machine: a kernel of its own under QEMU, with udev, cloud-init, AppArmor and resolved."""

import asyncio
import concurrent.futures
import contextlib
import os
import socket
import subprocess
import threading
from asyncio.subprocess import DEVNULL, PIPE

from .. import disk, network
from ..common import LabError
from ..formats import dump
from ..machine import Machine
from . import cables, cloud, image
from .line import Line

MEMORY = "1G"
# Level 6 shows AppArmor's messages on the console, and with no rate limit none is left out.
KERNEL_OPTIONS = (
    "root=/dev/nvme0n1 rw rootwait console=ttyS0 loglevel=6 sysctl.kernel.printk_ratelimit=0"
    " net.ifnames=0 panic=-1 systemd.log_color=0"
    # For an emulated processor, which is slow and keeps time badly.
    " no_timer_check tsc=reliable mitigations=off init_on_alloc=0 cryptomgr.notests norandmaps"
)
ANSWER_SECONDS = 120


class FullMachine(Machine):
    SHAPES = (*Machine.SHAPES, "bond-vlan")
    BOOT_SECONDS, POLL_SECONDS = 900, 1

    def __init__(self, model, number, app, nics, zone):
        super().__init__(model, number, app, nics, zone)
        self.ports = cables.ports(nics, self.shape)
        self.line = None
        self.greeted = threading.Event()
        cloud.prepare(self)

    def device(self, nic):
        if self.shape != "bond-vlan":
            return super().device(nic)
        return "bond0" if nic == self.nics[0] else f"{nic.name}.{cables.VLAN}"

    def _ask(self, name, *args):
        """Call the guest, and wait. The controller does nothing else meanwhile."""
        try:
            return self.line.call(name, *args).result(ANSWER_SECONDS)
        except concurrent.futures.TimeoutError:
            raise LabError(f"machine {self.id} does not answer") from None

    def _do(self, *command, stdin=b""):
        """Run a command that must succeed, and return its stdout."""
        code, stdout, stderr = self._ask("run", command, stdin, 0o022)
        if code:
            raise LabError(f"{' '.join(command)}: {stderr.strip()}")
        return stdout

    async def run(self, words, directory="/", umask=0o022):
        command = [*self._env(directory), *words]
        try:
            return await asyncio.wrap_future(self.line.call("run", command, b"", umask))
        except ConnectionError as error:
            return 137, "", f"{error}\n"

    async def ssh(self, words):
        return dict(zip(("code", "stdout", "stderr"), await self.run(words), strict=True))

    def addresses(self):
        return network.addresses(self._do("ip", "-json", "address")) if self.init else []

    def glance(self):
        return sorted({str(seen.interface.ip) for seen in self.addresses()})

    def read(self, path):
        return self._ask("read", path)

    def has(self, path):
        return bool(self.init) and self._ask("has", path)

    def install(self, source, directory, stale):
        pack = ["tar", "--create", "--directory", source, "."]
        files = subprocess.run(pack, capture_output=True, check=True).stdout
        names = b"\0".join(os.fsencode(f"{directory}/{name}") for name in stale)
        with contextlib.suppress(ConnectionError):  # The agent sees that the power has gone.
            self._do("xargs", "-0r", "rm", "-rf", stdin=names)
            self._do("sh", "-ec", 'mkdir -p "$0"; tar -xC "$0"; sync', directory, stdin=files)

    def write_netplan(self):
        text = dump(cloud.netplan(self), "yaml")
        disk.write(self.root, f"{cloud.SEED}/network-config", text, 0o600)

    def introduce(self, other):
        super().introduce(other)
        self._copy_hosts()

    def look(self):
        self._copy_hosts()  # Machines may have come while this one was off.
        super().look()

    def _copy_hosts(self):
        if self.init:
            self._do("tee", "/etc/hosts", stdin=(self.root / "etc/hosts").read_bytes())

    def set_cable(self, name, is_in):
        """Put a port's cable in, or pull it out."""
        if name not in (f"eth{number}" for number in range(len(self.ports))) or not self.init:
            raise LabError(f"machine {self.id} is not running, or has no port {name}")
        self.process.stdin.write(f"set_link {name} {'on' if is_in else 'off'}\n".encode())

    def _command(self, line, console, netdevs):
        built = image.directory()
        kvm = image.KVM_WORKS.exists()
        words = [
            *(image.QEMU, "-m", MEMORY, "-nodefaults", "-display", "none", "-no-reboot"),
            *(("-accel", "kvm", "-cpu", "host") if kvm else ("-accel", "tcg")),
            *("-kernel", built / "kernel", "-append", KERNEL_OPTIONS, "-monitor", "stdio"),
            *("-drive", f"id=disk,if=none,format=raw,cache=unsafe,file={self.directory}/disk"),
            *("-device", "nvme,drive=disk,serial=disk", "-device", "virtio-rng-pci"),
            *("-drive", f"if=virtio,format=raw,readonly=on,file={built}/archive"),
            *("-chardev", f"socket,id=console,fd={console}", "-serial", "chardev:console"),
            *("-chardev", f"socket,id=line,fd={line}", "-device", "virtio-serial-pci"),
            *("-device", "virtserialport,chardev=line,name=jujulab"),
        ]
        for number, (port, (kind, fd)) in enumerate(zip(self.ports, netdevs, strict=True)):
            card = f"virtio-net-pci,id=eth{number},netdev=cable{number},mac={port.mac},romfile="
            words += ["-netdev", f"{kind},id=cable{number},fd={fd}", "-device", card]
        return words

    async def _start(self):
        if not (self.directory / "disk").exists():
            source = image.directory() / "disk"
            await asyncio.to_thread(cloud.make_disk, source, self.root, self.directory / "disk")
        netdevs = [cables.plug(self.model.net, self.hostname, port) for port in self.ports]
        (line, their_line), (console, their_console) = socket.socketpair(), socket.socketpair()
        theirs = [their_line.detach(), their_console.detach(), *(fd for _, fd in netdevs)]
        process = await asyncio.create_subprocess_exec(
            *self._command(*theirs[:2], netdevs),
            stdin=PIPE,
            stdout=DEVNULL,
            pass_fds=theirs,
            start_new_session=True,
        )
        for descriptor in theirs:
            os.close(descriptor)
        self.greeted = threading.Event()
        handlers = {"hello": self.greeted.set, "tool": self._call_agent}
        self.line = Line(line.makefile("rb"), line.makefile("wb"), handlers)
        threading.Thread(target=self.line.serve, daemon=True).start()
        threading.Thread(target=self._watch, args=(console,), daemon=True).start()
        return process

    def _call_agent(self, request):
        with socket.socket(socket.AF_UNIX) as agent:
            agent.connect(str(self.directory / "sockets/agent"))
            agent.sendall(request)
            agent.shutdown(socket.SHUT_WR)
            return agent.makefile("rb").read()

    def _watch(self, console):
        """Log the console, and note what AppArmor denies. A journal would not outlast the plug."""
        with console, contextlib.suppress(ConnectionError):
            for text in console.makefile(errors="replace", newline="\n"):
                line = f"machine {self.id}: {text.strip()}"
                print(line, flush=True)
                if 'apparmor="DENIED"' in line:
                    self.model.denials.append(line)

    def _find_init(self):
        return self.process.pid if self.greeted.is_set() else None

    async def _kill(self):
        self.init = None
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()
        self.model.net.detach(self.hostname)
        await self.process.wait()
