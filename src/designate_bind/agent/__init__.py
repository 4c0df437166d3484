"""The programs that systemd runs between hooks, and their installation.

The keeper keeps addresses up, and the watcher wakes the charm. The synchroniser is in zones/.
Start at install.py.
"""
