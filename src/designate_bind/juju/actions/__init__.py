"""The actions. None waits for a peer: each says that it is applied, or what it waits for.

Start at dispatch.py.
"""
