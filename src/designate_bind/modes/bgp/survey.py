"""The speaker's slow half: ask BIRD, the routers and the peers, and publish what lasts."""

import logging
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from designate_bind.modes.bgp import bird, delivery, manager
from designate_bind.modes.bgp.manager import Findings
from designate_bind.modes.bgp.settings import Settings
from designate_bind.named import liveness
from designate_bind.network import addresses, iproute
from designate_bind.plan.model import Address, Bgp, Session, Unit, ip
from designate_bind.system import daemon, store, systemd
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)

# All in rounds of about a second. A fault must last for some rounds before it is reported.
_UNTIL_SILENT, _UNTIL_FAULT, _BETWEEN_CHECKS = 3, 8, 10


class Survey:
    def __init__(self) -> None:
        # The speaker's other half sets these two, and reads the next three.
        self.settings, self.offered = manager.settings(), tuple(addresses.routed())
        self.findings = store.load_or_default(Findings, manager.FINDINGS)
        self.with_bfd = bird.is_bfd_port_free()
        # A unit that is removed by force runs no hook. Only its peers can tell it.
        self.is_disowned = False
        self._round, self._failures = 0, Counter[object]()

    def run_forever(self) -> None:
        written = None
        while True:
            daemon.promise(300)
            listed = set(self.settings.duties)
            if (found := self._look()) != self.findings or listed != written:
                store.save(manager.FINDINGS, found)
                _write_metrics(found.bgp, written := listed)
                self.findings = found
            self._round += 1
            time.sleep(1)

    def _lasts(self, what: object, fails: bool, rounds: int = _UNTIL_FAULT) -> bool:
        self._failures[what] = self._failures[what] + 1 if fails else 0
        return self._failures[what] >= rounds

    def _look(self) -> Findings:
        settings, offered, last = self.settings, self.offered, self.findings.bgp
        if is_due := self._round % _BETWEEN_CHECKS == 0:
            self.with_bfd = bird.is_bfd_port_free()
        states = self._states([session.router for session in settings.sessions])
        sessions = tuple(self._judge(each, states[each.router]) for each in settings.sessions)
        versions = {v for state in states.values() if state.is_up for v in state.versions}
        announced = tuple(address for address in offered if ip(address).version in versions)
        asked = [a for a in announced if is_due or a not in last.reached or self._failures[a]]
        missed = set(asked).difference(_reached(asked, sessions))
        unreached = tuple(a for a in settings.duties if self._lasts(a, a in missed))
        bgp = Bgp(
            asn=settings.options.asn,
            sessions=sessions,
            announced=announced,
            uncarried=tuple(a for a in offered if versions and a not in announced),
            reached=tuple(
                a for a in announced if a not in (unreached if a in last.reached else missed)
            ),
            unreached=unreached,
        )
        return Findings(bgp, self._ask_peers(settings))

    def _states(self, routers: Collection[Address]) -> dict[Address, bird.State]:
        is_frozen = False
        try:
            states = bird.states(routers, self.with_bfd)
            # BIRD gives a session up for good if it cannot listen, as just after a new lease.
            for router in routers:
                if states[router].is_disabled:
                    bird.enable(router)
            return states
        except (OSError, HostError) as error:
            is_frozen = isinstance(error, TimeoutError)
            return dict.fromkeys(routers, bird.State(error=f"{bird.SERVICE} does not run"))
        finally:
            if self._lasts(bird.SERVICE, is_frozen, _UNTIL_SILENT):
                logger.error("Killing BIRD, which does not reply")
                systemd.control("kill", "--signal=KILL", bird.SERVICE)

    def _judge(self, session: Session, state: bird.State) -> Session:
        is_down = self._lasts((session.router, "BGP"), not state.is_up)
        lacks_bfd = self._lasts((session.router, "BFD"), state.is_up and not state.has_bfd)
        fault = state.error if is_down else ""
        now = replace(session, is_up=state.is_up, has_bfd=state.has_bfd)
        return replace(now, fault=fault, lacks_bfd=lacks_bfd)

    def _ask_peers(self, settings: Settings) -> tuple[Unit, ...]:
        """Return the silent peers, and note whether the others have disowned this unit."""
        replies = {u: liveness.takes_us_for_a_unit(a, 0.3) for u, a in settings.peers.items()}
        heirs = {heir for duty in settings.duties.values() for heir in duty.heirs}
        is_refused = {replies.get(heir) for heir in heirs} - {None} == {False}
        self.is_disowned = self._lasts("disowned", is_refused, _UNTIL_SILENT)
        rounds = {unit: 1 if unit in self.findings.silent else _UNTIL_SILENT for unit in replies}
        return tuple(u for u in replies if self._lasts(u, replies[u] is None, rounds[u]))


def _reached(asked: Collection[Address], sessions: Collection[Session]) -> Iterator[Address]:
    """Ask through each peer, and through the gateways: a route server forwards nothing."""
    links = iproute.locate(iproute.interfaces())
    for session in (each for each in sessions if asked and each.is_up and each.source in links):
        link, routers = links[session.source], [session.router, *iproute.gateways()]
        with suppress(OSError, HostError):  # the link is down
            found = addresses.probe(dict.fromkeys(routers, link)).values()
            macs = dict.fromkeys(mac for each in found for mac in each)
            for source in filter(None, (session.source, session.other_source)):
                alike = [a for a in asked if ip(a).version == ip(source).version]
                yield from (arrived := delivery.reached(alike, source, link, macs))
                asked = set(asked) - arrived


def _write_metrics(found: Bgp, listed: Collection[Address]) -> None:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, label: str) -> Gauge:
        return Gauge(name, meaning, [label], namespace="designate_bind", registry=registry)

    announced = gauge("anycast_announced", "This unit announces it.", "address")
    unreached = gauge("anycast_unreached", "This unit's routers do not deliver it.", "address")
    for address in listed:
        announced.labels(address).set(address in found.announced)
        unreached.labels(address).set(address in found.unreached)
    is_up = gauge("bgp_session_up", "The session is established.", "router")
    lacks_bfd = gauge("bgp_session_lacks_bfd", "The session is up with no BFD.", "router")
    for session in found.sessions:
        is_up.labels(session.router).set(session.is_up)
        lacks_bfd.labels(session.router).set(session.lacks_bfd)
    write_to_textfile(str(manager.METRICS), registry)
