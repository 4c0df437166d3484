"""The failover managers on this machine. `core.failover` has their decisions."""
