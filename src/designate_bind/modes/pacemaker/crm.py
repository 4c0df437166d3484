"""What Pacemaker is asked to run, as crm text."""

import re
from dataclasses import dataclass, field

from designate_bind.plan.model import Address, FailoverPlan, Name, Resource, digest, ip

HEALTH_ATTRIBUTE = "dns-health"
# hacluster tests for a name as a substring and kills processes that match it, so no name
# is part of another, or of a process's.
HEALTH_PROBE, HEALTH_CLONE = Name("dnsip_probe"), Name("dnsip_clone")

# Health outweighs every rank, a rank outweighs stickiness (100), and stickiness outweighs
# the colocation of all 16 addresses. Health is a bonus so that with no healthy node, none stops.
# Then a sick node still beats one that is drained, paused or without its zones.
_HEALTHY, _WILLING, _RANK_STEP, _APART = 500_000, 100_000, 10_000, -5
RANKS = 4

_ADDRESS = "service_ip_"
_OURS = re.compile(r"(service_ip_|dnsip_)[A-Za-z0-9_.-]+")


@dataclass(frozen=True)
class Objects:
    resources: dict[str, str] = field(default_factory=dict)
    resource_params: dict[str, str] = field(default_factory=dict)
    clones: dict[str, str] = field(default_factory=dict)
    colocations: dict[str, str] = field(default_factory=dict)
    locations: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[Name]:
        """The names, in the order that hacluster creates them."""
        kinds = (self.resources, self.clones, self.colocations, self.locations)
        return [Name(name) for kind in kinds for name in kind]


def resource_name(address: Address) -> Name:
    # A colon is not valid in an id.
    suffix = address if ip(address).version == 4 else ip(address).exploded.replace(":", "-")
    return Name(_ADDRESS + suffix)


def address_of(name: str) -> Address | None:
    try:
        address = Address(str(ip(name.removeprefix(_ADDRESS).replace("-", ":"))))
    except ValueError:
        return None
    return address if resource_name(address) == name else None


def is_ours(name: str) -> bool:
    known = address_of(name) or name == "service_ip_colocation" or name.startswith("dnsip_")
    return bool(known and _OURS.fullmatch(name))


def objects(request: FailoverPlan) -> Objects:
    made = Objects()
    if request.checks_health:
        made.resources[HEALTH_PROBE] = "ocf:designate-bind:health"
        made.resource_params[HEALTH_PROBE] = "op monitor interval=1s timeout=20s"
        made.clones[HEALTH_CLONE] = HEALTH_PROBE
    names = {address: resource_name(address) for address in sorted(request.resources)}
    for address, name in names.items():
        made.resources[name] = "ocf:heartbeat:IPaddr2"
        made.resource_params[name] = _parameters(address, request.resources[address])
    if not (request.constrained and names):
        return made

    if len(names) > 1:
        made.colocations.update(_named("apart", f"{_APART}: {' '.join(names.values())}"))
    for score, value in ((_HEALTHY, 1), (_WILLING, 0)):
        rule = f"/^{_ADDRESS}/ rule {score}: {HEALTH_ATTRIBUTE} eq {value}"
        made.locations.update(_named("healthy", rule))
    for address, name in names.items():
        nodes = [request.nodes[unit] for unit in request.resources[address].ranking]
        others = " and ".join(f"#uname ne {node}" for node in sorted(nodes)) or "defined #uname"
        made.locations.update(_named("ban", f"{name} rule -inf: {others}"))
        # The last node needs no score. A change renames them all: made from the top down and
        # deleted from the bottom up, they never favour a wrong node in between.
        ranked = nodes[:-1][:RANKS]
        scores = [f"{name} {(RANKS - n) * _RANK_STEP}: {node}" for n, node in enumerate(ranked)]
        made.locations.update(_named("rank", *scores))
    return made


def _parameters(address: Address, resource: Resource) -> str:
    # IPaddr2 finds the address running only in the form that the charm has brought it up in.
    # IPv4 has the old charm's parameters, so its resources are adopted with no restart.
    form = ""
    if ip(address).version == 6:
        form = " cidr_netmask=128 preferred_lft=0" + (" nodad=true" if resource.nodad else "")
    # hacluster skips a resource that it once made with the same text, even if it is gone.
    return (
        f"description=revision-{resource.since} params ip={address}{form} op monitor interval=10s"
    )


def _named(kind: str, *texts: str) -> dict[str, str]:
    """Name constraints by their content, because hacluster never updates one."""
    return {f"dnsip_{kind}_{digest(texts, text)}": text for text in texts}
