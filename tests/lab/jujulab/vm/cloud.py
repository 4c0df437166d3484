"""What a cloud gives a new full machine: a seed for cloud-init, and an agent."""

from pathlib import Path

from .. import disk
from ..system import run
from . import cables

HERE = Path(__file__).parent
SEED = "/var/lib/cloud/seed/nocloud"
# An emulated machine on a busy processor can need more than systemd's 90 s.
PATIENT = "[Manager]\nDefaultTimeoutStartSec=600\nDefaultDeviceTimeoutSec=600\n"


def netplan(machine):
    """Return the `network` mapping. As on a cloud, it finds each port by its MAC."""
    ports = cables.ports(machine.nics, machine.shape)
    matches = [
        {"match": {"macaddress": port.mac}, "set-name": f"eth{number}"}
        for number, port in enumerate(ports)
    ]
    if machine.shape != "bond-vlan":
        network = disk.netplan(machine)
        for definition, match in zip(network["ethernets"].values(), matches, strict=True):
            definition.update(match)
        return network

    first, *others = machine.nics
    ethernets = {match["set-name"]: match for match in matches}
    bond = {
        "interfaces": ["eth0", f"eth{len(ports) - 1}"],
        "macaddress": first.mac,
        "parameters": {"mode": "active-backup", "mii-monitor-interval": 100},
        **disk.settings(first, is_first=True),
    }
    network = {"version": 2, "ethernets": ethernets, "bonds": {machine.device(first): bond}}
    for nic in others:
        ethernets[nic.name]["link-local"] = []
        vlan = {"id": cables.VLAN, "link": nic.name, **disk.settings(nic, is_first=False)}
        network["vlans"] = {machine.device(nic): vlan}
    return network


def prepare(machine):
    """Write the files that are on every full machine."""
    root, name = machine.root, machine.hostname
    disk.write(root, f"{SEED}/meta-data", f"instance-id: {name}\nlocal-hostname: {name}\n")
    disk.write(root, f"{SEED}/user-data", "#cloud-config\n{}\n")
    disk.write(root, f"{SEED}/network-config", "config: disabled\n")
    for file in ("guest.py", "line.py"):
        disk.write(root, f"/usr/local/lib/jujulab/{file}", (HERE / file).read_text())
    disk.write(root, "/etc/systemd/system/jujulab.service", (HERE / "jujulab.service").read_text())
    disk.write(root, "/etc/systemd/system.conf.d/lab.conf", PATIENT)
    wants = root / "etc/systemd/system/sysinit.target.wants"
    wants.mkdir()
    (wants / "jujulab.service").symlink_to("../jujulab.service")


def make_disk(image, root, target):
    """Copy a disk image, and add the files under `root` to the copy without mounting it."""
    run("cp", "--sparse=always", image, target)
    lines = []
    for path in sorted(root.rglob("*")):
        lines.append(f"cd /{path.parent.relative_to(root)}")
        if path.is_symlink():
            lines.append(f"symlink {path.name} {path.readlink()}")
        elif path.is_file():
            lines += [f"rm {path.name}", f"write {path} {path.name}"]
        elif not run("debugfs", "-R", f"stat /{path.relative_to(root)}", image):
            lines.append(f"mkdir {path.name}")
    run("debugfs", "-w", "-f", "-", target, stdin="\n".join(lines))
