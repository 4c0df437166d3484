import pytest

pytest.register_assert_rewrite("support")
from support.service import Service, model  # noqa: E402

LONGEST_FILES = (
    "soak",
    "hacluster",
    "designate",
    "secondaries",
    "guides",
    "modes",
    "dashboard",
    "keepalived_units",
    "keepalived",
    "health",
    "zone_health",
    "refresh",
    "takeover",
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


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Fail a test that needs the stand-in's agent and does not say so. Its fixtures count too."""
    Service.may_use_stand_in = item.get_closest_marker("standin") is not None


def pytest_terminal_summary(terminalreporter):
    """Show what tests measured with `record_property`. No test passes or fails by a time."""
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            terminalreporter.write_line(f"measured: {name}: {value:.2f} s ({report.head_line})")


def pytest_collection_modifyitems(items):
    """Start the longest files first, so that none is left to run alone at the end."""
    order = {f"test_{name}": rank for rank, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: order.get(item.path.stem, len(order)))
