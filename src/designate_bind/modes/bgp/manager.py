"""BGP as a failover manager: the distribution's BIRD 2 and our speaker, in units of our own."""

import logging
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from designate_bind.modes.base import Applied, Manager
from designate_bind.modes.bgp import bird, options
from designate_bind.modes.bgp.options import Options
from designate_bind.modes.bgp.policy import BgpPolicy
from designate_bind.modes.bgp.settings import Settings, duties, sessions
from designate_bind.network import addresses, iproute
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Bgp, Plan, Unit, ip
from designate_bind.plan.secret_option import SecretReader
from designate_bind.system import files, packages, paths, store, systemd
from designate_bind.system.commands import HostError, wait_for

logger = logging.getLogger(__name__)

_SPEAKER = "designate-bind-speaker.service"
_UNIT_FILES = [Path(__file__).with_name(name) for name in (bird.SERVICE, _SPEAKER)]
_STORED, _RUNTIME = paths.STATE / "bgp", paths.RUNTIME / "bgp"

# From hooks to the speaker; and from the speaker to BIRD, to hooks and to Prometheus.
SETTINGS, CONFIGURATION = _STORED / "settings.json", _RUNTIME / "bird.conf"
FINDINGS, METRICS = _RUNTIME / paths.MODE_FINDINGS, _RUNTIME / paths.MODE_METRICS
# Missing until the first hook after a boot. The unit may have been removed while it was off.
BRIEFED = _RUNTIME / "briefed"
# How long the routers may take to act on a withdrawal.
LINGER_SECONDS = 3


@dataclass(frozen=True)
class Findings:
    bgp: Bgp = field(default_factory=Bgp)
    silent: tuple[Unit, ...] = ()


class Anycast(Manager):
    policy = BgpPolicy

    def __init__(self, chosen: Options | None = None):
        """Without options, as when they are bad or another mode is chosen, the last ones stand."""
        self._options = chosen

    def with_options(self, config: Mapping[str, object], read_secret: SecretReader) -> Manager:
        return Anycast(options.read(config, read_secret))

    def observe(self, unit: Unit) -> BgpPolicy:
        silent = store.load_or_default(Findings, FINDINGS).silent
        is_running = SETTINGS.exists() and systemd.are_active(_SPEAKER, bird.SERVICE)
        return BgpPolicy(unit, silent, tuple(addresses.routed()), is_running)

    def prepare(self, deployment: Deployment) -> None:
        plan = deployment.plan
        if self._options or (plan and plan.is_routed):
            _install()
        # A bad option must not end the sessions that a switch is waiting for.
        elif plan and deployment.request.addresses is not None:
            self.leave(has_heir=False)

    def apply(self, deployment: Deployment) -> Applied:
        """Brief the speaker, and report what it has found."""
        last, is_installed = settings(), all(map(systemd.is_installed, _UNIT_FILES))
        if not (is_installed and (self._options or last.options.asn)):
            return Applied(replace(deployment.report, bgp=None))
        new = _briefing(self._options or last.options, deployment, last)
        store.save(SETTINGS, new, 0o600)
        files.write(BRIEFED, "")
        if not systemd.are_active(_SPEAKER, bird.SERVICE):
            systemd.control("start", "--no-block", _SPEAKER, bird.SERVICE)
        found = store.load_or_default(Findings, FINDINGS).bgp
        known = {(each.router, each.router_asn, each.source): each for each in found.sessions}
        now = tuple(known.get((s.router, s.router_asn, s.source), s) for s in new.sessions)
        bgp = replace(found, asn=new.options.asn, sessions=now)
        return Applied(replace(deployment.report, bgp=bgp))

    def leave(self, has_heir: bool) -> bool:
        if not (systemd.UNITS / bird.SERVICE).exists():
            return False
        if addresses.routed():
            store.save(SETTINGS, replace(settings(), duties={}), 0o600)
            wait_for(lambda: not addresses.routed(), 2 * LINGER_SECONDS)
        systemd.uninstall(_SPEAKER)
        systemd.control("stop", bird.SERVICE)
        addresses.route(())
        for directory in (_STORED, _RUNTIME):
            shutil.rmtree(directory, ignore_errors=True)
        systemd.uninstall(bird.SERVICE)  # last, because its file is the sign of work to do
        logger.info("Stopped BIRD, which this unit no longer needs")
        return False


def settings() -> Settings:
    return store.load_or_default(Settings, SETTINGS)


def _briefing(chosen: Options, deployment: Deployment, last: Settings) -> Settings:
    me, reports, plan = deployment.unit, deployment.reports, deployment.plan
    listed = deployment.request.addresses.addresses if deployment.request.addresses else ()
    needs_ipv6 = any(ip(a).version == 6 for a in (*listed, *(plan or Plan()).wanted))
    found = sessions(chosen, deployment.report, iproute.locate(iproute.interfaces()), needs_ipv6)
    return Settings(
        options=chosen,
        # A link that is down has no gateway. Its session must come back with no hook.
        sessions=found or (last.sessions if chosen.peers == last.options.peers else ()),
        duties=duties(me, plan, reports) if plan and not deployment.newer_format else last.duties,
        peers={unit: r.address for unit, r in reports.items() if r.address and unit != me},
    )


def _install() -> None:
    if all(map(systemd.is_installed, _UNIT_FILES)) and shutil.which("bird"):
        return
    if not packages.is_installed("bird2"):
        if other := next(filter(packages.is_installed, ("bird", "bird3")), None):
            raise HostError(f"bgp mode needs bird2, and apt would remove this machine's {other}")
        # The package would start a BIRD of its own.
        systemd.control("mask", "bird")
        try:
            packages.install(["bird2"])
        finally:
            systemd.control("unmask", "bird")
        systemd.control("disable", "bird")
    systemd.install(*_UNIT_FILES)
    systemd.control("try-restart", _SPEAKER)
