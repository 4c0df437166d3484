"""The charm's options, parsed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from designate_bind.modes import managers
from designate_bind.modes.base import Manager
from designate_bind.named import bind_options
from designate_bind.named.bind_options import BindOptions
from designate_bind.plan.address_list import AddressList, parse
from designate_bind.plan.lists import BadValue, quote, read_option
from designate_bind.plan.policy import Policy
from designate_bind.plan.secret_option import SecretReader, SecretUnreadable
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
    # The chosen mode's manager, with its own options.
    manager: Manager | None = None


def read(
    config: Mapping[str, object],
    available_mode: str = Policy.mode,
    read_secret: SecretReader = lambda _: None,
) -> Config:
    """Parse the options. `available_mode` is that of the related failover manager, if any."""
    request, manager, unavailable_mode = Request(), None, None
    bind = request_error = bind_error = None
    try:
        chosen = _choice(config, "service-ips-mode", "auto", *managers.BY_MODE)
        mode = available_mode if chosen == "auto" else chosen
        # First, because a new unit needs the mode's options to serve the last good list.
        manager = managers.BY_MODE[mode].with_options(config, read_secret)
        rollout = _choice(config, "service-ips-rollout", "auto", "manual")
        listed = _address_list(config, mode)
        request = Request(listed, rollout == "manual", mode, manager.policy.is_routed)
        if mode != available_mode and manager.needs_relation:
            request, unavailable_mode = replace(request, mode=None), mode
    except BadValue as error:
        request_error = error
    try:
        bind = bind_options.read(config, read_secret)
    except BadValue as error:
        bind_error = error
    return Config(
        request=request,
        request_error=str(request_error) if request_error else None,
        bind=bind,
        bind_error=str(bind_error) if bind_error else None,
        unavailable_mode=unavailable_mode,
        awaits_secret=any(isinstance(e, SecretUnreadable) for e in (request_error, bind_error)),
        manager=manager,
    )


def _address_list(config: Mapping[str, object], mode: str) -> AddressList:
    ours, theirs = (read_option(config, name, parse) for name in ("service-ips", "service_ips"))
    if ours.entries and theirs.entries and ours.id != theirs.id:
        raise BadValue("service-ips and service_ips are set to different lists; empty one of them")
    listed, most = ours if ours.entries else theirs, managers.BY_MODE[mode].policy.max_addresses
    if len(listed.entries) > most:
        raise BadValue(
            f"service-ips: {mode} takes {most} addresses, not {len(listed.entries)};"
            f" list fewer or set service-ips-mode={Policy.mode}"
        )
    return listed


def _choice(config: Mapping[str, object], name: str, *choices: str) -> str:
    value = str(config.get(name, ""))
    choice = value.strip().strip("\"'").lower() or choices[0]
    if choice not in choices:
        raise BadValue(f"{name}: {quote(value)} is unknown; use {' or '.join(choices)}")
    return choice
