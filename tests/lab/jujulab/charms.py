"""Charms: unpacked and byte-compiled once, in the cache, then copied to each unit."""

import contextlib
import hashlib
import os
import shutil
import stat
import time
import zipfile
from pathlib import Path

from . import images, layers
from .common import CACHE, LAB, LabError
from .formats import load
from .syntax import boolean
from .system import run

OPTION_TYPES = {"string": str, "secret": str, "int": int, "float": float, "boolean": bool}
KEEP_SECONDS = 24 * 3600


def _files(directory):
    for parent, directories, files in os.walk(directory):
        directories[:] = sorted(set(directories) - {".git", ".tox", ".venv", "__pycache__"})
        yield from (Path(parent, name) for name in sorted(files))


def _is_directory(path):
    return path.is_dir() and not path.is_symlink()


def _unpack(source, target):
    if source.is_dir():
        for file in _files(source):
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy, follow_symlinks=False)
        return
    with zipfile.ZipFile(source) as archive:
        links = {}
        for entry in archive.infolist():
            path, mode = Path(archive.extract(entry, target)), entry.external_attr >> 16
            if stat.S_ISLNK(mode):
                links[path] = path.read_text()
            elif mode & 0o111:
                path.chmod(0o755)
        for path, destination in links.items():
            path.unlink()
            path.symlink_to(destination)


def _prepare(source, base, target):
    _unpack(source, target)
    if not (target / "metadata.yaml").exists():
        raise LabError(f"{source} has no metadata.yaml")
    script = 'mount --bind "$1" "$2/mnt"; chroot "$2" python3 -m compileall -qq /mnt || true'
    run("unshare", "--mount", "sh", "-ec", script, "-", target, images.root(base))


def _prune():
    """Each edit of a charm makes a new entry, so drop those that nobody deploys any more."""
    for lock in Path(CACHE, "charms").glob("*.lock"):
        with contextlib.suppress(FileNotFoundError):
            if lock.stat().st_mtime < time.time() - KEEP_SECONDS:
                lock.with_suffix("").rename(lock.with_suffix(".partial"))
                shutil.rmtree(lock.with_suffix(".partial"))
                lock.unlink()


def locate(name, cwd):
    if name.startswith((".", "/")) or "/" in name or name.endswith(".charm"):
        path = Path(cwd, name)
    else:
        path = Path(LAB, "charms", name)
    if not (path.is_dir() or zipfile.is_zipfile(path)):
        raise LabError(f'no charm was found at "{name}"')
    return path


class Charm:
    def __init__(self, source, base):
        images.require(base)
        digest = hashlib.sha256(base.encode())
        for file in _files(source) if source.is_dir() else [source]:
            digest.update(f"{file.relative_to(source)} {file.lstat().st_mode}".encode())
            digest.update(os.readlink(file).encode() if file.is_symlink() else file.read_bytes())
        target = Path(CACHE, "charms", digest.hexdigest()[:16])
        self.path = images.build_once(target, lambda partial: _prepare(source, base, partial))
        _prune()
        metadata = self._read("metadata.yaml")
        self.name = metadata["name"]
        self.revision = 0
        self.layer = layers.of(self.path)
        self.subordinate = bool(metadata.get("subordinate"))
        self.options = self._read("config.yaml").get("options") or {}
        self.actions = {name: spec or {} for name, spec in self._read("actions.yaml").items()}
        self.endpoints = {"juju-info": {"role": "provides", "interface": "juju-info"}}
        for role in ("provides", "requires", "peers"):
            for name, spec in (metadata.get(role) or {}).items():
                spec = {"interface": spec} if isinstance(spec, str) else spec
                self.endpoints[name] = {**spec, "role": role}
        self.bindings = [*self.endpoints, *(metadata.get("extra-bindings") or {})]

    def _read(self, name):
        file = self.path / name
        return (file.exists() and load(file.read_text())) or {}

    @property
    def url(self):
        return f"local:{self.name}-{self.revision}"

    def coerce(self, key, value):
        """An option's value in its declared type, from text or from YAML."""
        if key not in self.options:
            raise LabError(f'unknown option "{key}"')
        name = self.options[key].get("type", "string")
        kind = OPTION_TYPES[name]
        with contextlib.suppress(ValueError, LabError):
            if isinstance(value, str):
                return boolean(value) if kind is bool else kind(value)
            if type(value) is kind or (kind, type(value)) == (float, int):
                return kind(value)
        raise LabError(f'option "{key}" expected {name}, got {value!r}')

    def stale(self, old):
        """Return the names to remove before this charm's files replace an old charm's.

        Like Juju, leave files that hooks have made, unless in a directory that this charm lacks.
        """
        paths = sorted(old.path.rglob("*"), reverse=True) if old else []
        names = (path.relative_to(old.path) for path in paths)
        return [n for n in names if not all(_is_directory(c.path / n) for c in (old, self))]
