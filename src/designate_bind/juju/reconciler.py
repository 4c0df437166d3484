"""The reconciliation, which every hook and action runs.

read -> apply the committed plan -> publish this unit's report -> (leader) plan -> status
"""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

import ops

from designate_bind.agent import baseline
from designate_bind.health import findings
from designate_bind.agent import install
from designate_bind.network import notices
from designate_bind.named import liveness
from designate_bind.named import service
from designate_bind.plan import evacuation
from designate_bind.plan import planner
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Confirmation
from designate_bind.plan.model import Plan
from designate_bind.plan.model import Reports
from designate_bind.plan.model import Unit
from designate_bind.modes import managers
from designate_bind.modes.base import Applied
from designate_bind.modes.base import Manager
from designate_bind.juju.relations import bindings
from designate_bind.juju import config
from designate_bind.juju.relations import cos
from designate_bind.juju.relations import endpoints
from designate_bind.juju.relations import ha
from designate_bind.juju import idle
from designate_bind.juju.relations import key_rotation
from designate_bind.juju import log
from designate_bind.juju.takeover import adoption
from designate_bind.juju import nameserver
from designate_bind.juju import report
from designate_bind.juju.relations import secrets
from designate_bind.zones import seeding
from designate_bind.modes import serving
from designate_bind.juju.status import statuses
from designate_bind.health import coverage
from designate_bind.juju.relations.peers import Peers
from designate_bind.juju.state import CharmState
from designate_bind.juju.state import Machine
from designate_bind.system import last_list
from designate_bind.system import unit_flags
from designate_bind.system.commands import Errors
from designate_bind.system.commands import HostError
from designate_bind.system.unit_flags import UnitFlags

logger = logging.getLogger(__name__)

_PORTS = {ops.Port("udp", 53), ops.Port("tcp", 53)}


