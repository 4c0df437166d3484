"""Keep dataclasses in files, in the versioned format of `plan.codec`."""

from functools import cache, lru_cache
from pathlib import Path

from designate_bind.plan import codec
from designate_bind.system.commands import HostError
from designate_bind.system.files import read, remove, write
from designate_bind.system.paths import RUNTIME


class CorruptFile(HostError):
    pass


def load(kind: type[codec.Stored], path: Path) -> codec.Stored:
    """Read a stored dataclass. A missing file gives its defaults."""
    text = read(path)
    return kind() if text is None else _decode(kind, path, text)


def load_if_valid(kind: type[codec.Stored], path: Path) -> codec.Stored | None:
    """Read a stored dataclass. Return None if the file is missing or corrupt."""
    try:
        return _decode(kind, path, text) if (text := read(path)) else None
    except CorruptFile:
        return None


@lru_cache(16)  # the services read the same text again and again
def _decode(kind: type[codec.Stored], path: Path, text: str) -> codec.Stored:
    try:
        return codec.loads(kind, text)
    except codec.NewerFormat as error:
        raise HostError(f"{path} is from a newer charm ({error})") from error
    except codec.CorruptData as error:
        raise CorruptFile(f"{path} is corrupt (restore or delete it)") from error


def save(path: Path, value: object, mode: int = 0o644) -> bool:
    return write(path, codec.dumps(value) + "\n", mode)


def load_or_default(kind: type[codec.Stored], path: Path) -> codec.Stored:
    """Read a dataclass that a hook can work out again. A corrupt file gives its defaults."""
    return load_if_valid(kind, path) or kind()


def keep(path: Path, value: object) -> None:
    """Save a dataclass. If the disk is full, save it in /run until `flush`."""
    try:
        save(path, value)
    except HostError:
        save(_waiting(path), value)
    else:
        remove(_waiting(path))


def load_kept(kind: type[codec.Stored], path: Path) -> codec.Stored | None:
    """Read what `keep` saved. Return None if the file is missing or corrupt."""
    return load_if_valid(kind, _waiting(path) if _waiting(path).exists() else path)


def flush(path: Path) -> None:
    """Write what `keep` could not. Raise HostError if the disk is still full."""
    if text := read(_waiting(path)):
        write(path, text)
        remove(_waiting(path))


@cache
def _waiting(path: Path) -> Path:
    return RUNTIME / f"unsaved-{path.name}"
