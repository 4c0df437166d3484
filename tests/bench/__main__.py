"""Run the rows named, or all of them, and write their figures into docs/."""

import argparse
import contextlib
import time
from functools import partial
from pathlib import Path

from bench import (
    at_rest,
    bgp,
    catch_up,
    converge,
    edit,
    failover,
    handover,
    hook,
    options,
    page,
    picture,
    plan,
    restore,
    rollout,
    seed,
    seed_growth,
    units,
    vrrp,
)
from bench.stage import model, pair

RUNS = 5
DOCS = Path(__file__).parents[2] / "docs/reference"
# The rows that share each model, in an order in which none spoils it for the next.
MODELS = {
    None: {
        "plan": plan.measure,
        "converge": converge.measure,
        "netplan-dead": units.dead,
        **{f"units-{mode}": partial(units.come_and_go, mode) for mode in page.MODES},
    },
    pair: {
        "edit": edit.measure,
        "handover": handover.measure,
        "options": options.measure,
        "hook": hook.measure,
    },
    rollout.three_units: {"rollout": rollout.measure},
    seed.source_alone: {"seed": seed.measure, "seed-growth": seed_growth.measure},
    restore.source_alone: {"restore": restore.measure},
    catch_up.with_designate: {"catch-up": catch_up.measure},
    at_rest.with_designate: {"at-rest": at_rest.measure},
    failover.two_clusters: {"named-dead": failover.named_dead, "host-dead": failover.host_dead},
    bgp.two_racks: {
        "bgp-named-dead": bgp.named_dead,
        "bgp-host-dead": bgp.host_dead,
        "bgp-rack-dead": bgp.rack_dead,
        "bgp-changes": bgp.changes,
    },
    vrrp.three_services: {
        "vrrp-named-dead": vrrp.named_dead,
        "vrrp-host-dead": vrrp.host_dead,
        "vrrp-moves": vrrp.moves,
        "vrrp-changes": vrrp.changes,
    },
}


def main():
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(page.ROWS))
    parser.add_argument("--runs", type=int, help=f"in place of {RUNS}; leaves docs/ alone")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(page.ROWS):
        parser.error(f"no row is called {min(unknown)}; choose from {', '.join(page.ROWS)}")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be positive")
    runs, results, scenes = arguments.runs or RUNS, {}, {}

    for set_up, rows in MODELS.items():
        names = [name for name in rows if name in (arguments.names or page.ROWS)]
        if not names:
            continue
        print(f"Setting up for {', '.join(names)}")
        with model(set_up, runs, scenes) if set_up else contextlib.nullcontext(runs) as given:
            for name in names:
                print(f"{name}:")
                began = time.monotonic()
                results[name] = rows[name](given)
                print(f"  took {time.monotonic() - began:.0f} s\n{name}: {results[name]}")
                if arguments.runs is None:
                    _write(results, scenes)


def _write(results, scenes):
    path = DOCS / "performance.md"
    path.write_text(page.rewritten(path.read_text(), results, page.hardware()))
    if scenes.keys() == set(picture.SCENES):
        (DOCS / "answers.svg").write_text(picture.draw(map(scenes.get, picture.SCENES)))


if __name__ == "__main__":
    main()