class Reconciler:
    def __init__(self, charm: ops.CharmBase, with_relations: bool = True):
        """Read Juju's data and the failover manager's state. This changes nothing."""
        self._charm, self._model, self._errors = charm, charm.model, Errors()
        self._relations = {
            name: [r for r in self._model.relations[name] if r.active] if with_relations else []
            for name in endpoints.RELATIONS
        }
        self._peer_relation = next(iter(self._relations[endpoints.PEERS]), None)
        self._related = related = ha.manager(self._relations[endpoints.HA], charm.unit)
        # Read the peers before the options. Then no confirmation is of a newer list than we see.
        self._peers = peers = Peers(self._model, self._peer_relation)
        read_secret = partial(secrets.from_operator, self._model)
        self.config = config.read(charm.config, (related or Manager).policy.mode, read_secret)
        chosen = managers.BY_MODE[self.config.request.mode or Manager.policy.mode]
        self._manager = managers.in_use(peers.plan, chosen, related)
        me = Unit(charm.unit.name)
        self.deployment = Deployment(
            me,
            self.config.request,
            peers.plan,
            _with_evacuations(me, peers.plan, peers.reports),
            self._manager.observe(me),
            peers.missing_reports(),
            peers.newer_format,
            chosen.policy,
        )

    def run(
        self,
        confirmation: Confirmation | None = None,
        force: bool = False,
        evacuate: Unit | None = None,
    ) -> CharmState:
        """Reconcile. With `force`, probe this unit's addresses even if all seems well.

        `confirmation` and `evacuate` are an action's requests to the leader.
        """
        before, catch = self.deployment, self._errors.catch
        leading = self._peer_relation is not None and self._model.unit.is_leader()
        with catch():
            idle.end()
            baseline.forget()
            self._recover_flags()
            self._install()
        with catch():
            unit_flags.flush()
        with catch():
            self._accept_evacuation()
        for manager in managers.ALL:
            with catch():
                manager.prepare(before, self._charm.charm_dir / "templates")
        machine, applied = self._run_steps(leading, force), Applied()
        if before.plan:
            last_list.save(before.plan.active)
            with catch():
                applied = self._manager.apply(before.plan, before.failover)

        own = report.build(before, machine, confirmation, applied.revision, evacuate)
        with catch():
            own = managers.amend(own)
        self._peers.publish_report(own)
        log.address_changes(before, own, machine)
        after = replace(before, reports={**before.reports, before.unit: own})
        rotating = lingering = None
        with catch():
            lingering = self._withdraw(after)
        if leading:
            after = self._plan(after)
            with catch():
                rotating = self._rotate_keys(after, machine)

        exporter_retry = None
        with catch():
            agents = self._relations[endpoints.MONITORING]
            exporter_retry = cos.maintain(self._charm, agents, after, machine.paused)
        with catch():
            if machine.attachment and machine.flags:
                has_key = machine.name_server is not None and machine.name_server.has_peers_key
                checks_zones = machine.flags.seeded and not machine.paused and has_key
                findings.save_watchlist(
                    coverage.watchlist(after, machine.attachment, checks_zones)
                )
        with catch():
            due = (applied.retry_at, exporter_retry, rotating.next_check if rotating else None)
            self._save_baseline(after, machine, *due, statuses.next_countdown(after))
        error = self._errors.first
        state = CharmState(
            self.config, after, machine, bool(exporter_retry), error, rotating, lingering
        )
        if self._show_status(state, leading) and after.plan == before.plan:
            with suppress(HostError):
                idle.begin(self._model)
        return state

    def _withdraw(self, deployment: Deployment) -> str | None:
        """Clear the managers that are not in use. Return a hacluster unit that is yet to leave."""
        charm_dir, related = self._charm.charm_dir, self._related
        by_mode = managers.BY_MODE | ({related.policy.mode: related} if related else {})
        for manager in by_mode.values():
            if deployment.plan and manager is not self._manager:
                manager.withdraw(deployment.plan, deployment.reports)
        ha.note_unit(charm_dir, self._relations[endpoints.HA])
        return None if related else ha.unit_here(charm_dir)

    def _recover_flags(self) -> None:
        """Restore a missing or corrupt file of flags from the unit's last report."""
        last, flags = self.deployment.report, unit_flags.load()
        if last.seeded and not flags.seeded:
            if not unit_flags.is_recorded():
                flags = UnitFlags(service.is_masked(), last.drained)
            unit_flags.save(replace(flags, seeded=True))

    def _accept_evacuation(self) -> None:
        """Become drained, if the plan says that this unit was evacuated."""
        plan, flags = self.deployment.plan, unit_flags.load()
        count = plan.evacuated.get(self.deployment.unit, 0) if plan else 0
        if count > flags.evacuations:
            unit_flags.save(replace(flags, drained=True, evacuations=count))

    def _install(self) -> None:
        unit, templates = self._model.unit, self._charm.charm_dir / "templates"
        if notices.unit_name() not in ("", unit.name):
            # A unit that was removed by force had this machine before.
            unit_flags.save(UnitFlags())
            last_list.save(())
            service.forget_installation()
        install.ensure(templates, unit.name)
        unit.set_workload_version(service.install(unit_flags.load().paused))
        unit.set_ports(*_PORTS)

    def _run_steps(self, leading: bool, force: bool) -> Machine:
        """Apply the committed plan. A fault in named or its zones must not stop a release."""
        deployment, peers, catch = self.deployment, self._peer_relation, self._errors.catch
        backends, monitored = (
            self._relations[endpoints.BACKEND],
            self._relations[endpoints.MONITORING],
        )
        observed = flags = attachment = identity = name_server = progress = offered = holdings = (
            None
        )
        answers = False
        with catch():
            observed = coverage.read()
            attachment = serving.attach(self._model, deployment)
            identity = bindings.identify(self._model, peers, backends, attachment.own_addresses)
            configure = partial(
                nameserver.configure,
                self._charm,
                self.config,
                deployment,
                peers,
                backends,
                attachment.own_addresses,
                serving.mistaken_for_a_unit(deployment, identity),
                bool(monitored),
            )
            with catch():
                name_server = configure()
            answers = not unit_flags.load().paused and liveness.named_answers()
            with catch():
                progress = seeding.catch_up(deployment, name_server, answers, leading)
            flags = unit_flags.load()
            with catch():
                offered = (
                    seeding.offer(deployment, name_server) if flags.seeded and answers else None
                )
            step = serving.Step(deployment, attachment, self._manager, observed, self._errors)
            holdings = step.run(flags, answers, bool(progress and progress.catching_up), force)
            if name_server and name_server.has_secondaries:
                with catch():
                    name_server = configure()  # the step may have changed the source of NOTIFY
            if peers and deployment.plan and not self._peers.unreadable:
                adoption.finish(self._charm, peers)
        if holdings is None:
            answers = answers or liveness.named_answers_at_once()
        return Machine(
            answers,
            observed,
            flags,
            attachment,
            identity,
            name_server,
            progress,
            offered,
            holdings,
        )

    def _plan(self, deployment: Deployment) -> Deployment:
        """Make and publish the next plan, unless a unit's addresses are unknown."""
        reports, request = deployment.reports, deployment.possible_request
        plan = deployment.plan or planner.recover(reports, last_list.load())
        needed = self._peers.needed_reports(plan, reports)
        missing = tuple(dict.fromkeys((*needed, *self._peers.unreadable)))
        deployment = replace(deployment, missing_reports=missing)
        # With no plan to go by, a peer with no readable report could be holding anything.
        if needed or (deployment.plan is None and missing) or deployment.newer_format:
            return deployment
        listed = request.addresses
        if listed and listed.repeated and listed.id != plan.listed_id:
            logger.warning("service-ips lists %s more than once", ", ".join(listed.repeated))
        plan = planner.next_plan(plan, reports, request, deployment.unit, deployment.failover)
        if plan != deployment.plan:
            self._peers.publish_plan(plan)
            log.new_plan(deployment, plan)
        return replace(
            deployment, plan=plan, reports=_with_evacuations(deployment.unit, plan, reports)
        )

    def _rotate_keys(
        self, deployment: Deployment, machine: Machine
    ) -> key_rotation.Rotating | None:
        keys = machine.name_server and machine.name_server.keys
        if not (keys and self._peer_relation) or deployment.newer_format:
            return None
        has_designate = any(relation.units for relation in self._relations[endpoints.BACKEND])
        return key_rotation.advance(
            self._model, self._peer_relation, keys, deployment, has_designate
        )

    def _save_baseline(self, deployment: Deployment, machine: Machine, *due: int | None) -> None:
        """Tell the watcher how the machine is now, and what the charm is waiting for."""
        holdings, progress = machine.holdings, machine.seeding
        steps = (machine.name_server, progress, holdings)
        times = (*due, *(step.next_check for step in steps if step))
        is_stuck = holdings is not None and bool(holdings.conflicts or holdings.arp_restriction)
        is_stuck = is_stuck or machine.lacks_binding or self.config.awaits_secret
        is_waiting = deployment.report.drained or machine.paused or any(deployment.waits())
        baseline.save(
            baseline.Baseline(
                baseline.network(),
                baseline.file_stamps(),
                machine.named_answers,
                deployment.report.serves,
                deployment.failover.mode,
                deployment.failover.fingerprint(),
                machine.observed.fingerprint if machine.observed else findings.fingerprint(),
                due=min(filter(None, times), default=None),
                failed=bool(self._errors.first) or is_stuck,
                conflicts=tuple(holdings.conflicts) if holdings else (),
                awaits_failover=is_waiting,
                awaits_copy=progress is not None and progress.is_copying,
            )
        )

    def _show_status(self, state: CharmState, leading: bool) -> bool:
        """Set the statuses, and return whether they are all active."""
        statuses: dict[ops.Unit | ops.Application, ops.StatusBase]
        statuses = {self._model.unit: statuses.of_unit(state)}
        if leading:
            statuses[self._model.app] = statuses.of_application(state)
        for owner, new in statuses.items():
            log.set_status(owner, new)
        with suppress(HostError):
            cos.share_statuses(self._relations[endpoints.MONITORING], statuses)
        return all(new.name == "active" for new in statuses.values())


def _with_evacuations(me: Unit, plan: Plan | None, reports: Reports) -> Reports:
    """Empty the reports of evacuated peers. This unit is alive, and speaks for itself."""
    return evacuation.as_evacuated(plan, reports) | {u: r for u, r in reports.items() if u == me}
