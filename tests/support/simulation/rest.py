"""The rules that must hold once hooks have stopped."""

from collections import Counter

from designate_bind.modes.pacemaker import crm
from designate_bind.plan.model import ip
from support.simulation.hooks import request_of
from support.simulation.safety import Violation


def check_despite_faults(model):
    """Check that every address answers which can, while machines are still off or broken."""
    plan, hosts, pacemaker = model.plan, model.hosts, model.hacluster.pacemaker
    if plan is None:
        return
    for unit in {u for report in model.reports.values() for u in report.evacuate} & hosts.keys():
        if not hosts[unit].powered and (grants := plan.granted_to(unit)):
            _fail(f"{unit} is evacuated, and still has {grants}")
    if plan.failover.mode:  # a unit that is not heard becomes no stand-by
        is_split = not all(host.hears_vrrp for host in hosts.values())
    else:
        is_split = not pacemaker.is_quorate
    for address in sorted(set(plan.active) - _check_anycast(model, plan)):
        # A unit with a full disk cannot write a new address to netplan.
        able = {unit for unit in _able(model, address) if hosts[unit].disk_works}
        if not able or address in model.strangers:
            continue
        is_going = crm.resource_name(address) in plan.failover.deleted
        if (address in plan.failover.resources or is_going) and is_split:
            continue
        grant = plan.grants.get(address)
        is_held_up = grant and not all(hosts[unit].powered for unit in grant.units)
        if is_held_up and (plan.fails_over or not _is_watched(model, grant)):
            continue  # this waits for the operator to evacuate the unit
        # keepalived may prefer a leaving unit, which then serves until its wait is over.
        leavers = model.network.leavers.values() if address in plan.failover.resources else ()
        serving = (*hosts.values(), *leavers)
        if not any(address in host.up and host.answers for host in serving):
            _fail(f"{address} is dark, and {able} could serve it")


def check(model):
    """Check the placement. Every machine must be on, and no disk full."""
    plan, holder = model.plan, {}
    for unit, host in model.hosts.items():
        for address in (host.held | host.up) - host.routed:
            if holder.setdefault(address, unit) != unit:
                _fail(f"{address} is on both {holder[address]} and {unit}")
    if plan.evacuated:
        _fail(f"{plan.evacuated} are back, and still count as evacuated")
    routed = _check_anycast(model, plan)
    able = {address: _able(model, address) for address in plan.active if address not in routed}
    for address, units in able.items():
        unit = holder.get(address)
        if units and not (unit in units and address in model.hosts[unit].up):
            _fail(f"{address} is not up on one of {units}; its holder is {unit}")
        if plan.target.get(address) in units - {unit}:
            _fail(f"{address} is on {unit}, and not at its home")
    # An old address stays while a new one waits for its units to be ready.
    held_up = any(_fitting(model, address) and not units for address, units in able.items())
    held_up |= bool(able) and not any(able.values())
    held_up |= not model.routers.announced >= routed.intersection(plan.active)
    # In bgp mode nothing else fails over, so no granted address can replace an anycast one.
    held_up |= plan.is_routed and (bool(able) if plan.fails_over else not all(able.values()))
    if extra := (holder.keys() | model.routers.announced) - set(
        plan.wanted if held_up else plan.active
    ):
        _fail(f"{extra} left behind")
    # A failover manager keeps the home of a unit that is not ready, for its return.
    is_whole = all(host.answers and not host.drained for host in model.hosts.values())
    if plan.staged is None and (is_whole or not plan.fails_over) and not plan.is_routed:
        for version in (4, 6):
            _check_even({a: u for a, u in able.items() if u and ip(a).version == version}, holder)
    _check_list(model, plan)
    _check_mode(model, plan, [address for address, units in able.items() if units])
    if is_whole and not held_up and (waits := list(model.deployment().waits())):
        _fail(f"the status waits for {waits}")


