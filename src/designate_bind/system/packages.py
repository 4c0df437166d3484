"""Install Debian packages."""

import logging
import os
import subprocess
from contextlib import suppress

from designate_bind.system.commands import HostError, run

logger = logging.getLogger(__name__)


def is_installed(package: str) -> bool:
    """Return whether the package is usable. Its files are there long before that."""
    try:
        state = run("dpkg-query", "--show", "--showformat=${db:Status-Status}", package)
    except HostError:
        return False
    return state in ("installed", "triggers-pending")


def install(packages: list[str]) -> None:
    from charmlibs import apt  # only hooks have it, and few of them need it

    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    os.environ["NEEDRESTART_SUSPEND"] = "1"  # or Ubuntu may restart a named that is serving
    with suppress(HostError):  # apt refuses to work after a power cut in dpkg
        run("dpkg", "--configure", "--pending", timeout=600)
    if run("dpkg", "--audit"):
        run("apt-get", "install", "--yes", "--fix-broken", "--no-remove", timeout=600)
    try:
        with suppress(subprocess.CalledProcessError):  # one dead source need not be ours
            apt.update()
        apt.add_package(packages)
    except (apt.Error, subprocess.CalledProcessError) as error:
        logger.error("apt failed: %s", getattr(error, "stderr", None) or error)
        raise HostError(f"apt cannot install {packages[0]}") from error
