"""What a cloud writes on a new machine's disk."""

import uuid
from pathlib import Path

HOOK_TOOL = Path(__file__).with_name("hook-tool").read_text()
TOOLS = "/var/lib/juju/tools"


def write(root, path, text, mode=0o644):
    file = root / path.lstrip("/")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)


def settings(nic, is_first):
    """Return netplan's settings for the interface that has a NIC's addresses."""
    found = {"dhcp4": True, "accept-ra": False}
    if nic.subnet.prefix6:
        found["addresses"] = nic.addresses[1:]
    if not is_first:
        found["dhcp4-overrides"] = {"use-routes": False}
    elif nic.subnet.prefix6:
        found["routes"] = [{"to": "::/0", "via": f"{nic.subnet.prefix6}1"}]
    return found


def netplan(machine):
    """Return the `network` mapping of a machine with plain or bridged NICs."""
    ethernets, bridges = {}, {}
    for nic, name in zip(machine.nics, ("primary", "secondary"), strict=False):
        own = settings(nic, is_first=name == "primary")
        # As on a cloud, the id is not the kernel's name.
        ethernets[name] = {"match": {"name": nic.name}}
        if machine.shape == "bridge":
            bridges[machine.device(nic)] = {
                "interfaces": [name],
                "macaddress": nic.mac,
                "parameters": {"stp": False, "forward-delay": 0},
                **own,
            }
        else:
            ethernets[name].update(own)
    return {"version": 2, "ethernets": ethernets, **({"bridges": bridges} if bridges else {})}


def _networkd(nic, first):
    lines = ["[Match]", f"Name={nic.name}", "[Network]", "DHCP=ipv4", "IPv6AcceptRA=no"]
    lines += [f"Address={cidr}" for cidr in nic.addresses[1:]]
    if not first:
        lines += ["[DHCPv4]", "UseRoutes=no", "UseGateway=no"]
    elif nic.subnet.prefix6:
        lines.append(f"Gateway={nic.subnet.prefix6}1")
    return "\n".join(lines) + "\n"


def provision(machine):
    root = machine.root
    write(root, "/etc/hostname", f"{machine.hostname}\n")
    write(root, "/etc/machine-id", f"{uuid.uuid4().hex}\n", 0o444)
    write(root, "/etc/hosts", "127.0.0.1 localhost\n::1 localhost ip6-localhost\n")
    if machine.shape == "unmanaged":
        for nic in machine.nics:
            text = _networkd(nic, nic == machine.nics[0])
            write(root, f"/etc/systemd/network/10-{nic.name}.network", text)
    else:
        machine.write_netplan()


def install_hook_tools(root, tools):
    write(root, "/usr/bin/juju-exec", HOOK_TOOL, 0o755)
    (root / TOOLS[1:]).mkdir(parents=True)
    for tool in tools:
        (root / TOOLS[1:] / tool).symlink_to("/usr/bin/juju-exec")
