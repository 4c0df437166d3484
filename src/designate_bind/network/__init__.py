"""The machine's links and addresses, ARP and NDP, and netplan. Start at addresses.py."""
