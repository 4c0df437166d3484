"""The statuses: messages.py has the text, and statuses.py chooses."""
