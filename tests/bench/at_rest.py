"""How often a unit at rest asks the real Designate."""

import json

from bench.figures import Result, number
from bench.stage import script
from support import designate
from support.service import A

ZONES, SECONDS = 200, 60


def with_designate(stage, zones=ZONES, addresses=(A,)):
    stage.deploy(1, *addresses)
    stage.add_designate()
    stage.wait_until_served()
    stage.juju.run(designate.UNIT, "add-zones", {"count": zones}, wait=3600)
    stage.wait_until_served(600)


def measure(stage):
    counts = json.loads(
        stage.lab("ssh", designate.UNIT, "--", *script("count_questions", SECONDS))
    )
    ours, nameds = (counts[who] / SECONDS for who in ("charm", "named"))
    return Result(
        f"Questions to Designate from a unit at rest, with {ZONES} zones",
        ours=f"{number(ours)} a second",
        baseline=f"named's own: {number(nameds)} a second",
        ratio="none: this is a count",
        target="under 1 a second",
        met=0 < ours < 1,
    )
