"""Pacemaker as a failover manager. hacluster installs it, and applies what the charm asks for."""

import re
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from designate_bind.core.deployment import Deployment
from designate_bind.core.failover import crm
from designate_bind.core.failover.base import Policy
from designate_bind.core.failover.pacemaker import PacemakerPolicy
from designate_bind.core.model import Address, Name, Plan, Unit
from designate_bind.failover import crm_tools
from designate_bind.failover.base import Applied, Manager
from designate_bind.network import addresses, ledger
from designate_bind.system import files
from designate_bind.system.commands import HostError

_AGENT = Path("/usr/lib/ocf/resource.d/designate-bind/health")
_IPADDR2 = Path("/usr/lib/ocf/resource.d/heartbeat/IPaddr2")
_COROSYNC = Path("/etc/corosync/corosync.conf")
# The agent calls a node healthy only while this file exists.
_ELIGIBLE = files.STATE / "willing"
_RETRY_SECONDS, _FIRST_RETRY_SECONDS = 180, 20

# Sends hacluster the objects to create, the names to delete, and a value that changes to retry.
Send = Callable[[crm.Objects, Sequence[Name], str], None]


class Pacemaker(Manager):
    policy = PacemakerPolicy
    needs_relation = True

    def __init__(self, send: Send | None = None):
        """Only a hook can `send`, so only a hook may call `apply`."""
        self._send = send

    def observe(self, unit: Unit | None = None) -> PacemakerPolicy:
        ring = re.findall(r"^\s*ring\d_addr:\s*(\S+)", _text(_COROSYNC), re.M)
        has_nodad = "nodad" in _text(_IPADDR2)
        return PacemakerPolicy(crm_tools.read_cib(), crm_tools.node(), tuple(ring), has_nodad)

    def apply(self, plan: Plan, observed: Policy) -> Applied:
        assert self._send and isinstance(observed, PacemakerPolicy)
        # Neither a new leader nor a corrected cluster_count makes hacluster apply a request.
        # Until it has applied one it turns a retry down at no cost, so those can come sooner.
        period = _RETRY_SECONDS if observed.cib and observed.cib.names else _FIRST_RETRY_SECONDS
        attempt = int(time.time()) // period if observed.unapplied(plan) else 0
        self._send(crm.objects(plan.failover), list(plan.failover.deleted), str(attempt or ""))
        return Applied(plan.failover.revision, (attempt + 1) * period if attempt else None)

    def local_addresses(self, granted: Collection[Address]) -> list[Address]:
        return addresses.failover_held()

    def withdraw(self) -> None:
        assert self._send
        # hacluster may have applied an old request after the plan had stopped deleting its names.
        cib = crm_tools.read_cib()
        self._send(crm.Objects(), sorted(cib.names if cib else (), reverse=True), "")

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
        return has_ours

    def uninstall(self) -> None:
        if not crm_tools.has_ours():
            files.remove(_AGENT)


def _text(path: Path) -> str:
    with suppress(HostError):  # a file of hacluster's must not fail our hook
        return files.read(path) or ""
    return ""
