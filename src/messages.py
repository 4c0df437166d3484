"""The catalogue of status messages. docs/statuses.md lists each with its remedy."""

from collections.abc import Sequence
from dataclasses import dataclass

import ops

from service_ips.fit import Reason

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
MISFIT = {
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
MUTE = Message(
    "blocked", "{address} is up but does not answer; check the firewall and named's log"
)
NAMED_DOWN = Message("blocked", "named is not answering; see its log, then run restart-services")
HOST_ERROR = Message("blocked", "{error}; mend that, and the charm retries")
ARP_RESTRICTED = Message("blocked", "{setting} silences service IPs; set it to 0 with sysctl")
NO_FRONTEND = Message(
    "blocked", "The dns-frontend interface has no address; check its link and DHCP"
)
CANNOT_DRAIN = Message("blocked", "No other ready unit fits {address}; add a unit or run resume")
LACKS_HACLUSTER = Message("blocked", "service-ips-mode is hacluster; integrate with hacluster")
IN_RING = Message(
    "blocked",
    "corosync uses service IP {address}; remove the ha relation, reboot the units in turn, and"
    " relate again",
)
NO_SOURCE = Message(
    "blocked",
    "No unit is left to copy zones from; bring one back, or refill from Designate and run"
    " skip-seeding",
)
COPY_FAILED = Message("blocked", "Cannot copy zones from {unit}: {error}; fix this")
ZONE_MISSED = Message(
    "blocked", "Cannot copy zone {zones}: {reason}; add it with rndc, or delete it on the peers"
)
LAST_COPY = Message(
    "blocked", "Drained, but no live peer has the zones; add a unit before you remove this one"
)
NO_QUORUM = Message(
    "blocked", "Pacemaker has no quorum here; bring units back, or remove the ha relation"
)
TOO_NEW = Message("blocked", "Peer data is from a newer charm; refresh to that revision or later")

NO_BINDING = Message("waiting", "Waiting for Juju to give an address for dns-frontend")
NO_OFFER = Message("waiting", "Waiting for a peer to offer its zones")
CATCHING_UP = Message("waiting", "Waiting for the zones that this unit has missed")
UNSEEDED = Message("waiting", "Waiting for {unit} to get its zones")
NO_PLAN = Message("waiting", "Waiting for the leader to plan")
UNHEARD = Message("waiting", "Waiting for {unit} to report")
TAKING = Message("waiting", "Waiting for {unit} to take {address}")
RELEASING = Message("waiting", "Waiting for {unit} to release {address}")
NO_CLUSTER = Message("waiting", "Waiting for hacluster to bring this unit into a cluster; {hint}")
UNAPPLIED = Message("waiting", "Waiting for hacluster to apply {what}; {hint}")
STARTING = Message("waiting", "Waiting for Pacemaker to run {address} on a healthy unit")

APP_IDLE = Message("active", "Ready, no service IPs{notes}")
APP_SERVING = Message("active", "{summary}{notes}")
APP_WAITING = Message("waiting", "{summary}; waiting for {what}")
APP_STUCK = Message("blocked", "{summary}; not {addresses}: see {unit}")
APP_HOMELESS = Message("blocked", "{summary}; no ready unit fits {addresses}: add or mend one")

OPEN_RESOLVER = "; open resolver, set allowed_recursion_nets"
NO_EXPORTER = "; an exporter is missing, see debug-log"
STAGED = "; change staged, run apply-service-ips"
