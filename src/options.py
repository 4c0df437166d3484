"""The charm's service IP options, parsed."""

from collections.abc import Mapping
from dataclasses import dataclass

from service_ips.parsing import BadValue, Listing, parse, quote


@dataclass(frozen=True)
class Options:
    # None when any of these options is bad, so that a bad value changes nothing.
    listing: Listing | None = None
    manual: bool = False
    error: str | None = None

    @property
    def listed_id(self) -> str | None:
        return self.listing.id if self.listing else None


def read(config: Mapping[str, object]) -> Options:
    try:
        rollout = _choice(config, "service-ips-rollout", "auto", "manual")
        return Options(_listing(config), manual=rollout == "manual")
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
    choice = value.strip().lower() or choices[0]
    if choice not in choices:
        raise BadValue(f"{name}: {quote(value)} is unknown; use {' or '.join(choices)}")
    return choice
