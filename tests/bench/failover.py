"""Break a named or pull a plug, in our cluster and in one with the old charm's resources."""

import math
import random
import time
from dataclasses import dataclass
from statistics import mean, median

from bench.figures import Result, at_most, ratio, spread, times
from bench.picture import Scene
from support.service import APP, HEALTH_ZONE, A, B, C, eventually

# The commands that break and mend named, and the most seconds of outage.
NAMED_FAULTS = {
    "stops": ("systemctl stop named", "systemctl start named", 2),
    "hangs": ("systemctl kill -s STOP named", "systemctl kill -s CONT named", 4),
}
HOST_LIMIT = 1.1
# In some failovers Pacemaker sleeps for a second, which alone is more than the limit allows.
PULLS_PER_RUN = 3
# Twice the interval of the baseline's only monitor.
GIVE_UP_SECONDS = 20

_BASELINE = "IPaddr2 with colocation \N{MINUS SIGN}10"
_DIAGNOSIS = "crm_mon -1Arf; crm configure show; journalctl -b -p warning -n 40; true"
_SERVE_HEALTH_ZONE = rf"""
printf '$TTL 60\n@ SOA ns. admin. 1 1 1 1 1\n@ NS ns.\n' > /etc/bind/db.health
echo 'zone {HEALTH_ZONE} {{ type primary; file "/etc/bind/db.health"; }};' \
    > /etc/bind/named.conf.local
rndc reconfig
"""


@dataclass(frozen=True)
class Cluster:
    app: str
    addresses: tuple[str, ...]


OURS, OLD = Cluster(APP, (A, B, C)), Cluster("old", ("192.0.2.11", "192.0.2.21", "192.0.2.31"))


def two_clusters(stage):
    stage.deploy(3, *OURS.addresses)
    stage.add_hacluster(3)
    stage.juju.deploy("old-designate-bind", OLD.app, num_units=3)
    stage.juju.deploy("hacluster", "old-hacluster")
    stage.juju.integrate(f"{OLD.app}:ha", "old-hacluster:ha")
    stage.settle()
    stage.juju.config(OLD.app, {"service_ips": ",".join(OLD.addresses)})
    stage.wait_until_served(300)
    for unit in _units(stage, OLD):
        stage.shell(unit, _SERVE_HEALTH_ZONE)
    # Its addresses start before their colocation exists, and may have landed together.
    for address, unit in zip(OLD.addresses, _units(stage, OLD), strict=True):
        _send_home(stage, address, unit)


def named_dead(stage):
    ours, baseline = {}, {}
    for fault, (breaking, mending, _) in NAMED_FAULTS.items():
        print(f"  named {fault}")

        def run(cluster, breaking=breaking, mending=mending):
            address, unit = victim(stage, cluster)
            outage, _ = _outage(stage, address, lambda: stage.shell(unit, breaking))
            stage.shell(unit, mending)
            _recover(stage, cluster, address, unit)
            return outage

        ours[fault] = stage.repeat(lambda: {"ours s": run(OURS)})["ours s"]
        baseline[fault] = [stage.trusted(lambda: run(OLD))]
        if math.isfinite(baseline[fault][0]):  # or else there is no time to repeat
            baseline[fault] = stage.repeat(lambda: {"baseline s": run(OLD)})["baseline s"]
    return judge_named_dead(ours, baseline)


def host_dead(stage):
    def pull():
        victims = {cluster: victim(stage, cluster) for cluster in (OURS, OLD)}
        outages = {}
        for cluster, (address, unit) in victims.items():
            own = stage.own_address(unit) if cluster is OURS else address
            outages[cluster], scene = _outage(
                stage, address, lambda unit=unit: stage.lab("power-off", unit), own
            )
            if cluster is OURS:
                stage.scenes["failover"] = scene
        for _, unit in victims.values():
            stage.lab("power-on", unit)
        for cluster, (address, unit) in victims.items():
            _recover(stage, cluster, address, unit)
        print(f"    one pull: ours s {outages[OURS]:.3g}, baseline s {outages[OLD]:.3g}")
        return outages[OURS], outages[OLD]

    def run():
        ours, baseline = zip(*(pull() for _ in range(PULLS_PER_RUN)), strict=True)
        return {"ours s": mean(ours), "baseline s": mean(baseline)}

    found = stage.repeat(run)
    return judge_host_dead(found["ours s"], found["baseline s"])


