"""What OpenStack's designate-bind charm leaves on a machine."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from host import system
from host.system import run

_WEB_ROOT = Path("/var/www/html")
_SITES = Path("/etc/apache2/sites-enabled")
_NO_APPARMOR = Path("/etc/apparmor.d/disable/usr.sbin.named")


def exist(charm_dir: Path) -> bool:
    return _virtual_environment(charm_dir).is_dir()


def was_paused(charm_dir: Path) -> bool:
    # ops keeps its own state in this file and holds its lock, so read it without one.
    uri = f"{(charm_dir / '.unit-state.db').as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            rows = database.execute("SELECT data FROM kv WHERE key = 'unit-paused'").fetchall()
    except sqlite3.Error:
        return False  # it never got as far as storing anything
    return rows == [("true",)]


def remove(charm_dir: Path) -> None:
    # Every tenant's zones, served to anyone.
    shutil.rmtree(_WEB_ROOT / "zone-syncs", ignore_errors=True)
    if _apache_serves_nothing():
        run("systemctl", "disable", "--now", "apache2")
    for path in Path("/var/cache/bind").glob("juju-zone-src-*"):
        system.remove(path)
    # An operator who turns the profile off makes a link; the old charm made an empty file.
    if not _NO_APPARMOR.is_symlink() and system.read(_NO_APPARMOR) == "":
        system.remove(_NO_APPARMOR)
    system.remove(charm_dir / ".juju-persistent-config")
    # Last, since it is the sign that there is something to do.
    shutil.rmtree(_virtual_environment(charm_dir), ignore_errors=True)


def _virtual_environment(charm_dir: Path) -> Path:
    return charm_dir.parent / ".venv"


def _apache_serves_nothing() -> bool:
    sites, pages = ({path.name for path in place.glob("*")} for place in (_SITES, _WEB_ROOT))
    return (
        bool(shutil.which("apache2")) and sites <= {"000-default.conf"} and pages <= {"index.html"}
    )
