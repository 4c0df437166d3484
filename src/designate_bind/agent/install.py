"""Install the tasks' code and their systemd units.

The tasks run a copy of the code, because Juju deletes the charm's directory when a unit is removed
by force. Each version is a whole tree, and one link points to the current tree. So a task never
sees half of an upgrade.
"""

import shutil
from pathlib import Path

import dns.version
import netaddr

import designate_bind
from designate_bind.agent import baseline
from designate_bind.agent import migrations
from designate_bind.network import notices
from designate_bind.plan.model import digest
from designate_bind.system import files
from designate_bind.system.commands import HostError
from designate_bind.system.commands import run
from designate_bind.system.systemd import UNITS

ROOT = Path("/usr/local/lib/designate-bind")

_CURRENT, _TREES = ROOT / "current", ROOT / "trees"
_CODE = Path(designate_bind.__file__).parent
_PACKAGES = (_CODE, Path(dns.version.__file__).parent, Path(netaddr.__file__).parent)
# netaddr's lists of vendors and registries: 9 MB that no task reads.
_UNUSED = shutil.ignore_patterns("*.txt", "*.idx", "*.xml")

_KEEPER = "designate-bind-keeper.service"
_UNIT_FILES = ("designate-bind@.service", _KEEPER, baseline.WATCHER)
_ENABLED = ("designate-bind@boot.service", _KEEPER, baseline.WATCHER)
# Written last, so that the next hook finishes an installation that died half-way.
_STARTED = files.STATE / "tasks-started"


def version() -> str:
    """Return a digest of the code that the tasks run."""
    sources = [path.read_bytes() for path in sorted(_CODE.rglob("*.py"))]
    return digest(sources, dns.version.version, netaddr.__version__)


def ensure(templates: Path, unit_name: str) -> None:
    """Install and start the tasks, unless this version of them is installed and enabled."""
    tree, units = _TREES / version(), {n: (templates / n).read_text() for n in _UNIT_FILES}
    files.write(notices.UNIT_NAME, unit_name)
    installed = (
        tree.is_dir()
        and _CURRENT.resolve() == tree.resolve()
        and all(files.read(UNITS / name) == text for name, text in units.items())
        and (UNITS / "multi-user.target.wants" / baseline.WATCHER).is_symlink()
    )
    if installed and _STARTED.exists():
        return
    files.remove(_STARTED)
    _switch_to(tree)
    migrations.stop()
    for name, text in units.items():
        files.write(UNITS / name, text)
    run("systemctl", "enable", *_ENABLED)  # this also makes systemd read the files again
    run("systemctl", "restart", _KEEPER, baseline.WATCHER)
    migrations.remove_code(ROOT)
    files.write(_STARTED, "")


def stop() -> None:
    migrations.stop()
    if (UNITS / baseline.WATCHER).exists():
        run("systemctl", "stop", baseline.WATCHER, _KEEPER, "designate-bind@*.service")
        run("systemctl", "disable", *_ENABLED)


def uninstall() -> None:
    for name in _UNIT_FILES:
        files.remove(UNITS / name)
    for directory in (ROOT, files.STATE, files.RUNTIME):
        shutil.rmtree(directory, ignore_errors=True)


def _switch_to(tree: Path) -> None:
    """Make the tree the current one. Keep the last tree too, since a running task may need it."""
    link, keep = ROOT / ".current.new", {tree.name, _CURRENT.resolve().name}
    for stale in _TREES.glob("*"):
        if stale.name not in keep:
            shutil.rmtree(stale, ignore_errors=True)
    try:
        if not tree.is_dir():
            _copy_code(tree)
        link.unlink(missing_ok=True)
        link.symlink_to(tree.relative_to(ROOT))
    except OSError as error:
        raise HostError(f"cannot write in {ROOT}: {error.strerror or 'copy failed'}") from error
    files.rename(link, _CURRENT)


def _copy_code(tree: Path) -> None:
    partial = tree.with_name("partial")
    files.make_directory(partial)
    for package in _PACKAGES:
        shutil.copytree(package, partial / package.name, ignore=_UNUSED, dirs_exist_ok=True)
    run("chmod", "-R", "a+rX", partial)  # the metrics task does not run as root
    run("sync", *partial.rglob("*"))
    partial.rename(tree)
