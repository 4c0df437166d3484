"""Install the code of the programs that run between hooks, and their systemd units.

They run a copy of the code, because Juju deletes the charm's directory when a unit is removed by
force. Each version is a whole tree, and one link points to the current tree. So a program never
sees half of an upgrade.
"""

import hashlib
import logging
import os
import shutil
import sys
import time
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from designate_bind.system import files, paths, systemd
from designate_bind.system.commands import HostError, run

logger = logging.getLogger(__name__)

_CURRENT, _TREES = paths.CODE / "current", paths.CODE / "trees"
_PACKAGES = ("designate_bind", "dns", "netaddr", "prometheus_client", "yaml")
# netaddr's lists of vendors and registries: 9 MB that no program reads.
_UNUSED = shutil.ignore_patterns("*.txt", "*.idx", "*.xml")

_SERVICES = (
    "designate-bind-keeper.service",
    "designate-bind-watcher.service",
    "designate-bind-zones.service",
)
_UNIT_FILES = [Path(__file__).with_name(name) for name in _SERVICES]
# By its name, the directory applies to every service whose name starts so.
_CONFINEMENT = systemd.UNITS / "designate-bind-.service.d/confinement.conf"


@cache
def version() -> str:
    """Return a digest of the code, the libraries' releases and the machine's Python."""
    ours, library = map(_directory, _PACKAGES[:2])
    releases = sorted(name for name in os.listdir(library.parent) if name.endswith(".dist-info"))
    found = hashlib.sha256(repr((releases, sys.implementation.cache_tag)).encode())
    for directory, _, names in sorted(os.walk(ours)):
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{directory}/{name}", "rb") as source:
                found.update(source.read())
    return found.hexdigest()[:16]


def ensure(unit_name: str) -> None:
    """Install and start the programs, unless this version of them is installed and enabled."""
    tree = _TREES / version()
    files.write(paths.UNIT_NAME, unit_name)
    is_current = tree.is_dir() and _CURRENT.resolve() == tree.resolve()
    is_changed = files.write(_CONFINEMENT, Path(__file__).with_name(_CONFINEMENT.name).read_text())
    is_installed = all(map(systemd.is_installed, _UNIT_FILES)) and not is_changed
    if is_current and paths.STARTED.exists() and is_installed:
        return
    files.remove(paths.STARTED)
    _switch_to(tree)
    systemd.install(*_UNIT_FILES)
    files.write(paths.BOOT_CHECKED, "")  # the keeper starts again, but the machine does not
    systemd.control("restart", *_SERVICES)
    files.write(paths.STARTED, "")


def keep_running() -> None:
    """Start the programs that have been stopped. Raise HostError if one does not stay up."""
    if not (before := stopped()):
        return
    systemd.control("start", *before)
    logger.info("Started %s, which had stopped", ", ".join(before))
    time.sleep(1)
    if names := stopped():
        raise HostError(f"{names[0]} does not run (see journalctl -u {names[0]})")


def stopped() -> list[str]:
    states = zip(_SERVICES, systemd.show("ActiveState", *_SERVICES), strict=True)
    return [name.removesuffix(".service") for name, state in states if state != "active"]


def stop() -> None:
    systemd.uninstall(*_SERVICES)


def uninstall() -> None:
    for directory in (paths.CODE, paths.STATE, paths.RUNTIME, _CONFINEMENT.parent):
        shutil.rmtree(directory, ignore_errors=True)


def _directory(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _switch_to(tree: Path) -> None:
    """Make the tree the current one. Keep the last tree too, since its programs still run."""
    link, keep = paths.CODE / ".current.new", {tree.name, _CURRENT.resolve().name}
    for stale in _TREES.glob("*"):
        if stale.name not in keep:
            shutil.rmtree(stale, ignore_errors=True)
    try:
        if not tree.is_dir():
            _copy_code(tree)
        link.unlink(missing_ok=True)
        link.symlink_to(tree.relative_to(paths.CODE))
    except OSError as error:
        cause = error.strerror or "copy failed"
        raise HostError(f"cannot write in {paths.CODE}: {cause}") from error
    files.rename(link, _CURRENT)


def _copy_code(tree: Path) -> None:
    partial = tree.with_name("partial")
    files.make_directory(partial)
    for name in _PACKAGES:
        shutil.copytree(_directory(name), partial / name, ignore=_UNUSED, dirs_exist_ok=True)
    # The services may not write here, and the keeper must start quickly at a boot.
    run(sys.executable, "-m", "compileall", "-q", partial)
    run("chmod", "-R", "a+rX", partial)  # the metrics do not run as root
    run("sync", *partial.rglob("*"))
    partial.rename(tree)
