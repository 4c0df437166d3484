"""One module for each endpoint, and for the bindings and secrets that go with them."""
