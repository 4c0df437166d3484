"""One run of a hook, action or command: its process, what it has read, and what it will commit."""

import itertools
from collections import defaultdict

from . import bindings
from .common import JUJU_VERSION, PATH, LabError
from .disk import TOOLS

_serial = itertools.count()


class Context:
    def __init__(self, model, unit, name, hook=None, params=None):
        self.model, self.unit, self.hook = model, unit, hook
        self.id = f"{unit.name}-{name}-{next(_serial)}"
        self.config = unit.app.config
        self.reads = {}  # A bag does not change under a hook that has read it.
        self.writes = defaultdict(dict)  # (relation, unit or application name) to changes.
        self.ports = set(unit.ports)
        self.state = {}
        self.secrets = {}
        # Actions only.
        self.params = params
        self.results, self.messages, self.failure = {}, [], None

    def relation(self, reference):
        """The relation that a tool's -r names, or else the hook's own."""
        if reference is None and self.hook and self.hook.relation:
            return self.hook.relation
        if reference is None:
            raise LabError("no relation id specified", 2)
        for relation in self.unit.views:
            if str(relation.id) == reference.rpartition(":")[2]:
                return relation
        raise LabError(f'invalid value "{reference}" for option -r: relation not found', 2)

    def _environment(self):
        model, unit = self.model, self.unit
        env = {
            "PATH": f"{TOOLS}:{PATH}",
            "DEBIAN_FRONTEND": "noninteractive",
            "APT_LISTCHANGES_FRONTEND": "none",
            "CHARM_DIR": unit.directory,
            "JUJU_CHARM_DIR": unit.directory,
            "JUJU_CONTEXT_ID": self.id,
            "JUJU_UNIT_NAME": unit.name,
            "JUJU_MODEL_NAME": model.name,
            "JUJU_MODEL_UUID": model.uuid,
            "JUJU_MACHINE_ID": unit.machine.id,
            "JUJU_AVAILABILITY_ZONE": unit.machine.zone,
            "JUJU_PRINCIPAL_UNIT": unit.principal.name if unit.principal else "",
            "JUJU_VERSION": JUJU_VERSION,
        }
        for kind in ("http", "https", "no"):
            env[f"JUJU_CHARM_{kind.upper()}_PROXY"] = model.config.get(f"juju-{kind}-proxy", "")
            if proxy := model.config.get(f"{kind}-proxy"):
                env[f"{kind}_proxy"] = env[f"{kind.upper()}_PROXY"] = proxy
        if self.hook and (relation := self.hook.relation):
            env["JUJU_RELATION"] = relation.ends[unit.app]
            env["JUJU_RELATION_ID"] = f"{relation.ends[unit.app]}:{relation.id}"
            env["JUJU_REMOTE_APP"] = relation.other(unit.app).name
            env["JUJU_REMOTE_UNIT"] = self.hook.remote
        return env

    async def run(self, command, env):
        """Run a command on the unit's host, giving its exit code, stdout and stderr."""
        unit = self.unit
        settings = [f"{key}={value}" for key, value in {**self._environment(), **env}.items()]
        self.model.contexts[self.id] = self
        try:
            return await unit.machine.run([*settings, *command], unit.directory, unit.umask)
        finally:
            del self.model.contexts[self.id]

    async def dispatch(self, path, env):
        """Run hooks/NAME or actions/NAME, or give None if the charm has no such thing."""
        for name in ("dispatch", path):
            if self.unit.machine.has(f"{self.unit.directory}/{name}"):
                return await self.run([f"./{name}"], {"JUJU_DISPATCH_PATH": path, **env})
        return None

    def commit(self):
        model, unit = self.model, self.unit
        if unit.gone or not unit.machine.up:
            return
        for (relation, name), changes in self.writes.items():
            # A departing unit's last writes are never published.
            if unit in relation.scope if name == unit.name else unit.leader:
                model.counts["relation-writes"] += relation.bags[name].update(changes)
        if self.hook and self.hook.kind == "config-changed":
            for relation in unit.views:
                if unit in relation.scope:
                    bindings.publish(unit, relation)
        unit.ports = self.ports
        unit.state.update(self.state)
        for uri, secret in self.secrets.items():
            model.secrets[uri] = secret
            if not secret.revisions:
                del model.secrets[uri]
