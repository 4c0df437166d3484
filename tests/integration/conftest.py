from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("support")
from support.service import APP, Service, model  # noqa: E402

# The files of a line run in that order on one worker. Those that ask for `shared_pair` then use
# one model. The longest lines start first, so that none is left to run alone at the end.
LINES = (
    "soak",
    "truth",
    "evidence",
    "seeding",
    "bgp",
    "bgp_switches",
    "hacluster",
    "hacluster_faults",
    "service_ips rollout maintenance agent",
    "health faults monitoring zone_health",
    "designate",
    "secondaries",
    "catalog",
    "guides",
    "modes",
    "dashboard",
    "keepalived_units",
    "keepalived",
    "bind_options",
    "refresh",
    "takeover",
    "removal",
    "python",
    "backup",
)


@pytest.fixture
def service(request):
    """An empty model for this test alone."""
    with model(request) as made:
        yield made


@pytest.fixture(scope="module")
def shared(request):
    """One model for a file's tests, each of which first brings it to the state that it needs."""
    with model(request) as made:
        yield made


@pytest.fixture(scope="session")
def spare_pairs():
    """The model that the last file has passed on, if any, with the means to end it."""
    spare = []
    yield spare
    for _, ending in spare:
        ending.close()


@pytest.fixture(scope="module")
def shared_pair(request, spare_pairs):
    """Two units, which earlier files may have used. A file sets the addresses that it needs."""
    failures = request.session.testsfailed
    if spare_pairs:
        pair, ending = spare_pairs.pop()
    else:
        with ExitStack() as stack:
            pair = stack.enter_context(model(request))
            pair.deploy(2)
            ending = stack.pop_all()
    yield pair
    # Only the main stories take care to leave the units as they found them.
    tests = [item for item in request.session.items if item.path == request.path]
    has_full = any(item.get_closest_marker("full") for item in tests)
    if has_full or request.session.testsfailed > failures:
        ending.close()
    else:
        pair.juju.config(APP, reset="service-ips-rollout")
        spare_pairs.append((pair, ending))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Fail a test that needs the stand-in's agent and does not say so. Its fixtures count too."""
    Service.may_use_stand_in = item.get_closest_marker("standin") is not None


def pytest_terminal_summary(terminalreporter):
    """Show what tests measured with `record_property`. No test passes or fails by a time."""
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            terminalreporter.write_line(f"measured: {name}: {value:.2f} s ({report.head_line})")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Put the tests in the order of `LINES`, and keep each line or other file on one worker."""
    lines = {f"test_{name}": line for line in LINES for name in line.split()}
    order = list(lines)
    items.sort(key=lambda item: order.index(item.path.stem) if item.path.stem in lines else 99)
    for item in items:
        line = lines.get(item.path.stem, item.path.stem.removeprefix("test_"))
        item.add_marker(pytest.mark.xdist_group(line.split()[0]))
