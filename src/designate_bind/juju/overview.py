"""The text that show-service-ips prints."""

from collections import Counter
from collections.abc import Collection

from designate_bind.core import staging
from designate_bind.core.deployment import Deployment
from designate_bind.core.model import Address, Plan, ip, network, unit_number


def addresses(plan: Plan) -> list[Address]:
    return list(dict.fromkeys((*plan.active, *plan.retiring, *plan.grants, *(plan.staged or ()))))


def table(deployment: Deployment, plan: Plan, answering: Collection[Address]) -> str:
    homes = staging.staged_target(plan, deployment.reports) | plan.target
    rows = [("ADDRESS", "UNIT", "AZ", "STATE", "ANSWERS")]
    for address in addresses(plan):
        unit = deployment.holders.get(address) or homes.get(address)
        zone = (
            deployment.reports[unit].availability_zone
            if unit and unit in deployment.reports
            else ""
        )
        answers = "yes" if address in answering else "no"
        rows.append(
            (address, unit or "-", zone or "-", _state(address, deployment, plan), answers)
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def warning(deployment: Deployment, answering: Collection[Address]) -> str:
    """Warn of an address that answers only its holder, which asks over loopback."""
    cut_off = [a for a in deployment.holders if deployment.is_served(a) and a not in answering]
    if not cut_off:
        return ""
    return (
        f"{deployment.holders[cut_off[0]]} reports serving {cut_off[0]}, but it does not answer"
        " from here; check that unit's machine, its allowed address pairs, and firewalls"
    )


def parent_zone(plan: Plan) -> str:
    """Return the delegation and glue. The nth IPv4 and the nth IPv6 address share a name."""
    counts: Counter[str] = Counter()
    glue = []
    for address in plan.active:
        kind = "A" if ip(address).version == 4 else "AAAA"
        counts[kind] += 1
        glue.append(f"ns{counts[kind]}.ZONE. IN {kind} {address}")
    servers = range(1, max(counts.values(), default=0) + 1)
    return "\n".join([*(f"ZONE. IN NS ns{number}.ZONE." for number in servers), *glue])


def neutron(deployment: Deployment, listed: Collection[Address]) -> str:
    """Return the commands that allow, on each unit's port, every address that could move there."""
    commands = []
    for unit in sorted(deployment.reports, key=unit_number):
        report = deployment.reports[unit]
        fitting = [
            address for address in listed if unit and unit in deployment.subnets.units(address)
        ]
        for subnet in map(network, report.subnets):
            pairs = [f"--allowed-address ip-address={a}" for a in fitting if ip(a) in subnet]
            own = [address for address in report.own_addresses if ip(address) in subnet]
            if pairs and own:
                port = f"$(openstack port list --fixed-ip ip-address={own[0]} -f value -c ID)"
                commands.append(f"openstack port set {' '.join(pairs)} {port}  # {unit}")
    return "\n".join(commands)


def _state(address: Address, deployment: Deployment, plan: Plan) -> str:
    grant, holder = plan.grants.get(address), deployment.holders.get(address)
    if plan.staged is not None and (address in plan.staged) != (address in plan.active):
        return "staged"
    if address not in plan.active:
        return "retiring"
    if holder is None:
        return "unplaced"
    if any(address in report.failed for report in deployment.reports.values()):
        return "blocked"
    if grant and (grant.previous_owner or plan.target.get(address, holder) != holder):
        return "moving"
    return "spare" if address in deployment.spares(holder) else "assigned"
