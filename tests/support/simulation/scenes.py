"""Starting points and steps for histories that are played by hand."""

from support.simulation.model import Model

A, B, C = "192.0.2.10", "192.0.2.11", "192.0.2.12"
U0, U1, U2 = "bind/0", "bind/1", "bind/2"


def at_rest(*addresses, units=2, **options):
    """Return a model whose units serve the addresses. U0 leads."""
    model = Model(",".join(addresses))
    model.configure(**options)
    for _ in range(units):
        model.add_unit()
    model.settle()
    return model


def under_pacemaker(*addresses, units=2):
    """Return a calm model in which Pacemaker has the addresses."""
    model = at_rest(*addresses, units=units, has_hacluster=True)
    model.safety.begin(calm=True)
    return model


def run_until(model, condition):
    while not condition():
        model.step(model.due()[0])


def hacluster_until(model, condition):
    while not condition():
        model.step(model.hacluster.due()[0])


def hooks_only(model, but=()):
    """Run hooks until they stop, while hacluster does nothing."""
    while units := [unit for unit in model.due(but) if unit in model.hosts]:
        model.hook(units[0])


def hacluster_only(model):
    while steps := model.hacluster.due():
        model.step(steps[0])


def requested_for_b(units=2):
    """Return a model in which B is up on U1's link alone, and hacluster is about to create it."""
    model = under_pacemaker(A, units=units)
    model.configure(f"{A},{B}")
    hooks_only(model)
    assert B in model.plan.failover.resources and B not in model.hosts[U1].on_lo
    model.hacluster.read_payload()
    return model
