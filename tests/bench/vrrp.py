"""keepalived mode, beside hacluster mode and beside a keepalived that was set up by hand."""

import math
import random
import time
from statistics import median

from bench import failover
from bench.failover import NAMED_FAULTS, Cluster
from bench.figures import Result, losses, ratio, spread, times
from bench.stage import lost
from support.service import APP, CHARM, HEALTH_ZONE, A, B, C, D, eventually
from support.vrrp import GUARD, at_rest, run_plain_keepalived

PACED, PLAIN = Cluster("paced", ("192.0.2.11", "192.0.2.21", "192.0.2.31")), "192.0.2.12"
NAMED_LIMITS, HOST_LIMIT, HOST_RATIO, MOVE_LIMIT = {"stops": 0.5, "hangs": 1.5}, 0.5, 0.1, 0.05

_CHECK = f"/usr/bin/dig +time=1 +tries=1 @127.0.0.1 {HEALTH_ZONE} SOA"
_NAMES = {"paced": "hacluster mode", "plain": "plain keepalived"}


def three_services(stage):
    stage.juju.deploy(CHARM, "plain", num_units=2)
    listed = {"service-ips": ",".join(PACED.addresses)}
    stage.juju.deploy(CHARM, PACED.app, num_units=3, config=listed)
    stage.juju.deploy("hacluster")
    stage.juju.integrate(f"{PACED.app}:ha", "hacluster:ha")
    stage.deploy(3, A, B, C, config={"service-ips-mode": "keepalived"})
    run_plain_keepalived(stage, ["plain/0", "plain/1"], PLAIN, 51, check=_CHECK)
    at_rest(stage, A, B, C, seconds=300)
    eventually(lambda: _paced_is_green(stage), 300)


def named_dead(stage):
    found = {}
    for fault, (breaking, mending, _) in NAMED_FAULTS.items():
        print(f"  named {fault}")

        def run(breaking=breaking, mending=mending):
            outages = {}
            for name, (address, unit) in _victims(stage).items():
                outages[name] = _gap(stage, address, lambda u=unit: stage.shell(u, breaking))
                stage.shell(unit, mending)
                if name == "ours":  # or each run would be held back twice as long as the last
                    stage.shell(unit, f"systemctl restart {GUARD}")
                _wait_until_home(stage, address, unit)
            _rest(stage)
            return outages

        found[fault] = stage.repeat(run)
    return _outage_row(
        "keepalived mode: outage when named stops; when it hangs",
        list(found.values()),
        "; ".join(f"{limit} s" for limit in NAMED_LIMITS.values()),
        all(median(found[fault]["ours"]) <= limit for fault, limit in NAMED_LIMITS.items()),
    )


def host_dead(stage):
    def run():
        victims = _victims(stage)
        outages = {
            name: _gap(stage, address, lambda unit=unit: stage.lab("power-off", unit))
            for name, (address, unit) in victims.items()
        }
        for _, unit in victims.values():
            stage.lab("power-on", unit)
        for address, unit in victims.values():
            _wait_until_home(stage, address, unit)
        _rest(stage)
        return outages

    found = stage.repeat(run)
    return _outage_row(
        "keepalived mode: outage when the plug is pulled",
        [found],
        f"{HOST_LIMIT} s, and a tenth of hacluster mode's",
        median(found["ours"]) <= HOST_LIMIT and ratio(found["ours"], found["paced"]) <= HOST_RATIO,
    )


def moves(stage):
    def returning(address, unit):
        stage.lab("power-off", unit)
        eventually(lambda: stage.resolves(address))
        with stage.watching(address) as counts:
            stage.lab("power-on", unit)
            _wait_until_home(stage, address, unit)
        return counts[address]["longest_gap"]

    def run():
        unit = stage.owner(B)
        gaps = {"return": returning(B, unit), "plain": returning(PLAIN, "plain/0")}
        at_rest(stage, A, B, C)
        with stage.watching(B) as counts:
            stage.run(unit, "drain")
            stage.wait_for_status("Drained", unit)
        gaps["drain"] = counts[B]["longest_gap"]
        with stage.watching(B) as counts:
            stage.run(unit, "resume")
            at_rest(stage, A, B, C)
        return gaps | {"resume": counts[B]["longest_gap"]}

    found = stage.repeat(run)
    plain = found.pop("plain")
    return Result(
        "keepalived mode: outage when a machine returns; in a drain; in a resume",
        ours="; ".join(spread(values, "s") for values in found.values()),
        baseline=f"plain keepalived, when a machine returns: {spread(plain, 's')}",
        ratio=times(ratio(found["return"], plain)) if median(plain) else "none: the baseline is 0",
        target=f"each {MOVE_LIMIT} s",
        met=all(median(values) <= MOVE_LIMIT for values in found.values()),
    )


def changes(stage):
    def run():
        with stage.watching(A, B, C) as ours:
            stage.edit(A, B, C, D)
            at_rest(stage, A, B, C, D)
            stage.edit(A, B, C)
            at_rest(stage, A, B, C)
            stage.juju.config(APP, {"service-ips-mode": "netplan"})
            stage.wait_for_status("active: netplan: 3 of 3")
            stage.juju.config(APP, {"service-ips-mode": "keepalived"})
            at_rest(stage, A, B, C)
        with stage.watching(PLAIN) as baseline:
            stage.shell("plain/0", "systemctl restart keepalived")
            _wait_until_home(stage, PLAIN, "plain/0")
        return {"ours": lost(ours), "baseline": lost(baseline)}

    def add_unit():
        with stage.watching(A, B, C, D) as counts:
            new = stage.add_unit()
            eventually(lambda: new in at_rest(stage, A, B, C, D).values())
        return lost(counts)

    found = stage.repeat(run)
    stage.edit(A, B, C, D)
    at_rest(stage, A, B, C, D)
    found["ours"][-1] += stage.trusted(add_unit)
    return losses(
        "keepalived mode: queries lost in edits, switches and an added unit",
        found["ours"],
        "restart plain keepalived",
        found["baseline"],
    )


def _victims(stage):
    return {
        "ours": (B, stage.owner(B)),
        "paced": failover.victim(stage, PACED),
        "plain": (PLAIN, "plain/0"),
    }


def _gap(stage, address, fault):
    with stage.watching(address) as counts:
        time.sleep(random.random())  # so that faults fall anywhere between two checks
        fault()
        recovered = stage.serves_within(failover.GIVE_UP_SECONDS, address, [HEALTH_ZONE])
        time.sleep(0.2)  # so that the probe sees the answers too
    return counts[address]["longest_gap"] if recovered else math.inf


def _wait_until_home(stage, address, unit):
    eventually(lambda: stage.holders(address) == {address: [unit]} and stage.resolves(address))


def _paced_is_green(stage):
    return stage.juju.status().apps[PACED.app].app_status.message.startswith("hacluster: 3 of 3")


def _rest(stage):
    stage.shell(f"{PACED.app}/0", "crm_resource --wait")
    at_rest(stage, A, B, C)


def _outage_row(measure, faults, target, met):
    def each(name):
        return "; ".join(failover.outage_text(found[name]) for found in faults)

    def ratios(name):
        return ", ".join(failover.ratio_text(found["ours"], found[name]) for found in faults)

    return Result(
        measure,
        ours=each("ours"),
        baseline=". ".join(f"{label}: {each(name)}" for name, label in _NAMES.items()),
        ratio=". ".join(map(ratios, _NAMES)),
        target=target,
        met=met and all(math.isfinite(max(found["ours"])) for found in faults),
    )
