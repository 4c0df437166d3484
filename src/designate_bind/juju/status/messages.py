"""The status messages. docs/reference/statuses.md lists each with its remedy.

A wait or a problem has its text in its own class: see plan/waits.py and plan/problems.py.
"""

import time
from dataclasses import dataclass
from string import Formatter

import ops

from designate_bind.plan.model import Unit
from designate_bind.plan.problems import Problem
from designate_bind.plan.subnets import Reason
from designate_bind.plan.waits import Wait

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


READY = Message("active", "Unit is ready{details}")
INSTALLING = Message("maintenance", "Installing BIND")
COPYING = Message("maintenance", "Copying zones from {unit}: {done} of {total}")
DRAINED = Message("maintenance", "Drained, safe to remove; run resume to undo")
PAUSED = Message("maintenance", "Paused; run resume to undo")
RESTING = Message(
    "maintenance", "Has died again, and takes its share at {time} UTC; run resume to end the wait"
)
UPGRADING = Message(
    "maintenance", "Ready for do-release-upgrade; then run juju upgrade-machine complete{notes}"
)
LEAVING = Message("maintenance", "Being removed{notes}")

BAD_OPTION = Message("blocked", "{error}")
INVALID_ADDRESS = {
    reason: Message("blocked", "service-ips: {address} " + text)
    for reason, text in {
        Reason.OUTSIDE: "is outside every dns-frontend subnet ({about})",
        Reason.INSIDE: "is inside {about}; for bgp mode, list addresses outside the subnets",
        Reason.ANNOUNCED: "is an anycast address; to leave bgp mode, list others in the subnets",
        Reason.NOT_A_HOST: "has a prefix; bgp mode announces single addresses, so leave it out",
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
OUT_OF_CONNECTIONS = Message(
    "blocked", "named has no room for more TCP clients; raise tcp-clients in extra-options"
)
LOST_SUBNET = Message(
    "blocked", "This unit has lost its address in {subnet}; check its link and DHCP"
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
LAST_COPY = Message(
    "blocked", "Drained, but no live peer has the zones; add a unit before you remove this one"
)
NEWER_FORMAT = Message(
    "blocked", "Peer data is from a newer charm; refresh to that revision or later"
)

NO_BINDING = Message("waiting", "Waiting for Juju to give an address for dns-frontend")
NO_OFFER = Message("waiting", "Waiting for a peer to offer its zones")

WAITING_FOR = "Waiting for "
# For the results of actions.
MANAGER_MOVES_ALL = "{manager} to move the addresses"
MANAGER_NEEDS_UNIT = "a healthy unit for {manager} to move {addresses} to"

APP_IDLE = Message("active", "Ready, no service IPs{notes}")
APP_SERVING = Message("active", "{summary}{notes}")
APP_WAITING = Message("waiting", "{summary}; waiting for {what}")
APP_LEAVING = Message("maintenance", "The leader is being removed{notes}")
APP_UPGRADING = Message(
    "maintenance",
    "The leader's machine is being upgraded; nothing is planned until that is complete",
)
APP_UNPLACED = Message("blocked", "No ready unit fits {addresses}; add or fix one ({count})")
# Follows a problem on the application's line.
APP_COUNT = " ({count})"

OPEN_RESOLVER = "; open resolver, set allowed_recursion_nets"
NO_EXPORTER = "; an exporter is missing, see debug-log"
EXPIRING = "; primaries unreachable, zones expire in {time}"
STILL_NAMED = "; {name} still points to removed {address}"
NO_STANDBY = "; no stand-by for {addresses}"
DOWN = "; {units} down"
EVACUATED = "; {units} evacuated"
BEING_UPGRADED = "; {units} being upgraded"
NO_HEIR = "; no other unit can take {addresses}"
ROTATING = "; rotating keys, waiting for {what}"
STUCK_IN_STOP = "; if {unit} fails to stop, run juju resolved --no-retry {unit}"
STAGED = "; change staged, run apply-service-ips"


def of_wait(wait: Wait, here: Unit | None = None) -> ops.StatusBase:
    """Return the status. `here` is the unit whose status it is, if not the application's."""
    return Message("waiting", WAITING_FOR + wait.text)(**_values(wait, here))


def of_problem(problem: Problem, here: Unit | None = None, count: str = "") -> ops.StatusBase:
    """Return the status for the unit `here`, or with a `count` for the application."""
    values = _values(problem, here)
    if problem.text.startswith("{unit}") and problem.unit == here:
        values["unit"] = "This unit"
    text = problem.text + APP_COUNT * bool(count and problem.has_count)
    return Message(problem.level, text)(**values, count=count)


def of_leaving(hacluster: str | None) -> str:
    """Return the note for a hacluster unit that is on its way out, if there is one."""
    return STUCK_IN_STOP.format(unit=hacluster) if hacluster else ""


def describe(wait: Wait) -> str:
    """Return the words that follow "waiting for"."""
    return wait.text.format(**_values(wait))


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


def _values(matter: Wait | Problem, here: Unit | None = None) -> dict[str, object]:
    """Return the values that the text names."""
    names = (name for _, name, _, _ in Formatter().parse(matter.text) if name)
    values: dict[str, object] = {name: getattr(matter, name) for name in names}
    return values | {"unit": "this unit"} if here and values.get("unit") == here else values
