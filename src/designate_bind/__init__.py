"""The designate-bind charm. Imports go one way only:

charm -> juju -> agent -> failover -> (bind | network) -> system -> core
"""
