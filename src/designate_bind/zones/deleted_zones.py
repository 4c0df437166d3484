"""The zones that were deleted here. A peer may still have them, and must not pass them back."""

from dataclasses import dataclass, field

from designate_bind.system import paths, store


@dataclass(frozen=True)
class _Deleted:
    # When each zone was deleted (Unix time), by its file.
    times: dict[str, int] = field(default_factory=dict)
    # Earlier releases stored each zone's file by its name, and no time.
    zones: dict[str, str] = field(default_factory=dict)


def load() -> dict[str, int]:
    stored = store.load_kept(_Deleted, paths.DELETED_ZONES) or _Deleted()
    return dict.fromkeys(stored.zones.values(), 0) | stored.times


def save(times: dict[str, int]) -> None:
    store.keep(paths.DELETED_ZONES, _Deleted(times))
