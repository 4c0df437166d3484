"""The application's two keys, in a Juju secret: Designate's rndc key, and the peers' own."""

import base64
import secrets
from collections.abc import Callable
from contextlib import suppress

import ops

from charms.designate_bind.v0 import bind_rndc
from designate_bind.bind.config import Keys
from designate_bind.system.commands import HostError

_POINTER = _LABEL = "keys"
_UNREADABLE = f'Juju cannot give the secret labelled "{_LABEL}"'


def obtain(
    model: ops.Model, peers: ops.Relation | None, old_key: Callable[[], str | None]
) -> Keys:
    """Read the secret, which the leader first makes. Until then, return the old charm's key."""
    if peers is None:
        return Keys()
    shared = peers.data[model.app]
    content = _peek(model, shared[_POINTER]) if _POINTER in shared else None
    if content is None and model.unit.is_leader():
        # Its id goes into peer data, since that write is what gives the peers a hook.
        shared[_POINTER], content = _find_or_make(model, old_key)
    if content is None:
        if _POINTER in shared:
            raise HostError(_UNREADABLE)
        return Keys(rndc=old_key())
    if not all(bind_rndc.is_key(content.get(name, "")) for name in ("rndc-key", "peers-key")):
        raise HostError('the secret labelled "keys" needs rndc-key and peers-key, in base64')
    return Keys(content["rndc-key"], content["peers-key"])


def _peek(model: ops.Model, secret_id: str) -> dict[str, str] | None:
    try:
        return model.get_secret(id=secret_id).peek_content()
    except (ops.ModelError, ValueError):
        return None


def _find_or_make(
    model: ops.Model, old_key: Callable[[], str | None]
) -> tuple[str, dict[str, str]]:
    """Return the secret's id and content. Reuse a secret whose id in peer data is corrupt."""
    try:
        with suppress(ops.SecretNotFoundError):
            secret = model.get_secret(label=_LABEL)
            return secret.get_info().id, secret.peek_content()
        content = {"rndc-key": old_key() or _new_key(), "peers-key": _new_key()}
        return model.app.add_secret(content, label=_LABEL).id or "", content
    except ops.ModelError as error:
        raise HostError(_UNREADABLE) from error


def _new_key() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()
