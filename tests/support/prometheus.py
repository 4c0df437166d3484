"""The Prometheus that the lab's grafana-agent runs on each machine."""

import json
import shlex
from urllib.parse import urlencode

from support.service import APP, eventually

AGENT, HOME = "grafana-agent", "/srv/prometheus"
# With this, an alert that waits for two minutes waits for twenty seconds.
FAST = {"speed": 6}
_GET = """
import sys, urllib.request as web
try:
    print(web.build_opener(web.ProxyHandler({})).open(sys.argv[1], timeout=30).read().decode())
except OSError:
    pass
"""


def get(service, unit, port, path):
    url = f"http://127.0.0.1:{port}{path}"
    return service.shell(unit, shlex.join(["python3", "-c", _GET, url]))


def query(service, unit, expression):
    """Ask the Prometheus on this unit's machine, waiting for it if it is starting."""
    path = f"/api/v1/query?{urlencode({'query': expression})}"
    return json.loads(eventually(lambda: get(service, unit, 9090, path)))["data"]["result"]


def relate(service):
    service.juju.integrate(APP, AGENT)
    service.settle()
    count = len(service.units())
    for unit in service.units():
        for metric in ("bind_up", "designate_bind_named_answers"):
            eventually(lambda u=unit, m=metric: len(query(service, u, f"{m} == 1")) == count)
