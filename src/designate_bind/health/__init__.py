"""What a unit asks of its peers, and what it concludes. Start at verdicts.py."""
