"""The metrics, their exporters, the alert rules and the dashboard. Start at metrics.py."""
