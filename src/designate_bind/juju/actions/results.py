"""What every action returns."""

from designate_bind.plan.waits import Wait
from designate_bind.juju.status import messages

Results = dict[str, str]


class Refused(Exception):
    """The action did not do what was asked, for this reason."""


def result_state(wait: Wait | str | None) -> Results:
    if wait is None:
        return {"state": "applied"}
    text = messages.describe(wait) if isinstance(wait, Wait) else wait
    return {"state": "pending", "waiting-for": text}
