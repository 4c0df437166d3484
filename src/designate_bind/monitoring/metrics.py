"""Serve this unit's view of the service to Prometheus. Each scrape checks afresh."""

import json
import logging
import time
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    disable_created_metrics,
    generate_latest,
)

from designate_bind.health import findings
from designate_bind.monitoring import expectations, exporters
from designate_bind.named import liveness, service
from designate_bind.network import iproute
from designate_bind.plan.model import LOOPBACK
from designate_bind.system import files, paths, unit_flags
from designate_bind.system.commands import HostError
from designate_bind.zones import exchange, rndc

logger = logging.getLogger(__name__)


class _Scrape:
    """The metrics of one scrape."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()

    def gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="designate_bind", registry=self.registry)


def exposition() -> str:
    scrape, expected, flags = _Scrape(), expectations.load(), unit_flags.load()
    here = iproute.locate(iproute.interfaces())
    answering = liveness.answering([LOOPBACK, *expected])
    meaning = "It answers this unit over UDP and TCP."
    answers = scrape.gauge("service_ip_answers", meaning, "address", "seen_from")
    is_due = scrape.gauge("service_ip_expected", "It is neither new nor paused.", "address")
    for address, each in expected.items():
        seen_from = "holder" if address in here else "subnet" if each.on_subnet else "elsewhere"
        answers.labels(address, seen_from).set(address in answering)
        is_due.labels(address).set(each.wanted and each.due <= time.time())
    scrape.gauge("named_answers", "named answers.").set(LOOPBACK in answering)
    scrape.gauge("paused", "The unit is paused.").set(flags.paused)
    scrape.gauge("drained", "The unit is drained.").set(flags.drained)
    scrape.gauge("seeded", "The unit has had its zones.").set(flags.seeded)
    _add_findings(scrape)
    # Waiting for a hung named could make the scrape time out, and hide that named is down.
    if LOOPBACK in answering:
        with suppress(OSError, HTTPException, ValueError):
            _add_rate_limited(scrape)
    try:
        count = len(rndc.added())
        scrape.gauge("zones", "Zones added with rndc.").set(count)
    except HostError as error:  # a count that is missing once must not hide the rest
        logger.error("%s", error)
    of_modes = (files.read(path) or "" for path in paths.RUNTIME.glob(f"*/{paths.MODE_METRICS}"))
    return generate_latest(scrape.registry).decode() + "".join(of_modes)


def _add_findings(scrape: _Scrape) -> None:
    """Add what the status is made from, and the status itself."""
    peers, zones = findings.on_peers(), exchange.result().health
    meaning = "It fails when asked over the network."
    faults = scrape.gauge("service_ip_fault", meaning, "address", "holder", "cause")
    for address, fault in peers.faults.items():
        cause = "stranger" if fault.stranger else "dead" if fault.holder_is_silent else "dropped"
        faults.labels(address, fault.holder, cause).set(1)
    meaning = "A status in Juju is blocked, with this message."
    blocked = scrape.gauge("blocked", meaning, "owner", "message")
    for owner, message in exporters.blocked().items():
        blocked.labels(owner, message).set(1)
    scrape.gauge("cut_off", "The unit reaches no gateway or peer.").set(peers.cut_off)
    scrape.gauge("zones_lacking", "Zones that only a peer serves.").set(zones.lacking)
    scrape.gauge("zones_expired", "Zones that no unit serves.").set(zones.expired)
    scrape.gauge("zones_behind", "Zones that stay behind their primary.").set(zones.behind)
    if zones.reason:
        meaning = "One zone that is wrong here, with the reason."
        scrape.gauge("zone_fault", meaning, "zone", "reason").labels(
            zones.example, zones.reason
        ).set(1)
    if zones.expires_at:
        meaning = "When the first overdue zone expires."
        scrape.gauge("zones_expiry_time", meaning).set(zones.expires_at)


def _add_rate_limited(scrape: _Scrape) -> None:
    """Add named's counts of limited replies, which BIND's exporter leaves out."""
    with closing(HTTPConnection(LOOPBACK, service.STATISTICS_PORT, timeout=2)) as channel:
        channel.request("GET", "/json/v1/server")
        counts = json.load(channel.getresponse()).get("nsstats", {})
    name, meaning = "designate_bind_rate_limited", "Replies over the rate limit."
    limited = Counter(name, meaning, ["reply"], registry=scrape.registry)
    limited.labels("dropped").inc(counts.get("RateDropped", 0))
    limited.labels("truncated").inc(counts.get("RateSlipped", 0))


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
    disable_created_metrics()
    ThreadingHTTPServer((LOOPBACK, exporters.SERVICE_PORT), _Handler).serve_forever()
