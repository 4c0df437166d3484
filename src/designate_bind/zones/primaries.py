"""Ask a zone's primaries, which are Designate's, whether they still have the zone."""

from enum import Enum, auto

from designate_bind.named import dns_client
from designate_bind.zones.listing import Zone


class Verdict(Enum):
    HAS_IT = auto()
    DELETED = auto()
    SILENT = auto()


class Primaries:
    """Waits for a silent server only once, however many zones name that server."""

    def __init__(self) -> None:
        self._silent: set[tuple[str, int]] = set()

    def ask(self, zone: Zone) -> Verdict:
        for primary in zone.primaries:
            code = None if primary in self._silent else dns_client.zone_status(zone.name, *primary)
            if code in ("NOERROR", "REFUSED", "NXDOMAIN"):
                return Verdict.HAS_IT if code == "NOERROR" else Verdict.DELETED
            if code is None:
                self._silent.add(primary)
        return Verdict.SILENT
