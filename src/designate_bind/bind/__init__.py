"""BIND on this machine: its service, its configuration and its zones."""
