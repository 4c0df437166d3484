"""What each failover manager is asked to do, as pure functions."""
