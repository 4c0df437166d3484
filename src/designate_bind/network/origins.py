"""Find out who has added an address that the charm did not add."""

import re
from collections.abc import Mapping
from pathlib import Path

from designate_bind.plan.model import Address
from designate_bind.system import files

_NETWORK_FILES = {Path("/etc/netplan"): "*.yaml", Path("/etc/systemd/network"): "*.network"}


def of(address: Address, programs: Mapping[Path, str]) -> str:
    """Return the program or the file that has the address in its settings.

    `programs` has the name of each program that can add addresses, by its file.
    """
    found = (path for place, pattern in _NETWORK_FILES.items() for path in place.glob(pattern))
    whole = re.compile(rf"(?<![\w.:]){re.escape(address)}(?![\w.:])", re.I)
    for path, name in {**programs, **{path: str(path) for path in sorted(found)}}.items():
        if whole.search(files.read(path) or ""):
            return name
    return "a person or a script"
