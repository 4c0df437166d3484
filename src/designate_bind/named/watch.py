"""Notice at once that named has stopped or hangs, for the managers that act with no hook."""

import enum
import math
import select
import socket
import time
from contextlib import suppress

from designate_bind.named import liveness, service
from designate_bind.plan.model import LOOPBACK
from designate_bind.system import systemd

_TICK = 0.2
# Count ticks and not seconds, or a pause of the whole machine would look like a fault.
_TICKS_UNTIL_HUNG = 3
_FIRST_HOLD, _LONGEST_HOLD, _FORGIVEN_AFTER = 2, 120, 300


class Named(enum.Enum):
    ANSWERS = enum.auto()
    HUNG = enum.auto()
    STOPPED = enum.auto()


class NamedWatch:
    """Asks named five times a second, and keeps a connection open that ends when named does."""

    def __init__(self, state: Named):
        self._udp = liveness.udp_socket(LOOPBACK)
        self._udp.settimeout(_TICK)
        self._tcp: socket.socket | None = None
        self._state = state
        self._misses = 0

    def wait(self) -> None:
        """Wait for the next check, or until named closes the connection."""
        if self._misses:
            return  # the check has waited already
        if self._tcp is None:
            time.sleep(_TICK)
            with suppress(OSError):
                self._tcp = socket.create_connection((LOOPBACK, 53), _TICK)
        elif select.select([self._tcp], [], [], _TICK)[0]:
            self._tcp.close()
            self._tcp = None

    def check(self) -> Named:
        try:
            self._udp.send(liveness.QUERY)
            is_right = liveness.is_noerror(self._udp.recv(512))
        except TimeoutError:
            self._misses += 1
            is_overdue = self._misses >= _TICKS_UNTIL_HUNG and not service.is_reconfiguring()
            if is_overdue and self._state is Named.ANSWERS:
                self._state = Named.HUNG
            return self._state
        except OSError:
            is_right = False
        if self._misses:  # late replies would hide the next fault
            self._udp.close()
            self._udp, self._misses = liveness.udp_socket(LOOPBACK), 0
            self._udp.settimeout(_TICK)
        # A starting named replies before its zones are loaded. systemd knows when they are.
        if is_right and (self._state is not Named.STOPPED or systemd.state("named") == "active"):
            self._state = Named.ANSWERS
        else:
            self._state = Named.STOPPED
        return self._state


class HoldBack:
    """A named that has failed must stay up for a while: twice as long after each relapse."""

    def __init__(self) -> None:
        self._was_up, self._seconds, self._last_down = False, 0, -math.inf

    def applies(self, is_up: bool, now: float) -> bool:
        if self._was_up and not is_up:
            is_relapse = now - self._last_down < _FORGIVEN_AFTER
            self._seconds = min(2 * self._seconds, _LONGEST_HOLD) if is_relapse else _FIRST_HOLD
        if self._seconds and not is_up:
            self._last_down = now
        self._was_up = is_up
        return now < self._last_down + self._seconds
