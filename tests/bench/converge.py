"""What one edit costs the peers, in the simulation."""

from bench.figures import Result, at_most, ratio, spread, times
from support.simulation import Model

FEW, MANY = 3, 30


def one_edit(units, seed):
    """Replace one address, where each unit has one. Return the hooks and the writes."""
    addresses = [f"192.0.2.{10 + n}" for n in range(units + 1)]
    model = Model(",".join(addresses[:-1]), seed=seed)
    for _ in range(units):
        model.add_unit()
    model.settle()
    model.hooks = model.writes = 0
    model.configure(",".join(addresses[1:]))
    model.settle()
    model.check_at_rest()
    return model.hooks, model.writes


def measure(runs):
    hooks, writes = {}, {}
    for units in (FEW, MANY):
        counts = [one_edit(units, seed) for seed in range(runs)]
        hooks[units], writes[units] = zip(*counts, strict=True)

    def cell(units):
        return f"{units} units: {spread(hooks[units], 'hooks')}, {spread(writes[units], 'writes')}"

    growth = ratio(writes[MANY], writes[FEW])
    return Result(
        "Hooks and peer writes for one edit (simulated)",
        ours=cell(MANY),
        baseline=f"ours at {cell(FEW)}",
        ratio=f"hooks {times(ratio(hooks[MANY], hooks[FEW]))}, writes {times(growth)}",
        target=f"writes linear, so {at_most(MANY / FEW)}",
        met=growth <= MANY / FEW,
    )
