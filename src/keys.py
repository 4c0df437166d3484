"""The application's two keys, in a Juju secret: Designate's rndc key, and the peers' own."""

import base64
import secrets
from collections.abc import Callable

import ops

from charms.designate_bind.v0 import bind_rndc
from host.named import Keys
from host.system import HostError

_POINTER = "keys"


def obtain(
    model: ops.Model, cluster: ops.Relation | None, old_key: Callable[[], str | None]
) -> Keys:
    """Read the secret, which the leader first makes. Until then, only the old charm's key."""
    if cluster is None:
        return Keys()
    shared = cluster.data[model.app]
    try:
        if _POINTER in shared:
            content = model.get_secret(id=shared[_POINTER]).peek_content()
        elif model.unit.is_leader():
            content = {"rndc-key": old_key() or _new_key(), "peers-key": _new_key()}
            # Its id goes into peer data, since that write is what gives the peers a hook.
            shared[_POINTER] = model.app.add_secret(content, label="keys").id or ""
        else:
            return Keys(rndc=old_key())
    except ops.ModelError as error:
        raise HostError('Juju cannot give the secret labelled "keys"') from error
    if not all(bind_rndc.is_key(content.get(name, "")) for name in ("rndc-key", "peers-key")):
        raise HostError('the secret labelled "keys" needs rndc-key and peers-key, in base64')
    return Keys(content["rndc-key"], content["peers-key"])


def _new_key() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()
