"""A stand-in for Juju that runs any machine charm on real hosts; see docs/development/lab.md."""
