"""The text that show-service-ips prints."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from designate_bind.plan import staging
from designate_bind.plan.delegation import NameServers, still_named
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address, Plan, Reports, Unit, ip, network, unit_number


class _Row(NamedTuple):
    address: Address
    unit: Unit | None
    availability_zone: str
    state: str
    # For a routed address, the units that announce it.
    announcers: Sequence[Unit] = ()


def addresses(plan: Plan) -> list[Address]:
    return list(dict.fromkeys((*plan.active, *plan.retiring, *plan.grants, *(plan.staged or ()))))


def spread(units: Collection[Unit], reports: Reports) -> str:
    """Return how many units these are, and in how many availability zones."""
    zones = len({reports[unit].availability_zone for unit in units} - {""})
    in_zones = f" in {zones} AZ{'s' * (zones > 1)}" if zones else ""
    return f"{len(units)} unit{'s' * (len(units) != 1)}{in_zones}"


def table(deployment: Deployment, plan: Plan, answering: Collection[Address]) -> str:
    rows = [("ADDRESS", "UNIT", "AZ", "STATE", "ANSWERS")]
    for row in _rows(deployment, plan):
        answers = "yes" if row.address in answering else "no"
        where = spread(row.announcers, deployment.reports) if row.announcers else row.unit
        rows.append((row.address, where or "-", row.availability_zone or "-", row.state, answers))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_json(
    deployment: Deployment, plan: Plan, answering: Collection[Address], problem: str | None
) -> str:
    listed = [
        {
            "address": row.address,
            "unit": row.unit,
            "availability-zone": row.availability_zone or None,
            "announced-by": row.announcers,
            "state": row.state,
            "served": deployment.is_served(row.address),
            "answers": row.address in answering,
        }
        for row in _rows(deployment, plan)
    ]
    return json.dumps(
        {
            "format": 1,
            "problem": problem,
            "mode": deployment.mode,
            "switching": deployment.is_switching,
            "addresses": listed,
            "evacuated": sorted(plan.evacuated),
            "zones-expire-at": deployment.zones_expire_at,
        }
    )


def warning(deployment: Deployment, answering: Collection[Address], servers: NameServers) -> str:
    """Warn of an address that answers only its holder, or that goes while a zone names it."""
    plan = deployment.plan or Plan()
    for address in (address for address in deployment.servers if address not in answering):
        return (
            f"{deployment.servers[address]} reports serving {address}, but it does not answer"
            " from here; check that unit's machine, its allowed address pairs, and firewalls"
        )
    going = set(plan.active).difference(plan.active if plan.staged is None else plan.staged)
    for address, name in still_named({*plan.removed, *going}, servers).items():
        return (
            f"{name} still points to {address}, which is no longer in service-ips;"
            " change that record, and the parent zone's"
        )
    return ""


def neutron(deployment: Deployment, listed: Collection[Address]) -> str:
    """Return the commands that allow, on each unit's port, every address that could move there."""
    commands = []
    for unit in sorted(deployment.reports, key=unit_number):
        report = deployment.reports[unit]
        fitting = [address for address in listed if unit in deployment.subnets.units(address)]
        for subnet in map(network, report.subnets):
            alike = (a for a in fitting if ip(a).version == subnet.version)
            near = (a for a in alike if ip(a) in subnet or deployment.subnets.is_routed(a))
            pairs = [f"--allowed-address ip-address={address}" for address in near]
            own = [address for address in report.own_addresses if ip(address) in subnet]
            if pairs and own:
                port = f"$(openstack port list --fixed-ip ip-address={own[0]} -f value -c ID)"
                commands.append(f"openstack port set {' '.join(pairs)} {port}  # {unit}")
    protocols = {**deployment.failover.protocols, **deployment.chosen.protocols}
    for (number, name), subnet in product(protocols.items(), deployment.report.subnets):
        if any(ip(address) in network(subnet) for address in listed):
            version = network(subnet).version
            rule = f"--ethertype IPv{version} --protocol {number} --remote-ip {subnet}"
            commands.append(f'openstack security group rule create {rule} "$GROUP"  # {name}')
    return "\n".join(commands)


def _rows(deployment: Deployment, plan: Plan) -> Iterator[_Row]:
    """Yield a row for each address. The addresses that are down come first."""
    homes, reports = (
        staging.staged_target(plan, deployment.reports) | plan.target,
        deployment.reports,
    )
    states = {address: _state(address, deployment, plan) for address in addresses(plan)}
    for address in sorted(states, key=lambda a: states[a] not in ("down", "blocked", "unplaced")):
        unit = deployment.holders.get(address) or homes.get(address)
        zone = reports[unit].availability_zone if unit and unit in reports else ""
        if (units := deployment.view.copies.get(address)) is None:
            yield _Row(address, unit, zone, states[address])
        else:
            zones = ",".join(sorted({reports[each].availability_zone for each in units} - {""}))
            yield _Row(address, None, zones, states[address], units)


def _state(address: Address, deployment: Deployment, plan: Plan) -> str:
    grant, holder = plan.grants.get(address), deployment.holders.get(address)
    if plan.staged is not None and (address in plan.staged) != (address in plan.active):
        return "staged"
    if address not in plan.active:
        return "retiring"
    if address in deployment.view.copies:
        return "announced" if deployment.is_served(address) else "down"
    if holder is None:
        return "unplaced"
    if any(address in report.failed for report in deployment.reports.values()):
        return "blocked"
    if address in deployment.servers and not deployment.is_served(address):
        return "down"
    if grant and (grant.previous_owner or plan.target.get(address, holder) != holder):
        return "moving"
    return "spare" if address in deployment.spares(holder) else "assigned"
