"""named: its options, configuration, keys and service, and a DNS client. Start at config.py."""
