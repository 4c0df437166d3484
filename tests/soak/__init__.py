"""A seeded mix of changes and faults on the lab's hosts. Start at `play.py`."""
