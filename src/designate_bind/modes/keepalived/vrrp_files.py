"""The files that hooks, the VRRP guard and keepalived share."""

from pathlib import Path

from designate_bind.plan.model import Address
from designate_bind.system import paths

SERVICE, GUARD = "designate-bind-keepalived.service", "designate-bind-vrrp-guard.service"

STORED = paths.STATE / "keepalived"
SETTINGS = STORED / "settings.json"

RUNTIME = paths.RUNTIME / "keepalived"
PID = RUNTIME / "vrrp.pid"
# From hooks to the guard: 1 or 0. It is missing until the first hook after a boot.
ELIGIBLE = RUNTIME / "eligible"
# From the guard to hooks, and to Prometheus.
FINDINGS = RUNTIME / paths.MODE_FINDINGS
METRICS = RUNTIME / paths.MODE_METRICS
# From the guard to keepalived, which acts on a change at once.
CONDITION = RUNTIME / "condition"
UNFIT = RUNTIME / "unfit"


def taken(address: Address) -> Path:
    """Return the file that keeps keepalived from one address."""
    return RUNTIME / f"taken-{address}"
