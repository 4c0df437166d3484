name: juju-controller
summary: Does nothing. Without it, a bootstrap would ask Charmhub for the controller's charm.
description: Does nothing.
