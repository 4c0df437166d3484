"""Play a seeded mix of changes and faults on the lab's hosts, and check the charm's promises.

Exits with 0 if every step passed, 1 if a check failed, and 3 if time ran out first.
"""

import argparse
import itertools
import signal
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from soak import schedule
from soak.busy import busy
from soak.churn import churn
from soak.play import playing

STEPS = {"netplan": 200, "keepalived": 50, "hacluster": 50}
PASSED, FAILED, UNFINISHED = 0, 1, 3


def parse(words):
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    add = parser.add_argument
    add("--mode", choices=STEPS, help="default: all, side by side")
    add("--seed", type=int, default=1, help="default: %(default)s")
    add("--steps", type=int, help=f"default: {STEPS}")
    add("--base", choices=("debian@12", "debian@13"), help="default: the lab's")
    add("--minutes", type=float, default=90, help="last start of a step; default: %(default)s")
    add("--keep", action="store_true", help="keep a model in which a check failed")
    add("--churn", type=float, metavar="MINUTES", help="in place of the steps: zones come and go")
    add("--busy", type=float, metavar="MINUTES", help="in place of the steps: VRRP under load")
    add("--list", action="store_true", help="print the steps, and play none")
    return parser.parse_args(words)


def steps_of(mode, options):
    count = STEPS[mode] if options.steps is None else options.steps
    return list(itertools.islice(schedule.steps(options.seed, mode), count))


def soak(mode, options, why_stop):
    """Return the exit code, and a line that sums the run up."""
    steps, done = steps_of(mode, options), 0
    run = f"{mode}, seed {options.seed}"
    try:
        with playing(mode, base=options.base, keep_on_failure=options.keep) as player:
            say(f"{run}: in the model {player.site.juju.model}")
            began = time.monotonic()
            while done < len(steps) and not (reason := why_stop()):
                say(f"{mode} {done + 1}/{len(steps)}: {steps[done]}")
                play_or_show(player, steps[done])
                done += 1
            pace = (time.monotonic() - began) / max(done, 1)
    except Exception as error:
        traceback.print_exc()
        return FAILED, f"{run}: FAILED after {done} good steps: {error}"
    tally = ", ".join(f"{count} {what}" for what, count in sorted(player.site.tally.items()))
    figures = f"{done} of {len(steps)} steps, {pace:.1f} s a step; {tally}"
    if done < len(steps):
        return UNFINISHED, f"{run}: {reason} after {figures}"
    return PASSED, f"{run}: passed {figures}"


def play_or_show(player, step):
    try:
        player.play(step)
    except Exception:
        juju = player.site.juju
        say(juju.cli("debug-log", "--level", "INFO", "--limit", "60") + juju.cli("status"))
        raise


def say(text):
    sys.stdout.write(f"{time.strftime('%T', time.gmtime())} {text}\n")


def main(words):
    options = parse(words)
    modes = [options.mode] if options.mode else list(STEPS)
    if options.list:
        for mode in modes:
            for number, step in enumerate(steps_of(mode, options), 1):
                print(f"{mode} {number}: {step}")
        return PASSED

    deadline, signals = time.monotonic() + 60 * options.minutes, []

    def why_stop():
        return "INTERRUPTED" if signals else "OUT OF TIME" if time.monotonic() > deadline else ""

    for number in (signal.SIGINT, signal.SIGTERM):  # so that the models are destroyed
        signal.signal(number, lambda caught, _: signals.append(caught))
    if options.churn:
        say(f"churn: {churn(options.churn, options.seed, options.base, say, why_stop)}")
    if options.busy:
        say(f"busy: {busy(options.busy, options.base, say, why_stop)}")
    if options.churn or options.busy:
        return UNFINISHED if why_stop() else PASSED
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda mode: soak(mode, options, why_stop), modes))
    codes, lines = zip(*results, strict=True)
    print(*lines, sep="\n")
    return FAILED if FAILED in codes else max(codes)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
