"""The principal's side of the `cos_agent` interface: metrics, alert rules and dashboards.

    from charms.designate_bind.v0 import cos_agent

    cos_agent.publish(
        relation,
        self,
        [cos_agent.Job("web", port=9117)],
        rules=self.charm_dir.glob("src/prometheus_alert_rules/*.yaml"),
        dashboards=self.charm_dir.glob("src/grafana_dashboards/*.json"),
    )

Each unit publishes one JSON value, `config`. The agent beside it scrapes the jobs, and labels
every series with `juju_model`, `juju_model_uuid`, `juju_application` and `juju_unit`. It passes
on one unit's rules and dashboards for the whole application.

A rule file is in Prometheus's own format. `%%juju_topology%%` in a selector stands for the
matchers that pick this application, and never one unit, so a rule can compare units.
"""

import base64
import json
import lzma
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ops
import yaml

LIBID = "b64e2f0a91c7483d9a5e17c03d8f6b42"
LIBAPI = 0
LIBPATCH = 1


@dataclass(frozen=True)
class Job:
    """An exporter that serves /metrics on 127.0.0.1."""

    name: str
    port: int
    interval: str = "1m"


def publish(
    relation: ops.Relation,
    charm: ops.CharmBase,
    jobs: Iterable[Job],
    rules: Iterable[Path],
    dashboards: Iterable[Path],
) -> None:
    """Write only if it differs."""
    groups = [group for path in sorted(rules) for group in _groups(path, charm)]
    config = json.dumps(
        {
            "metrics_scrape_jobs": [_scrape_config(job, charm.app) for job in jobs],
            "metrics_alert_rules": {"groups": groups},
            "dashboards": [_packed(path) for path in sorted(dashboards)],
            # The agent drops the whole value if these are missing.
            "log_alert_rules": {},
            "log_slots": [],
        }
    )
    bag = relation.data[charm.unit]
    if bag.get("config") != config:
        bag["config"] = config


def _scrape_config(job: Job, app: ops.Application) -> dict[str, Any]:
    return {
        # One agent may serve several principals, and its jobs' names must differ.
        "job_name": f"{app.name}_{job.name}",
        "metrics_path": "/metrics",
        "scrape_interval": job.interval,
        "static_configs": [{"targets": [f"127.0.0.1:{job.port}"]}],
    }


def _groups(path: Path, charm: ops.CharmBase) -> list[dict[str, Any]]:
    model = charm.model
    topology = {
        "juju_model": model.name,
        "juju_model_uuid": model.uuid,
        "juju_application": model.app.name,
    }
    matchers = ",".join(f'{label}="{value}"' for label, value in topology.items())
    groups = yaml.safe_load(path.read_text())["groups"]
    for group in groups:
        # The agent files a group under its own name, unless the name has this shape.
        name = f"{model.name}_{model.uuid[:8]}_{model.app.name}_{group['name']}_alerts"
        group["name"] = name.replace("-", "_")
        for rule in group["rules"]:
            rule["expr"] = rule["expr"].replace("%%juju_topology%%", matchers)
            # Without these the agent would add its own, and the rule would match nothing.
            rule["labels"] = rule.get("labels", {}) | topology | {"juju_charm": charm.meta.name}
    return groups


def _packed(dashboard: Path) -> str:
    # The lightest preset, since a charm may publish in every hook.
    return base64.b64encode(lzma.compress(dashboard.read_bytes(), preset=0)).decode()
