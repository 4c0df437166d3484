"""Let update-status skip the reconciliation while all is well and nothing has changed.

Juju runs a hook of its own for a change of options, leadership or others' relation data, and the
watcher runs one for a change of the machine. So only quick checks are needed here. One of those
is for this unit's own peer data, which a hook that died has not committed.
"""

import time
from dataclasses import dataclass

import ops

from designate_bind.agent import baseline
from designate_bind.health import findings
from designate_bind.plan.model import digest
from designate_bind.juju.relations import endpoints
from designate_bind.system import files
from designate_bind.system import store
from designate_bind.system import systemd
from designate_bind.system.commands import HostError

_FILE = files.RUNTIME / "idle.json"
# A reconciliation also repairs what nobody watches, such as the charm's systemd units.
_LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class _Idle:
    until: int = 0
    peer_data: str = ""


def begin(model: ops.Model) -> None:
    store.save(_FILE, _Idle(int(time.time()) + _LONGEST_SECONDS, _own_peer_data(model)))


def end() -> None:
    files.remove(_FILE)


def is_idle(model: ops.Model) -> bool:
    try:
        idle, last = store.load(_Idle, _FILE), baseline.load()
        return (
            last is not None
            and time.time() < min(idle.until, last.due or idle.until)
            and idle.peer_data == _own_peer_data(model)
            and last.findings == findings.fingerprint()
            and systemd.are_active(baseline.WATCHER, "named")
            and (last.files, last.network) == (baseline.file_stamps(), baseline.network())
        )
    except HostError:
        return False  # the reconciliation will say what is wrong


def _own_peer_data(model: ops.Model) -> str:
    return digest([sorted(r.data[model.unit].items()) for r in model.relations[endpoints.PEERS]])
