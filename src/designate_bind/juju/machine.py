"""Step 2, apply: bring this machine in line with the options and the committed plan."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import ops

from designate_bind.agent import install, migrations
from designate_bind.health import coverage
from designate_bind.health.coverage import Observed
from designate_bind.juju import nameserver
from designate_bind.juju.inputs import Inputs
from designate_bind.juju.relations import bindings
from designate_bind.juju.relations.bindings import Identity
from designate_bind.juju.takeover import adoption
from designate_bind.modes import serving
from designate_bind.modes.serving import Holdings, Serving
from designate_bind.named import liveness, service
from designate_bind.named.state import NameServer
from designate_bind.network.attachment import Attachment
from designate_bind.plan import pool
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Plan
from designate_bind.system import juju_exec, last_list, unit_flags
from designate_bind.system.commands import Errors, back_off
from designate_bind.system.unit_flags import UnitFlags
from designate_bind.zones import briefing, exchange

# All in seconds. A machine that keeps dying takes its share later each time.
_FIRST_REST, _LONGEST_REST, _FORGIVEN_AFTER = 120, 3600, 6 * 3600
_PORTS = {ops.Port("udp", 53), ops.Port("tcp", 53)}


@dataclass(frozen=True, kw_only=True)
class Machine:
    """The result of each part of the step. None means that the part failed or did not run."""

    named_answers: bool
    flags: UnitFlags | None
    observed: Observed
    attachment: Attachment | None
    identity: Identity | None = None
    name_server: NameServer | None = None
    holdings: Holdings | None = None

    @property
    def paused(self) -> bool:
        return self.flags is not None and self.flags.paused

    @property
    def catching_up(self) -> bool:
        return self.holdings is not None and self.holdings.catching_up

    @property
    def lacks_binding(self) -> bool:
        """Whether Juju has failed to say where the dns-frontend binding is."""
        return self.attachment is not None and not self.attachment.from_juju


def apply(inputs: Inputs, errors: Errors, force: bool) -> Machine:
    """Run each part. A fault in named or its zones must not stop the release of an address."""
    deployment, attempt = inputs.deployment, errors.attempt
    attempt(_recover_flags, deployment)
    attempt(_install, inputs.charm.unit)
    with ThreadPoolExecutor() as meanwhile:
        supervising = meanwhile.submit(install.keep_running)
        attempt(_describe, inputs.charm.unit)
    attempt(supervising.result)
    attempt(migrations.run_pending)
    attempt(unit_flags.flush)
    attempt(_accept_evacuation, deployment)
    for manager in inputs.managers:
        attempt(manager.prepare, deployment)

    attachment = attempt(attach, inputs)
    identity = attachment and attempt(_identify, inputs, attachment)
    if not (attachment and identity):
        answers, flags = liveness.named_answers_at_once(), attempt(unit_flags.load)
        return Machine(
            named_answers=answers, flags=flags, observed=coverage.read(), attachment=attachment
        )

    named = attempt(nameserver.configure, inputs, attachment, identity)
    answers = not unit_flags.load().paused and _named_answers()
    if named:
        attempt(briefing.brief, deployment, named, answers, inputs.is_leader)
    flags, observed = unit_flags.load(), coverage.read()
    step = Serving(deployment, attachment, inputs.manager, observed, errors)
    holdings = attempt(step.run, flags, answers, bool(named and named.awaits_designate), force)
    if deployment.plan:
        last_list.save(deployment.plan.active)
    if inputs.cluster and deployment.plan and not inputs.peers.unreadable:
        attempt(adoption.finish, inputs.charm, inputs.cluster)
    return Machine(
        named_answers=answers,
        flags=flags,
        observed=observed,
        attachment=attachment,
        identity=identity,
        name_server=named,
        holdings=holdings,
    )


def attach(inputs: Inputs) -> Attachment:
    return serving.attach(inputs.deployment, bindings.frontend(inputs.charm.model))


def _named_answers() -> bool:
    # A named that has been compared has loaded its zones, so there is no need to ask systemd.
    is_known = exchange.result().is_current and liveness.named_answers_at_once()
    return is_known or liveness.named_answers()


def _identify(inputs: Inputs, attachment: Attachment) -> Identity:
    # An address of another family is no stand-in for one that is lost for a while.
    known, own = inputs.deployment, (*attachment.own_addresses, *attachment.lost.values())
    target = pool.target(known.unit, known.plan, known.reports)
    return bindings.identify(inputs.charm.model, inputs.cluster, inputs.backends, own, target)


def _recover_flags(deployment: Deployment) -> None:
    """Restore the flags from the unit's last report, if their file is corrupt or out of date."""
    last, flags = deployment.report, unit_flags.load()
    if last.seeded and not flags.seeded:
        if not unit_flags.is_recorded():
            flags = UnitFlags(paused=service.is_masked(), drained=last.drained)
        unit_flags.save(flags := replace(flags, seeded=True))
    if last.flags_stamp > flags.stamp:  # the disk was full, and the machine has booted since
        changes = {"paused": last.paused, "drained": last.drained, "stamp": last.flags_stamp}
        unit_flags.save(replace(flags, **changes))
        if last.paused != flags.paused:
            service.stop() if last.paused else service.start()


def _accept_evacuation(deployment: Deployment) -> None:
    """Come back from an evacuation: drained if an operator asked, or else after a rest."""
    plan, flags, now = deployment.plan or Plan(), unit_flags.load(), int(time.time())
    if (count := plan.evacuated.get(deployment.unit, 0)) <= flags.evacuations or flags.upgrading:
        return
    if deployment.unit not in plan.presumed_dead:
        unit_flags.save(replace(flags, drained=True, evacuations=count))
        return
    if deployment.report.upgrading:  # it has only stepped aside
        unit_flags.save(replace(flags, evacuations=count))
        return
    deaths = flags.deaths if now < flags.rests_until + _FORGIVEN_AFTER else 0
    rest = back_off(deaths - 1, _FIRST_REST, _LONGEST_REST) if deaths else 0
    unit_flags.save(replace(flags, evacuations=count, deaths=deaths + 1, rests_until=now + rest))


def _install(unit: ops.Unit) -> None:
    if juju_exec.unit_name() not in ("", unit.name):
        # A unit that was removed by force had this machine before.
        unit_flags.save(UnitFlags())
        last_list.save(())
        service.forget_installation()
        install.stop()
        exchange.forget()
    migrations.open_gate()
    install.ensure(unit.name)
    service.install(unit_flags.load().paused)


def _describe(unit: ops.Unit) -> None:
    unit.set_workload_version(service.version())
    unit.set_ports(*_PORTS)
