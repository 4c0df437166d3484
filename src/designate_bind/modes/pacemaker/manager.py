"""Pacemaker as a failover manager. hacluster installs it, and applies what the charm asks for."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from designate_bind.modes.base import Applied, Manager
from designate_bind.modes.pacemaker import corosync, crm, crm_tools, joining, resources
from designate_bind.modes.pacemaker.cib import Cib
from designate_bind.modes.pacemaker.policy import PacemakerPolicy
from designate_bind.modes.pacemaker.reviver import Reviver
from designate_bind.network import addresses, iproute, ledger
from designate_bind.network.iproute import Interfaces
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import FailoverPlan, Name, Plan, Reports, Unit, ip
from designate_bind.system import files, paths, store, systemd
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)

_AGENT = Path("/usr/lib/ocf/resource.d/designate-bind/health")
_IPADDR2 = Path("/usr/lib/ocf/resource.d/heartbeat/IPaddr2")
# The agent calls a node healthy only while this file exists.
_ELIGIBLE = paths.STATE / "willing"
_WAITING = paths.RUNTIME / "hacluster.json"
# Counted from hacluster's last progress. One pass of its hook can take three minutes.
_RETRY_SECONDS, _FIRST_RETRY_SECONDS, _STALLED_SECONDS = 180, 20, 300
_FRESH_SECONDS = 0.5

# Sends hacluster the objects to create, the names to delete, and a value that changes to retry.
Send = Callable[[crm.Objects, Sequence[Name], str], None]


@dataclass(frozen=True)
class _Waiting:
    """What hacluster has yet to apply, and since when (Unix time)."""

    names: tuple[Name, ...] = ()
    since: int = 0


class Pacemaker(Manager):
    policy = PacemakerPolicy
    needs_relation = True
    own_settings = crm_tools.STORED_CIB

    def __init__(self, send: Send | None = None, hacluster: str = "hacluster"):
        """Only a hook can `send`, and only while hacluster is related."""
        self._send, self._hacluster, self._reviver = send, hacluster, Reviver()
        self._last_read: tuple[Interfaces, float, Cib | None] | None = None

    def observe(self, unit: Unit) -> PacemakerPolicy:
        waiting = store.load_or_default(_Waiting, _WAITING)
        return PacemakerPolicy(
            self._read_cib(),
            crm_tools.node(),
            ring_addresses=corosync.ring_addresses(),
            gone_nodes=corosync.gone_nodes(),
            overdue=waiting.names if time.time() >= waiting.since + _STALLED_SECONDS else (),
            hacluster=self._hacluster,
        )

    def prepare(self, deployment: Deployment) -> None:
        # Also without hacluster: a node that is probed before it has the agent fails for good.
        files.write(_AGENT, Path(__file__).with_name("health-agent").read_text(), 0o755)

    def set_eligible(self, eligible: bool) -> None:
        if eligible:
            files.write(_ELIGIBLE, "")
        else:
            files.remove(_ELIGIBLE)

    def apply(self, deployment: Deployment) -> Applied:
        plan, observed, report = deployment.plan, deployment.failover, deployment.report
        crm_tools.set_quick_stop(_is_new_node(deployment))
        if not isinstance(observed, PacemakerPolicy):
            if plan:
                self._withdraw(plan, deployment.reports, deployment.unit)
            return Applied(report)
        # Ubuntu 22.04's IPaddr2 does not have this parameter.
        report = replace(report, nodad="nodad" in _text(_IPADDR2))
        if plan is None:
            return Applied(report)
        if observed.gone_nodes:
            corosync.forget(observed.gone_nodes)
        if observed.cib:
            _stand_still(deployment, plan, observed.cib)
        # hacluster leaves a removed unit's node in the CIB if its machine is dead.
        if observed.cib and observed.cib.quorate and plan.leader == deployment.unit:
            for node_id in corosync.unknown(observed.cib.offline_ids):
                crm_tools.remove_node(node_id)
        retry_at = self._ask(plan.failover, observed.unapplied(plan), observed.cib)
        return Applied(replace(report, applied_revision=plan.failover.revision), retry_at)

    def follow_network(self) -> float | None:
        return self._reviver.look()

    def leave(self, has_heir: bool) -> bool:
        # hacluster takes a node out with its addresses still up, so leave before it does.
        if has_ours := crm_tools.has_ours():
            # A second copy of an IPv6 address could fail the next unit's check for duplicates.
            staying = [a for a in addresses.failover_held() if has_heir and ip(a).version == 4]
            with suppress(HostError):  # on a full disk they move all the same
                addresses.pin(staying)
            self.set_eligible(False)
            crm_tools.stand_by()
            if has_heir:
                crm_tools.resign()
        else:
            files.remove(_AGENT)
        # If hacluster's stop hook fails, this node would boot as a cluster by itself.
        if crm_tools.stored_names():
            crm_tools.stay_out()
        return has_ours

    def _read_cib(self) -> Cib | None:
        """Return the CIB as it is after the last change of this machine's addresses."""
        interfaces, now, last = iproute.interfaces(), time.monotonic(), self._last_read
        if last is None or last[0] is not interfaces or now > last[1] + _FRESH_SECONDS:
            last = self._last_read = interfaces, now, crm_tools.read_cib()
        return last[2]

    def _ask(
        self, request: FailoverPlan, missing: tuple[Name, ...], cib: Cib | None
    ) -> int | None:
        """Send the request to hacluster. Return when to look again, if some of it is missing."""
        assert self._send
        now, waiting = int(time.time()), store.load_or_default(_Waiting, _WAITING)
        if waiting.names != missing:
            waiting = _Waiting(missing, now)
            store.save(_WAITING, waiting)
        # Neither a new leader nor a corrected cluster_count makes hacluster apply a request.
        # Until it has applied one it turns a retry down at no cost, so those can come sooner.
        period = _RETRY_SECONDS if cib and cib.names else _FIRST_RETRY_SECONDS
        last_try = now - (now - waiting.since) % period
        retry = str(last_try) if missing and last_try > waiting.since else ""
        self._send(crm.objects(request), list(request.deleted), retry)
        due = (last_try + period, waiting.since + _STALLED_SECONDS)
        return min(at for at in due if at > now) if missing else None

    def _withdraw(self, plan: Plan, reports: Reports, me: Unit) -> None:
        """Leave nothing with Pacemaker that could bring an address up later."""
        if self._send:
            self._send(crm.Objects(), (), "")
            # A newer plan may want these resources again. Only the leader's is surely the newest.
            if plan.leader != me:
                return
        # hacluster may have failed or gone, and Pacemaker outlives it.
        if names := resources.leftovers(crm_tools.stored_names(), plan, reports):
            crm_tools.delete(names)
            logger.info("Deleted from Pacemaker, which is no longer in use: %s", ", ".join(names))


