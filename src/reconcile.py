"""The one pass that every hook and action makes.

read -> apply the committed plan -> publish this unit's report -> (leader) plan -> status
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import ops

import bindings
import options
import peers
import statuses
from host import addresses, background, health, kernel, named, netplan, standing, system
from host.addresses import Claim
from host.system import HostError
from service_ips import planner
from service_ips.duty import Duty, duty
from service_ips.model import Address, Confirmation, Report, Unit
from situation import Local, Situation

logger = logging.getLogger(__name__)

_PORTS = {ops.Port("udp", 53), ops.Port("tcp", 53)}


class Pass:
    def __init__(self, charm: ops.CharmBase, with_peers: bool = True):
        self._charm, self._model = charm, charm.model
        self._unit = Unit(charm.unit.name)
        relation = self._model.get_relation(peers.ENDPOINT) if with_peers else None
        self._relations = [relation] if relation else []
        # Peers before options: then a confirmation is never of a newer list than we see.
        self._peers = peers.Peers(self._model, relation)
        self._options = options.read(charm.config)
        self._report = self._peers.reports.get(self._unit, Report())
        self._local = Local()
        self._unheard: list[Unit] = []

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
        )

    def run(self, confirmation: Confirmation | None = None, again: bool = False) -> Situation:
        """With `again`, apply and probe this unit's addresses even if all seems well."""
        with self._noting_host_errors():
            self._set_up()
        with self._noting_host_errors():
            self._serve(again)

        confirmation = confirmation or self._report.confirmation
        voided = confirmation and confirmation.unless_edited(self._options.listed_id)
        self._peers.publish_report(replace(self._report, confirmation=voided))
        for relation in self._relations:
            bindings.assert_identity(self._model, relation, self._report.own_addresses)

        leading = self._peers.exists and self._model.unit.is_leader()
        if leading:
            self._plan()

        situation = self.look()
        self._model.unit.status = statuses.of_unit(situation)
        if leading:
            self._model.app.status = statuses.of_application(situation)
        return situation

    def _set_up(self) -> None:
        background.install(self._charm.charm_dir, self._unit)
        self._model.unit.set_workload_version(named.install())
        named.configure(self._charm.charm_dir / "templates")
        self._model.unit.set_ports(*_PORTS)

    def _serve(self, again: bool) -> None:
        """Do what the committed plan asks of this unit, and draw up its report."""
        local, last, told = self._local, self._report, standing.load()
        local.paused = told.paused
        local.named_answers = not told.paused and health.named_answers()
        attachment = bindings.survey(self._model, addresses.held(), last)
        local.binding_known, local.has_frontend = attachment.from_juju, bool(attachment.subnets)
        local.unmanaged_interface = self._unmanaged_interface(attachment)
        ready = local.named_answers and local.has_frontend and not local.unmanaged_interface

        revision = last.revision
        asked = duty(self._unit, self._peers.plan, self._peers.reports, ready, told.paused)
        had = addresses.held()
        if asked:
            with self._noting_host_errors():
                self._hold(asked, attachment, again)
            # Even after an error: `holds` below says what is still here.
            revision = asked.revision

        holds, up = addresses.held(), kernel.locate(kernel.interfaces())
        live = [address for address in holds if address in up and local.named_answers]
        serves = health.answering(live, patience=2 if set(live) - set(had) or again else 0.5)
        local.mute = [address for address in live if address not in serves]
        stuck = asked.claim if asked and local.host_error else (*local.rivals, *local.mute)
        self._report = replace(
            last,
            revision=revision,
            # With the link down, the addresses in these subnets have not become misfits.
            subnets=tuple(attachment.subnets) or last.subnets,
            gateways=attachment.gateways,
            own_addresses=attachment.own_addresses,
            macs=attachment.macs,
            zone=os.environ.get("JUJU_AVAILABILITY_ZONE", ""),
            ready=ready,
            drained=told.drained,
            holds=tuple(sorted(holds)),
            serves=tuple(sorted(serves)),
            failed=tuple(sorted(set(stuck) - set(serves))),
        )
        at_rest = local.binding_known and not (local.host_error or local.rivals)
        at_rest = at_rest and not local.unmanaged_interface
        system.save(background.SEEN, background.seen(local.named_answers, serves, at_rest))

    def _hold(self, asked: Duty, attachment: bindings.Attachment, again: bool) -> None:
        claims = {
            address: Claim(interface.name, giver)
            for address, giver in asked.claim.items()
            if (interface := attachment.interface_for(address))
        }
        rivals = addresses.hold(asked.keep, claims, again)
        background.announce(
            {a: claims[a] for a in asked.announce if a in claims and a not in rivals}
        )
        background.await_free({address: claims[address] for address in rivals})
        self._local.rivals = (addresses.rivals(claims) if again else {}) | rivals

    def _unmanaged_interface(self, attachment: bindings.Attachment) -> str | None:
        plan = self._peers.plan
        wanted: tuple[Address, ...] = (*plan.in_force, *plan.retiring) if plan else ()
        needed = {i.name: i for i in filter(None, map(attachment.interface_for, wanted))}
        return next((name for name in needed if not netplan.definition(needed[name])), None)

    def _plan(self) -> None:
        reports = self._peers.reports
        plan = self._peers.plan or planner.recover(reports)
        self._unheard = self._peers.unheard(plan)
        if self._unheard or self._peers.too_new:
            return
        listing, manual = self._options.listing, self._options.manual
        if listing and listing.repeated and listing.id != plan.listed_id:
            logger.warning("service-ips lists %s more than once", ", ".join(listing.repeated))
        self._peers.publish_plan(planner.next_plan(plan, reports, listing, manual, self._unit))

    @contextmanager
    def _noting_host_errors(self) -> Iterator[None]:
        """A fault of the machine blocks the unit. Failing the hook would hold up its peers."""
        try:
            yield
        except HostError as error:
            logger.error("%s", error)
            self._local.host_error = self._local.host_error or str(error)
