"""The charm's options, parsed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from designate_bind.modes import managers
from designate_bind.named import bind_options
from designate_bind.named.bind_options import BindOptions, SecretReader, SecretUnreadable
from designate_bind.plan.address_list import AddressList, parse
from designate_bind.plan.lists import BadValue, quote
from designate_bind.plan.policy import Policy
from designate_bind.plan.staging import Request


@dataclass(frozen=True)
class Config:
    """The options in two groups. A bad value voids its own group, and gives that group's error."""

    request: Request
    request_error: str | None
    bind: BindOptions | None
    bind_error: str | None
    # The chosen mode, if its failover manager is not related.
    unavailable_mode: str | None
    awaits_secret: bool = False


def read(
    config: Mapping[str, object],
    available_mode: str = Policy.mode,
    read_secret: SecretReader = lambda _: None,
) -> Config:
    """Parse the options. `available_mode` is that of the related failover manager, if any."""
    request, request_error, unavailable_mode = Request(), None, None
    try:
        rollout = _choice(config, "service-ips-rollout", "auto", "manual")
        chosen = _choice(config, "service-ips-mode", "auto", *managers.BY_MODE)
        mode = available_mode if chosen == "auto" else chosen
        request = Request(_address_list(config, mode), rollout == "manual", mode)
        if mode != available_mode and managers.BY_MODE[mode].needs_relation:
            request, unavailable_mode = replace(request, mode=None), mode
    except BadValue as error:
        request_error = str(error)
    try:
        bind = bind_options.read(config, read_secret)
    except BadValue as error:
        awaits_secret = isinstance(error, SecretUnreadable)
        return Config(request, request_error, None, str(error), unavailable_mode, awaits_secret)
    return Config(request, request_error, bind, None, unavailable_mode)


def _address_list(config: Mapping[str, object], mode: str) -> AddressList:
    ours, theirs = _parse(config, "service-ips"), _parse(config, "service_ips")
    if ours.entries and theirs.entries and ours.id != theirs.id:
        raise BadValue("service-ips and service_ips are set to different lists; empty one of them")
    listed, most = ours if ours.entries else theirs, managers.BY_MODE[mode].policy.max_addresses
    if len(listed.entries) > most:
        raise BadValue(
            f"service-ips: {mode} takes {most} addresses, not {len(listed.entries)};"
            f" list fewer or set service-ips-mode={Policy.mode}"
        )
    return listed


def _parse(config: Mapping[str, object], name: str) -> AddressList:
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
