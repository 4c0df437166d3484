"""keepalived mode: VRRP moves the addresses. Start at policy.py, then manager.py and guard.py."""
