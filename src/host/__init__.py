"""Effects on this machine. Nothing here knows of Juju's model.

The background tasks run a copy of this package on the machine's own Python, so what
`__main__` imports may need only the standard library and netplan's PyYAML.
"""
