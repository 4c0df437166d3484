"""Metrics, alerts and the dashboard, under a real Prometheus."""

import json
import re
import shlex
from pathlib import Path

import pytest

from support.prometheus import AGENT, FAST, HOME, get, query, relate
from support.service import APP, HEALTH_ZONE, ROOT, A, B, eventually
from support.traffic import NEAR, flood
from support.zones import fill

RULES = ROOT / "src/designate_bind/monitoring/prometheus_alert_rules/service.yaml"
PORTS = (8053, 9119, 9120)


def alerts(service, unit, expression='ALERTS{alertstate="firing"}'):
    found = (series["metric"] for series in query(service, unit, expression))
    return {(each["alertname"], each.get("address") or each.get("juju_unit")) for each in found}


def ever_fired(service, unit):
    return alerts(service, unit, 'count_over_time(ALERTS{alertstate="firing"}[1h])')


def listeners(service, unit):
    lines = service.shell(unit, "ss -Hltn").splitlines()
    found = {line.split()[3] for line in lines}
    return {listener for listener in found if int(listener.rpartition(":")[2]) in PORTS}


def unrelate(service):
    service.juju.remove_relation(APP, AGENT)
    service.settle()


def holder_and_witness(service):
    holder = service.owner(A)
    (witness,) = set(service.units()) - {holder}
    return holder, witness


@pytest.mark.full
def test_draining_and_pausing_even_every_unit_alerts_nobody(service):
    service.deploy(2, A, B, base="debian@13")
    # Slower, since a peer learns of a pause in a hook, and hooks are no faster for FAST.
    service.juju.deploy(AGENT, config={"speed": 3}, base="debian@13")
    relate(service)
    first, second = service.units()

    def stays_quiet_while(expression):
        """Wait until that has held for longer than any alert about it would take."""
        held = f"min_over_time(({expression})[120s:1s]) == 1"
        eventually(lambda: query(service, first, held), 240)
        assert ever_fired(service, first) == set()

    service.run(first, "drain")
    service.settle()
    service.run(first, "pause")
    stays_quiet_while("sum(designate_bind_paused)")
    service.run(second, "pause")
    stays_quiet_while("sum(designate_bind_service_ip_answers) == bool 0")


@pytest.mark.full
def test_each_fault_fires_its_own_alert(service):
    service.deploy(2, A, B)
    service.juju.deploy(AGENT, config=FAST)
    relate(service)
    holder, witness = holder_and_witness(service)

    def fires(alert, cause, cure):
        assert alert not in ever_fired(service, holder)
        service.shell(witness, cause)
        eventually(lambda: alert in alerts(service, holder), 240)
        service.shell(witness, cure)
        eventually(lambda: not alerts(service, holder))

    fires(("ServiceIPUnreachable", A), f"ip route add blackhole {A}", f"ip route del {A}")
    secondary = "'{ type secondary; primaries { 192.0.2.250; }; };'"
    with service.idling([holder], "zones"):  # or it would follow its peer
        stray = (f"rndc addzone stray.test {secondary}", "rndc delzone stray.test")
        fires(("ZoneCountsDiffer", holder), *stray)
    exporter = "prometheus-bind-exporter"
    fires(("ExporterDown", witness), f"systemctl stop {exporter}", f"systemctl start {exporter}")
    # Last, because it moves the addresses.
    fires(("NamedDown", witness), "systemctl kill -s STOP named", "systemctl kill -s CONT named")


@pytest.mark.full
def test_many_zones_are_counted_and_make_no_series(service):
    service.deploy(1, A)
    unit = service.leader()
    fill(service, unit, 10_000)
    service.juju.deploy(AGENT, config=FAST)
    with service.losing_nothing_on(A):
        relate(service)
    assert "designate_bind_zones 10001" in get(service, unit, 9120, "/metrics")
    assert "z1.test" not in get(service, unit, 9119, "/metrics")

    unrelate(service)
    relate(service)
    assert len(listeners(service, unit)) == len(PORTS)


# The rest share one model. They come last, so that it is not up beside the others.
@pytest.fixture(scope="module")
def pair(shared_pair):
    shared_pair.edit(A, B)
    # Only Debian 12 has promtool in Prometheus's own package.
    shared_pair.juju.deploy(AGENT, config=FAST, base="debian@12")
    return shared_pair


@pytest.fixture
def watched(pair):
    if not listeners(pair, pair.leader()):
        relate(pair)
    return pair


