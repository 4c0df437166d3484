"""Pacemaker as a failover manager. hacluster installs it, and applies what the charm asks for."""

import logging
import re
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from designate_bind.plan.deployment import Deployment
from designate_bind.modes.pacemaker import crm
from designate_bind.modes.pacemaker import resources
from designate_bind.plan.policy import Policy
from designate_bind.modes.pacemaker.policy import PacemakerPolicy
from designate_bind.plan.model import Address
from designate_bind.plan.model import Name
from designate_bind.plan.model import Plan
from designate_bind.plan.model import Reports
from designate_bind.plan.model import Unit
from designate_bind.modes.pacemaker import crm_tools
from designate_bind.modes.base import Applied
from designate_bind.modes.base import Manager
from designate_bind.network import addresses
from designate_bind.network import ledger
from designate_bind.system import files
from designate_bind.system import store
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)

_AGENT = Path("/usr/lib/ocf/resource.d/designate-bind/health")
_IPADDR2 = Path("/usr/lib/ocf/resource.d/heartbeat/IPaddr2")
_COROSYNC = Path("/etc/corosync/corosync.conf")
# The agent calls a node healthy only while this file exists.
_ELIGIBLE = files.STATE / "willing"
_WAITING = files.RUNTIME / "hacluster.json"
# Counted from hacluster's last progress. One pass of its hook can take three minutes.
_RETRY_SECONDS, _FIRST_RETRY_SECONDS, _STALLED_SECONDS = 180, 20, 300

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

    def __init__(self, send: Send | None = None, hacluster: str = "hacluster"):
        """Only a hook can `send`, so only a hook may call `apply`."""
        self._send, self._hacluster = send, hacluster

    def observe(self, unit: Unit | None = None) -> PacemakerPolicy:
        ring = re.findall(r"^\s*ring\d_addr:\s*(\S+)", _text(_COROSYNC), re.M)
        waiting = store.load_or_default(_Waiting, _WAITING)
        return PacemakerPolicy(
            crm_tools.read_cib(),
            crm_tools.node(),
            ring_addresses=tuple(ring),
            has_nodad="nodad" in _text(_IPADDR2),
            overdue=waiting.names if time.time() >= waiting.since + _STALLED_SECONDS else (),
            hacluster=self._hacluster,
        )

    def apply(self, plan: Plan, observed: Policy) -> Applied:
        assert self._send and isinstance(observed, PacemakerPolicy)
        now, waiting = int(time.time()), store.load_or_default(_Waiting, _WAITING)
        if waiting.names != (names := observed.unapplied(plan)):
            waiting = _Waiting(names, now)
            store.save(_WAITING, waiting)
        # Neither a new leader nor a corrected cluster_count makes hacluster apply a request.
        # Until it has applied one it turns a retry down at no cost, so those can come sooner.
        period = _RETRY_SECONDS if observed.cib and observed.cib.names else _FIRST_RETRY_SECONDS
        last_try = now - (now - waiting.since) % period
        retry = str(last_try) if names and last_try > waiting.since else ""
        self._send(crm.objects(plan.failover), list(plan.failover.deleted), retry)
        due = (last_try + period, waiting.since + _STALLED_SECONDS)
        return Applied(plan.failover.revision, min(t for t in due if t > now) if names else None)

    def local_addresses(self, granted: Collection[Address]) -> list[Address]:
        return addresses.failover_held()

    def withdraw(self, plan: Plan, reports: Reports) -> None:
        if self._send:
            self._send(crm.Objects(), (), "")
        # hacluster may have failed or gone, and Pacemaker outlives it.
        if names := resources.leftovers(crm_tools.stored_names(), plan, reports):
            crm_tools.delete(names)
            logger.info("Deleted from Pacemaker, which is no longer in use: %s", ", ".join(names))

    def prepare(self, deployment: Deployment, templates: Path) -> None:
        # Also without hacluster: a node that is probed before it has the agent fails for good.
        files.write(_AGENT, (templates / "health-agent").read_text(), 0o755)

    def set_eligible(self, eligible: bool) -> None:
        if eligible:
            files.write(_ELIGIBLE, "")
        else:
            files.remove(_ELIGIBLE)

    def runs_here(self) -> dict[Address, bool] | None:
        return crm_tools.runs_here()

    def detach(self) -> None:
        if cib := crm_tools.read_cib():
            crm_tools.freeze(cib.running)
            # No later hook reads the CIB, and hacluster may have applied an old request.
            addresses.expect_from_failover(cib.running, ledger.load().failover_managed)

    def leave(self) -> bool:
        # hacluster takes a node out with its addresses still up, so leave before it does.
        if has_ours := crm_tools.has_ours():
            crm_tools.stand_by()
        # If hacluster's stop hook fails, this node would boot as a cluster by itself.
        if crm_tools.stored_names():
            crm_tools.stay_out()
        return has_ours

    def uninstall(self) -> None:
        if not crm_tools.has_ours():
            files.remove(_AGENT)


def _text(path: Path) -> str:
    with suppress(HostError):  # a file of hacluster's must not fail our hook
        return files.read(path) or ""
    return ""
