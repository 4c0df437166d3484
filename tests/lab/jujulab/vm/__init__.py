"""Hosts as full machines under QEMU. Start at `host.py`."""
