"""Keeping named's zones level with Designate's. Start at synchroniser.py.

Designate is the truth. Peers only help to find the zones' names, and to copy quickly. The
backups and the catalog build on what the synchroniser knows.
"""
