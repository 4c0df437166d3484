"""The text that show-service-ips prints."""

from collections import Counter
from collections.abc import Collection

from service_ips import intake
from service_ips.model import Address, Plan, ip, network, unit_number
from situation import Situation


def addresses(plan: Plan) -> list[Address]:
    return list(
        dict.fromkeys((*plan.in_force, *plan.retiring, *plan.grants, *(plan.staged or ())))
    )


def table(situation: Situation, plan: Plan, answering: Collection[Address]) -> str:
    homes = intake.staged_target(plan, situation.reports) | plan.target
    rows = [("ADDRESS", "UNIT", "AZ", "STATE", "ANSWERS")]
    for address in addresses(plan):
        unit = situation.holders.get(address) or homes.get(address)
        zone = situation.reports[unit].zone if unit and unit in situation.reports else ""
        answers = "yes" if address in answering else "no"
        rows.append((address, unit or "-", zone or "-", _state(address, situation, plan), answers))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def warning(situation: Situation, answering: Collection[Address]) -> str:
    """A holder asks over loopback, so only another unit can tell that the network drops it."""
    cut_off = [a for a in situation.holders if situation.is_served(a) and a not in answering]
    if not cut_off:
        return ""
    return (
        f"{situation.holders[cut_off[0]]} reports serving {cut_off[0]}, but it does not answer"
        " from here; check that unit's machine, its allowed address pairs, and firewalls"
    )


def parent_zone(plan: Plan) -> str:
    """Delegation and glue. The nth IPv4 address and the nth IPv6 address share a name."""
    counts: Counter[str] = Counter()
    glue = []
    for address in plan.in_force:
        kind = "A" if ip(address).version == 4 else "AAAA"
        counts[kind] += 1
        glue.append(f"ns{counts[kind]}.ZONE. IN {kind} {address}")
    servers = range(1, max(counts.values(), default=0) + 1)
    return "\n".join([*(f"ZONE. IN NS ns{number}.ZONE." for number in servers), *glue])


def neutron(situation: Situation, listed: Collection[Address]) -> str:
    """Each unit's port must allow every address that could move to it."""
    commands = []
    for unit in sorted(situation.reports, key=unit_number):
        report = situation.reports[unit]
        fitting = [address for address in listed if unit and unit in situation.fit.units(address)]
        for subnet in map(network, report.subnets):
            pairs = [f"--allowed-address ip-address={a}" for a in fitting if ip(a) in subnet]
            own = [address for address in report.own_addresses if ip(address) in subnet]
            if pairs and own:
                port = f"$(openstack port list --fixed-ip ip-address={own[0]} -f value -c ID)"
                commands.append(f"openstack port set {' '.join(pairs)} {port}  # {unit}")
    return "\n".join(commands)


def _state(address: Address, situation: Situation, plan: Plan) -> str:
    grant, holder = plan.grants.get(address), situation.holders.get(address)
    if plan.staged is not None and (address in plan.staged) != (address in plan.in_force):
        return "staged"
    if address not in plan.in_force:
        return "retiring"
    if holder is None:
        return "unplaced"
    if any(address in report.failed for report in situation.reports.values()):
        return "blocked"
    if grant and (grant.giver or plan.target.get(address, holder) != holder):
        return "moving"
    return "spare" if address in situation.spares(holder) else "assigned"
