"""The charm's service IP options, parsed."""

from collections.abc import Mapping
from dataclasses import dataclass

from service_ips.lists import BadValue, quote
from service_ips.parsing import Listing, parse

MAX_UNDER_PACEMAKER = 16


@dataclass(frozen=True)
class Options:
    # None when any of these options is bad, so that a bad value changes nothing.
    listing: Listing | None = None
    manual: bool = False
    # Whether the addresses are to go to Pacemaker; None when the options are bad.
    hacluster: bool | None = None
    lacks_hacluster: bool = False
    error: str | None = None

    @property
    def listed_id(self) -> str | None:
        return self.listing.id if self.listing else None


def read(config: Mapping[str, object], related: bool = False) -> Options:
    try:
        rollout = _choice(config, "service-ips-rollout", "auto", "manual")
        mode = _choice(config, "service-ips-mode", "auto", "netplan", "hacluster")
        listing, hacluster = _listing(config), related and mode != "netplan"
        if (hacluster or mode == "hacluster") and len(listing.entries) > MAX_UNDER_PACEMAKER:
            raise BadValue(
                f"service-ips: hacluster takes {MAX_UNDER_PACEMAKER} addresses, not"
                f" {len(listing.entries)}; list fewer or set service-ips-mode=netplan"
            )
        return Options(
            listing, rollout == "manual", hacluster, mode == "hacluster" and not related
        )
    except BadValue as error:
        return Options(error=str(error))


def _listing(config: Mapping[str, object]) -> Listing:
    ours, theirs = _parse(config, "service-ips"), _parse(config, "service_ips")
    if ours.entries and theirs.entries and ours.id != theirs.id:
        raise BadValue("service-ips and service_ips are set to different lists; empty one of them")
    return ours if ours.entries else theirs


def _parse(config: Mapping[str, object], name: str) -> Listing:
    try:
        return parse(str(config.get(name, "")))
    except BadValue as error:
        raise BadValue(f"{name}: {error}") from None


def _choice(config: Mapping[str, object], name: str, *choices: str) -> str:
    value = str(config.get(name, ""))
    choice = value.strip().strip("\"'").lower() or choices[0]
    if choice not in choices:
        raise BadValue(f"{name}: {quote(value)} is unknown; use {' or '.join(choices)}")
    return choice