def _units(stage, cluster):
    return list(stage.juju.status().apps[cluster.app].units)


def victim(stage, cluster):
    """An address and its holder, who is never the coordinator: that would add an election."""
    holders = {address: unit for address, (unit,) in stage.holders(*cluster.addresses).items()}
    assert len(set(holders.values())) == len(holders), holders
    for address, unit in reversed(holders.items()):
        if stage.shell(unit, 'crmadmin -qD | grep -cx "$(crm_node -n)" || true') == "0":
            return address, unit
    raise AssertionError(f"every node of {cluster.app} claims to coordinate")


def _outage(stage, address, fault, own=None):
    """The seconds from the first query lost to the next one answered, and what the client saw."""
    with stage.watching(*{address, own or address}) as counts:
        # The last recovery would otherwise put each fault at the same point between two monitors.
        time.sleep(1 + random.random())
        began = time.time()
        fault()
        recovered = stage.serves_within(GIVE_UP_SECONDS, address, [HEALTH_ZONE])
        time.sleep(1)  # so that the picture shows the answers coming again
    count = counts[address]
    assert count["lost"], "the fault cost nothing, so it missed the address's holder"
    lanes = {"service IP": count, "the dead unit's own IP": counts[own or address]}
    scene = Scene("A failover, in hacluster mode", lanes, {"plug pulled": began})
    return count["longest_gap"] if recovered else math.inf, scene


def _recover(stage, cluster, address, unit):
    if cluster is OLD:
        _send_home(stage, address, unit)
    try:
        eventually(lambda: stage.holders(address) == {address: [unit]}, 90)
    except AssertionError:
        print(f"{address} is not back on {unit}: {stage.holders(*cluster.addresses)}")
        print(stage.juju.cli("status"), stage.shell(unit, _DIAGNOSIS))
        raise
    eventually(lambda: stage.resolves(address))
    stage.shell(unit, "crm_resource --wait")
    stage.wait_until_served()


def _send_home(stage, address, unit):
    """Nothing in the baseline's configuration brings an address back."""
    resource = f"crm_resource --quiet --resource service_ip_{address}"

    def is_home():
        stage.shell(unit, f'{resource} --move --node "$(crm_node -n)" 2>&1 || true')
        return stage.holders(address) == {address: [unit]}

    eventually(is_home, 120)
    stage.shell(unit, f"crm_resource --wait && {resource} --clear && crm_resource --wait")


def outage_text(values):
    if all(map(math.isinf, values)):
        return f"still dark after {GIVE_UP_SECONDS} s"
    return spread(values, "s")


def ratio_text(ours, baseline):
    if math.isinf(median(baseline)):
        return "none, as the baseline does not recover"
    return times(ratio(ours, baseline))


def judge_named_dead(ours, baseline):
    limits = {fault: limit for fault, (_, _, limit) in NAMED_FAULTS.items()}
    return Result(
        f"Outage when named {'; when it '.join(limits)}",
        ours="; ".join(map(outage_text, ours.values())),
        baseline=f"{_BASELINE}: {'; '.join(map(outage_text, baseline.values()))}",
        ratio="; ".join(
            dict.fromkeys(ratio_text(ours[fault], baseline[fault]) for fault in limits)
        ),
        target="; ".join(f"{limit} s" for limit in limits.values()),
        met=all(
            median(ours[fault]) <= limit and math.isfinite(max(ours[fault]))
            for fault, limit in limits.items()
        ),
    )


def judge_host_dead(ours, baseline):
    return Result(
        "Outage when the plug is pulled",
        ours=outage_text(ours),
        baseline=f"{_BASELINE}: {outage_text(baseline)}",
        ratio=ratio_text(ours, baseline),
        target=at_most(HOST_LIMIT),
        met=math.isfinite(max(ours)) and ratio(ours, baseline) <= HOST_LIMIT,
    )
