"""What a cloud writes on a new machine's disk."""

import uuid
from pathlib import Path

from .formats import dump

HOOK_TOOL = Path(__file__).with_name("hook-tool").read_text()
TOOLS = "/var/lib/juju/tools"


def write(root, path, text, mode=0o644):
    file = root / path.lstrip("/")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)


def _netplan(machine):
    ethernets, bridges = {}, {}
    for nic, name in zip(machine.nics, ("primary", "secondary"), strict=False):
        settings = {"dhcp4": True, "accept-ra": False}
        if nic.subnet.prefix6:
            settings["addresses"] = nic.addresses[1:]
        if name == "secondary":
            settings["dhcp4-overrides"] = {"use-routes": False}
        elif nic.subnet.prefix6:
            settings["routes"] = [{"to": "::/0", "via": f"{nic.subnet.prefix6}1"}]
        # As on a cloud, the id is not the kernel's name.
        ethernets[name] = {"match": {"name": nic.name}}
        if machine.shape == "bridge":
            bridges[machine.device(nic)] = {
                "interfaces": [name],
                "macaddress": nic.mac,
                "parameters": {"stp": False, "forward-delay": 0},
                **settings,
            }
        else:
            ethernets[name].update(settings)
    network = {"version": 2, "ethernets": ethernets, **({"bridges": bridges} if bridges else {})}
    return dump({"network": network}, "yaml")


def _networkd(nic, first):
    lines = ["[Match]", f"Name={nic.name}", "[Network]", "DHCP=ipv4", "IPv6AcceptRA=no"]
    lines += [f"Address={cidr}" for cidr in nic.addresses[1:]]
    if not first:
        lines += ["[DHCPv4]", "UseRoutes=no", "UseGateway=no"]
    elif nic.subnet.prefix6:
        lines.append(f"Gateway={nic.subnet.prefix6}1")
    return "\n".join(lines) + "\n"


def provision(machine, tools):
    root = machine.root
    write(root, "/etc/hostname", f"{machine.hostname}\n")
    write(root, "/etc/machine-id", f"{uuid.uuid4().hex}\n", 0o444)
    write(root, "/etc/hosts", "127.0.0.1 localhost\n::1 localhost ip6-localhost\n")
    if machine.shape == "unmanaged":
        for nic in machine.nics:
            text = _networkd(nic, nic == machine.nics[0])
            write(root, f"/etc/systemd/network/10-{nic.name}.network", text)
    else:
        write(root, "/etc/netplan/50-cloud-init.yaml", _netplan(machine), 0o600)
    write(root, "/usr/bin/juju-exec", HOOK_TOOL, 0o755)
    (root / TOOLS[1:]).mkdir(parents=True)
    for tool in tools:
        (root / TOOLS[1:] / tool).symlink_to("/usr/bin/juju-exec")


def introduce(machine, to):
    """Let one machine resolve another's name."""
    with open(to.root / "etc/hosts", "a") as hosts:
        hosts.write(f"{machine.address} {machine.hostname}\n")
