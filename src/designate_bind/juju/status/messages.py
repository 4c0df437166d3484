"""The catalogue of status messages. docs/reference/statuses.md lists each with its remedy."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import ops

from designate_bind.plan import problems
from designate_bind.plan import waits
from designate_bind.modes.keepalived import policy
from designate_bind.modes.pacemaker import policy
from designate_bind.modes.keepalived import mesh
from designate_bind.plan.model import Unit
from designate_bind.plan.subnets import Reason

MAX_LENGTH = 120
_SHORTEST_VALUE = 16


@dataclass(frozen=True)
class Message:
    level: str
    text: str

    def __call__(self, **values: object) -> ops.StatusBase:
        """Fill the message in. If it is too long, shorten a value and keep the remedy."""
        words = {name: " ".join(str(value).split()) for name, value in values.items()}
        while (excess := len(self.text.format(**words)) - MAX_LENGTH) > 0:
            longest = max(words, key=lambda name: len(words[name]))
            if len(words[longest]) <= _SHORTEST_VALUE:
                break
            words[longest] = (
                words[longest][: max(len(words[longest]) - excess, _SHORTEST_VALUE) - 3] + "..."
            )
        return ops.StatusBase.from_name(self.level, self.text.format(**words))


def few(items: Sequence[str], most: int = 2) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


READY = Message("active", "Unit is ready{details}")
INSTALLING = Message("maintenance", "Installing BIND")
COPYING = Message("maintenance", "Copying zones from {unit}: {done} of {total}")
PAUSED = Message("maintenance", "Paused; run resume to undo")
DRAINED = Message("maintenance", "Drained, safe to remove; run resume to undo")
DRAINED_IN_CLUSTER = Message(
    "maintenance",
    "Drained; restart pacemaker here before you remove this unit, or run resume to undo",
)
LEAVING = Message("maintenance", "Being removed{notes}")
DRAINED_BY_MODE = {policy.PacemakerPolicy.mode: DRAINED_IN_CLUSTER}

BAD_OPTION = Message("blocked", "{error}")
INVALID_ADDRESS = {
    reason: Message("blocked", "service-ips: {address} " + text)
    for reason, text in {
        Reason.OUTSIDE: "is outside every dns-frontend subnet ({about})",
        Reason.WRONG_PREFIX: "does not match the subnet {about}; leave the prefix out",
        Reason.NETWORK: "is the network address of {about}; list host addresses",
        Reason.BROADCAST: "is the broadcast address of {about}; choose another",
        Reason.GATEWAY: "is the gateway of {about}; choose another",
        Reason.OWN_ADDRESS: "is {about}'s own address; choose one outside DHCP",
    }.items()
}
TOO_FEW = Message("blocked", "No {what} left for this unit ({count}); add one to service-ips")
IN_USE = Message("blocked", "{address} is in use by {mac}; free it or change service-ips")
NOT_ANSWERING = Message(
    "blocked", "{address} is up but does not answer; check the firewall and named's log"
)
UNDEFINED_KEY = Message(
    "blocked", '{option} names key "{key}", which this unit lacks; add it to named.conf.local'
)
NAMED_DOWN = Message("blocked", "named is not answering; see its log, then run restart-services")
HOST_ERROR = Message("blocked", "{error}; fix this; the charm will retry")
ARP_RESTRICTED = Message("blocked", "{setting} silences service IPs; set it to 0 with sysctl")
NO_FRONTEND = Message(
    "blocked", "The dns-frontend interface has no address; check its link and DHCP"
)
CANNOT_DRAIN = Message("blocked", "No other ready unit fits {address}; add a unit or run resume")
MODE_UNAVAILABLE = Message("blocked", "service-ips-mode is {mode}; integrate with {mode}")
NO_SOURCE = Message(
    "blocked",
    "No unit is left to copy zones from; bring one back, or refill from Designate and run"
    " skip-seeding",
)
COPY_FAILED = Message(
    "blocked", "Cannot copy zones from {unit}: {error}; fix this; the charm will retry"
)
ZONE_MISSED = Message(
    "blocked", "Cannot copy zone {zones}: {reason}; add it with rndc, or delete it on the peers"
)
LAST_COPY = Message(
    "blocked", "Drained, but no live peer has the zones; add a unit before you remove this one"
)
NEWER_FORMAT = Message(
    "blocked", "Peer data is from a newer charm; refresh to that revision or later"
)

NO_BINDING = Message("waiting", "Waiting for Juju to give an address for dns-frontend")
NO_OFFER = Message("waiting", "Waiting for a peer to offer its zones")

WAITING_FOR = "Waiting for "
WAITS: dict[type[waits.Wait], str] = {
    waits.CatchingUp: "{unit} to get the zones that it has missed",
    waits.Unseeded: "{unit} to get its zones",
    waits.NextPlan: "the leader to plan",
    waits.MissingReport: "{unit} to report",
    waits.Take: "{unit} to take {address}",
    waits.Release: "{unit} to release {address}",
    policy.NoCluster: "hacluster to form a cluster; {hint}",
    policy.Unapplied: "hacluster to apply {what}; {hint}",
    policy.Starting: "Pacemaker to run {address} on a healthy unit",
    mesh.NotRunning: "{unit} to start keepalived",
    mesh.Unheard: "VRRP to reach {unit}",
    policy.Unapplied: "{unit} to configure keepalived",
    policy.Doubled: "keepalived to leave {address} on one unit",
    policy.Starting: "keepalived to run {address} on a healthy unit, with stand-bys",
}
# These waits do not end by themselves.
BLOCKING_WAITS: dict[type[waits.Wait], str] = {
    policy.NoQuorum: "Pacemaker has no quorum; bring units back, or remove the ha relation",
}
PROBLEMS: dict[type[problems.Problem], str] = {
    problems.DeadHolder: "No answer from {addresses}: {unit} is down; start it, or run evacuate",
    problems.CutOffHolder: "No answer from {addresses}: {unit} is cut off; check its link and"
    " firewall",
    problems.Dropped: "No answer from {addresses} on {unit}; check firewall and allowed"
    " address pairs",
    problems.Stranger: "{addresses} is also in use by {mac}; free it or change service-ips",
    problems.Stuck: "{unit} cannot serve {addresses}; see its status",
    problems.DeadUnit: "{unit} is down, and holds up a change; start it, or run evacuate",
    problems.CutOff: "{unit} reaches no gateway or peer; check its link and firewall",
    problems.Unreached: "Cannot move {address} to {unit}; check firewall and allowed address"
    " pairs",
    problems.LacksZones: "{unit} lacks zone {zones}; if this lasts, run sync-zones on it",
    problems.ExpiredZones: "No unit has data for zone {zones}; check Designate and its port 5354",
    mesh.Deaf: "No VRRP from {peer}; let security groups pass IP protocol 112 from {subnet}",
    problems.Intruder: "{address} was added on {unit} by {origin}; remove it there",
    policy.InRing: "corosync uses service IP {address}; remove the ha relation, reboot the"
    " units in turn, and relate again",
    policy.Stalled: "{hacluster} is stuck; see its status. If a hook hangs: juju ssh"
    " {hacluster}/leader sudo pkill crmadmin",
}
# The operator has asked for these, so they do not block.
MAINTENANCE: dict[type[problems.Problem], str] = {
    policy.InMaintenance: "Nothing fails over; run juju config {hacluster}"
    " maintenance-mode=false",
    policy.PausedNode: "{unit} can take no address; run resume on its paused hacluster unit",
}
# For the results of actions.
MANAGER_MOVES_ALL = "{manager} to move the addresses"
MANAGER_NEEDS_UNIT = "a healthy unit for {manager} to move {addresses} to"

APP_IDLE = Message("active", "Ready, no service IPs{notes}")
APP_SERVING = Message("active", "{summary}{notes}")
APP_WAITING = Message("waiting", "{summary}; waiting for {what}")
APP_LEAVING = Message("maintenance", "The leader is being removed{notes}")
APP_UNPLACED = Message("blocked", "No ready unit fits {addresses}; add or fix one ({count})")
# Follows a problem on the application's line.
APP_COUNT = " ({count})"

OPEN_RESOLVER = "; open resolver, set allowed_recursion_nets"
NO_EXPORTER = "; an exporter is missing, see debug-log"
EXPIRING = "; primaries unreachable, zones expire in {time}"
DOWN = "; {units} down"
EVACUATED = "; {units} evacuated"
ROTATING = "; rotating keys, waiting for {what}"
STUCK_IN_STOP = "; if {unit} fails to stop, run juju resolved --no-retry {unit}"
STAGED = "; change staged, run apply-service-ips"


def of_wait(wait: waits.Wait, here: Unit | None = None) -> ops.StatusBase:
    """Return the status. `here` is the unit whose status it is, if not the application's."""
    values = _named(_values(wait), here)
    if type(wait) in BLOCKING_WAITS:
        return Message("blocked", BLOCKING_WAITS[type(wait)])(**values)
    return Message("waiting", WAITING_FOR + WAITS[type(wait)])(**values)


