"""The reconciliation, which every hook and action runs. Each step has a module beside this one."""

from designate_bind.agent import baseline
from designate_bind.juju import leader, machine, report, wakeups
from designate_bind.juju.inputs import Inputs
from designate_bind.juju.relations import cos, ha
from designate_bind.juju.report import Requests
from designate_bind.juju.state import CharmState
from designate_bind.juju.status import statuses
from designate_bind.system.commands import Errors


def reconcile(inputs: Inputs, requests: Requests | None = None, force: bool = False) -> CharmState:
    """Run the steps that follow `inputs.read`. With `force`, probe even the addresses that are up.

    The leader acts on its new plan only in the next hook, once Juju has committed the plan.
    """
    errors = Errors()
    errors.attempt(baseline.forget)  # should this hook die, the watcher runs the charm again

    here = machine.apply(inputs, errors, force)

    deployment, retry_at = report.publish(inputs, here, errors, requests or Requests())

    rotating = None
    if inputs.is_leader:
        deployment = errors.attempt(leader.plan, inputs, deployment) or deployment
        rotating = errors.attempt(leader.rotate_keys, inputs, deployment, here)

    state = CharmState(
        config=inputs.config,
        deployment=deployment,
        machine=here,
        errors=errors.messages,
        rotating=rotating,
        exporter_retry_at=errors.attempt(
            cos.maintain, inputs.charm, inputs.monitors, deployment, here.paused
        ),
        lingering=errors.attempt(ha.lingering, inputs.charm.charm_dir, inputs.haclusters),
    )
    errors.attempt(wakeups.arrange, state, retry_at)
    statuses.show(inputs, state)
    return state
