"""The unit's workload status."""

from . import corosync, juju, pacemaker

QUORUM_POLICIES = ("stop", "ignore", "freeze", "suicide")


def _assess():
    count = juju.config("cluster_count")
    if juju.config("no_quorum_policy").lower() not in QUORUM_POLICIES:
        return "blocked", "Invalid no_quorum_policy specified"
    if juju.recall("paused"):
        return "maintenance", "Paused. Use 'resume' action to resume normal service."
    if len(juju.remotes("hanode")) + 1 < count:
        return "blocked", f"Insufficient peer units for ha cluster (require {count})"
    if not corosync.started():
        return "waiting", "Waiting for peers to be ready"
    try:
        pacemaker.wait_until_up()
    except RuntimeError as error:
        return "blocked", str(error)
    if pacemaker.setting(pacemaker.configuration(), "crm_config", "maintenance-mode") == "true":
        return "maintenance", "Pacemaker in maintenance mode"
    return "active", "Unit is ready and clustered"


def report():
    juju.tell("status-set", *_assess())
