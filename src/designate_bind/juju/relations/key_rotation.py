"""The leader's part in a rotation of the keys. See named/rotation.py for the steps."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import ops

from designate_bind.juju.relations import designate, secrets
from designate_bind.named import rotation, service
from designate_bind.named.rotation import Keys, RotationNotes
from designate_bind.plan import codec
from designate_bind.plan.deployment import Deployment

logger = logging.getLogger(__name__)

_PROGRESS = "key-rotation"
# Juju runs no hook here when the status of a unit of Designate changes.
_POLL_SECONDS = 30
_STEPS = (
    "the old keys are refused from now on",
    "the units are to accept the new keys",
    "every unit accepts the new keys, so they come into use",
)


@dataclass(frozen=True)
class Rotating:
    # The unit, ours or Designate's, that holds the rotation up.
    laggard: str | None = None
    # When the old rndc key goes, and when to look again (Unix time).
    ends_at: int | None = None
    next_check: int | None = None


def begin(model: ops.Model, peers: ops.Relation, keys: Keys, grace: int | None) -> RotationNotes:
    """Start a rotation. If one is under way, only change its grace."""
    progress = _load(model, peers)
    if not keys.is_rotating:
        keys = rotation.begin(keys, service.new_key(), service.new_key())
        _take_step(model, peers, keys)
        progress = RotationNotes(keys.step)
    progress = progress if grace is None else replace(progress, grace=grace)
    peers.data[model.app][_PROGRESS] = codec.dumps(progress)
    return progress


def advance(
    model: ops.Model, peers: ops.Relation, keys: Keys, deployment: Deployment, has_designate: bool
) -> Rotating | None:
    """Take the next step if it is due. Return None once every unit has finished."""
    evacuated = deployment.plan.evacuated if deployment.plan else ()
    # Designate's charm takes the key of the first unit that offers one, even of a dead unit.
    is_offered = has_designate and keys.step % 3 == 2
    excused = [
        u
        for u in deployment.reports.keys() & evacuated
        if not (is_offered and deployment.reports[u].backend)
    ]
    waited_for: list[str] = [*rotation.lagging(keys, deployment.reports, excused)]
    if not keys.is_rotating:
        # A new unit has no old key to drop.
        behind = (u for u, r in deployment.reports.items() if u in waited_for and r.keys_step)
        return next(map(Rotating, behind), None)
    waited_for += deployment.missing_reports
    before, now = _load(model, peers), int(time.time())
    if is_offered and before.grace:
        waited_for += designate.units_in_trouble()
    after, progress = rotation.advance(keys, before, not waited_for, has_designate, now)
    if after != keys:
        _take_step(model, peers, after)
    if progress != before:
        peers.data[model.app][_PROGRESS] = codec.dumps(progress)
    next_check = min(progress.ends_at or now + _POLL_SECONDS, now + _POLL_SECONDS)
    return Rotating(next(iter(waited_for), None), progress.ends_at, next_check)


def _take_step(model: ops.Model, peers: ops.Relation, keys: Keys) -> None:
    secrets.save(model, peers, keys)
    logger.info("Rotating the keys: %s", _STEPS[keys.step % 3])


def _load(model: ops.Model, peers: ops.Relation) -> RotationNotes:
    with suppress(codec.CorruptData, codec.NewerFormat):
        return codec.loads(RotationNotes, peers.data[model.app].get(_PROGRESS, ""))
    return RotationNotes()