def detach() -> None:
    """Prepare for hacluster to take Pacemaker away. The addresses must stay where they are."""
    if cib := crm_tools.read_cib():
        crm_tools.freeze(cib.running)
        # No later hook reads the CIB, and hacluster may have applied an old request.
        addresses.expect_from_failover(cib.running, ledger.load().failover_managed)


def end_node() -> None:
    """Stop a node that hacluster has failed to take away. The others count its vote until then."""
    if crm_tools.stored_names() and systemd.is_running("corosync"):
        systemd.control("disable", "corosync")
        systemd.control("stop", "--no-block", "pacemaker", "corosync")
        with suppress(HostError):  # it never ends by itself once its node is deleted
            systemd.control("kill", "--signal=KILL", "pacemaker")
        logger.info("Stopped corosync, which hacluster has left running")


def _is_new_node(deployment: Deployment) -> bool:
    observed, request = deployment.failover, (deployment.plan or Plan()).failover
    if not isinstance(observed, PacemakerPolicy) or (observed.cib and observed.cib.names):
        return False
    return request.in_use and deployment.unit not in request.nodes


def _stand_still(deployment: Deployment, plan: Plan, cib: Cib) -> None:
    me, reports, now = deployment.unit, deployment.reports, int(time.time())
    wanted = joining.standstill(me, plan, reports, cib, deployment.missing_reports, now)
    if wanted == cib.standstill:
        return
    crm_tools.set_standstill(wanted)
    if wanted:
        logger.info("Pacemaker moves nothing while unit %d joins", wanted.unit_number)
    else:
        logger.info("Pacemaker may move the addresses again")


def _text(path: Path) -> str:
    with suppress(HostError):  # a file of hacluster's must not fail our hook
        return files.read(path) or ""
    return ""
