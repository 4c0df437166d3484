"""See that named answers on each service IP that is up here.

named follows the kernel's addresses by itself. But once it has missed a burst of changes, it never
looks again, and the next address that fails over to this machine is dark.
"""

import logging
import math
import time
from contextlib import suppress

from designate_bind.named import liveness
from designate_bind.network import addresses, iproute
from designate_bind.plan.model import Address
from designate_bind.system import daemon, files, paths
from designate_bind.system.commands import HostError, back_off, run

logger = logging.getLogger(__name__)

# All in seconds. Between changes, one address is asked in each round.
_ROUND, _NAMED_REACTS, _PATIENCE = 2, 0.03, 2
# A unit that has given its addresses away cannot tell whether it has recovered, so it tries again.
_FIRST_HOLD, _LONGEST_HOLD, _FORGIVEN_AFTER = 10, 300, 900


def run_forever() -> None:
    listening = Listening()
    with iproute.changes() as wait:
        while True:
            daemon.promise(60)
            with suppress(HostError):
                listening.check(time.monotonic())
            if wait(_ROUND):
                time.sleep(_NAMED_REACTS)


class Listening:
    def __init__(self) -> None:
        self._up: list[Address] = []
        self._turn, self._failures, self._held_until = 0, 0, -math.inf

    def check(self, now: float) -> None:
        before, self._up, self._turn = self._up, addresses.up_here(), self._turn + 1
        asked = [address for address in self._up if address not in before]
        asked = asked or (self._up and [self._up[self._turn % len(self._up)]])
        if deaf := _deaf(asked):
            is_relapse = now < self._held_until + _FORGIVEN_AFTER
            self._failures = self._failures + 1 if is_relapse else 0
            self._held_until = now + back_off(self._failures, _FIRST_HOLD, _LONGEST_HOLD)
            if files.write(paths.NAMED_DEAF, ""):
                logger.error("named answers on loopback, and not on %s", deaf[0])
        elif now >= self._held_until or (asked and len(asked) == len(self._up)):
            files.remove(paths.NAMED_DEAF)


def _deaf(asked: list[Address]) -> list[Address]:
    """Return the addresses on which a working named does not answer, even after a new scan."""
    silent = [address for address in asked if not liveness.replies_over_udp(address, 0.1)]
    if not (silent and liveness.named_answers_at_once()):
        return []
    with suppress(HostError):
        run("rndc", "scan", timeout=5)
    deadline = time.monotonic() + _PATIENCE
    while silent and time.monotonic() < deadline:
        time.sleep(0.05)
        up = addresses.up_here()
        silent = [a for a in silent if a in up and not liveness.replies_over_udp(a, 0.1)]
    return silent if liveness.named_answers_at_once() else []
