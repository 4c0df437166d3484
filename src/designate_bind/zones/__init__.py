"""Getting and keeping Designate's zones. Start at seeding.py."""
