"""A model on a real Juju, by its manual provider, on the lab's own hosts. Start at model.py."""