def test_relating_starts_the_exporters_on_loopback_and_disturbs_nothing(pair):
    unit = pair.owner(A)
    process = pair.named_pid(unit)
    assert listeners(pair, unit) == set()
    assert "exporter" not in pair.shell(unit, "dpkg-query --show")

    with pair.losing_nothing_on(A):
        relate(pair)

    assert pair.named_pid(unit) == process
    assert listeners(pair, unit) == {f"127.0.0.1:{port}" for port in PORTS}
    # The package starts its service as it is installed, so look at every start.
    journal = pair.shell(unit, "journalctl -u prometheus-bind-exporter")
    assert set(re.findall(r'"Listening on" address=(\S+)', journal)) == {"127.0.0.1:9119"}
    assert all(status.startswith("active") for status in pair.statuses())
    pair.shell(unit, "systemd-analyze security --threshold=49 designate-bind-metrics")


@pytest.mark.standin
def test_an_idle_hook_restarts_and_writes_nothing(watched):
    unit = watched.leader()
    show = "systemctl show -p InvocationID designate-bind-metrics prometheus-bind-exporter"

    def state():
        return watched.shell(unit, show), json.loads(watched.lab("hooks"))["relation-writes"]

    before = state()
    watched.lab("fire", unit, "start")
    assert state() == before


def test_the_rules_pass_promtool(watched):
    files = {
        "rules.yaml": RULES.read_text().replace("%%juju_topology%%", 'juju_application="dns"'),
        "alerts.yaml": Path(__file__).with_name("alerts.yaml").read_text(),
    }
    unit, promtool = watched.leader(), f"{HOME}/usr/bin/promtool"
    for name, text in files.items():
        watched.shell(unit, f"printf %s {shlex.quote(text)} > /root/{name}")
    assert "SUCCESS" in watched.shell(unit, f"{promtool} test rules /root/alerts.yaml")
    assert "SUCCESS" in watched.shell(unit, f"{promtool} check rules {HOME}/rules.yaml")


@pytest.mark.full
def test_limited_replies_are_counted(watched):
    holder = watched.owner(A)  # this sends a query, which after the flood would be counted too
    watched.juju.config(APP, {"rate-limit": 10})
    watched.settle()
    seen = flood(watched, A, HEALTH_ZONE, NEAR)[NEAR]
    lost = {"truncated": seen["truncated"], "dropped": 300 - seen["truncated"] - seen["full"]}
    metrics = get(watched, holder, 9120, "/metrics")
    watched.juju.config(APP, reset="rate-limit")
    watched.settle()
    counted = re.findall(r'rate_limited_total\{reply="(\w+)"\} (\d+)', metrics)
    assert {reply: int(count) for reply, count in counted} == lost


def test_every_expression_of_the_dashboard_returns_data(watched):
    unit = watched.leader()
    (dashboard,) = json.loads(watched.shell(unit, f"cat {HOME}/dashboards.json"))
    variables = "|".join(variable["name"] for variable in dashboard["templating"]["list"])
    expressions = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert expressions
    for expression in expressions:
        filled = re.sub(rf"\$({variables})\b", ".+", expression)
        print(filled)  # the last one printed is the one that failed
        eventually(lambda filled=filled: query(watched, unit, filled))


@pytest.mark.full
def test_a_dead_holder_fires_the_alert_and_its_return_clears_it(watched):
    holder, witness = holder_and_witness(watched)
    assert ever_fired(watched, witness) == set()

    watched.run(witness, "drain")  # or it would take the addresses
    watched.wait_for_status("Drained", witness)
    watched.lab("power-off", holder)
    eventually(lambda: alerts(watched, witness) == {("ServiceIPDown", a) for a in (A, B)}, 120)

    watched.lab("power-on", holder)
    eventually(lambda: not alerts(watched, witness))
    eventually(lambda: len(listeners(watched, holder)) == len(PORTS))
    watched.run(witness, "resume")
    watched.wait_until_served()


def test_unrelating_stops_everything_and_disturbs_nothing(watched):
    unit = watched.owner(A)
    process = watched.named_pid(unit)
    with watched.losing_nothing_on(A):
        unrelate(watched)
    assert watched.named_pid(unit) == process
    assert listeners(watched, unit) == set()
    enabled = watched.shell(unit, "ls /etc/systemd/system/multi-user.target.wants")
    assert not re.search("exporter|metrics", enabled)
