"""Backups of the zones. archive.py has the file's format; start at operations.py."""
