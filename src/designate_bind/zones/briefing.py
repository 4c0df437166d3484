"""A hook's part in the zones: brief the synchroniser, and read whether the unit may serve."""

from dataclasses import replace

from designate_bind.named import service
from designate_bind.named.state import NameServer
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Plan
from designate_bind.system import files, unit_flags
from designate_bind.system.commands import wait_for
from designate_bind.zones import exchange

# A short round is better finished in this hook than reported in the next.
_FEW_ZONES, _SECONDS_FOR_FEW = 1000, 8
_EMPTY_LIST = "$TTL 0\n@ SOA localhost. nobody.invalid. 0 1 1 1 0\n@ NS localhost.\n"


def brief(deployment: Deployment, named: NameServer, named_answers: bool, leading: bool) -> None:
    """Tell the synchroniser of the peers. Call the unit seeded once it has their zones."""
    is_unsure = deployment.missing_reports or deployment.newer_format
    if leading and not (deployment.had_zones or deployment.seeded_peers or is_unsure):
        declare_seeded()  # the application is new
    if not named.has_peers_key:
        return
    # An evacuated peer is silent too, and misses deletions like any other.
    reports = sorted(deployment.reports.items())
    peers = {r.address: u for u, r in reports if r.seeded and r.address and u != deployment.unit}
    plan, seeded = deployment.plan or Plan(), unit_flags.load().seeded
    # A new unit can be seeded before any peer has joined it, and must go on copying.
    if plan.zone_source and plan.leader and plan.leader not in deployment.reports:
        peers[plan.zone_source] = plan.leader
    new = exchange.Brief(
        unit=deployment.unit,
        seeded=seeded,
        peers=peers,
        secondaries=named.secondaries,
        service_ips=plan.wanted if named.secondaries else (),
        catalog=named.catalog,
        is_refilling=plan.refilling or deployment.plan is None,
        designate_hosts=named.designate_hosts,
    )
    exchange.save_brief(new)
    has_few = plan.zone_count <= _FEW_ZONES
    if named_answers and has_few and (new.seeded or peers):
        wait_for(lambda: (now := exchange.result()).is_current or now.error, _SECONDS_FOR_FEW)
    if not new.seeded and (now := exchange.result()).is_current and now.is_level:
        declare_seeded()
        exchange.save_brief(replace(new, seeded=True))


def declare_seeded() -> None:
    if not (flags := unit_flags.load()).seeded:
        unit_flags.save(replace(flags, seeded=True))


def make_empty_files() -> None:
    """Give named the files that the synchroniser will fill."""
    for path, text in ((service.LIST_FILE, _EMPTY_LIST), (service.NOTIFY_FILE, "")):
        if not path.exists():
            files.write(path, text, 0o640, "bind")
