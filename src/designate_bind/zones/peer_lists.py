"""Offer this unit's inventory of zones to the peers, and follow theirs.

An inventory travels as TXT records in a zone of its own, so it is guarded like the zones
themselves: by a transfer signed with the key that only peers have.
"""

import base64
import json
import time
import zlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from dns.rdatatype import TXT

from designate_bind.named.service import LIST_FILE, LIST_ZONE
from designate_bind.plan.model import Address
from designate_bind.system import files
from designate_bind.system.commands import HostError, run
from designate_bind.zones.wire import transfers
from designate_bind.zones.zone import Inventory, Zone, parse

_FORMAT, _CHUNK = 2, 240
# A silent peer holds up a round, so it is not asked in every round.
_SILENT_SECONDS = 4


def offer(ours: Inventory) -> None:
    whole = {"format": _FORMAT, "zones": list(ours.zones.values()), "deleted": ours.deleted}
    packed = base64.b64encode(zlib.compress(json.dumps(whole).encode(), 1)).decode()
    serial = time.time_ns() // 10**7 % 2**32
    lines = ["$TTL 0", f"@ SOA localhost. nobody.invalid. {serial} 1 1 1 0", "@ NS localhost."]
    lines += [f'{n:09} TXT "{packed[n : n + _CHUNK]}"' for n in range(0, len(packed), _CHUNK)]
    files.write(LIST_FILE, "\n".join(lines) + "\n", 0o640, "bind")
    run("rndc", "reload", LIST_ZONE)


class PeerLists:
    def __init__(self) -> None:
        # Of the peers that answer.
        self.inventories: dict[Address, Inventory] = {}
        self.serials: dict[Address, int] = {}
        self._silent_until: dict[Address, float] = {}
        self._threads = ThreadPoolExecutor(8)

    def update(self, peers: Collection[Address], insist: bool) -> None:
        """Fetch each inventory that has changed. With `insist`, ask the silent peers too."""
        now = time.monotonic()
        asked = [peer for peer in peers if insist or self._silent_until.get(peer, 0) <= now]
        found = dict(zip(asked, self._threads.map(self._follow, asked), strict=True))
        self.serials = {peer: pair[0] for peer, pair in found.items() if pair}
        self.inventories = {peer: pair[1] for peer, pair in found.items() if pair}
        silent = found.keys() - self.serials.keys()
        self._silent_until |= dict.fromkeys(silent, time.monotonic() + _SILENT_SECONDS)

    def _follow(self, peer: Address) -> tuple[int, Inventory] | None:
        try:
            serial = transfers.soas([LIST_ZONE], peer, timeout=0.5)[LIST_ZONE].serial
            is_known = serial == self.serials.get(peer)
            return serial, self.inventories[peer] if is_known else _fetch(peer)
        except (HostError, transfers.Broken, KeyError, TypeError, ValueError, zlib.error):
            return None


def _fetch(peer: Address) -> Inventory:
    with transfers.connect(peer) as connection:
        records = next(connection.transfer([LIST_ZONE])).records
    packed = b"".join(record.data[1:] for record in sorted(records) if record.type == TXT)
    whole = json.loads(zlib.decompress(base64.b64decode(packed)))
    if whole["format"] != _FORMAT:
        raise ValueError("another release has written the list")
    zones = {name: Zone(name, config, serial) for name, config, serial in whole["zones"]}
    # This text goes on to named, so each statement must be what it claims.
    if any(parse(str(zone)).name != name for name, zone in zones.items()):
        raise ValueError("the list of zones is corrupt")
    return Inventory(zones, whole["deleted"])
