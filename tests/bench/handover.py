"""Drain a unit and resume it, beside deleting the address and adding it on the other unit."""

import time

from bench.figures import losses
from bench.picture import Scene
from bench.stage import lost, script
from support.service import A, B, D, eventually


def measure(stage):
    home, other = stage.owner(B), stage.owner(A)

    def run():
        with stage.watching(B) as ours:
            for action, holder in (("drain", other), ("resume", home)):
                stage.run(home, action)
                stage.settle()
                assert stage.owner(B) == holder
        with stage.charm_asleep(home, other):
            baseline = _delete_then_add(stage, home, other)
        return {"ours": lost(ours), "baseline": lost(baseline)}

    found = stage.repeat(run)
    stage.scenes["redeploy"] = stage.trusted(lambda: _redeploy(stage))
    return losses(
        "Queries lost in drain and resume",
        found["ours"],
        "delete, then add on the other unit",
        found["baseline"],
    )


def _delete_then_add(stage, home, other):
    """Both hosts have a helper running, so that no start of a process widens the gap."""

    def tell(mover, verb):
        print(verb, file=mover.stdin)
        assert mover.stdout.readline() == f"{verb}\n"

    with (
        stage.start("ssh", home, "--", *script("move_address", D)) as first,
        stage.start("ssh", other, "--", *script("move_address", D)) as second,
    ):
        tell(second, "add")
        tell(second, "delete")
        tell(first, "add")
        eventually(lambda: stage.resolves(D))
        with stage.watching(D) as counts:
            for giver, taker in ((first, second), (second, first)):
                tell(giver, "delete")
                tell(taker, "add")
                eventually(lambda: stage.resolves(D))
        tell(first, "delete")
    return counts


def _redeploy(stage):
    """For the picture: replace the unit that holds an address."""
    old = stage.owner(B)
    own, events = stage.own_address(old), {}
    with stage.watching(B, own) as counts:
        stage.owner(B)
        events["drain"] = time.time()
        stage.run(old, "drain")
        stage.settle()
        events["remove-unit"] = time.time()
        stage.remove_unit(old)
        events["add-unit"] = time.time()
        new = stage.add_unit()
        stage.wait_until_served()
        assert stage.owner(B) == new
    lanes = {"service IP": counts[B], "the old unit's own IP": counts[own]}
    return Scene("A redeploy, in netplan mode", lanes, events)
