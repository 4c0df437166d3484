"""Change a BIND option, beside a restart of named."""

from bench.figures import losses
from bench.stage import lost
from support.service import APP, A
from support.zones import fill

ZONES = 2000
_NAMES = [f"z{n}.test" for n in range(ZONES)]


def measure(stage):
    unit = stage.owner(A)
    fill(stage, stage.units(), ZONES)
    stage.await_zones(A, _NAMES)

    def transfers():
        return "SOA" in stage.dig(A, "own.test", "AXFR")

    def run():
        before = transfers()
        with stage.watching(A, name=_NAMES[-1]) as ours:
            stage.juju.config(APP, {"allow_transfer_nets": "none" if before else "any"})
            stage.settle()
            assert transfers() != before, "named did not take the option up"
        with stage.charm_asleep(unit), stage.watching(A, name=_NAMES[-1]) as baseline:
            stage.shell(unit, "systemctl reset-failed named; systemctl restart named")
            stage.await_zones(A, _NAMES[-1:])
        stage.await_zones(A, _NAMES)
        return {"ours": lost(ours), "baseline": lost(baseline)}

    found = stage.repeat(run)
    return losses(
        f"Queries lost on a change of a BIND option, with {ZONES:,} zones",
        found["ours"],
        "restart named",
        found["baseline"],
    )
