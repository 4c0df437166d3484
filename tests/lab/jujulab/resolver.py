"""Which hook a unit runs next: the first difference between the model and what it was told."""

from dataclasses import dataclass, field

from . import secrets
from .state import Relation, View


@dataclass
class Hook:
    kind: str
    relation: Relation | None = None
    remote: str = ""
    env: dict = field(default_factory=dict)
    fired: bool = False  # By `lab fire`, so it tells the unit nothing.

    def name(self, unit):
        if self.relation:
            return f"{self.relation.ends[unit.app]}-relation-{self.kind}"
        return self.kind


def _relation_hooks(unit, relation, view):
    # A joined hook is always followed by changed for the same unit.
    for name, version in view.members.items():
        if version is None:
            yield Hook("changed", relation, name)
    leaving = unit.dying or relation.dying
    remotes = [] if leaving else [other.name for other in relation.remotes(unit)]
    for name in view.members:
        if name not in remotes:
            departing = unit.name if unit.dying else name
            yield Hook("departed", relation, name, {"JUJU_DEPARTING_UNIT": departing})
    if leaving:
        if not relation.peer:
            yield Hook("broken", relation)
        return
    if view.app_version != relation.bags[relation.other(unit.app).name].version:
        yield Hook("changed", relation)
    for name in remotes:
        if name not in view.members:
            yield Hook("joined", relation, name)
        elif view.members[name] != relation.bags[name].version:
            yield Hook("changed", relation, name)


def _due(model, unit):
    app = unit.app
    if unit.series_hook:
        yield Hook(unit.series_hook)
    if "install" not in unit.done and not unit.dying:
        yield Hook("install")
    if not unit.dying:
        if unit.charm is not app.charm:
            yield Hook("upgrade-charm")
        if unit.rebooted:
            yield Hook("start")
        for relation in model.relations.values():
            if relation.includes(unit) and not relation.dying and relation not in unit.views:
                yield Hook("created", relation)
        if unit.leader and not unit.led:
            yield Hook("leader-elected")
        if not unit.leader and unit.leader_version != app.leader_settings.version:
            yield Hook("leader-settings-changed")
        if unit.config != app.config:
            yield Hook("config-changed")
        if "start" not in unit.done:
            yield Hook("start")
        for kind, env in secrets.due(model, unit):
            yield Hook(kind, env=env)
    for relation in sorted(unit.views, key=lambda relation: relation.peer):  # Peers come last.
        yield from _relation_hooks(unit, relation, unit.views[relation])
    yield from unit.fired
    if unit.dying and "install" in unit.done:
        yield from (Hook(kind) for kind in ("stop", "remove") if kind not in unit.done)


def next_hook(model, unit):
    return next(_due(model, unit), None)


def begin(model, unit, hook):
    """Note what a hook is about to tell the unit.

    A hook that fails is run again before any other, so this need not wait for its end.
    """
    app, relation, kind = unit.app, hook.relation, hook.kind
    if hook.fired:
        unit.fired = [other for other in unit.fired if other is not hook]
    elif relation:
        view = unit.views.setdefault(relation, View())
        if kind == "departed":
            view.members.pop(hook.remote, None)
        elif kind == "joined":
            view.members[hook.remote] = None
        elif kind == "changed" and hook.remote:
            view.members[hook.remote] = relation.bags[hook.remote].version
        elif kind == "changed":
            view.app_version = relation.bags[relation.other(app).name].version
        elif kind == "broken" and unit in relation.scope:
            relation.scope.remove(unit)
    elif kind == "config-changed":
        unit.config = app.config
    elif kind == "upgrade-charm":
        unit.config = None
    elif kind == "leader-elected":
        unit.led = True
    elif kind == "start":
        unit.rebooted = False
    elif kind.startswith("secret-"):
        secrets.told(model, unit, kind, hook.env)
    if kind in ("leader-elected", "leader-settings-changed"):
        unit.leader_version = app.leader_settings.version


def finish(unit, hook):
    if hook.kind == "broken" and not hook.fired:
        del unit.views[hook.relation]
    elif hook.kind == unit.series_hook:
        unit.series_hook, unit.is_prepared = None, hook.kind == "pre-series-upgrade"
    elif hook.kind in ("install", "start", "stop", "remove") and not hook.fired:
        unit.done.add(hook.kind)
