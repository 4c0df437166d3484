"""Commands, files, packages and systemd. paths.py lists where the charm keeps its files."""
