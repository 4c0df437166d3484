"""No option, and no fault in named.conf.local, costs named its life."""

import jubilant
import pytest

from support.service import APP, A, eventually, model

UNIT, LOCAL = f"{APP}/0", "/etc/bind/named.conf.local"
FILES = "cat /etc/bind/named.conf /etc/bind/named.conf.options | md5sum"
# named-checkconf passes this, and named does not load it.
AT_LOAD = 'logging { channel c { file "/nowhere/log"; }; category default { c; }; };'


# Debian 13 has no default zones, so named-checkconf sees less.
@pytest.fixture(
    scope="module", params=["debian@13", pytest.param("debian@12", marks=pytest.mark.full)]
)
def deployed(request):
    with model(request) as service:
        service.deploy(1, A, base=request.param)
        yield service


@pytest.fixture
def server(deployed):
    yield deployed
    deployed.shell(UNIT, f": > {LOCAL}")
    deployed.juju.config(APP, reset=["allow_transfer_nets", "allowed_nets"])
    deployed.lab("fire", UNIT, "start")
    deployed.wait_until_served()


@pytest.mark.parametrize(
    ("fault", "said"),
    [("zone {", f"named-checkconf failed: {LOCAL}:"), (AT_LOAD, "named refuses")],
    ids=["syntax", "at load"],
)
def test_a_restart_that_named_would_not_survive_is_refused(server, fault, said):
    server.shell(UNIT, f"echo '{fault}' > {LOCAL}")
    process = server.named_pid(UNIT)
    with server.losing_nothing_on(A):
        with pytest.raises(jubilant.TaskError, match=said):
            server.run(UNIT, "restart-services")
        server.juju.config(APP, {"allowed_nets": "192.0.2.0/24"})
        server.settle()
    assert server.status(UNIT).startswith(f"blocked: {said}")
    assert server.named_pid(UNIT) == process
    server.shell(UNIT, f": > {LOCAL}")
    server.look_now(UNIT)
    assert server.status(UNIT).startswith("active")
    assert server.rcode(A, "-b", "198.51.100.250", "version.bind", "CH", "TXT") == "REFUSED"


@pytest.mark.full
@pytest.mark.parametrize("value", ["ns2.example.com", "geoip country NL"])
def test_a_value_that_named_refuses_is_named_and_named_outlasts_a_boot(server, value):
    files = server.shell(UNIT, FILES)
    with server.losing_nothing_on(A):
        server.juju.config(APP, {"allow_transfer_nets": value})
        server.settle()
    status = server.status(UNIT)
    assert status.startswith("blocked: allow_transfer_nets: ") and value in status
    assert server.shell(UNIT, FILES) == files
    server.reboot(UNIT)
    server.settle()
    assert server.owner(A) == UNIT
    assert server.status(UNIT) == status


@pytest.mark.parametrize(
    "fault", ["zone {", pytest.param(AT_LOAD, marks=pytest.mark.full)], ids=["syntax", "at load"]
)
def test_a_named_that_failed_at_boot_starts_once_the_fault_is_put_right(server, fault):
    server.shell(UNIT, f"echo '{fault}' > {LOCAL}")
    server.reboot(UNIT)
    eventually(lambda: server.shell(UNIT, "systemctl is-failed named || true") == "failed")
    server.look_now(UNIT)
    assert server.status(UNIT).startswith("blocked: named")
    server.shell(UNIT, f": > {LOCAL}")
    server.look_now(UNIT)
    server.wait_until_served()
    assert server.owner(A) == UNIT
