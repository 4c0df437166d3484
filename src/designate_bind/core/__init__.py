"""Decisions, as pure functions: no Juju, no host and no clock."""
