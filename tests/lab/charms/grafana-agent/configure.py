"""Turn the principal's `cos_agent` data into a Prometheus's configuration.

Each unit scrapes its own machine and pushes the samples, as the real agent does. It pushes them
to every peer, so that any unit that outlives a test's faults can play the Prometheus of COS.
"""

import base64
import json
import lzma
import os
import re
import subprocess
from pathlib import Path

HOME = Path("/srv/prometheus")
# The real agent ignores a value that lacks one of these.
REQUIRED = {
    "metrics_scrape_jobs": list,
    "metrics_alert_rules": dict,
    "log_alert_rules": dict,
    "log_slots": list,
    "dashboards": list,
}


def ask(tool, *args):
    return json.loads(subprocess.check_output([tool, "--format=json", *args]) or "null")


def remotes(endpoint):
    return {
        unit: ask("relation-get", "-r", relation, "-", unit) or {}
        for relation in ask("relation-ids", endpoint) or []
        for unit in ask("relation-list", "-r", relation) or []
    }


def hastened(value, speed):
    """As JSON, which is YAML too, with each duration in quotes or brackets divided."""

    def divide(match):
        return f"{int(match[1]) * {'s': 1000, 'm': 60_000}[match[2]] // speed}ms"

    return re.sub(r'(?<=["\[])(\d+)([sm])(?=["\]])', divide, json.dumps(value))


def push_to(host, principal):
    # Only its own samples: not what peers pushed here, nor the alerts.
    own = {"source_labels": ["juju_unit", "alertname"], "regex": f"{principal};", "action": "keep"}
    return {
        "url": f"http://{host}:9090/api/v1/write",
        "write_relabel_configs": [own],
        "queue_config": {"batch_send_deadline": "5s"},
    }


def configure(principal, data):
    for name, kind in REQUIRED.items():
        assert isinstance(data[name], kind), name
    topology = {
        "juju_model": os.environ["JUJU_MODEL_NAME"],
        "juju_model_uuid": os.environ["JUJU_MODEL_UUID"],
        "juju_application": principal.partition("/")[0],
        "juju_unit": principal,
    }
    for job in data["metrics_scrape_jobs"]:
        job.pop("scrape_interval", None)  # The OpenTelemetry collector keeps to its own minute.
        for static in job["static_configs"]:
            static["labels"] = static.get("labels", {}) | topology
    peers = [bag["host"] for bag in remotes("peers").values() if "host" in bag]
    settings = {
        "global": {"scrape_interval": "1m", "evaluation_interval": "15s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": data["metrics_scrape_jobs"],
        "remote_write": [push_to(host, principal) for host in peers],
    }
    speed = ask("config-get")["speed"]
    (HOME / "prometheus.yaml").write_text(hastened(settings, speed))
    (HOME / "rules.yaml").write_text(hastened(data["metrics_alert_rules"], speed))
    dashboards = [json.loads(lzma.decompress(base64.b64decode(d))) for d in data["dashboards"]]
    (HOME / "dashboards.json").write_text(json.dumps(dashboards))
    subprocess.run(["systemctl", "reload-or-restart", "prometheus"], check=True)


# Not private-address, which Juju may set to a service IP, and that moves.
for relation in ask("relation-ids", "peers") or []:
    subprocess.run(["relation-set", "-r", relation, f"host={os.uname().nodename}"], check=True)
for principal, bag in remotes("cos-agent").items():
    if "config" in bag:
        configure(principal, json.loads(bag["config"]))
        subprocess.run(["status-set", "active"], check=True)
