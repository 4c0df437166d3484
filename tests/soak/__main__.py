"""Play a seeded mix of changes and faults on the lab's hosts, and check the charm's promises.

Exits with 0 if every step passed, 1 if a check failed, and 3 if time ran out first.
"""

import argparse
import itertools
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from soak import schedule
from soak.busy import busy
from soak.churn import churn
from soak.play import playing

# For each seed.
STEPS = {"netplan": 80, "keepalived": 50, "hacluster": 40, "bgp": 50}
SEEDS = (1, 2, 3)
DONE = "good steps"
PASSED, FAILED, UNFINISHED = 0, 1, 3


def parse(words):
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    add = parser.add_argument
    add("--mode", choices=STEPS, nargs="+", default=list(STEPS), help="default: all")
    add("--seed", type=int, nargs="+", default=SEEDS, help="default: %(default)s")
    add("--steps", type=int, help=f"for each mode and seed; default: {STEPS}")
    add("--models", type=int, default=3, help="how many run side by side; default: %(default)s")
    add("--base", choices=("debian@12", "debian@13"), help="default: the lab's")
    add("--minutes", type=float, default=240, help="last start of a step; default: %(default)s")
    add("--keep", action="store_true", help="keep a model in which a check failed")
    add("--churn", type=float, metavar="MINUTES", help="in place of the steps: zones come and go")
    add("--busy", type=float, metavar="MINUTES", help="in place of the steps: VRRP under load")
    add("--list", action="store_true", help="print the steps, and play none")
    return parser.parse_args(words)


def steps_of(mode, seed, options):
    count = STEPS[mode] if options.steps is None else options.steps
    return list(itertools.islice(schedule.steps(seed, mode), count))


def soak(mode, seed, options, why_stop):
    """Play one run on a model of its own. Return the exit code, a summary, and the counts."""
    steps, run, tally = steps_of(mode, seed, options), f"{mode}, seed {seed}", Counter()
    code, began = PASSED, time.monotonic()
    try:
        if not why_stop():
            with playing(mode, base=options.base, keep_on_failure=options.keep) as player:
                say(f"{run}: in the model {player.site.juju.model}")
                play_all(player, steps, run, tally, why_stop)
        code, verdict = (PASSED, "passed") if tally[DONE] == len(steps) else (UNFINISHED, "")
    except Exception as error:
        traceback.print_exc()
        code, verdict = FAILED, f"FAILED ({error}) after"
    minutes = (time.monotonic() - began) / 60
    verdict = verdict or f"{why_stop()} after"
    line = f"{run}: {verdict} {tally[DONE]} of {len(steps)} steps, in {minutes:.0f} minutes"
    say(f"{line}; {counts(tally)}")
    return code, line, tally


def play_all(player, steps, run, tally, why_stop):
    """Play until told to stop, and count in `tally`. After a failure, save the model's logs."""
    try:
        for step in itertools.takewhile(lambda _: not why_stop(), steps):
            say(f"{run}, {tally[DONE] + 1}/{len(steps)}: {step}")
            player.play(step)
            tally[DONE] += 1
    except Exception:
        logs = Path(tempfile.gettempdir(), f"{player.site.juju.model}.log")
        logs.write_text(player.site.story())
        say(f"{run}: the logs are in {logs}\n{player.site.juju.cli('status')}")
        raise
    finally:
        rule = player.green.rule
        tally.update(player.site.tally + Counter({"checks of the green rule": rule.checks}))
        say(f"{run}: the longest wrong answer under a green status: {rule.longest_wrong:.0f} s")


def counts(tally):
    return ", ".join(f"{count} {what}" for what, count in sorted(tally.items()))


def say(text):
    sys.stdout.write(f"{time.strftime('%T', time.gmtime())} {text}\n")


def main(words):
    options = parse(words)
    runs = [(mode, seed) for seed in options.seed for mode in options.mode]
    if options.list:
        for mode, seed in runs:
            for number, step in enumerate(steps_of(mode, seed, options), 1):
                print(f"{mode}, seed {seed}, {number}: {step}")
        return PASSED

    deadline, signals = time.monotonic() + 60 * options.minutes, []

    def why_stop():
        return "INTERRUPTED" if signals else "OUT OF TIME" if time.monotonic() > deadline else ""

    for number in (signal.SIGINT, signal.SIGTERM):  # so that the models are destroyed
        signal.signal(number, lambda caught, _: signals.append(caught))
    if options.churn:
        say(f"churn: {churn(options.churn, options.seed[0], options.base, say, why_stop)}")
    if options.busy:
        say(f"busy: {busy(options.busy, options.base, say, why_stop)}")
    if options.churn or options.busy:
        return UNFINISHED if why_stop() else PASSED
    with ThreadPoolExecutor(options.models) as pool:
        results = list(pool.map(lambda run: soak(*run, options, why_stop), runs))
    codes, lines, tallies = zip(*results, strict=True)
    print(*lines, f"In all: {counts(sum(tallies, Counter()))}", sep="\n")
    return FAILED if FAILED in codes else max(codes)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
