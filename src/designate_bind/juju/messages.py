"""The catalogue of status messages. docs/reference/statuses.md lists each with its remedy."""

from collections.abc import Sequence
from dataclasses import dataclass

import ops

from designate_bind.core import waits
from designate_bind.core.failover import pacemaker
from designate_bind.core.subnets import Reason

MAX_LENGTH = 120


@dataclass(frozen=True)
class Message:
    level: str
    text: str

    def __call__(self, **values: object) -> ops.StatusBase:
        """Fill the message in. If it is too long, shorten a value and keep the remedy."""
        words = {name: " ".join(str(value).split()) for name, value in values.items()}
        excess = len(self.text.format(**words)) - MAX_LENGTH
        if excess > 0:
            longest = max(words, key=lambda name: len(words[name]))
            words[longest] = words[longest][: -excess - 3] + "..."
        return ops.StatusBase.from_name(self.level, self.text.format(**words))


def few(items: Sequence[str], most: int = 2) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


READY = Message("active", "Unit is ready{details}")
INSTALLING = Message("maintenance", "Installing BIND")
COPYING = Message("maintenance", "Copying zones from {unit}: {done} of {total}")
PAUSED = Message("maintenance", "Paused; run resume to undo")
DRAINED = Message("maintenance", "Drained, safe to remove; run resume to undo")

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
TOO_FEW = Message("blocked", "No service IP left for this unit ({count}); add one to service-ips")
IN_USE = Message("blocked", "{address} is in use by {mac}; free it or change service-ips")
NOT_ANSWERING = Message(
    "blocked", "{address} is up but does not answer; check the firewall and named's log"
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
    waits.CatchingUp: "the zones that this unit has missed",
    waits.Unseeded: "{unit} to get its zones",
    waits.NextPlan: "the leader to plan",
    waits.MissingReport: "{unit} to report",
    waits.Take: "{unit} to take {address}",
    waits.Release: "{unit} to release {address}",
    pacemaker.NoCluster: "hacluster to bring this unit into a cluster; {hint}",
    pacemaker.Unapplied: "hacluster to apply {what}; {hint}",
    pacemaker.Starting: "Pacemaker to run {address} on a healthy unit",
}
# These waits do not end by themselves.
BLOCKING_WAITS: dict[type[waits.Wait], str] = {
    pacemaker.NoQuorum: "Pacemaker has no quorum here; bring units back, or remove the ha"
    " relation",
    pacemaker.InRing: "corosync uses service IP {address}; remove the ha relation, reboot the"
    " units in turn, and relate again",
}
# For the results of actions.
MANAGER_MOVES_ALL = "Pacemaker to move the addresses"
MANAGER_NEEDS_UNIT = "a healthy unit for Pacemaker to move {addresses} to"

APP_IDLE = Message("active", "Ready, no service IPs{notes}")
APP_SERVING = Message("active", "{summary}{notes}")
APP_WAITING = Message("waiting", "{summary}; waiting for {what}")
APP_STUCK = Message("blocked", "{summary}; not {addresses}: see {unit}")
APP_UNPLACED = Message("blocked", "{summary}; no ready unit fits {addresses}: add or fix one")

OPEN_RESOLVER = "; open resolver, set allowed_recursion_nets"
NO_EXPORTER = "; an exporter is missing, see debug-log"
STAGED = "; change staged, run apply-service-ips"


def of_wait(wait: waits.Wait) -> ops.StatusBase:
    if type(wait) in BLOCKING_WAITS:
        return Message("blocked", BLOCKING_WAITS[type(wait)])(**_values(wait))
    return Message("waiting", WAITING_FOR + WAITS[type(wait)])(**_values(wait))


def describe(wait: waits.Wait) -> str:
    """Return the words that follow "waiting for"."""
    return (WAITS | BLOCKING_WAITS)[type(wait)].format(**_values(wait))


def _values(wait: waits.Wait) -> dict[str, object]:
    values: dict[str, object] = dict(vars(wait))
    if isinstance(wait, pacemaker.NoCluster | pacemaker.Unapplied):
        wrong_count = f"its cluster_count (default 3) must be {wait.cluster_count}"
        values["hint"] = wrong_count if wait.cluster_count else "see its status"
    if isinstance(wait, pacemaker.Unapplied):
        values["what"] = few(wait.addresses) or "its configuration"
    return values
