"""What every action returns."""

from collections.abc import Mapping, Sequence

from designate_bind.juju.state import CharmState
from designate_bind.juju.status import messages, statuses
from designate_bind.plan.lists import few
from designate_bind.plan.waits import Wait

Results = dict[str, str]

_NAMES_IN_RESULT = 100


class ActionFailed(Exception):
    """The action did not do what was asked, for this reason."""


def result_state(wait: Wait | str | None) -> Results:
    if wait is None:
        return {"state": "applied"}
    text = messages.describe(wait) if isinstance(wait, Wait) else wait
    return {"state": "pending", "waiting-for": text}


def named_lists(lists: Mapping[str, Sequence[str]]) -> Results:
    """Return the lists that are not empty, each cut short."""
    return {key: few(names, _NAMES_IN_RESULT) for key, names in lists.items() if names}


def fail_if_unwell(state: CharmState) -> None:
    if problem := next(statuses.host_problems(state), None):
        raise ActionFailed(problem.message)
