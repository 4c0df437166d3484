"""Decisions about service IPs, as pure functions: no Juju, no host, no clock."""
