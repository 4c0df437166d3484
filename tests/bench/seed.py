"""Copy the zones to a new unit, beside stop, tar, start."""

import subprocess
from statistics import median

from bench.figures import Result, at_most, ratio, spread, times
from bench.stage import lost
from support.service import APP, A, B, D, eventually
from support.zones import fill

SIZES = (2000, 10_000)
LIMIT = 3

_IN_ZONES = "set -e; cd /var/cache/bind; systemctl reset-failed named; systemctl stop named"
_EMPTY = f"{_IN_ZONES}; rm -f slave.* copy.* _default.nz*; systemctl start named"
_PACK = f"{_IN_ZONES}; tar -czf /tmp/zones.tgz slave.* _default.nzd; systemctl start named"
_UNPACK = (
    f"cat > /tmp/zones.tgz; {_IN_ZONES}; tar -xf /tmp/zones.tgz; systemctl start named;"
    f" ip address add {D}/32 dev eth0"
)
# Unless it is told, the client goes on asking the machine that had the address in the last run.
_FORGET = ("client", "--", "ip", "neighbour", "flush", D)


def source_alone(stage):
    stage.deploy(1, A, B)
    stage.wait_until_served()


def measure(stage):
    source, found = stage.leader(), {}
    for size in SIZES:
        print(f"  {size:,} zones")
        fill(stage, source, size)
        names = [f"z{n}.test" for n in range(size)]
        found[size] = stage.repeat(lambda names=names: _run(stage, source, names))
    return judge(found)


def add_unit(stage, source):
    """Return the new unit and its address, before its named has started."""
    stage.juju.add_unit(APP)
    return eventually(lambda: _newcomer(stage, source))


def time_until_served(stage, new, address, names, seconds=300):
    """Return the seconds until the unit had every zone, and until it had its service IP too."""
    with stage.awaiting_zones(address, names, seconds, [B]) as clock:
        assert clock.stdout.readline() == "silent\n", "named started before the clock"
        has_zones, has_address = map(float, clock.stdout.read().split()[-2:])
    stage.wait_until_served(seconds)
    assert stage.owner(B) == new
    return has_zones, has_address


def _run(stage, source, names):
    stage.await_zones(A, names)
    with stage.watching(A, name=names[-1]) as ours:
        new, address = add_unit(stage, source)
        has_zones, seconds = time_until_served(stage, new, address, names)

    stage.lab(*_FORGET)
    with stage.charm_asleep(source, new):
        stage.shell(new, _EMPTY)
        eventually(lambda: stage.rcode(address, names[-1], "SOA") == "REFUSED")
        with stage.watching(A, name=names[-1]) as baseline:
            with stage.awaiting_zones(address, names, service_ips=[D]) as clock:
                assert [clock.stdout.readline() for _ in range(2)] == ["replying\n", "heard\n"]
                _stop_tar_start(stage, source, new)
                baseline_seconds = float(clock.stdout.read().split()[-1])
            stage.await_zones(A, names[-1:])
    remove_unit(stage, source, new)
    return {
        "ours s": seconds,
        "of which s until it has every zone": has_zones,
        "ours lost": lost(ours),
        "baseline s": baseline_seconds,
        "baseline lost": lost(baseline),
    }


def remove_unit(stage, source, new):
    stage.lab("power-off", new)
    stage.remove_unit(new, force=True)
    eventually(lambda: stage.holders(B) == {B: [source]})


def _newcomer(stage, source):
    for name, unit in stage.units().items():
        if name != source and unit.public_address:
            return name, unit.public_address
    return None


def _stop_tar_start(stage, source, new):
    stage.shell(source, _PACK)
    with stage.start("ssh", source, "--", "cat /tmp/zones.tgz") as sender:
        receiver = ["lab", "-m", stage.juju.model, "ssh", new, "--", _UNPACK]
        subprocess.run(receiver, stdin=sender.stdout, check=True)


def judge(found):
    def total_lost(who):
        return sum(sum(runs[f"{who} lost"]) for runs in found.values())

    def cell(who):
        seconds = "; ".join(spread(runs[f"{who} s"], "s") for runs in found.values())
        return f"{seconds}; {total_lost(who):,} lost"

    few, many = min(found), max(found)
    factor = ratio(found[many]["ours s"], found[many]["baseline s"])
    growth = median(found[many]["ours s"]) / median(found[few]["ours s"])
    return Result(
        f"Time until a new unit serves {few:,}; {many:,} zones on its service IP;"
        " queries lost at the source",
        ours=cell("ours"),
        baseline=f"stop, tar, start: {cell('baseline')}",
        ratio=f"{times(factor)} at {many:,} zones; ours grows {times(growth)}",
        target=f"0 lost; {at_most(LIMIT)}; linear, so growth {at_most(many / few)}",
        met=total_lost("ours") == 0 and factor <= LIMIT and growth <= many / few,
    )
