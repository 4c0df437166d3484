"""From a seed to its steps. Nothing here looks at a model, so a seed always gives the same."""

import itertools
import random
from dataclasses import dataclass, replace

from soak import changes, faults
from soak.designate import ZoneChange
from soak.wanted import FIRST_ZONES, Wanted, in_mode

POOL = (
    *(f"192.0.2.{host}" for host in (10, 15, 20, 30, 40, 50, 60)),
    *(f"2001:db8::{host}" for host in ("53", "5353", "a")),
)
MOST_ADDRESSES, MOST_UNITS, MOST_ZONES = 6, 4, 8
# The lab never hands a lease out twice.
LAST_UNIT = 140
UNREADABLE = ("192.0.2.300", "2001:db8:::1", "ns1.example.org", "192.0.2.20-10")
MISFITS = ("203.0.113.5", "2001:db8:1::53", "192.0.2.1", "192.0.2.255", "192.0.2.0")
# "." is the charm's own directory.
DISK = ("/etc/netplan", "/var/lib/designate-bind", "/etc/bind", ".")
FULL = (DISK, DISK, *((place,) for place in DISK[:3]), ("/run/designate-bind",))
UNTIL_QUIET = 60
# About how many processes a new machine has started as its install hook begins, and as it ends.
INSTALL_PROCESSES = (80, 700)


@dataclass(frozen=True)
class Step:
    change: changes.Change
    # On before the change begins.
    under: tuple[faults.Fault, ...] = ()
    # Strikes `delay` seconds after the change has begun.
    then: faults.Fault | None = None
    delay: float = 0
    # The faults lift when no hook is due, or after this many seconds.
    lasting: float = UNTIL_QUIET
    # Comes while the faults are on and the change is under way.
    zone: ZoneChange | None = None
    # When to do nothing for a minute of green status: "under the faults", "afterwards" or never.
    linger: str = ""

    @property
    def faults(self):
        return (*self.under, self.then) if self.then else self.under


def steps(seed, mode):
    """An endless series."""
    dice, wanted = random.Random(f"{seed} {mode}"), Wanted.at_first(mode)
    for zone in _zone_changes(dice):
        step = replace(_step(dice, wanted), zone=zone)
        wanted = step.change.after(wanted)
        yield replace(step, linger=_linger(dice, step, wanted))


def _zone_changes(dice):
    """An endless series, with None for a step that leaves the zones alone."""
    zones = list(FIRST_ZONES)
    for number in itertools.count(len(zones)):
        old = dice.choice(zones)
        change = _weighted(
            dice,
            (3, None),
            (3 * (len(zones) < MOST_ZONES), ZoneChange("create", f"z{number}.test")),
            (3, ZoneChange("change", old)),
            (2 * (len(zones) > 2), ZoneChange("delete", old)),
        )
        if change and change.verb == "create":
            zones.append(change.zone)
        elif change and change.verb == "delete":
            zones.remove(old)
        yield change


def _linger(dice, step, wanted):
    """Linger most often where a unit has been away, since it may have missed something."""
    if wanted.bad_list or not wanted.in_force:
        return ""
    is_away = any(isinstance(f, faults.PullPlug | faults.FlapLink) for f in step.faults)
    is_back = step.change == changes.AddUnit() or getattr(step.change, "action", "") == "resume"
    may_last = is_away and faults.StopDhcp() not in step.faults and step.lasting == UNTIL_QUIET
    return _weighted(
        dice,
        (30, ""),
        (8 * may_last, "under the faults"),
        (8 if step.zone and (is_away or is_back) else 1, "afterwards"),
    )


def _weighted(dice, *options):
    weights, values = zip(*options, strict=True)
    return dice.choices(values, weights)[0]


