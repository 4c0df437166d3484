"""The application's keys, and their rotation. A rotation is three steps of the secret:

    step   in use   also accepted
    1      old      new
    2      new      old
    3      new

The leader takes a step once every unit has loaded the one before. The steps count on from one
rotation to the next, and are stored with the keys. So a new leader needs no memory.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from designate_bind.plan.model import Reports, Unit

# named finds a TSIG key by its name, so the old key and the new one take turns with two names.
PEERS_KEY_NAMES = ("designate-bind-peers", "designate-bind-peers-2")


@dataclass(frozen=True)
class Keys:
    """The keys, in base64. None leaves that key's file as it is."""

    rndc: str | None = field(default=None, repr=False)
    peers: str | None = field(default=None, repr=False)
    other_rndc: str | None = field(default=None, repr=False)
    other_peers: str | None = field(default=None, repr=False)
    step: int = 0

    @property
    def is_rotating(self) -> bool:
        return self.step % 3 != 0

    @property
    def peers_key_names(self) -> tuple[str, str]:
        """The names of `peers` and `other_peers`."""
        turn = (self.step + 1) // 3 % 2
        return PEERS_KEY_NAMES[turn], PEERS_KEY_NAMES[1 - turn]


@dataclass(frozen=True)
class RotationNotes:
    """The leader's notes on a rotation, in peer data. This is a stored format."""

    # A copy of the secret's step. Writing it is what gives the peers a hook.
    step: int = 0
    # Designate never says that it has taken a key, so the old one gets this many seconds more.
    grace: int = 300
    # Since when every unit has offered the new key to a working Designate (Unix time).
    offered_at: int | None = None

    @property
    def ends_at(self) -> int | None:
        return None if self.offered_at is None else self.offered_at + self.grace


def begin(keys: Keys, rndc: str, peers: str) -> Keys:
    return replace(keys, other_rndc=rndc, other_peers=peers, step=keys.step + 1)


def lagging(keys: Keys, reports: Reports, excused: Collection[Unit]) -> list[Unit]:
    """Return the units that have yet to load these keys."""
    return sorted(u for u, r in reports.items() if r.keys_step != keys.step and u not in excused)


def advance(
    keys: Keys, progress: RotationNotes, may_go_on: bool, has_designate: bool, now: int
) -> tuple[Keys, RotationNotes]:
    """Take the next step if it is due. `may_go_on` says that nobody has to be waited for."""
    if not (keys.is_rotating and may_go_on):
        return keys, replace(progress, step=keys.step, offered_at=None)
    if keys.step % 3 == 1:
        keys = Keys(keys.other_rndc, keys.other_peers, keys.rndc, keys.peers, keys.step + 1)
        return keys, RotationNotes(keys.step, progress.grace)
    offered_at = progress.offered_at or now
    if has_designate and now < offered_at + progress.grace:
        return keys, RotationNotes(keys.step, progress.grace, offered_at)
    return Keys(keys.rndc, keys.peers, step=keys.step + 1), RotationNotes(keys.step + 1)
