"""Juju secrets: the application's own keys, and the one that the operator gives."""

import logging
from collections.abc import Callable
from contextlib import suppress

import ops

from charms.designate_bind.v0 import bind_rndc
from designate_bind.named.rotation import Keys
from designate_bind.named.service import new_key
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)

_POINTER = _LABEL = "keys"
_UNREADABLE = f'Juju cannot give the secret labelled "{_LABEL}"'
# In the order of the fields of `Keys`.
_FIELDS = ("rndc-key", "peers-key", "other-rndc-key", "other-peers-key")


def obtain(
    model: ops.Model, peers: ops.Relation | None, old_key: Callable[[], str | None]
) -> Keys:
    """Read the secret, which the leader first makes. Until then, return the old charm's key."""
    if peers is None:
        return Keys()
    shared = peers.data[model.app]
    content = newest(model, shared[_POINTER]) if _POINTER in shared else None
    if content is None and model.unit.is_leader():
        # Its id goes into peer data, since that write is what gives the peers a hook.
        shared[_POINTER], content = _find_or_make(model, old_key)
    if content is None:
        if _POINTER in shared:
            raise HostError(_UNREADABLE)
        return Keys(rndc=old_key())
    step = content.get("step", "0")
    step = int(step) if step.isdecimal() else 0
    needed = _FIELDS if Keys(step=step).is_rotating else _FIELDS[:2]
    if not all(bind_rndc.is_key(content.get(name, "")) for name in needed):
        raise HostError(f'the secret labelled "{_LABEL}" needs {" and ".join(needed)}, in base64')
    return Keys(*(content[name] for name in needed), step=step)


def save(model: ops.Model, peers: ops.Relation, keys: Keys) -> None:
    values = (keys.rndc, keys.peers, keys.other_rndc, keys.other_peers)
    content = {name: value for name, value in zip(_FIELDS, values, strict=True) if value}
    try:
        secret = model.get_secret(id=peers.data[model.app][_POINTER])
        secret.set_content(content | {"step": str(keys.step)})
    except ops.ModelError as error:
        raise HostError(f'Juju cannot change the secret labelled "{_LABEL}"') from error


def newest(model: ops.Model, secret_id: str) -> dict[str, str] | None:
    """Return a secret's newest revision and follow it, or None if Juju does not give it."""
    try:
        return model.get_secret(id=secret_id).get_content(refresh=True)
    except (ops.ModelError, ValueError):
        return None


def remove_revision(secret: ops.Secret, revision: int) -> None:
    """Remove old keys, which no unit follows any more."""
    with suppress(ops.ModelError):  # this unit is no longer the leader, and the next is told too
        if revision != secret.get_info().revision:  # some releases of Juju ask for the newest too
            secret.remove_revision(revision)
            logger.info("Removed revision %d of the keys", revision)


def _find_or_make(
    model: ops.Model, old_key: Callable[[], str | None]
) -> tuple[str, dict[str, str]]:
    """Return the secret's id and content. Reuse a secret whose id in peer data is corrupt."""
    try:
        with suppress(ops.SecretNotFoundError):
            secret = model.get_secret(label=_LABEL)
            return secret.get_info().id, secret.peek_content()
        content = {"rndc-key": old_key() or new_key(), "peers-key": new_key()}
        return model.app.add_secret(content, label=_LABEL).id or "", content
    except ops.ModelError as error:
        raise HostError(_UNREADABLE) from error
