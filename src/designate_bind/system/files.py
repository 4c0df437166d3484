"""Read and write files. Every failure is a HostError that an operator can read."""

import fcntl
import grp
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from designate_bind.system.commands import HostError
from designate_bind.system.paths import RUNTIME


def read(path: Path) -> str | None:
    try:
        with open(path, "rb", buffering=0) as file:  # the services poll, and text mode is slow
            return file.read().decode(errors="replace").replace("\r\n", "\n")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise HostError(f"cannot read {path}: {error.strerror}") from error


def stamp(path: Path) -> int | None:
    """Return a number that changes whenever the file does, or None if there is no file."""
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None


def write(path: Path, text: str, mode: int = 0o644, group: str = "root") -> bool:
    """Replace the file whole or not at all, whatever the umask. Return whether it differed."""
    if read(path) == text:
        return False
    staged = path.with_name(f".{path.name}.new")
    try:
        make_directory(path.parent)
        with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            os.fchown(file.fileno(), -1, grp.getgrnam(group).gr_gid)
            os.fchmod(file.fileno(), mode)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    except OSError as error:
        with suppress(OSError):
            staged.unlink()
        raise HostError(f"cannot write {path}: {error.strerror}") from error
    except KeyError as error:
        raise HostError(f"cannot write {path}: there is no group {group}") from error
    return True


def remove(path: Path) -> None:
    try:
        if os.path.lexists(path):
            path.unlink()
    except OSError as error:
        raise HostError(f"cannot remove {path}: {error.strerror}") from error


def rename(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        raise HostError(f"cannot rename {source}: {error.strerror}") from error


@contextmanager
def scratch_directory() -> Iterator[Path]:
    try:
        make_directory(RUNTIME)
        scratch = tempfile.TemporaryDirectory(dir=RUNTIME)
    except OSError as error:
        raise HostError(f"cannot write in {RUNTIME}: {error.strerror}") from error
    with scratch as name:
        yield Path(name)


@contextmanager
def lock(what: str = "addresses") -> Iterator[None]:
    """Keep a background task and a hook from changing the same thing at once."""
    path = RUNTIME / f"{what}.lock"
    try:
        make_directory(RUNTIME)
        # Anybody who can open the file can hold the lock.
        file = open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w")  # noqa: SIM115
    except OSError as error:
        raise HostError(f"cannot write {path}: {error.strerror}") from error
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def make_directory(path: Path) -> None:
    if not path.is_dir():
        make_directory(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)
