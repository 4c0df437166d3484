"""Keep addresses in netplan without `netplan apply`, which drops queries and risks the lease."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from host import kernel, networkd, system
from host.system import HostError, run
from service_ips.model import Address, ip

# It must sort last: netplan rejects a VLAN that is extended before it is defined.
FILE = Path("/etc/netplan/zz-designate-bind.yaml")

_HEADER = "# Written by the designate-bind charm from its service-ips option. Edits are lost.\n"
_DIRECTORIES = ("lib/netplan", "etc/netplan", "run/netplan")
_SECTIONS = ("ethernets", "bridges", "bonds", "vlans")
_GENERATED = re.compile(r"/run/systemd/network/10-netplan-(.+)\.network")


@dataclass(frozen=True)
class Definition:
    """Where netplan defines an interface. Any other id would replace it, and lose DHCP."""

    section: str
    id: str


def definition(interface: kernel.Interface) -> Definition | None:
    """Return None unless the file that networkd really uses for the interface is netplan's."""
    networkd.await_start(interface)
    name = _id_in_use(interface)
    if name is None:
        return None
    for path in _other_files():
        try:
            # The base loader keeps an id such as 0100 or "on" as the text that netplan sees.
            sections = yaml.load(system.read(path) or "", yaml.BaseLoader)["network"]
            for section in _SECTIONS:
                if name in sections.get(section, ()):
                    return Definition(section, name)
        except (yaml.YAMLError, TypeError, KeyError, AttributeError):
            continue  # `check` names the fault when it matters
    return None


def interfaces_of(definitions: Iterable[Definition]) -> set[str]:
    ids = {where.id for where in definitions}
    return {name for name, link in kernel.interfaces().items() if _id_in_use(link) in ids}


def render(addresses: Mapping[Address, Definition]) -> str | None:
    """The text of our file; None when there should be no file."""
    sections: dict[str, Any] = {}
    for address, where in sorted(addresses.items()):
        entry = kernel.with_host_prefix(address)
        stanza = sections.setdefault(where.section, {}).setdefault(where.id, {"addresses": []})
        stanza["addresses"].append(entry if ip(address).version == 4 else {entry: {"lifetime": 0}})
    if not sections:
        return None
    return _HEADER + yaml.safe_dump({"network": {"version": 2, **sections}}, sort_keys=False)


def check(text: str) -> None:
    """Try the file on a copy, since an invalid one means no network after a reboot."""
    with system.scratch_directory() as root:
        for path in _other_files():
            system.write(root / path.relative_to("/"), system.read(path) or "", 0o600)
        system.write(root / FILE.relative_to("/"), text, 0o600)
        try:
            run("netplan", "generate", "--root-dir", root)
        except HostError as error:
            raise HostError(str(error).replace(str(root), "")) from None


def store(text: str | None) -> None:
    if text is None:
        system.remove(FILE)
    else:
        system.write(FILE, text, 0o600)


def activate(interfaces: Collection[str], leaving: Collection[Address]) -> None:
    """Or else a link flap would bring the old addresses back."""
    run("netplan", "generate")
    networkd.follow_files(interfaces, leaving)


def _id_in_use(interface: kernel.Interface) -> str | None:
    generated = _GENERATED.fullmatch(networkd.network_file(interface))
    return unquote(generated[1]) if generated else None


def _other_files() -> list[Path]:
    found = (path for name in _DIRECTORIES for path in sorted(Path("/", name).glob("*.yaml")))
    return [path for path in found if path != FILE]