def of_problem(
    problem: problems.Problem, here: Unit | None = None, count: str | None = None
) -> ops.StatusBase:
    """Return the status for the unit `here`, or with a `count` for the application."""
    values = _named(dict(vars(problem)), here)
    if isinstance(problem, problems.Outage):
        values["addresses"] = few(problem.addresses, 1)
    if isinstance(problem, problems.ZoneProblem):
        more = f" and {problem.count - 1} more" * (problem.count > 1)
        values["zones"] = problem.example + more
    text = (PROBLEMS | MAINTENANCE)[type(problem)]
    if text.startswith("{unit}") and problem.unit == here:
        values["unit"] = "This unit"
    # The count must not push a long command out of the line.
    if count and not isinstance(problem, policy.Stalled | policy.InRing):
        text += APP_COUNT
    level = "maintenance" if type(problem) in MAINTENANCE else "blocked"
    return Message(level, text)(**values | {"count": count})


def of_leaving(hacluster: str | None) -> str:
    """Return the note for a hacluster unit that is on its way out, if there is one."""
    return STUCK_IN_STOP.format(unit=hacluster) if hacluster else ""


def describe(wait: waits.Wait) -> str:
    """Return the words that follow "waiting for"."""
    return (WAITS | BLOCKING_WAITS)[type(wait)].format(**_values(wait))


