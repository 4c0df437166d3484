"""The hook tools."""

import os
import re

from . import bindings, secrets
from .common import LabError
from .formats import load_mapping, stamp
from .state import Status
from .syntax import nest, pairs

# Name to (function, options, least and most arguments).
TOOLS = dict(secrets.TOOLS)


def tool(options="", least=0, most=0):
    def register(function):
        TOOLS[function.__name__.replace("_", "-")] = (function, options, least, most)
        return function

    return register


def _pick(mapping, args):
    return mapping.get(args[0]) if args and args[0] != "-" else mapping


def _settings(context, call):
    """Settings from --file and from key=value arguments."""
    text = call.stdin
    if call.file and call.file != "-":
        text = context.unit.machine.read(os.path.join(call.cwd, call.file))
    given = {**load_mapping(text or "{}"), **pairs(call.args)}
    return {key: "" if value is None else str(value) for key, value in given.items()}


def _merged(data, changes):
    return {key: value for key, value in {**data, **changes}.items() if value != ""}


def _need_leader(context):
    if not context.unit.leader:
        raise LabError("permission denied: this unit is not the leader")


@tool("l|log-level= debug", 1, None)
def juju_log(context, call):
    level = (call.log_level or ("DEBUG" if call.debug else "INFO")).upper()
    unit, relation = context.unit, context.hook and context.hook.relation
    prefix = [f"{relation.ends[unit.app]}:{relation.id}:"] if relation else []
    context.model.log(unit, level, f"unit.{unit.name}.juju-log", " ".join(prefix + call.args))


@tool("a|all", 0, 1)
def config_get(context, call):
    unset = dict.fromkeys(context.unit.app.charm.options if call.all else ())
    return _pick({**unset, **context.config}, call.args)


@tool()
def is_leader(context, call):
    return context.unit.leader


@tool("", 0, 1)
def leader_get(context, call):
    return _pick(context.unit.app.leader_settings.data, call.args)


@tool("", 0, None)
def leader_set(context, call):
    # Unlike relation data, this takes effect at once.
    _need_leader(context)
    settings = context.unit.app.leader_settings
    settings.update(pairs(call.args))
    context.unit.leader_version = settings.version
    context.model.touch()


@tool("application", 1, 2)
def status_set(context, call):
    if call.args[0] not in ("active", "blocked", "maintenance", "waiting"):
        raise LabError(f'invalid status "{call.args[0]}"', 2)
    if call.application:
        _need_leader(context)
    (context.unit.app if call.application else context.unit).status = Status(*call.args)


@tool("application include-data")
def status_get(context, call):
    def shown(status):
        return {"message": status.message, "status": status.current, "status-data": {}}

    app = context.unit.app
    if not call.application:
        status = context.unit.status
        return shown(status) if call.include_data else status.current
    _need_leader(context)
    units = {name: shown(unit.status) for name, unit in app.units.items()}
    return {"application-status": {**shown(app.status or Status()), "units": units}}


@tool("", 1, 1)
def application_version_set(context, call):
    context.unit.version = context.unit.app.version = call.args[0]


def _port(text):
    if not re.fullmatch(r"icmp|\d+(-\d+)?(/tcp|/udp)?", text.lower()):
        raise LabError(f'invalid port "{text}"', 2)
    return f"{text}/tcp" if text[-1].isdigit() else text.lower()


@tool("", 1, 1)
def open_port(context, call):
    context.ports.add(_port(call.args[0]))


@tool("", 1, 1)
def close_port(context, call):
    context.ports.discard(_port(call.args[0]))


@tool("endpoints")
def opened_ports(context, call):
    return [port + " (*)" * call.endpoints for port in sorted(context.ports)]


@tool("strict", 0, 1)
def state_get(context, call):
    return _pick(_merged(context.unit.state.data, context.state), call.args) or (
        "" if call.args else {}
    )


@tool("file=", 0, None)
def state_set(context, call):
    context.state.update(_settings(context, call))


@tool("", 1, 1)
def state_delete(context, call):
    context.state[call.args[0]] = ""


