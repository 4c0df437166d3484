"""The charm as Juju sees it. Only this folder imports ops.

Start at reconciler.py, which lists the five steps of every hook and action.
"""
