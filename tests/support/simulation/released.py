"""One hook of the released charm, with its decision code from the repository's history."""

import importlib
import subprocess
import sys
import tempfile
from functools import cache, lru_cache
from pathlib import Path
from types import SimpleNamespace

from designate_bind.plan import codec
from designate_bind.plan import model as current
from support.simulation import hooks
from support.simulation.hacluster import Payload

RELEASE = "af41f29"
_MODULES = ("cluster", "duty", "model", "payload", "planner", "wire")


@cache
def code():
    """Import the release's modules. That needs a clone with the whole history."""
    archive = ("archive", RELEASE, "src/service_ips", "src/options.py")
    root = Path(__file__).parents[3]
    packed = subprocess.run(("git", "-C", root, *archive), stdout=subprocess.PIPE, check=True)
    with tempfile.TemporaryDirectory() as tree:
        subprocess.run(("tar", "-xC", tree), input=packed.stdout, check=True)
        sys.path.insert(0, f"{tree}/src")
        try:
            modules = {name: importlib.import_module(f"service_ips.{name}") for name in _MODULES}
            return SimpleNamespace(**modules, options=importlib.import_module("options"))
        finally:
            del sys.path[0]


class Databags:
    """Carries plans and reports between the releases, as text and through both codecs."""

    def __init__(self):
        # By the id of a value in this release's classes: that value, and the release's reading.
        self._pairs = {}

    def read(self, value):
        """Return what the released code reads, where this release reads `value`."""
        if value is None:
            return None
        if id(value) not in self._pairs:
            kind = getattr(code().model, type(value).__name__)
            self._pairs[id(value)] = (value, code().wire.loads(kind, codec.dumps(value)))
        return self._pairs[id(value)][1]

    def write(self, old, last):
        """Return what this release reads, after the released code has written over `last`."""
        if old == self.read(last):
            return last
        value = codec.loads(getattr(current, type(old).__name__), code().wire.dumps(old))
        self._pairs[id(value)] = (value, old)
        return value


def run(model, host, view):
    """Do what the release's reconcile.py and serving.py do. The result is as in `hooks.run`."""
    old, bags, unit = code(), model.databags, host.unit
    plan, reports = bags.read(view.plan), {u: bags.read(r) for u, r in view.reports.items()}
    options, related = _options(view.options), view.options.has_hacluster
    cib = model.hacluster.pacemaker.cib(unit) if related else None
    cib = cib and old.model.Cib(
        **{name: getattr(cib, name) for name in old.model.Cib.__match_args__}
    )
    last = reports.get(unit) or old.model.Report()

    served = _serve(model, host, plan, reports, last, cib, related)
    payload = _payload(plan, cib) if related and plan else None
    reports[unit] = old.model.Report(
        **hooks.identity(host),
        **served,
        zone=host.zone,
        confirmation=hooks.confirmation(
            old.model.Confirmation, last, options.listed_id, view.confirm
        ),
        published=plan.cluster.revision if payload else 0,
    )
    if view.is_leader:
        basis = plan or old.planner.recover(reports)
        if not (old.planner.named_units(basis) - reports.keys()) & model.hosts.keys():
            ha = old.cluster.Hacluster(options.hacluster, cib) if related else None
            plan = old.planner.next_plan(basis, reports, options.listing, options.manual, unit, ha)
    return bags.write(reports[unit], view.reports.get(unit)), bags.write(plan, view.plan), payload


@lru_cache(256)
def _options(options):
    return code().options.read(options.config, options.has_hacluster)


def _serve(model, host, committed, reports, last, cib, related):
    old, network, unit = code(), model.network, host.unit
    plan = committed or old.model.Plan()
    pacemakers = {*plan.cluster.resources, *(cib.running if cib else ())}
    host.expect_from_failover(pacemakers, (*plan.in_force, *plan.retiring))
    model.set_eligible(host)
    asked = old.duty.duty(unit, committed, reports, host.answers, host.paused)
    claims, stopped = {}, ()
    if asked:
        held, inherited = sorted(host.held), host.failover_held
        asked = old.duty.beside_pacemaker(asked, unit, plan, cib, host.node, held, inherited)
        unsure = plan.cluster.resources if plan.hacluster and cib is None else ()
        leave = {a for a in asked.leave if not (a in unsure and network.is_taken(a, host))}
        claims = {address: macs for address, macs in asked.claim.items() if host.fits(address)}
        is_passing = plan.hacluster and plan.cluster.steered and old.cluster.trusted(cib, plan)
        stopped = network.hold(host, asked.keep, claims, leave, not is_passing, related)
    return hooks.holdings(host, last, claims, stopped) | {
        "revision": asked.revision if asked else last.revision,
        "inherited": tuple(sorted(host.failover_held)),
    }


def _payload(plan, cib):
    objects, deleted = code().payload.objects(plan.cluster), list(plan.cluster.deleted)

    def retries():
        is_applied = cib and cib.names.issuperset(objects.names) and cib.names.isdisjoint(deleted)
        return code().cluster.trusted(cib, plan) and not is_applied

    return Payload(objects, deleted, retries)
