"""The values of service-ips-mode, and the step that holds the addresses in any of them.

A mode is a folder with a `Policy` and a `Manager`. Start at base.py.
"""
