"""Commands and files. Every failure is a HostError that an operator can read."""

import fcntl
import grp
import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from service_ips import wire

logger = logging.getLogger(__name__)

STATE = Path("/var/lib/designate-bind")
RUNTIME = Path("/run/designate-bind")


class HostError(Exception):
    pass


class GarbledFile(HostError):
    pass


def run(*command: str | Path, stdin: str = "", timeout: float = 90) -> str:
    try:
        result = subprocess.run(
            command, input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout
        )
    except OSError as error:
        raise HostError(f"cannot run {command[0]}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise HostError(f"{command[0]} took more than {timeout:g} s") from error
    if result.returncode:
        lines = f"{result.stderr}\n{result.stdout}".strip().splitlines() or ["no message"]
        # netplan warns of other files' permissions before it names the fault.
        cause = next((line for line in lines if "error" in line.lower()), " ".join(lines[:3]))
        raise HostError(f"{command[0]} failed: {cause}")
    return result.stdout


def is_installed(package: str) -> bool:
    """Its files are there long before it is usable."""
    try:
        state = run("dpkg-query", "--show", "--showformat=${db:Status-Status}", package)
    except HostError:
        return False
    return state in ("installed", "triggers-pending")


def install_packages(packages: list[str]) -> None:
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


def service_state(name: str) -> str:
    return run("systemctl", "show", "--value", "--property=ActiveState", name).strip()


def is_running(name: str) -> bool:
    """Starting and stopping count as running."""
    return service_state(name) not in ("inactive", "failed")


def read(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise HostError(f"cannot read {path}: {error.strerror}") from error


def write(path: Path, text: str, mode: int = 0o644, group: str = "root") -> bool:
    """Replace the file whole or not at all, whatever the umask. Return whether it differed."""
    if read(path) == text:
        return False
    staged = path.with_name(f".{path.name}.new")
    try:
        _make_directory(path.parent)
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


def load(kind: type[wire.Stored], path: Path) -> wire.Stored:
    """Read a stored dataclass; a missing file gives its defaults."""
    text = read(path)
    try:
        return kind() if text is None else wire.loads(kind, text)
    except wire.TooNew as error:
        raise HostError(f"{path} is from a newer charm ({error})") from error
    except wire.Garbled as error:
        raise GarbledFile(f"{path} is garbled (restore or delete it)") from error


def save(path: Path, value: object) -> bool:
    return write(path, wire.dumps(value) + "\n")


def load_or_default(kind: type[wire.Stored], path: Path) -> wire.Stored:
    """Read a dataclass that the next pass can work out again, if its file is garbled."""
    try:
        return load(kind, path)
    except GarbledFile:
        return kind()


def keep(path: Path, value: object) -> None:
    """Save a dataclass. On a full disk it waits in /run, for `flush`."""
    try:
        save(path, value)
    except HostError:
        save(_waiting(path), value)
    else:
        remove(_waiting(path))


def load_kept(kind: type[wire.Stored], path: Path) -> wire.Stored | None:
    """Read what `keep` saved. Return None if the file is missing or garbled."""
    newest = next((place for place in (_waiting(path), path) if place.exists()), None)
    try:
        return load(kind, newest) if newest else None
    except GarbledFile:
        return None


def flush(path: Path) -> None:
    """Write what `keep` could not. Raise HostError if the disk is still full."""
    if text := read(_waiting(path)):
        write(path, text)
        remove(_waiting(path))


@contextmanager
def scratch_directory() -> Iterator[Path]:
    try:
        _make_directory(RUNTIME)
        scratch = tempfile.TemporaryDirectory(dir=RUNTIME)
    except OSError as error:
        raise HostError(f"cannot write in {RUNTIME}: {error.strerror}") from error
    with scratch as name:
        yield Path(name)


@contextmanager
def lock() -> Iterator[None]:
    """Keep a background task and a hook from changing addresses at once."""
    path = RUNTIME / "addresses.lock"
    try:
        _make_directory(RUNTIME)
        # Anybody who can open the file can hold the lock.
        file = open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w")  # noqa: SIM115
    except OSError as error:
        raise HostError(f"cannot write {path}: {error.strerror}") from error
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.05)
    return True


def _waiting(path: Path) -> Path:
    return RUNTIME / f"unsaved-{path.name}"


def _make_directory(path: Path) -> None:
    if not path.is_dir():
        _make_directory(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)
