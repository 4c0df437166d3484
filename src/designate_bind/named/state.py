"""How named is configured, as the later steps of a hook need to know it."""

from dataclasses import dataclass

from designate_bind.named.rotation import Keys
from designate_bind.plan.model import Address


@dataclass(frozen=True, kw_only=True)
class NameServer:
    designate_hosts: tuple[str, ...] = ()
    has_peers_key: bool = False
    open_resolver: bool = False
    # Which option named has refused, if the last good options are in use for that reason.
    refused_option: str | None = None
    # An option and the TSIG key that it names, if no file on this machine defines the key.
    undefined_key: tuple[str, str] | None = None
    # Until when to wait for a working unit of Designate that has not joined this unit (Unix time).
    next_check: int | None = None
    # The keys that named has loaded, or will load when it starts.
    keys: Keys | None = None
    secondaries: tuple[Address, ...] = ()
    catalog: str = ""
    # The service IPs on which named admits Designate's commands.
    controls: tuple[Address, ...] = ()

    @property
    def awaits_designate(self) -> bool:
        return self.next_check is not None
