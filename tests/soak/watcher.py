"""What must hold at every moment, checked twenty times a second from the hosts' kernels."""

import json
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress

INTERVAL = 0.05
BOOT_SECONDS = 10
# How long Pacemaker may take to heal a split, once the node is back on the network.
HEAL_SECONDS = 30
# How long keepalived may have an address on two units.
VRRP_SECONDS = 1


class Rules:
    """Judges a series of `lab snapshot`s."""

    def __init__(self, mode):
        self._mode = mode
        self._doubled_since = {}
        self._grants, self._resources = {}, {}
        # By boot: when it first had an address, and whether its unit was current by then.
        self._began = {}
        self._leased = set()
        self._last_cut_off = defaultdict(lambda: float("-inf"))
        # Units whose network the step itself disturbs, and addresses that it must never drop.
        self.disturbed, self.kept = set(), set()

    def breaches(self, snapshot, now):
        self._read_plan(snapshot["peer-data"].get("cluster", {}).get("plan", ""))
        holders, glimpsed = defaultdict(set), set()
        for unit, host in snapshot["hosts"].items():
            first, second = map(set, host["readings"])
            glimpsed |= first | second
            boot = (unit, host["boot"])
            if first:
                self._began.setdefault(boot, (now, host["current"]))
            if host["own-address"] in first | second:
                self._leased.add(boot)
            else:
                self._last_cut_off[unit] = now
                if host["current"] and boot in self._leased and unit not in self.disturbed:
                    yield f"{unit} lost its lease"
            for address in first & second:
                if not self._is_excused(unit, host, now):
                    holders[address].add(unit)
        doubled = (
            address for address, units in holders.items() if len(units) > 1 and self._mode != "bgp"
        )
        self._doubled_since = {a: self._doubled_since.get(a, now) for a in doubled}
        for address, since in self._doubled_since.items():
            grant, units = self._grants.get(address, {}), holders[address]
            if self._mode == "keepalived" and now - since < VRRP_SECONDS:
                continue
            moving = self._resources.get(address, {}).get("moving", ())
            if units not in ({grant.get("owner"), grant.get("giver")}, set(moving)):
                yield f"{address} is on {' and '.join(sorted(units))}, with the grant {grant}"
        for address in self.kept - glimpsed:
            yield f"{address} is on no unit"

    def _read_plan(self, text):
        """Units cannot act on a garbled plan, so the one before it stands."""
        with suppress(ValueError, KeyError, TypeError):
            plan = json.loads(text)
            self._grants, self._resources = plan["grants"], plan["cluster"]["resources"]

    def _is_excused(self, unit, host, now):
        began, was_current = self._began[unit, host["boot"]]
        booting = now - began < BOOT_SECONDS and self._rebooted(unit)
        # One owner is among current units. A machine that boots afterwards must still yield.
        departed = was_current and not host["current"]
        split = self._mode == "hacluster" and now - self._last_cut_off[unit] < HEAL_SECONDS
        return booting or departed or split

    def _rebooted(self, unit):
        return sum(name == unit for name, _ in self._began) > 1


class Watcher(threading.Thread):
    def __init__(self, site):
        super().__init__(daemon=True)
        self._site, self._done = site, threading.Event()
        self._lock = threading.Lock()
        self._rules = Rules(site.mode)
        # Each with when it was first and last seen.
        self._breaches = {}

    def expect(self, disturbed=(), kept=()):
        with self._lock:  # or a snapshot from before could be judged by these
            self._rules.disturbed, self._rules.kept = set(disturbed), set(kept)

    def run(self):
        while not self._done.wait(INTERVAL):
            with self._lock:
                for breach in self._rules.breaches(self._site.snapshot(), time.monotonic()):
                    now = time.time()
                    self._breaches.setdefault(breach, [now, now])[1] = now
                self._site.tally["snapshots"] += 1

    def check(self):
        assert self.is_alive(), "the watcher has died"
        with self._lock:
            found, self._breaches = self._breaches, {}
        assert not found, "; ".join(
            f"{breach} (at {time.strftime('%T', time.gmtime(first))} for {last - first:.2f} s)"
            for breach, (first, last) in found.items()
        )

    def stop(self):
        self._done.set()
        self.join()


@contextmanager
def watching(site):
    watcher = Watcher(site)
    watcher.start()
    try:
        yield watcher
    finally:
        watcher.stop()
