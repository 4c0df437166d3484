"""What the controller knows about applications, units and relations."""

import time
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Status:
    current: str = "unknown"
    message: str = ""
    since: float = field(default_factory=time.time)


@dataclass
class Bag:
    """Settings, and a version that hooks are derived from."""

    data: dict = field(default_factory=dict)
    version: int = 0

    def update(self, changes):
        """Apply changes, where an empty value deletes; say whether anything differs."""
        data = {key: value for key, value in {**self.data, **changes}.items() if value != ""}
        changed = data != self.data
        self.data, self.version = data, self.version + changed
        return changed


class Application:
    def __init__(self, name, charm, base, constraints, shape, bindings):
        self.name, self.charm, self.base = name, charm, base
        self.constraints, self.shape = constraints, shape
        self.bindings = bindings  # Endpoint to space, with the default under "".
        self.overrides = {}
        self.units = {}
        self.leader = None
        self.leader_settings = Bag()
        self.status = None
        self.version = ""
        self.dying = False

    @property
    def config(self):
        defaults = {key: spec.get("default") for key, spec in self.charm.options.items()}
        return {k: v for k, v in {**defaults, **self.overrides}.items() if v is not None}

    def space(self, endpoint):
        return self.bindings.get(endpoint) or self.bindings.get("", "alpha")


class Relation:
    def __init__(self, number, ends):
        self.id = number
        self.ends = ends  # Application to endpoint; a peer relation has one end.
        self.peer = len(ends) == 1
        specs = [app.charm.endpoints[endpoint] for app, endpoint in ends.items()]
        self.interface = specs[0]["interface"]
        self.container = any(spec.get("scope") == "container" for spec in specs)
        self.bags = defaultdict(Bag)  # By the name of a unit or an application.
        self.scope = []  # The units that have entered and have not begun to leave.
        self.dying = False

    def other(self, app):
        return next((end for end in self.ends if end is not app), app)

    def includes(self, unit):
        if unit.app not in self.ends:
            return False
        other = self.other(unit.app)
        if self.container and unit.principal and not other.charm.subordinate:
            return unit.principal.app is other
        return True

    def remotes(self, unit):
        """The units in scope that this one can see."""
        return [
            other
            for other in self.scope
            if other is not unit
            and other.app is self.other(unit.app)
            and (other.machine is unit.machine or not self.container)
        ]


@dataclass
class View:
    """How much of a relation a unit's hooks have been told."""

    members: dict = field(default_factory=dict)  # Name to version; None until first changed.
    app_version: int = 0


class Unit:
    def __init__(self, name, app, machine, principal=None):
        self.name, self.app, self.machine, self.principal = name, app, machine, principal
        self.tag = "unit-" + name.replace("/", "-")
        self.directory = f"/var/lib/juju/agents/{self.tag}/charm"
        self.status = Status("waiting", "waiting for machine")
        self.agent = Status("allocating")
        self.version = ""
        self.ports = set()
        self.state = Bag()
        self.dying = self.forced = self.gone = False
        # What its hooks have been told.
        self.charm = None
        self.done = set()  # Of install, start, stop and remove.
        self.rebooted = False
        self.series_hook = None  # The hook that `juju upgrade-machine` has made due.
        self.is_prepared = False  # From pre-series-upgrade on, the agent does nothing.
        self.config = None
        self.led = False
        self.leader_version = None
        self.views = {}
        self.secrets = {}
        # The agent's own affairs.
        self.failure = None
        self.fired = []
        self.jobs = 0  # Actions and commands that are waiting or running.
        self.hooks_run = 0
        self.last_update = time.monotonic()
        self.force_refresh = False
        # Faults.
        self.held = False
        self.sabotage = None
        self.network_fault = ("normal",)
        self.umask = 0o022

    @property
    def leader(self):
        return self.app.leader is self
