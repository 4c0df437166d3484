name: grafana-agent
summary: The lab's stand-in for the Grafana agent charm, and for the Prometheus behind it
description: Scrapes its principal with a real Prometheus, and evaluates its principal's rules.
subordinate: true
requires:
  cos-agent:
    interface: cos_agent
    scope: container
peers:
  peers:
    interface: grafana_agent_replica
