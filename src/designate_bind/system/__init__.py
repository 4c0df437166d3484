"""Commands, files, packages and systemd on this machine."""
