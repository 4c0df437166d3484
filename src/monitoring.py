"""The cos-agent endpoint."""

import ops

from situation import Situation

ENDPOINT = "cos-agent"


def maintain(charm: ops.CharmBase, relations: list[ops.Relation], situation: Situation) -> None:
    pass
