"""Play random histories of the peer protocol, on every core."""

import argparse
import gc
import multiprocessing
import os
import sys
import time
from collections import Counter
from contextlib import nullcontext
from functools import partial

from support.simulation import Violation, coverage, histories, speed
from support.simulation.faults import FAULTS

_BATCH, _PROGRESS_EVERY = 100, 5000


def play(fault, seeds):
    """Return the counts for these histories, and a line for each violation."""
    counts, violations = Counter(histories=len(seeds)), []
    with _planted(fault):
        for seed in seeds:
            try:
                model = histories.play(seed)
            except Violation as violation:
                violations.append(f"seed {seed}: {violation}")
            except Exception as error:
                violations.append(f"seed {seed}: a hook has crashed: {error!r}")
            else:
                counts.update(model.coverage.reached, hooks=model.hooks)
    return counts, violations


def _planted(fault):
    return FAULTS[fault].planted() if fault else nullcontext()


def _prepare_worker():
    speed.shortcuts()
    gc.set_threshold(100_000)


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=int, nargs="?", default=100_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--fault", choices=FAULTS, help="plant this fault")
    parser.add_argument("--tell", type=int, metavar="SEED", help="tell one history step by step")
    return parser.parse_args()


def main():
    arguments = _arguments()
    if arguments.tell is not None:
        with _planted(arguments.fault):
            histories.play(arguments.tell, print)
        return False
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.histories)
    batches = [seeds[start : start + _BATCH] for start in range(0, len(seeds), _BATCH)]
    began, total = time.monotonic(), Counter()
    with multiprocessing.Pool(arguments.jobs, _prepare_worker) as pool:
        for counts, violations in pool.imap(partial(play, arguments.fault), batches):
            total.update(counts, violations=len(violations))
            for line in violations:
                print(line, flush=True)
            if total["histories"] % _PROGRESS_EVERY == 0 or total["histories"] == len(seeds):
                sums = ", ".join(f"{total[n]} {n}" for n in ("histories", "hooks", "violations"))
                print(f"{sums} in {time.monotonic() - began:.0f} s", flush=True)
    for feature in coverage.FEATURES:
        print(f"{total[feature]:8} with {feature}")
    return bool(total["violations"])


if __name__ == "__main__":
    sys.exit(main())
