"""Keep announcing an address during its handover, while both units answer ARP for it."""

import time

from designate_bind.network import notices
from designate_bind.network import addresses

_LONGEST_SECONDS, _INTERVAL_SECONDS = 300, 0.12


def run() -> None:
    deadline = time.monotonic() + _LONGEST_SECONDS
    while time.monotonic() < deadline and (claims := notices.announcing()):
        addresses.announce(claims)
        time.sleep(_INTERVAL_SECONDS)
