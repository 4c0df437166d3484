"""While an agent is related, tell it what to scrape, and tell the exporters what to watch."""

import time

import ops

from charms.designate_bind.v0 import cos_agent
from host import exporters
from host.exporters import Watch
from service_ips.model import Address
from situation import Situation

_JOBS = (
    cos_agent.Job("service", exporters.SERVICE_PORT, interval="15s"),
    cos_agent.Job("bind", exporters.BIND_PORT),
)
# How long a new address may take to give its first answer.
_GRACE_SECONDS = 15 * 60


def maintain(charm: ops.CharmBase, relations: list[ops.Relation], situation: Situation) -> None:
    if not relations:
        exporters.remove()
        return
    for relation in relations:
        rules = charm.charm_dir.glob("src/prometheus_alert_rules/*.yaml")
        dashboards = charm.charm_dir.glob("src/grafana_dashboards/*.json")
        cos_agent.publish(relation, charm, _JOBS, rules, dashboards)
    exporters.watch(watches(situation, exporters.watched(), int(time.time())))
    if retry_at := exporters.install(charm.charm_dir):
        situation.local.lacks_exporter = True
        situation.local.look_again_by(retry_at)


def watches(situation: Situation, earlier: dict[Address, Watch], now: int) -> dict[Address, Watch]:
    """The addresses in force. One that is staged or on its way out need not answer."""
    if situation.plan is None:
        return earlier

    def due(address: Address) -> int:
        if situation.is_served(address):
            return 0
        return earlier[address].due if address in earlier else now + _GRACE_SECONDS

    return {
        address: Watch(
            on_subnet=situation.unit in situation.fit.units(address),
            wanted=_is_wanted(address, situation),
            due=due(address),
        )
        for address in situation.plan.in_force
    }


def _is_wanted(address: Address, situation: Situation) -> bool:
    """False on every unit only when all the units that the address fits are paused.

    A dead peer's last report says that it is ready. A peer that is not ready, and not paused
    either, is alive to speak for itself.
    """
    units = situation.fit.units(address)
    return not units or any(
        not situation.local.paused if unit == situation.unit else situation.reports[unit].ready
        for unit in units
    )
