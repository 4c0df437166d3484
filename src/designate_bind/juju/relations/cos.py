"""While an agent is related, tell it what to scrape, and tell the exporters what to watch."""

from collections.abc import Mapping

import ops

from charms.designate_bind.v0 import cos_agent
from designate_bind.agent import install
from designate_bind.monitoring import expectations, exporters
from designate_bind.plan.deployment import Deployment

_JOBS = (
    cos_agent.Job("service", exporters.SERVICE_PORT, interval="15s"),
    cos_agent.Job("bind", exporters.BIND_PORT),
)


def maintain(
    charm: ops.CharmBase, relations: list[ops.Relation], deployment: Deployment, paused: bool
) -> int | None:
    """Run the exporters or stop them. If one is missing, return when to try again (Unix time)."""
    if not relations:
        exporters.remove()
        return None
    for relation in relations:
        rules = exporters.FILES.glob("prometheus_alert_rules/*.yaml")
        dashboards = exporters.FILES.glob("grafana_dashboards/*.json")
        cos_agent.publish(relation, charm, _JOBS, rules, dashboards)
    expectations.update(deployment, paused)
    return exporters.install(install.version())


def share_statuses(
    relations: list[ops.Relation], statuses: Mapping[ops.Unit | ops.Application, ops.StatusBase]
) -> None:
    """Let the metrics say what `juju status` says."""
    if relations:
        blocked = {owner.name: s.message for owner, s in statuses.items() if s.name == "blocked"}
        exporters.save_blocked(blocked)
