"""Serve this unit's view of the service to Prometheus. Each scrape checks afresh."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from designate_bind.monitoring import exporters
from designate_bind.health import findings
from designate_bind.named import liveness
from designate_bind.named import service
from designate_bind.zones import listing
from designate_bind.plan.model import LOOPBACK
from designate_bind.plan.model import Vrrp
from designate_bind.modes.keepalived import vrrp_files
from designate_bind.network import iproute
from designate_bind.system import store
from designate_bind.system import unit_flags
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)


def exposition() -> str:
    return "".join(f"{line}\n" for line in _lines())


def _lines() -> Iterator[str]:
    watched, flags = exporters.watched(), unit_flags.load()
    here = iproute.locate(iproute.interfaces())
    answering = liveness.answering([LOOPBACK, *watched])
    answers, expected = {}, {}
    for address, watch in watched.items():
        seen_from = "holder" if address in here else "subnet" if watch.on_subnet else "elsewhere"
        answers[f'{{address="{address}",seen_from="{seen_from}"}}'] = address in answering
        expected[f'{{address="{address}"}}'] = watch.wanted and watch.due <= time.time()

    yield from _metric("service_ip_answers", "It answers this unit over UDP and TCP.", answers)
    yield from _metric("service_ip_expected", "It is neither new nor paused.", expected)
    yield from _metric("named_answers", "named answers.", {"": LOOPBACK in answering})
    yield from _metric("paused", "The unit is paused.", {"": flags.paused})
    yield from _metric("drained", "The unit is drained.", {"": flags.drained})
    yield from _metric("seeded", "The unit has had its zones.", {"": flags.seeded})
    yield from _findings()
    # Waiting for a hung named could make the scrape time out, and hide that named is down.
    if LOOPBACK in answering:
        with suppress(OSError, HTTPException, ValueError):
            yield from _rate_limited()
    try:
        yield from _metric("zones", "Zones added with rndc.", {"": len(listing.added())})
    except HostError as error:  # a count that is missing once must not hide the rest
        logger.error("%s", error)


def _findings() -> Iterator[str]:
    """Yield what the status is made from, and the status itself."""
    peers, found = findings.on_peers(), findings.on_zones()
    faults = {}
    for address, fault in peers.faults.items():
        cause = "stranger" if fault.stranger else "dead" if fault.holder_is_silent else "dropped"
        faults[f'{{address="{address}",holder="{fault.holder}",cause="{cause}"}}'] = 1
    blocked = {
        f'{{owner="{owner}",message={json.dumps(message, ensure_ascii=False)}}}': 1
        for owner, message in exporters.blocked().items()
    }
    vrrp = store.load_or_default(Vrrp, vrrp_files.FINDINGS)
    deaf = {f'{{peer="{peer}"}}': 1 for peer in vrrp.blocked}
    expiry = {"": found.expires_at} if found.expires_at else {}
    yield from _metric("service_ip_fault", "It fails when asked over the network.", faults)
    yield from _metric("vrrp_blocked", "The peer is up, and VRRP does not get through.", deaf)
    yield from _metric("cut_off", "The unit reaches no gateway or peer.", {"": peers.cut_off})
    yield from _metric("zones_lacking", "Zones that only a peer serves.", {"": found.lacking})
    yield from _metric("zones_expired", "Zones that no unit serves.", {"": found.expired})
    yield from _metric("zones_expiry_time", "When the first overdue zone expires.", expiry)
    yield from _metric("blocked", "A status in Juju is blocked, with this message.", blocked)


def _rate_limited() -> Iterator[str]:
    """Return named's counts of limited replies, which BIND's exporter leaves out."""
    with closing(HTTPConnection(LOOPBACK, service.STATISTICS_PORT, timeout=2)) as channel:
        channel.request("GET", "/json/v1/server")
        counts = json.load(channel.getresponse()).get("nsstats", {})
    names = {"dropped": "RateDropped", "truncated": "RateSlipped"}
    values = {f'{{reply="{reply}"}}': counts.get(name, 0) for reply, name in names.items()}
    return _metric("rate_limited_total", "Replies over the rate limit.", values, "counter")


def _metric(name: str, meaning: str, values: dict[str, int], kind: str = "gauge") -> Iterator[str]:
    yield f"# HELP designate_bind_{name} {meaning}"
    yield f"# TYPE designate_bind_{name} {kind}"
    for labels, value in values.items():
        yield f"designate_bind_{name}{labels} {value:d}"


class _Handler(BaseHTTPRequestHandler):
    """Serves /metrics, and stands between BIND's exporter and named.

    Whatever its flags, that exporter asks for every zone's statistics. With 10,000 zones they
    take a second of a thread that named needs for queries, so it is flags that there are none.
    """

    timeout = 30

    def do_GET(self) -> None:
        if self.path == "/metrics":
            try:
                self._reply(exposition(), "text/plain; version=0.0.4")
            except HostError as error:
                self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, explain=str(error))
                logger.error("%s", error)
        elif self.path == "/xml/v3/zones":
            self._reply("<statistics/>", "text/xml")
        elif self.path in ("/xml/v3/server", "/xml/v3/status"):
            channel = f"http://{LOOPBACK}:{service.STATISTICS_PORT}"
            self.send_response(HTTPStatus.TEMPORARY_REDIRECT)
            self.send_header("Location", channel + self.path)
            self.end_headers()
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: object) -> None:
        """Keep each scrape out of the journal."""

    def _reply(self, body: str, content_type: str) -> None:
        with suppress(ConnectionError):  # the scraper gave up
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())


def run_forever() -> None:
    ThreadingHTTPServer((LOOPBACK, exporters.SERVICE_PORT), _Handler).serve_forever()