def describe_rotation(laggard: str | None, ends_at: int | None) -> str:
    """Return the words that follow "waiting for"."""
    if ends_at:
        return (
            f"the old key's grace to end at {time.strftime('%H:%M:%S', time.gmtime(ends_at))} UTC"
        )
    return laggard or "the units"


def time_left(seconds: float) -> str:
    """Round down, to a step that `status.next_countdown` can keep true."""
    if seconds >= 2 * 3600:
        return f"{seconds // 3600:.0f} h"
    return f"{seconds // 600 * 10:.0f} min" if seconds >= 600 else "under 10 min"


def _named(values: dict[str, object], here: Unit | None) -> dict[str, object]:
    return values | {"unit": "this unit"} if here and values.get("unit") == here else values


def _values(wait: waits.Wait) -> dict[str, object]:
    values: dict[str, object] = dict(vars(wait))
    if isinstance(wait, policy.NoCluster | policy.Unapplied):
        wrong_count = f"set its cluster_count to {wait.cluster_count}"
        values["hint"] = wrong_count if wait.cluster_count else "see its status"
    if isinstance(wait, policy.Unapplied):
        values["what"] = few(wait.addresses) or "its configuration"
        if not wait.cluster_count:
            # A hook of hacluster's that hangs keeps this unit from saying so itself.
            values["hint"] = "if this lasts, see the other units"
    return values
