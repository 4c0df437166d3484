"""Keep announcing an address during its handover, while both units answer ARP for it."""

import time

from designate_bind.agent import tasks
from designate_bind.network import addresses

_LONGEST_SECONDS, _INTERVAL_SECONDS = 300, 0.12


def run() -> None:
    deadline = time.monotonic() + _LONGEST_SECONDS
    while time.monotonic() < deadline and (claims := tasks.announcing()):
        addresses.announce(claims)
        time.sleep(_INTERVAL_SECONDS)
