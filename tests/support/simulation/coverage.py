"""Note what a history reaches, so that a run can show that it has covered everything."""

from itertools import permutations

from support.simulation.hooks import request_of

MODES = ("netplan", "keepalived", "hacluster", "bgp")
FEATURES = (
    *(f"{mode} mode" for mode in MODES),
    *(f"{first} to {second}" for first, second in permutations(MODES, 2)),
    "evacuation",
    "return after evacuation",
)


class Coverage:
    def __init__(self):
        self._mode, self.reached = None, set()

    def note_plan(self, view, plan):
        """Note a new plan. A mode counts once it is the chosen one, and has addresses."""
        in_use = (plan.failover.mode or "hacluster") if plan.failover.in_use else "netplan"
        has_addresses = plan.failover.in_use or plan.grants
        if has_addresses and in_use == request_of(view.options).mode != self._mode:
            self.reached.add(f"{in_use} mode")
            if self._mode:
                self.reached.add(f"{self._mode} to {in_use}")
            self._mode = in_use
        if plan.evacuated:
            self.reached.add("evacuation")
        if any(report.evacuations for report in view.reports.values()):
            self.reached.add("return after evacuation")
