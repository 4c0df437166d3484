"""Taking a unit over from OpenStack's charm. Start at adoption.py."""