def _check_anycast(model, plan):
    """Check who announces each anycast address, and return those addresses."""
    routed = set(plan.failover.resources if plan.is_routed else ())
    for address in routed:
        hosts = [h for h in model.hosts.values() if h.answers and not h.fits(address)]
        able = {host.unit for host in hosts if host.has_session}
        willing = {unit for unit in able if not model.hosts[unit].drained}
        found = {unit for unit, bgp in model.routers.found.items() if address in bgp.announced}
        if found != (willing or able):
            _fail(f"{address} is announced by {found}, and not by {willing or able}")
    return routed


def _is_watched(model, grant):
    """Return whether the leader shares a subnet with each dead unit of the grant."""
    dead = {unit for unit in grant.units if not model.hosts[unit].powered}
    return dead <= set(model.network.peers_off(model.hosts[model.leader])) & model.reports.keys()


def _fail(text):
    raise Violation(f"Rest: {text}")


def _fitting(model, address):
    return {unit for unit, host in model.hosts.items() if host.fits(address)}


def _able(model, address):
    hosts = model.hosts
    return {u for u in _fitting(model, address) if hosts[u].answers and not hosts[u].drained}


def _check_list(model, plan):
    listed = request_of(model.options).addresses
    if listed is None or (request_of(model.options).is_routed and not plan.is_routed):
        return  # the list waits for its mode, which has a check of its own
    wanted = plan.staged if model.options.manual and plan.staged is not None else plan.active
    if _is_valid(model) and wanted != listed.addresses:
        _fail(f"{wanted} stands for the list {listed.addresses}")


def _is_valid(model):
    request, plan = request_of(model.options), model.plan
    listed, routed = request.addresses.addresses, plan.failover.resources if plan.is_routed else ()
    if request.is_routed:
        return not any(_fitting(model, address) for address in listed)
    return all(_fitting(model, address) and address not in routed for address in listed)


def _check_mode(model, plan, servable):
    """Check that the chosen manager has every address that it should, and no other has any."""
    mode, pacemaker = request_of(model.options).mode, model.hacluster.pacemaker
    if mode is None:
        return  # the options are bad, so the mode is to stay as it was
    if (mode == "bgp") != plan.is_routed:
        if plan.is_routed:
            is_due = not plan.retiring and plan.staged is None
        else:
            is_due = set(servable) >= plan.failover.resources.keys()
        if is_due and _is_valid(model):
            _fail(f"the switch to {mode} has stopped")
        return
    if not plan.is_routed and model.routers.found:
        _fail(f"{set(model.routers.found)} still run BIRD")
    if mode != "hacluster" and pacemaker.running.keys() - set(servable):
        return  # the switch waits for the unit that has the address to be ready
    if mode != "hacluster" and pacemaker.names:
        _fail(f"Pacemaker still has {pacemaker.names}")
    for address in plan.active:
        runners = {u for u, s in model.keepalived.settings.items() if address in s.addresses}
        runners &= model.hosts.keys()
        fitting = _fitting(model, address)
        expected = fitting if mode == "keepalived" and len(fitting) > 1 else set()
        if runners != expected and (address in servable or mode != "keepalived"):
            _fail(f"keepalived has {address} on {runners}, and not on {expected}")
        is_pacemakers = pacemaker.running.get(address) and address not in plan.grants
        if mode == "hacluster" and address in servable and not is_pacemakers:
            _fail(f"Pacemaker has not taken {address} over")


def _check_even(able, holder):
    """Check that no chain of moves leads from a unit to one that has two fewer."""
    load = Counter(holder[address] for address in able)
    for start in load:
        reached, frontier = {start}, [start]
        while frontier:
            unit = frontier.pop()
            onward = {u for a, units in able.items() if holder[a] == unit for u in units} - reached
            reached |= onward
            frontier += onward
        if any(load[unit] < load[start] - 1 for unit in reached):
            _fail(f"the load is uneven: {dict(load)}")
