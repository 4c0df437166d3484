"""bgp mode, beside plain BIRD with a health script, each with units on two subnets."""

from bench.figures import Result, losses, ratio, spread, times
from bench.stage import RATE, lost
from support import anycast
from support.anycast import FAR, NEAR, PROBE, X, Y, next_hops
from support.service import APP, eventually
from support.zones import FILL

PLAIN, MOST_SECONDS = "plain", 0.5
_BASELINE = "BIRD with a health script"
# The same timers as ours. The script asks named once a second, as such scripts do.
_SET_UP = rf"""
set -e; apt-get update -q; apt-get install -qy bind9 bind9-dnsutils bird2
printf '$TTL 60\n@ SOA ns. admin. 1 1 1 1 1\n@ NS ns.\n' > /etc/bind/db.own
echo 'zone own.test {{ type primary; file "/etc/bind/db.own"; }};' > /etc/bind/named.conf.local
systemctl restart named
cat > /etc/bird/bird.conf <<END
protocol device {{ }}
protocol bfd {{ interface "*" {{ interval 100 ms; multiplier 3; }}; }}
protocol static anycast {{ disabled; ipv4; route {Y}/32 blackhole; }}
protocol bgp {{ local as 64513; neighbor $(ip route show default | cut -d' ' -f3) as 64512;
    bfd on; hold time 9; connect delay time 1; error wait time 1, 10;
    ipv4 {{ import none; export all; }}; }}
END
cat > /usr/local/bin/health <<'END'
ip address replace {Y}/32 dev lo
while sleep 1; do
    dig +time=1 +tries=1 @{Y} own.test SOA | grep -q NOERROR && [ ! -e /run/drained ] \
        && birdc enable anycast || birdc disable anycast
done > /dev/null
END
echo '[Service]
ExecStart=sh /usr/local/bin/health
[Install]
WantedBy=multi-user.target' > /etc/systemd/system/health.service
systemctl restart bird; systemctl enable --now health
"""


def two_racks(stage):
    anycast.deploy(stage, X, near=1, far=2)
    stage.juju.deploy("recorder", PLAIN, num_units=3, to=f"{NEAR},{FAR},{FAR}")
    stage.settle()
    for unit in _units(stage, PLAIN):
        stage.shell(unit, _SET_UP)
    stage.shell("control/0", FILL.replace("LAST", "0"))
    _await_all(stage)


def named_dead(stage):
    def strike(units):
        stage.shell(units[0], "systemctl stop named")

    def mend(units):
        stage.shell(units[0], "systemctl reset-failed named; systemctl start named")

    return _outages(stage, "a unit's named stops", 1, strike, mend)


def host_dead(stage):
    faults = _on_each(stage, "power-off"), _on_each(stage, "power-on")
    return _outages(stage, "a unit's plug is pulled", 1, *faults)


def rack_dead(stage):
    faults = _on_each(stage, "drop", "all"), _on_each(stage, "drop", "off")
    return _outages(stage, "a subnet with two of three units is lost", 2, *faults)


def changes(stage):
    def run():
        ours, theirs = _far(stage, APP)[0], _far(stage, PLAIN)[0]
        with stage.watching(X, Y, **PROBE) as counts:
            stage.run(ours, "drain")
            stage.shell(theirs, "touch /run/drained")
            eventually(lambda: len(next_hops(stage, X)) == len(next_hops(stage, Y)) == 2)
            stage.run(ours, "resume")
            stage.shell(theirs, "rm /run/drained")
            _await_all(stage)
            stage.add_unit(to=FAR)
            _await_all(stage)
            stage.remove_unit(ours)
            _await_all(stage)
        return {"ours": lost({X: counts[X]}), "baseline": lost({Y: counts[Y]})}

    found = stage.repeat(run)
    measure = "bgp mode: queries lost in a drain, a resume, `add-unit` and `remove-unit`"
    return losses(measure, found["ours"], f"{_BASELINE}, drain and resume", found["baseline"])


def _on_each(stage, command, *words):
    """Return a function that runs a `lab` command for several units at once."""

    def run(units):
        for process in [stage.start(command, unit, *words) for unit in units]:
            process.communicate()
            assert process.returncode == 0

    return run


def _outages(stage, fault, count, strike, mend):
    """Measure the time from the first query that is lost to the last."""

    def one(app, address):
        units = _far(stage, app)[:count]
        with stage.watching(address, **PROBE) as counts:
            strike(units)
            eventually(lambda: len(next_hops(stage, address)) == 3 - count)
        mend(units)
        _await_all(stage)
        moments = counts[address]["lost_at"] or [0]
        return moments[-1] - moments[0] + 1 / RATE

    found = stage.repeat(lambda: {"ours s": one(APP, X), "baseline s": one(PLAIN, Y)})
    ours, baseline = found["ours s"], found["baseline s"]
    return Result(
        f"bgp mode: for how long its share is lost when {fault}",
        ours=spread(ours, "s"),
        baseline=f"{_BASELINE}: {spread(baseline, 's')}",
        ratio=times(ratio(ours, baseline)),
        target=f"under {MOST_SECONDS} s",
        met=max(ours) < MOST_SECONDS,
    )


def _units(stage, app):
    return {
        name: unit.public_address for name, unit in stage.juju.status().apps[app].units.items()
    }


def _far(stage, app):
    return [name for name, address in _units(stage, app).items() if address.startswith("198.")]


def _await_all(stage):
    for app, address in ((APP, X), (PLAIN, Y)):
        hops = sorted(_units(stage, app).values())
        eventually(lambda address=address, hops=hops: next_hops(stage, address) == hops, 180)
    stage.wait_until_served()
