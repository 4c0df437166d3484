"""Play steps on a model. A failed check raises AssertionError."""

import json
import time
from contextlib import ExitStack, contextmanager

from soak import faults, green, rest
from soak.model import deployed
from soak.schedule import UNTIL_QUIET
from soak.wanted import Wanted, name
from soak.watcher import watching
from support.service import eventually


class Player:
    def __init__(self, site, watcher, green_watcher, wanted):
        self.site, self.watcher, self.green, self.wanted = site, watcher, green_watcher, wanted

    def play(self, step):
        site, change, before = self.site, step.change, self.wanted
        self.wanted = change.after(before)
        staying = set(before.in_force) & set(self.wanted.in_force)
        cut_off = [name(fault.unit) for fault in step.faults if fault.cuts_off]
        # A failover manager may take an address down a moment before it is up elsewhere.
        seamless = not (cut_off or change.darkens or before.fails_over)
        self.watcher.expect(disturbed=cut_off, kept=staying if seamless else ())
        self.green.addresses = sorted(staying)

        failed_before = self._failed_hooks()
        with ExitStack() as lifting:
            for fault in step.under:
                lifting.enter_context(fault.on(site))
            refusal = change.begin(site)
            if step.then:
                time.sleep(step.delay)
                lifting.enter_context(step.then.on(site))
            if step.zone:
                site.designate.play(step.zone)
            if step.faults:
                self._endure(step, before, staying)
            if step.linger == "under the faults":
                self.green.linger()
        self.green.addresses = self.wanted.in_force
        if step.faults:
            site.retry_failed_hooks()
        site.settle()
        site.tally["hooks failed under a fault"] += self._failed_hooks() - failed_before
        if refusal:
            assert step.faults, f"{change} was turned down: {refusal}"
            site.tally["actions repeated"] += 1
            eventually(lambda: not change.begin(site), rest.PATIENCE)
            site.settle()
        change.finish(site)
        rest.reach(site, self.wanted)
        site.designate.recover()
        if step.linger == "afterwards":
            self.green.linger()
        self.watcher.check()
        self.green.check()

    def _endure(self, step, before, staying):
        self.site.let_hooks_run(step.lasting)
        lost = {f.unit for f in step.faults if isinstance(f, faults.PullPlug | faults.FlapLink)}
        able = set(before.working) & set(self.wanted.working) - lost
        if before.fails_over and lost and able and step.lasting == UNTIL_QUIET:
            deadline = time.monotonic() + rest.PATIENCE
            while dark := self.site.dark(staying):
                assert time.monotonic() < deadline, f"{dark} did not fail over"
            self.site.tally["failovers waited for"] += 1

    def _failed_hooks(self):
        return json.loads(self.site.lab("hooks"))["failed"]


@contextmanager
def playing(mode, **options):
    """A player on a new model that is at rest."""
    wanted = Wanted.at_first(mode)
    with deployed(wanted, **options) as site, watching(site) as watcher:
        rest.reach(site, wanted)
        with green.watching(site) as green_watcher:
            green_watcher.addresses = wanted.in_force
            yield Player(site, watcher, green_watcher, wanted)
