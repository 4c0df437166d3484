"""The one pass that every hook and action makes.

read -> apply the committed plan -> publish this unit's report -> (leader) plan -> status
"""

import dataclasses
import logging
import time
from contextlib import suppress
from dataclasses import replace

import ops

import bindings
import endpoints
import monitoring
import nameserver
import options
import peers
import rest
import seeding
import serving
import statuses
import takeover
from charms.designate_bind.v0 import hacluster
from host import addresses, background, health, last_list, lookout, named, pacemaker, standing
from host.system import HostError
from service_ips import payload, planner
from service_ips.cluster import Hacluster
from service_ips.model import Address, Confirmation, Unit
from situation import Local, Situation, noting_host_errors

logger = logging.getLogger(__name__)

# Set in this unit's data of the ha relation, once hacluster has left that relation.
HA_DEPARTED = "departed"

_PORTS = {ops.Port("udp", 53), ops.Port("tcp", 53)}
_RETRY_SECONDS, _FIRST_RETRY_SECONDS = 180, 20


class Pass:
    def __init__(self, charm: ops.CharmBase, with_relations: bool = True):
        self._charm, self._model = charm, charm.model
        self._unit = Unit(charm.unit.name)
        self._with_relations = with_relations
        self._cluster = next(iter(self._relations(endpoints.PEERS)), None)
        self._ha = next(filter(self._has_hacluster, self._relations(endpoints.HA)), None)
        self._agents = self._relations(endpoints.MONITORING)
        # Peers before options: then a confirmation is never of a newer list than we see.
        self._peers = peers.Peers(self._model, self._cluster)
        self._options = options.read(charm.config, related=self._ha is not None)
        self._cib = pacemaker.read()
        self._local = Local()
        self._unheard: list[Unit] = []
        plan, reports = self._peers.plan, self._peers.reports.values()
        if plan and plan.had_zones and not any(report.seeded for report in reports):
            # A new unit runs hooks before any peer has joined, and must not think itself alone.
            self._unheard = self._peers.expected()

    def look(self) -> Situation:
        """What is known so far. It changes nothing."""
        return Situation(
            self._unit,
            self._options,
            self._local,
            self._peers.plan,
            dict(self._peers.reports),
            unheard=tuple(dict.fromkeys((*self._unheard, *sorted(self._peers.silent)))),
            too_new=self._peers.too_new,
            related=self._ha is not None,
            cib=self._cib if self._ha else None,
        )

    def run(self, confirmation: Confirmation | None = None, again: bool = False) -> Situation:
        """With `again`, apply and probe this unit's addresses even if all seems well."""
        leading = self._cluster is not None and self._model.unit.is_leader()
        with noting_host_errors(self._local):
            rest.end()
            self._recover_standing()
            self._set_up()
        with noting_host_errors(self._local):
            standing.flush()
        with noting_host_errors(self._local):
            self._serve(leading, again)
        if self._peers.plan:
            last_list.save(self._peers.plan.in_force)

        report = self.look().report
        confirmation = confirmation or report.confirmation
        voided = confirmation and confirmation.unless_edited(self._options.listed_id)
        self._peers.draft_report(replace(report, confirmation=voided, published=self._ask_ha()))
        self._peers.publish_report()
        if leading:
            self._plan()

        situation = self.look()
        with noting_host_errors(self._local):
            monitoring.maintain(self._charm, self._agents, situation)
        with noting_host_errors(self._local):
            self._hand_over_to_background(situation)
        self._show_status(situation, leading)
        return situation

    def _relations(self, endpoint: str) -> list[ops.Relation]:
        if not self._with_relations:
            return []
        return [relation for relation in self._model.relations[endpoint] if relation.active]

    def _has_hacluster(self, relation: ops.Relation) -> bool:
        return bool(relation.units) or HA_DEPARTED not in relation.data[self._model.unit]

    def _recover_standing(self) -> None:
        """Make up for a file that is missing or garbled, from the unit's last report."""
        last, stored = self.look().report, standing.load()
        if last.seeded and not stored.seeded:
            if not standing.is_recorded():
                stored = standing.Standing(named.is_masked(), last.drained)
            standing.save(replace(stored, seeded=True))

    def _set_up(self) -> None:
        if background.unit_name() not in ("", self._unit):
            # A unit that was removed by force had this machine before.
            standing.save(standing.Standing())
            last_list.save(())
            named.forget_installation()
        background.install(self._charm.charm_dir, self._unit)
        pacemaker.install_agent(self._charm.charm_dir / "templates")
        self._model.unit.set_workload_version(named.install(standing.load().paused))
        self._model.unit.set_ports(*_PORTS)

    def _serve(self, leading: bool, again: bool) -> None:
        """A fault in one part must not keep the unit from letting an address go."""
        local, cluster, draft = self._local, self._cluster, self._peers.draft_report
        try:
            attachment = serving.attach(self._model, self.look())
            self._configure_named(attachment.own_addresses)
            local.paused, local.seeded = standing.load().paused, standing.load().seeded
            local.named_answers = not local.paused and health.named_answers()
            with noting_host_errors(local):
                draft(seeding.exchange(self.look(), leading))
            draft(serving.serve(self.look(), attachment, again))
        except HostError:
            # The last report would tell the leader that all is still well.
            local.named_answers = local.named_answers or health.named_answers_at_once()
            serves = self.look().report.serves if local.named_answers else ()
            draft(replace(self.look().report, ready=False, serves=serves))
            raise
        if cluster and self._peers.plan and not self._peers.silent:
            takeover.finish(self._charm, cluster)

    def _configure_named(self, own: tuple[Address, ...]) -> None:
        cluster, backends = self._cluster, self._relations(endpoints.BACKEND)
        report = self.look().report
        address = bindings.assert_identity(self._model, cluster, own) if cluster else None
        first = bindings.first_listed(self._model, endpoints.BACKEND) if backends else None
        self._peers.draft_report(
            replace(
                report,
                address=address or report.address,
                mistaken_for=None if first in own else first,
            )
        )
        mistaken = {report.mistaken_for for report in self._peers.reports.values()}
        with noting_host_errors(self._local):
            here = [address for address in addresses.held() if address in mistaken]
            nameserver.configure(
                self._charm, cluster, backends, own, here, bool(self._agents), self._local
            )

    def _ask_ha(self) -> int:
        """Pass the committed plan on to hacluster, and return its revision."""
        plan = self._peers.plan
        if self._ha is None or plan is None:
            return 0
        asked = hacluster.Payload(
            **dataclasses.asdict(payload.objects(plan.cluster)),
            delete_resources=list(plan.cluster.deleted),
        )
        # Neither a new leader nor a corrected cluster_count makes hacluster apply a payload.
        # Until it has applied one it turns a retry down at no cost, so those can come sooner.
        period = _RETRY_SECONDS if self._cib and self._cib.names else _FIRST_RETRY_SECONDS
        retry = str(int(time.time()) // period) if self.look().unapplied else ""
        hacluster.publish(self._ha, self._model.unit, asked, retry)
        return plan.cluster.revision

    def _plan(self) -> None:
        reports = self._peers.reports
        plan = self._peers.plan or planner.recover(reports, last_list.load())
        self._unheard = self._peers.unheard(plan)
        # With no plan to go by, a silent peer could be holding anything.
        in_the_dark = self._peers.plan is None and self._peers.silent
        if self._unheard or in_the_dark or self._peers.too_new:
            return
        listing, manual = self._options.listing, self._options.manual
        if listing and listing.repeated and listing.id != plan.listed_id:
            logger.warning("service-ips lists %s more than once", ", ".join(listing.repeated))
        ha = Hacluster(self._options.hacluster, self._cib) if self._ha else None
        self._peers.publish_plan(planner.next_plan(plan, reports, listing, manual, self._unit, ha))

    def _show_status(self, situation: Situation, leading: bool) -> None:
        self._model.unit.status = status = statuses.of_unit(situation)
        all_well = status.name == "active" and not self._peers.has_replanned
        if leading:
            self._model.app.status = status = statuses.of_application(situation)
            all_well &= status.name == "active"
        if all_well:
            with suppress(HostError):
                rest.begin(self._model)

    def _hand_over_to_background(self, situation: Situation) -> None:
        local = self._local
        to_retry = local.host_error or local.rivals or local.arp_restriction
        at_rest = local.binding_known and not (to_retry or situation.unapplied)
        next_look = local.next_look if at_rest else 0
        lookout.remember(local.named_answers, situation.report.serves, self._cib, next_look)
        if self._ha and (
            situation.report.drained or local.paused or statuses.waiting_for(situation)
        ):
            background.follow()
