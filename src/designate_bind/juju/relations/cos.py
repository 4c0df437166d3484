"""While an agent is related, tell it what to scrape, and tell the exporters what to watch."""

import time
from collections.abc import Mapping

import ops

from charms.designate_bind.v0 import cos_agent
from designate_bind.monitoring import exporters
from designate_bind.agent import install
from designate_bind.monitoring.exporters import Watch
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address

_JOBS = (
    cos_agent.Job("service", exporters.SERVICE_PORT, interval="15s"),
    cos_agent.Job("bind", exporters.BIND_PORT),
)
# How long a new address may take to give its first answer.
_GRACE_SECONDS = 15 * 60


def maintain(
    charm: ops.CharmBase, relations: list[ops.Relation], deployment: Deployment, paused: bool
) -> int | None:
    """Run the exporters or stop them. If one is missing, return when to try again (Unix time)."""
    if not relations:
        exporters.remove()
        return None
    templates = charm.charm_dir / "templates"
    for relation in relations:
        rules = templates.glob("prometheus_alert_rules/*.yaml")
        dashboards = templates.glob("grafana_dashboards/*.json")
        cos_agent.publish(relation, charm, _JOBS, rules, dashboards)
    exporters.watch(watches(deployment, paused, exporters.watched(), int(time.time())))
    return exporters.install(templates, install.version())


def share_statuses(
    relations: list[ops.Relation], statuses: Mapping[ops.Unit | ops.Application, ops.StatusBase]
) -> None:
    """Let the metrics say what `juju status` says."""
    if relations:
        blocked = {owner.name: s.message for owner, s in statuses.items() if s.name == "blocked"}
        exporters.save_blocked(blocked)


def watches(
    deployment: Deployment, paused: bool, earlier: dict[Address, Watch], now: int
) -> dict[Address, Watch]:
    """Return what to expect of each active address. A staged or retiring one need not answer."""
    if deployment.plan is None:
        return earlier

    def due(address: Address) -> int:
        if deployment.is_served(address):
            return 0
        return earlier[address].due if address in earlier else now + _GRACE_SECONDS

    return {
        address: Watch(
            on_subnet=deployment.unit in deployment.subnets.units(address),
            wanted=_is_wanted(address, deployment, paused),
            due=due(address),
        )
        for address in deployment.plan.active
    }


def _is_wanted(address: Address, deployment: Deployment, paused: bool) -> bool:
    """Return whether the address should answer. It need not if all its units are paused.

    A dead peer's last report says that it is ready. A peer that is not ready, and not paused
    either, is alive to speak for itself.
    """
    units = deployment.subnets.units(address)
    return not units or any(
        not paused if unit == deployment.unit else deployment.reports[unit].ready for unit in units
    )
