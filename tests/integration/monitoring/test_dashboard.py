"""What each panel of the dashboard would show, from a real Prometheus, through a failover."""

import json
import re

import pytest

from support.prometheus import AGENT, FAST, HOME, query, relate
from support.service import APP, HEALTH_ZONE, A, B, eventually
from support.traffic import NEAR, flood
from support.vrrp import at_rest

pytestmark = pytest.mark.full

ANSWERS = "Answers, as seen from each unit"
ZONE = """rndc {} p.test '{{ type primary; notify no; allow-transfer {{ {}; }};
    file "/etc/bind/db.designate-bind-health"; }};'"""


class Dashboard:
    """Reads the dashboard that the charm has sent, and fills it in as Grafana does."""

    def __init__(self, service, unit):
        self._service, self._unit = service, unit
        (sent,) = json.loads(service.shell(unit, f"cat {HOME}/dashboards.json"))
        self._panels = {panel["title"]: panel for panel in sent["panels"]}
        self.unread, self.choices, self.variables = set(self._panels), {}, {}
        for variable in sent["templating"]["list"]:
            series, label = re.findall(r"label_values\((.+), (\w+)\)", variable["query"])[0]
            choices = sorted({found["metric"][label] for found in self._query(series)})
            self.choices[variable["name"]] = choices
            self.variables[variable["name"]] = variable.get("allValue", choices[0])

    def _query(self, expression):
        filled = re.sub(r"\$(\w+)", lambda match: self.variables[match[1]], expression)
        return query(self._service, self._unit, filled)

    def read(self, title):
        """Return the panel's value for each legend, as text where the panel has a text for it."""
        self.unread.discard(title)
        panel, shown = self._panels[title], {}
        mappings = panel["fieldConfig"]["defaults"].get("mappings")
        for target in panel["targets"]:
            template = target["legendFormat"].replace("{{", "{").replace("}}", "}")
            for series in self._query(target["expr"]):
                legend, value = template.format(**series["metric"]), series["value"][1]
                assert legend not in shown, f"{title} has {legend} twice"
                shown[legend] = mappings[0]["options"][value]["text"] if mappings else float(value)
        return shown

    def shows(self, title, expected, seconds=90):
        """Wait until the panel has just these values, or passes this check."""
        is_right = expected if callable(expected) else expected.__eq__
        try:
            eventually(lambda: is_right(self.read(title)), seconds)
        except AssertionError as error:
            raise AssertionError(f"{title} shows {self.read(title)}") from error


def above_zero(*legends):
    return lambda shown: all(shown.get(legend, 0) > 0 for legend in legends)


def check_traffic(service, board, home, other):
    queries, codes, limited = "Queries by type", "Responses by code", "Replies over the rate limit"
    board.shows(limited, {"dropped": 0, "truncated": 0})
    assert not board.read(queries).get("MX") and "NXDOMAIN" not in board.read(codes)

    def after_a_query(check):
        """A rate needs a counter that grows between two scrapes."""
        return lambda shown: service.dig(A, f"none.{HEALTH_ZONE}", "MX") and check(shown)

    board.shows(queries, after_a_query(above_zero("MX", "SOA")))
    board.shows(codes, after_a_query(above_zero("NXDOMAIN", "NOERROR")))

    service.juju.config(APP, {"rate-limit": 10})
    service.settle()
    for _ in range(5):
        flood(service, A, HEALTH_ZONE, NEAR)
    board.shows(limited, above_zero("dropped", "truncated"))
    # 1,500 queries in a window of 300 s.
    board.shows("Requests", lambda shown: 0 < shown[other] < shown[home] - 3)


def check_zones(service, board, home, other):
    transfers = "Zone transfers in 5 minutes"
    none = {f"{unit} {end}": 0 for unit in (home, other) for end in ("done", "failed")}
    board.shows("Zones", {home: 0, other: 0})
    board.shows(transfers, none)

    service.shell(home, ZONE.format("addzone", "none"))
    board.shows("Zones", {home: 1, other: 0})
    secondary = f"{{ type secondary; primaries {{ {service.own_address(home)}; }}; }};"
    service.shell(other, f"rndc addzone p.test '{secondary}'")
    eventually(lambda: "REFUSED" in service.shell(other, "journalctl -u named | grep p.test"))
    service.shell(home, ZONE.format("modzone", "any"))
    service.shell(other, "rndc retransfer p.test")
    board.shows(transfers, above_zero(f"{other} failed", f"{other} done"))
    assert board.read(transfers)[f"{home} done"] == board.read(transfers)[f"{home} failed"] == 0
    board.shows("Zones", {home: 1, other: 1})


def check_named(service, board, units):
    board.shows("named's CPU", lambda shown: all(0 < shown.get(unit, 0) < 1 for unit in units))

    def resident(unit):
        return 1024 * int(service.shell(unit, f"ps -o rss= -p {service.named_pid(unit)}"))

    # The panel is one scrape behind, and named's memory changes after the flood.
    board.shows(
        "named's memory",
        lambda shown: shown == pytest.approx({unit: resident(unit) for unit in units}, rel=0.25),
    )


def test_each_panel_shows_what_happens(service):
    service.deploy(2, A, B, config={"service-ips-mode": "keepalived"})
    service.juju.deploy(AGENT, config=FAST)
    relate(service)
    homes = at_rest(service, A, B)
    home, other = homes[A], homes[B]
    board = Dashboard(service, other)
    assert board.choices["juju_application"] == [APP]
    assert board.choices["juju_unit"] == sorted([home, other])

    def all_is_well():
        board.shows("Units", {home: "Ready", other: "Ready"})
        board.shows("Service IPs", {A: "Answers", B: "Answers"})
        board.shows("Holders", {f"{A} on {home}": "Answers", f"{B} on {other}": "Answers"})
        board.shows(ANSWERS, {f"{a} from {u}": "Answers" for a in (A, B) for u in (home, other)})

    all_is_well()
    check_zones(service, board, home, other)
    check_traffic(service, board, home, other)
    check_named(service, board, (home, other))
    assert board.unread == set()

    board.variables["juju_unit"] = home
    assert board.read("Units") == {home: "Ready"}
    board.variables["juju_unit"] = ".*"

    failed_over = {f"{A} on {other}": "Answers", f"{B} on {other}": "Answers"}
    for action, state in (("drain", "Drained"), ("pause", "Paused")):
        service.run(home, action)
        board.shows("Units", {home: state, other: "Ready"})
        board.shows("Holders", failed_over)
    service.run(home, "resume")
    all_is_well()

    # Prometheus repeats a dead machine's last values for five minutes. The panels must not.
    service.lab("power-off", home)
    board.shows("Holders", failed_over, seconds=150)
    board.shows("Units", {home: "No metrics", other: "Ready"}, seconds=30)
    board.shows(ANSWERS, {f"{a} from {other}": "Answers" for a in (A, B)}, seconds=30)
    assert board.read("Service IPs") == {A: "Answers", B: "Answers"}

    service.shell(other, "systemctl stop named")
    board.shows("Units", {home: "No metrics", other: "named down"})
    board.shows("Service IPs", {A: "No answer", B: "No answer"}, seconds=150)
    assert service.application().current == "blocked"
    assert A in service.application().message

    service.shell(other, "systemctl start named")
    service.lab("power-on", home)
    at_rest(service, A, B, seconds=300)
    all_is_well()
