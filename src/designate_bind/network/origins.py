"""Find out who has added an address that the charm did not add."""

import re
from pathlib import Path

from designate_bind.plan.model import Address
from designate_bind.system import files, paths

_PROGRAMS = {
    paths.CIB: "Pacemaker",
    Path("/etc/keepalived/keepalived.conf"): "keepalived",
}
_NETWORK_FILES = {Path("/etc/netplan"): "*.yaml", Path("/etc/systemd/network"): "*.network"}


def of(address: Address) -> str:
    """Return the program or the file that has the address in its settings."""
    found = (path for place, pattern in _NETWORK_FILES.items() for path in place.glob(pattern))
    whole = re.compile(rf"(?<![\w.:]){re.escape(address)}(?![\w.:])", re.I)
    for path, name in (_PROGRAMS | {path: str(path) for path in sorted(found)}).items():
        if whole.search(files.read(path) or ""):
            return name
    return "a person or a script"
