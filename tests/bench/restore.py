"""Restore a backup on a new unit, beside a plain untar and start."""

from bench.figures import Result, at_most, ratio, spread, times
from bench.stage import lost
from support.service import A, eventually
from support.zones import carry, fill, lose_every_unit

ZONES, LIMIT = 10_000, 2
_STOP = "set -e; cd /var/cache/bind; systemctl reset-failed named; systemctl stop named"
_PACK_AND_EMPTY = (
    f"{_STOP}; tar -czf /root/zones.tgz slave.* copy.* _default.nzd;"
    " rm slave.* copy.* _default.nz*; systemctl start named"
)
_UNPACK = f"{_STOP}; tar -xf /root/zones.tgz; systemctl start named"


def source_alone(stage):
    stage.deploy(1, A)


def measure(stage):
    fill(stage, stage.leader(), ZONES)
    names = [f"z{n}.test" for n in range(ZONES)]

    def run():
        old = stage.leader()
        with stage.watching(A, name=names[-1]) as counts:
            path = stage.run(old, "create-backup")["path"]
        with carry(stage, old, path) as deliver:
            deliver(new := lose_every_unit(stage), "/root/backup.gz")
        ours = _seconds(stage, new, names, "restore-backup", "path=/root/backup.gz")
        stage.wait_until_served(180)
        with stage.charm_asleep(new):
            stage.shell(new, _PACK_AND_EMPTY)
            eventually(lambda: stage.rcode(A, names[-1], "SOA") == "REFUSED")
            baseline = _seconds(stage, new, names)
        stage.run_start_hook(new)
        stage.wait_until_served(180)
        return {"ours s": ours, "baseline s": baseline, "lost": lost(counts)}

    found = stage.repeat(run)
    factor = ratio(found["ours s"], found["baseline s"])
    return Result(
        f"Time until a new unit serves {ZONES:,} zones from a backup; queries lost in making it",
        ours=f"{spread(found['ours s'], 's')}; {sum(found['lost'])} lost",
        baseline=f"untar and start: {spread(found['baseline s'], 's')}",
        ratio=times(factor),
        target=f"{at_most(LIMIT)}; 0 lost",
        met=factor <= LIMIT and not any(found["lost"]),
    )


def _seconds(stage, unit, names, *action):
    """Run the action, or else the baseline. Return the time until every zone is served."""
    with stage.awaiting_zones(stage.own_address(unit), names) as clock:
        assert [clock.stdout.readline() for _ in range(2)] == ["replying\n", "heard\n"]
        if action:
            stage.juju.cli("run", "--wait=5m", unit, *action)
        else:
            stage.shell(unit, _UNPACK)
        return float(clock.stdout.read().split()[-1])
