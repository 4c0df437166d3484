"""A unit that has missed changes in the real Designate, beside a seeding."""

from bench import at_rest, seed
from bench.figures import Result, at_most, ratio, spread, times
from bench.stage import script
from support import designate
from support.service import A, B, eventually

ZONES, LIMIT = 10_000, 0.1
MADE, CHANGED, DELETED = 34, 33, 33


def with_designate(stage):
    at_rest.with_designate(stage, ZONES, (A, B))


def measure(stage):
    source, numbers = stage.leader(), iter(range(ZONES))
    names = [f"z{n}.test" for n in range(ZONES // 2, ZONES)]

    def run():
        new, address = seed.add_unit(stage, source)
        _, seeding = seed.time_until_served(stage, new, address, names)
        stage.run(new, "pause")
        stage.wait_until_served()
        due = _change(stage, numbers)
        with stage.start("ssh", new, "--", *script("time_until_level")) as clock:
            assert clock.stdout.readline() == "ready\n"
            stage.run(new, "resume")
            seconds = float(clock.stdout.readline())
        assert {name: stage.resolve(address, name) for name in due} == due
        stage.wait_until_served()
        seed.remove_unit(stage, source, new)
        return {"ours s": seconds, "seeding s": seeding}

    return judge(stage.repeat(run))


def _change(stage, numbers):
    """Return what each name that has changed must resolve to."""
    first, due = next(numbers), {}
    stage.juju.run(
        designate.UNIT, "add-zones", {"count": MADE, "prefix": f"new{first}-"}, wait=300
    )
    due |= {f"www.new{first}-{n}.test": "203.0.113.1" for n in range(MADE)}
    for count in range(CHANGED + DELETED):
        name = f"z{next(numbers)}.test"
        path = "/zones/" + stage.designate_api("GET", f"/zones?name={name}.")["zones"][0]["id"]
        if count < CHANGED:
            record = {"name": f"new.{name}.", "type": "A", "records": ["203.0.113.2"]}
            stage.designate_api("POST", f"{path}/recordsets", **record)
            due[f"new.{name}"] = "203.0.113.2"
        else:
            stage.designate_api("DELETE", path)
            due[f"www.{name}"] = ""
    eventually(
        lambda: not designate.sql(stage, "select id from zones where status = 'PENDING'"), 300
    )
    return due


def judge(runs):
    factor = ratio(runs["ours s"], runs["seeding s"])
    return Result(
        f"Time until a unit that has missed {MADE + CHANGED + DELETED} changes among {ZONES:,}"
        " zones is level",
        ours=spread(runs["ours s"], "s"),
        baseline=f"seeding: {spread(runs['seeding s'], 's')}",
        ratio=times(factor),
        target=at_most(LIMIT),
        met=factor <= LIMIT,
    )