def _step(dice, wanted):
    change = _change(dice, wanted)
    if change == changes.AddUnit() and not wanted.hacluster and dice.random() < 0.4:
        strike = dice.choice((faults.KillHook, faults.PullPlugInInstall))
        return Step(change, then=strike(wanted.next_unit, dice.randrange(*INSTALL_PROCESSES)))
    fault = _fault(dice, wanted, change)
    if fault is None:
        return Step(change)
    lasting = dice.choice((1, 3, UNTIL_QUIET, UNTIL_QUIET))
    under, unit = (), getattr(fault, "unit", None)
    if not isinstance(fault, faults.StopDhcp | faults.KillHook):
        bystanders = [other for other in wanted.units if other != unit]
        killing = faults.KillHook(dice.choice(bystanders), dice.randrange(5, 120))
        under = _weighted(dice, (8, ()), (1, (faults.StopDhcp(),)), (1, (killing,)))
    if faults.StopDhcp() in (*under, fault) and (fault.cuts_off or change == changes.AddUnit()):
        lasting = min(lasting, 3)  # a host with no lease asks less and less often

    # A unit that is off can run no action, and one that is leaving may be gone in a moment.
    is_subject = unit is not None and unit == getattr(change, "unit", None)
    must_follow = is_subject and isinstance(fault, faults.PullPlug)
    must_lead = isinstance(fault, faults.KillHook) or isinstance(change, changes.RemoveUnit)
    if must_follow or (not must_lead and dice.random() < 0.5):
        return Step(change, under, fault, round(dice.uniform(0, 2), 1), lasting)
    return Step(change, (*under, fault), lasting=lasting)


def _change(dice, wanted):
    units, working = wanted.units, wanted.working
    # One unit always stays at work, and a cluster keeps its quorum through a pulled plug.
    spare = dice.choice([unit for unit in units if working != [unit]])
    can_add = len(units) < MOST_UNITS and wanted.next_unit <= LAST_UNIT
    can_remove = len(units) > (3 if wanted.hacluster else 2)
    addresses = _edited(dice, wanted.in_force, wanted.mode)
    resting, misfits = sorted(wanted.resting), MISFITS[2:] if wanted.mode == "bgp" else MISFITS
    return _weighted(
        dice,
        (40, changes.Edit(addresses)),
        (5, changes.UnreadableEdit(addresses, dice.choice(UNREADABLE))),
        (5, changes.MisfitEdit(addresses, dice.choice(misfits))),
        (4, changes.EditBindOption(f"192.0.2.0/24;2001:db8::/64;10.{dice.randrange(256)}.0.0/16")),
        (5, changes.Nothing()),
        (7, changes.Action(spare, "drain")),
        (4, changes.Action(spare, "pause")),
        (15 * len(resting), changes.Action(dice.choice(resting or units), "resume")),
        (7 * can_add, changes.AddUnit()),
        (4 * can_remove, changes.RemoveUnit(spare)),
        (2 * can_remove, changes.ForceOutRunning(spare)),
        (3 * can_remove, changes.ForceOutDead(spare)),
    )


def _edited(dice, listed, mode):
    old = dice.sample(listed, len(listed))
    unused = [each for address in POOL if (each := in_mode(address, mode)) not in listed]
    new = dice.sample(unused, len(unused))
    edited = _weighted(
        dice,
        (10, old + new[:1]),
        (2, old + new[:3]),
        (8, old[1:] or new[:2]),
        (8, old[1:] + new[:1]),
        (2, new[:3]),
        (1, old),
        (1, []),
    )
    return tuple(edited[:MOST_ADDRESSES])


def _fault(dice, wanted, change):
    staying = dice.choice([unit for unit in wanted.units if unit in change.after(wanted).units])
    by_force = isinstance(change, changes.ForceOutRunning | changes.ForceOutDead)
    anyone = staying if by_force else dice.choice(wanted.units)
    # Pacemaker does nothing while a unit joins, nor without the quorum that a second loss costs.
    fragile = wanted.hacluster and isinstance(change, changes.AddUnit | changes.RemoveUnit)
    applying = dice.choice(sorted(faults.NETPLAN_APPLIES))
    garbling = dice.choice(sorted(faults.GARBLINGS))
    return _weighted(
        dice,
        (8, None),
        (12 * (not fragile), faults.PullPlug(staying)),
        (7 * (not fragile), faults.FlapLink(staying)),
        (5 * (not fragile), faults.BlinkLink(staying)),
        (8 * (not fragile), faults.RestartNetworkd(staying)),
        (5, faults.EditNetplan(staying, dice.choice(sorted(faults.NETPLAN_EDITS)))),
        (9 * (not fragile), faults.ApplyNetplan(staying, applying)),
        (3 * (not fragile), faults.ShareLoopback(staying)),
        (5, faults.StopDhcp()),
        (10, faults.Elect(staying)),
        (16, faults.KillHook(anyone, dice.randrange(5, 120))),
        (4, faults.LoseCommit(staying)),
        (14, faults.FillDisk(anyone, dice.choice(FULL))),
        (5, faults.GarblePlan(garbling)),
        (5, faults.GarbleReport(staying, garbling)),
        (2, faults.GarbleKeys(garbling)),
        (3, faults.NewerPlan()),
        (3, faults.NewerReport(staying)),
    )
