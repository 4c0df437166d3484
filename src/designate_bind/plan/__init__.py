"""Which unit holds which address. All of it is pure: no Juju, no host and no clock.

Start at model.py for the stored data, then planner.py.
"""
