"""hacluster mode: Pacemaker moves the addresses. Start at policy.py, then manager.py."""
