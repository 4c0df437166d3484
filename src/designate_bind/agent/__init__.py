"""What systemd runs between hooks, and how a hook installs and instructs it.

The tasks run on the machine's own Python. They can import only the standard library, netplan's
PyYAML and the libraries that `install` copies for them.
"""