@tool("", 0, 1)
def relation_ids(context, call):
    unit, hook = context.unit, context.hook
    name = call.args[0] if call.args else context.relation(None).ends[unit.app]
    broken = hook and hook.kind == "broken" and hook.relation
    return [f"{name}:{r.id}" for r in unit.views if r.ends[unit.app] == name and r is not broken]


@tool("r|relation= app")
def relation_list(context, call):
    relation = context.relation(call.relation)
    if call.app:
        return relation.other(context.unit.app).name
    return sorted(context.unit.views[relation].members)


@tool("r|relation= app", 0, 2)
def relation_get(context, call):
    unit, relation = context.unit, context.relation(call.relation)
    remote = context.hook and context.hook.remote
    name = call.args[1] if call.args[1:] else remote
    if call.app:
        name = (name or relation.other(unit.app).name).partition("/")[0]
    if not name:
        raise LabError("no unit or application specified", 2)
    app_name = name.partition("/")[0]
    if app_name == unit.app.name and not relation.peer:
        if name != unit.name and not (call.app and unit.leader):
            raise LabError("permission denied")
    elif app_name != relation.other(unit.app).name:
        raise LabError("permission denied")
    if not call.app and name not in relation.bags:
        raise LabError(f'cannot read settings for unit "{name}": settings not found')
    data = context.reads.setdefault((relation, name), relation.bags[name].data)
    return _pick(_merged(data, context.writes.get((relation, name), {})), call.args)


@tool("r|relation= app file=", 0, None)
def relation_set(context, call):
    relation = context.relation(call.relation)
    if call.app:
        _need_leader(context)
    name = context.unit.app.name if call.app else context.unit.name
    context.writes[relation, name].update(_settings(context, call))


@tool("r|relation=")
def relation_model_get(context, call):
    context.relation(call.relation)
    return {"uuid": context.model.uuid}


@tool("r|relation= primary-address bind-address ingress-address", 1, 1)
def network_get(context, call):
    unit, endpoint = context.unit, call.args[0]
    if call.relation:
        endpoint = context.relation(call.relation).ends[unit.app]
    if unit.network_fault[0] == "fail" or endpoint not in unit.app.charm.bindings:
        raise LabError(f'no network config found for binding "{endpoint}"')
    info = bindings.network_info(unit, endpoint)
    single = call.primary_address or call.bind_address or call.ingress_address
    return info["ingress-addresses"][0] if single else info


@tool("", 1, 1)
def unit_get(context, call):
    return bindings.network_info(context.unit, "")["ingress-addresses"][0]


@tool()
def goal_state(context, call):
    def goal(status, since=None):
        return {"status": status, "since": stamp(since, "%Y-%m-%dT%H:%M:%SZ")}

    def units(app):
        return {
            name: goal("dying" if unit.dying else unit.status.current, unit.status.since)
            for name, unit in app.units.items()
        }

    app, relations = context.unit.app, {}
    for relation in context.model.relations.values():
        if app in relation.ends and not relation.peer:
            other = relation.other(app)
            goals = {other.name: goal("dying" if relation.dying else "joined"), **units(other)}
            relations.setdefault(relation.ends[app], {}).update(goals)
    return {"units": units(app), "relations": relations}


@tool("", 0, 1)
def action_get(context, call):
    value = context.params
    for key in call.args[0].split(".") if call.args else ():
        value = value.get(key) if isinstance(value, dict) else None
    return value


@tool("", 0, None)
def action_set(context, call):
    results = pairs(call.args)
    for key in results:
        valid = all(re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", p) for p in key.split("."))
        if not valid or key in ("stdout", "stderr", "stdout-encoding", "stderr-encoding"):
            raise LabError(f'key "{key}" is reserved, or not lower-case alphanumeric', 2)
    nest(results, context.results)


@tool("", 1, None)
def action_log(context, call):
    context.messages.append(f"{stamp(None, '%Y-%m-%d %H:%M:%S +0000 UTC')} {' '.join(call.args)}")


@tool("", 0, 1)
def action_fail(context, call):
    context.failure = call.args[0] if call.args else "action failed without reason given"
