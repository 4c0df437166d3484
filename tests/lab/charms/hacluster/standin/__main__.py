"""Run the hook or action that Juju names."""

import os

from . import actions, hooks

kind, _, name = os.environ["JUJU_DISPATCH_PATH"].partition("/")
(actions if kind == "actions" else hooks).dispatch(name)
