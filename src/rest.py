"""Spare update-status the pass while all is well and nothing has changed.

Juju runs a hook of its own for a change of options, leadership or others' relation data. That
leaves the machine, and this unit's own peer data, which a hook that died has not committed.
"""

import time
from dataclasses import dataclass

import ops

import endpoints
from host import lookout, system
from service_ips.model import digest

_FILE = system.RUNTIME / "rest.json"
# A pass also mends what nobody looks at, such as the charm's systemd units.
_SECONDS = 3600


@dataclass(frozen=True)
class _Rest:
    until: int = 0
    peer_data: str = ""


def begin(model: ops.Model) -> None:
    system.save(_FILE, _Rest(int(time.time()) + _SECONDS, _own_peer_data(model)))


def end() -> None:
    system.remove(_FILE)


def goes_on(model: ops.Model) -> bool:
    try:
        rest = system.load(_Rest, _FILE)
        return (
            time.time() < rest.until
            and rest.peer_data == _own_peer_data(model)
            and not lookout.pass_is_due()
        )
    except system.HostError:
        return False  # the pass will say what is wrong


def _own_peer_data(model: ops.Model) -> str:
    return digest([sorted(r.data[model.unit].items()) for r in model.relations[endpoints.PEERS]])
