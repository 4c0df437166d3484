"""This machine's links and service IPs."""
