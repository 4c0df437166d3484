"""Many zone transfers over one connection. Start at transfers.py."""
