"""Announce the addresses while this unit is well. The speaker needs no hook and no controller.

An address is on lo before it is announced, and stays there for a while after its withdrawal.
"""

import logging
import time
from contextlib import suppress

from designate_bind.modes.bgp import bird, manager, settings
from designate_bind.modes.bgp.settings import Condition
from designate_bind.modes.bgp.survey import Survey
from designate_bind.named import liveness
from designate_bind.named.watch import HoldBack, Named, NamedWatch
from designate_bind.network import addresses, iproute
from designate_bind.plan.model import Address
from designate_bind.system import daemon, files, paths, systemd, unit_flags
from designate_bind.system.unit_flags import UnitFlags
from designate_bind.zones import exchange

logger = logging.getLogger(__name__)


def run_forever() -> None:
    survey, hold_back = Survey(), HoldBack()
    named = NamedWatch(Named.ANSWERS if survey.offered else Named.STOPPED)
    daemon.in_background(survey.run_forever)
    speaker, said, stamp = _Speaker(survey), None, None
    while True:
        daemon.promise(60)
        if stamp != (stamp := files.stamp(manager.SETTINGS)):
            survey.settings = manager.settings()
        flags, answers = unit_flags.load(), named.check() is Named.ANSWERS
        is_held_back = hold_back.applies(answers, time.monotonic())
        condition = _condition(answers, is_held_back or survey.is_disowned, flags)
        duties, silent = survey.settings.duties, survey.findings.silent
        drain = flags.stamp if flags.drained else None
        speaker.offer(settings.offered(duties, condition, drain, silent))
        words = f"{len(survey.offered)} of {len(duties)} addresses; this unit {condition.value}"
        if words != said:
            logger.info("Offering the routers %s%s", said := words, " but drained" * flags.drained)
        named.wait()


def _condition(answers: bool, is_suspect: bool, flags: UnitFlags) -> Condition:
    if not answers or flags.paused or not flags.seeded:
        return Condition.UNFIT
    is_doubtful = is_suspect or flags.upgrading or paths.NAMED_DEAF.exists()
    is_checked = manager.BRIEFED.exists() and exchange.is_level()
    return Condition.WELL if is_checked and not is_doubtful else Condition.DOUBTFUL


class _Speaker:
    def __init__(self, survey: Survey):
        self._survey = survey
        self._held_until = dict.fromkeys(survey.offered, time.monotonic() + manager.LINGER_SECONDS)
        # What the machine and BIRD were last brought in line with.
        self._placed: object = None
        self._told: object = None

    def offer(self, wanted: list[Address]) -> None:
        now, survey = time.monotonic(), self._survey
        staying = {address: end for address, end in self._held_until.items() if end > now}
        self._held_until = staying | dict.fromkeys(wanted, now + manager.LINGER_SECONDS)
        # The ledger must know an address first, and networkd may take one away.
        state = (set(self._held_until), iproute.interfaces(), files.stamp(paths.LEDGER))
        if state != self._placed or len(survey.offered) < len(wanted):
            addresses.route(self._held_until)
            self._placed, up = state, addresses.routed()
            wanted = [address for address in wanted if address in up]
        offered = tuple(
            a for a in wanted if a in survey.offered or liveness.replies_over_udp(a, 0.1)
        )
        if (state := (survey.settings, offered, survey.with_bfd)) != self._told:
            files.write(manager.CONFIGURATION, bird.render(*state), 0o640, "bird")
            survey.offered = offered
            if self._told is None:
                systemd.control("start", "--no-block", bird.SERVICE)
                self._told = ()
            with suppress(OSError):  # BIRD is starting
                bird.ask("configure")
                self._told = state


if __name__ == "__main__":
    daemon.main(run_forever)
