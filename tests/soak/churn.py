"""Have Designate create and delete zones on a lossy network. Nothing may alarm or move."""

import random
import re
import time

import jubilant

from support.service import APP, A, B, C, Service, eventually

LOSS = "1%"
_SECONDS_BETWEEN_CHANGES, _MOST_ZONES = 5, 30
_ALARM = re.compile(r"Status of .* is now (?!active)|juju-log (Took|Released|Plan) ")


def churn(minutes, seed, base, say, why_stop):
    """Return a line that sums the run up, or raise AssertionError."""
    with jubilant.temp_model(config={"default-base": base} if base else None) as juju:
        service = Service(juju)
        service.deploy(3, A, B, C)
        service.add_designate()
        service.wait_until_served(300)
        owners, earlier = service.owners(A, B, C), len(_log(service))
        for unit in service.units():
            service.lab("drop", unit, LOSS)
        say(f"churn: in the model {juju.model}")

        dice, zones, deleted, began = random.Random(seed), {}, [], time.monotonic()
        while time.monotonic() < began + 60 * minutes and not why_stop():
            if dice.random() < len(zones) / _MOST_ZONES:
                deleted.append(dice.choice(sorted(zones)))
                service.designate_api("DELETE", f"/zones/{zones.pop(deleted[-1])}")
            else:
                name = f"z{len(zones) + len(deleted)}.test."
                made = service.designate_api("POST", "/zones", name=name, email="a@example.org")
                zones[name] = made["id"]
            alarms = [line for line in _log(service)[earlier:] if _ALARM.search(line)]
            assert not alarms, alarms
            time.sleep(_SECONDS_BETWEEN_CHANGES)
        took = (time.monotonic() - began) / 60

        for unit in service.units():
            service.lab("drop", unit, "off")
        assert service.owners(A, B, C) == owners
        for unit in service.units():
            _await_zones(service, unit, zones.keys())
        journals = (service.shell(unit, f"journalctl -t {APP}") for unit in service.units())
        copies = sum(journal.count("did not serve them") for journal in journals)
    return (
        f"{took:.0f} minutes with {LOSS} of packets lost, {len(zones) + len(deleted)} zones"
        f" created, {len(deleted)} deleted, {copies} repairs from a peer, no alarm, no move"
    )


def _log(service):
    lines = service.log("--level=INFO").splitlines()
    return [line for line in lines if line.startswith(f"unit-{APP}-")]


def _await_zones(service, unit, wanted):
    try:
        eventually(lambda: _zones_of(service, unit) == wanted, 120)
    except AssertionError:
        wrong = sorted(_zones_of(service, unit) ^ wanted)
        story = service.shell(unit, f"journalctl | grep -F {wrong[0][:-1]} | tail -n 30")
        raise AssertionError(f"{unit} is wrong about {wrong}:\n{story}") from None


def _zones_of(service, unit):
    listed = service.shell(unit, "named-nzd2nzf /var/cache/bind/_default.nzd")
    return {f"{name}." for name in re.findall(r'^zone "([^"]+)"', listed, re.M)}
