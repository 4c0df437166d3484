"""What OpenStack's designate-bind charm has stored, and what it leaves on a machine.

That charm stored its state with charmhelpers, so charmhelpers reads the state here. It is slow to
import, so each function imports it only when there is something to read.
"""

import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path
from types import ModuleType

from designate_bind.system import files, systemd
from designate_bind.system.commands import HostError

_WEB_ROOT = Path("/var/www/html")
_SITES = Path("/etc/apache2/sites-enabled")
_LEADER_SETTINGS = ("rndc_key", "sync_src", "sync_time")
_NO_APPARMOR = Path("/etc/apparmor.d/disable/usr.sbin.named")


def is_present(charm_dir: Path) -> bool:
    return _virtual_environment(charm_dir).is_dir()


def was_paused(charm_dir: Path) -> bool:
    from charmhelpers.core import unitdata

    # ops keeps its own state in this database and holds its lock, so read a copy.
    with files.scratch_directory() as scratch:
        try:
            copy = shutil.copy(charm_dir / ".unit-state.db", scratch)
            with closing(unitdata.Storage(copy)) as storage:
                return storage.get("unit-paused") is True
        except (FileNotFoundError, sqlite3.Error):
            return False  # the old charm never got as far as storing anything
        except OSError as error:
            raise HostError(f"cannot write in {scratch}: {error.strerror}") from error


def leaders_key() -> str:
    """Return the rndc key in the leader settings, or an empty string."""
    if not shutil.which("leader-get"):  # Juju 4 has none, and cannot run the old charm
        return ""
    try:
        return _hookenv().leader_get("rndc_key") or ""
    except subprocess.CalledProcessError as error:
        raise HostError("leader-get failed") from error


def clear_leader_settings() -> None:
    with suppress(subprocess.CalledProcessError, NotImplementedError):
        _hookenv().leader_set(dict.fromkeys(_LEADER_SETTINGS))


def remove(charm_dir: Path) -> None:
    # Every tenant's zones, served to anyone.
    shutil.rmtree(_WEB_ROOT / "zone-syncs", ignore_errors=True)
    if _apache_serves_nothing():
        systemd.control("disable", "--now", "apache2")
    for path in Path("/var/cache/bind").glob("juju-zone-src-*"):
        files.remove(path)
    # An operator who turns the profile off makes a link; the old charm made an empty file.
    if not _NO_APPARMOR.is_symlink() and files.read(_NO_APPARMOR) == "":
        files.remove(_NO_APPARMOR)
    files.remove(charm_dir / ".juju-persistent-config")
    # This goes last, because it is the sign that there is something to do.
    shutil.rmtree(_virtual_environment(charm_dir), ignore_errors=True)


def _hookenv() -> ModuleType:
    # hookenv needs distutils, which only setuptools has since Python 3.12.
    import setuptools  # noqa: F401
    from charmhelpers.core import hookenv

    return hookenv


def _virtual_environment(charm_dir: Path) -> Path:
    return charm_dir.parent / ".venv"


def _apache_serves_nothing() -> bool:
    sites, pages = ({path.name for path in place.glob("*")} for place in (_SITES, _WEB_ROOT))
    return (
        bool(shutil.which("apache2")) and sites <= {"000-default.conf"} and pages <= {"index.html"}
    )
