"""The files that hooks, the VRRP guard and keepalived share.

An idle update-status loads this module too, so it must not import dnspython or netaddr.
"""

from pathlib import Path

from designate_bind.plan.model import Address
from designate_bind.system import files

SERVICE, GUARD = "designate-bind-keepalived.service", "designate-bind-vrrp-guard.service"

STORED = files.STATE / "keepalived"
SETTINGS = STORED / "settings.json"

RUNTIME = files.RUNTIME / "keepalived"
PID = RUNTIME / "vrrp.pid"
# From hooks to the guard: 1 or 0. It is missing until the first hook after a boot.
ELIGIBLE = RUNTIME / "eligible"
# From the guard to hooks.
FINDINGS = RUNTIME / "findings.json"
# From the guard to keepalived, which acts on a change at once.
CONDITION = RUNTIME / "condition"
UNFIT = RUNTIME / "unfit"


def taken(address: Address) -> Path:
    """Return the file that keeps keepalived from one address."""
    return RUNTIME / f"taken-{address}"
