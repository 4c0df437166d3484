"""What must hold once the faults have lifted and the hooks have run."""

import ipaddress
import time

from soak.wanted import name

# The charm promises a retry within a minute. The rest is for a busy machine.
PATIENCE = 150
# A new leader of hacluster applies nothing until the charm asks again, every three minutes.
_HACLUSTER_RETRY = 180
_SECONDS_BETWEEN_TICKS = 2
_TOO_FEW = [f"blocked: No {family}service IP left" for family in ("", "IPv4 ", "IPv6 ")]


def reach(site, wanted, patience=PATIENCE):
    patience += _HACLUSTER_RETRY * wanted.hacluster
    deadline, next_tick = time.monotonic() + patience, 0
    while True:
        site.lab("settle", "--timeout", "300")  # fails on a hook in error
        if not (problem := next(problems(site, wanted), None)):
            return
        assert time.monotonic() < deadline, f"{problem}, {patience} s after the faults lifted"
        if time.monotonic() >= next_tick:
            site.hurry_timers(wanted.units)
            next_tick = time.monotonic() + _SECONDS_BETWEEN_TICKS
        time.sleep(0.3)


def problems(site, wanted):
    """The cheapest checks come first."""
    yield from _holdings(site.snapshot()["hosts"], wanted)
    yield from _statuses(site, wanted)
    for address in site.dark(wanted.in_force):
        yield f"{address} does not answer"
    for unit in map(name, wanted.units):
        shown = site.shell(unit, "ip -4 address show dynamic; ip route show default")
        if "inet " not in shown or "default via" not in shown:
            yield f"{unit} lacks its lease or its default route"


def _holdings(hosts, wanted):
    units = set(map(name, wanted.units))
    if hosts.keys() != units:
        yield f"the running hosts are {sorted(hosts)}, not {sorted(units)}"
    held = {unit: set().union(*host["readings"]) for unit, host in hosts.items()}
    for address in wanted.in_force:
        holders = [unit for unit in held if address in held[unit]]
        if wanted.mode == "bgp":
            if set(holders) != set(map(name, wanted.working)):
                yield f"{address} is held by {holders}, and not by just the working units"
        elif len(holders) != 1:
            yield f"{address} is held by {holders or 'nobody'}"
        elif holders[0] in map(name, wanted.resting):
            yield f"{address} is on {holders[0]}, which is drained or paused"
    for unit, host in hosts.items():
        lease = host["own-address"]
        own = {lease, str(ipaddress.ip_address(f"2001:db8::{lease.rpartition('.')[2]}"))}
        for address in sorted(own - held[unit]):
            yield f"{unit} lacks its own address {address}"
        for address in sorted(held[unit] - own - set(wanted.in_force)):
            yield f"{unit} holds {address}, which is not listed"


def _statuses(site, wanted):
    for unit, shown in site.units().items():
        status = f"{shown.workload_status.current}: {shown.workload_status.message}"
        if unit in map(name, wanted.resting):
            expected = ("maintenance: Drained", "maintenance: Paused")
        elif wanted.bad_list:
            expected = ("blocked: service-ips: ",)
        else:
            expected = ("active: ", *_TOO_FEW)
        if not status.startswith(expected):
            yield f"{unit} is {status}"
