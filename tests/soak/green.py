"""Whenever the status has been green for 60 s, every address serves every zone.

No status can know of a fault at once. So the 60 s begin again with each thing that the soak does,
but not for an address that has been wrong since before that.
"""

import json
import math
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

GREEN_SECONDS = 60
INTERVAL = 2
# How many seconds to give a status to turn green, as it does after a failover.
_TURNS_GREEN = 40
# A zone stays in the check for a while after its deletion, in case it comes back.
_DELETED_ZONES = 5
_ASKER = Path(__file__).with_name("ask_serials.py")


class Rule:
    """Judges a series of looks at the status and the answers."""

    def __init__(self):
        # Since when the soak has done nothing. Infinite while it is busy.
        self.calm_since = math.inf
        self._green_since = math.inf
        self._wrong_since = {}
        # The looks after 60 s of green, and those of them after 60 s of calm too.
        self.checks = self.calm_checks = 0
        # The most seconds for which an answer was wrong under a green status.
        self.longest_wrong = 0

    def breaches(self, is_green, wrong, now):
        """`wrong` has a complaint for each pair of an address and a zone that is not served."""
        self._green_since = min(self._green_since, now) if is_green else math.inf
        self._wrong_since = {pair: self._wrong_since.get(pair, now) for pair in wrong}
        self.checks += now - self._green_since >= GREEN_SECONDS
        self.calm_checks += now - max(self._green_since, self.calm_since) >= GREEN_SECONDS
        found = []
        for pair, since in self._wrong_since.items():
            self.longest_wrong = max(self.longest_wrong, now - max(self._green_since, since))
            if now - max(self._green_since, min(since, self.calm_since)) >= GREEN_SECONDS:
                found.append(f"{wrong[pair]}, after {GREEN_SECONDS} s of green status")
        return found


def wrong_answers(served, serials):
    """Compare what each address serves with the primary's serials."""
    wrong = {}
    for address, zones in served.items():
        for zone, serial in serials.items():
            if zone not in zones:
                wrong[address, zone] = f"{address} does not answer"
            elif zones[zone] is None and serial is not None:
                wrong[address, zone] = f"{address} lacks {zone}"
            elif zones[zone] is not None and serial is None:
                wrong[address, zone] = f"{address} serves the deleted {zone}"
            elif zones[zone] != serial:
                wrong[address, zone] = f"{address} has {zone} at {zones[zone]}, not {serial}"
    return wrong


class GreenWatcher(threading.Thread):
    def __init__(self, site, asker):
        super().__init__(daemon=True)
        self._site, self._asker, self._done = site, asker, threading.Event()
        self.rule, self.addresses = Rule(), ()
        # Each with when it was first seen.
        self._breaches = {}

    def run(self):
        while not self._done.wait(INTERVAL):
            # The time is from before the look and the status from after it, so a slow look
            # on a busy machine makes no fault seem longer than it was.
            now, wrong = time.monotonic(), self._look()
            for breach in self.rule.breaches(self._site.is_green(), wrong, now):
                self._breaches.setdefault(breach, time.strftime("%T", time.gmtime()))

    def _look(self):
        serials = self._site.designate.serials
        forgotten = [zone for zone in serials if serials[zone] is None][:-_DELETED_ZONES]
        serials = {zone: serials[zone] for zone in serials if zone not in forgotten}
        print(json.dumps([self.addresses, list(serials)]), file=self._asker.stdin, flush=True)
        return wrong_answers(json.loads(self._asker.stdout.readline()), serials)

    def linger(self):
        """Do nothing until the rule has been checked, unless the status will not stay green."""
        checks, began = self.rule.calm_checks, time.monotonic()
        self.rule.calm_since = began
        while self.rule.calm_checks == checks and self.is_alive():
            if time.monotonic() - began > _TURNS_GREEN and not self._site.is_green():
                break
            time.sleep(1)
        self.rule.calm_since = math.inf
        self._site.tally["calm green minutes"] += self.rule.calm_checks > checks

    def check(self):
        assert self.is_alive(), "the watcher of the green status has died"
        found, self._breaches = self._breaches, {}
        assert not found, "; ".join(f"{breach} (at {at})" for breach, at in list(found.items()))

    def stop(self):
        self._done.set()
        self.join()


@contextmanager
def watching(site):
    command = ["lab", "-m", site.juju.model, "client", "--", sys.executable, "-I", str(_ASKER)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as asker:
        watcher = GreenWatcher(site, asker)
        watcher.start()
        try:
            yield watcher
        finally:
            watcher.stop()
