"""The records for the parent zone, which show-service-ips prints."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, count

from designate_bind.plan.model import Address, Plan, ip

# The names in the zones' NS records, each with the addresses that the zones give it.
NameServers = Mapping[str, Sequence[Address]]


def records(plan: Plan, servers: NameServers, has_spares: bool) -> str:
    """Return the delegation and its glue."""
    old = [address for address in plan.active if address not in plan.added]
    # One new address for each old one, with no new units for them, is a renumbering's first step.
    same_counts = sorted(map(_record_type, old)) == sorted(map(_record_type, plan.added))
    whole = _lines(plan.active, servers, plan)
    if not (old and same_counts and has_spares):
        return "\n".join(whole)
    note = "; The old addresses still answer. If you are not renumbering, use these instead:"
    return "\n".join([*_lines(plan.added, servers, plan), note, *(f"; {line}" for line in whole)])


def still_named(addresses: Collection[Address], servers: NameServers) -> dict[Address, str]:
    """Return those of the addresses that some name server's name leads to, with that name."""
    return {a: name for name, known in servers.items() for a in known if a in addresses}


def _lines(listed: Sequence[Address], servers: NameServers, plan: Plan) -> list[str]:
    """Keep each address's name. One with no name gets a name that has lost its address."""
    names, ours = still_named(listed, servers), {*plan.wanted, *plan.removed}
    orphans = sorted(servers, key=lambda n: (ours.isdisjoint(servers[n]), bool(servers[n]), n))
    # A name that leads only to other hosts is an outside secondary's.
    orphans = [name for name in orphans if not servers[name] or ours.intersection(servers[name])]
    for address in (address for address in listed if address not in names):
        taken = {name for a, name in names.items() if _record_type(a) == _record_type(address)}
        made_up = (f"ns{number}.ZONE." for number in count(len(servers) + 1))
        names[address] = next(name for name in chain(orphans, made_up) if name not in taken)
    delegated = dict.fromkeys((*servers, *(names[address] for address in listed)))
    glue = [f"{names[address]} IN {_record_type(address)} {address}" for address in listed]
    return [*(f"ZONE. IN NS {name}" for name in delegated), *glue] if listed else []


def _record_type(address: Address) -> str:
    return "A" if ip(address).version == 4 else "AAAA"
