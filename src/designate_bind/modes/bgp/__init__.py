"""bgp mode: every healthy unit holds every address, and tells the routers. Start at policy.py."""
