"""Play random histories, by turns in netplan mode and with keepalived mode."""

import argparse
import sys
import time

from support import simulation, simulation_vrrp

SIMULATIONS = (simulation, simulation_vrrp)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=int, nargs="?", default=10_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sabotage", choices=[n for each in SIMULATIONS for n in each.SABOTAGE])
    arguments = parser.parse_args()
    began, hooks, violations = time.monotonic(), 0, 0
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.histories):
        try:
            hooks += SIMULATIONS[seed % 2].play(seed, arguments.sabotage).hooks
        except simulation.Violation as violation:
            violations += 1
            print(f"seed {seed}: {violation}")
    print(
        f"{arguments.histories} histories, {hooks} hooks, {violations} violations"
        f" in {time.monotonic() - began:.0f} s"
    )
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
