"""`juju status`, `show-unit` and `debug-log`."""

from .common import JUJU_VERSION, LabError
from .formats import dump, stamp, table
from .state import Status
from .syntax import number, parse

SEVERITY = ["error", "blocked", "maintenance", "waiting", "active", "unknown"]
LEVELS = ["TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]


def _shown(status):
    message = {"message": status.message} if status.message else {}
    return {"current": status.current, **message, "since": stamp(status.since)}


def _base(base):
    return dict(zip(("name", "channel"), base.split("@"), strict=True))


def _statuses(unit):
    """The workload's and the agent's."""
    if unit.machine.is_lost:
        lost = f"agent lost, see 'juju show-status-log {unit.name}'"
        return Status("unknown", lost), Status(
            "lost", "agent is not communicating with the server"
        )
    if unit.failure:
        return Status("error", f'hook failed: "{unit.failure.hook.name(unit)}"'), unit.agent
    return unit.status, unit.agent


def _unit(model, unit):
    workload, agent = _statuses(unit)
    subordinates = {u.name: _unit(model, u) for u in model.units if u.principal is unit}
    shown = {
        "workload-status": _shown(workload),
        "juju-status": {**_shown(agent), "version": JUJU_VERSION},
        "leader": unit.leader,
        "machine": "" if unit.principal else unit.machine.id,
        "open-ports": sorted(unit.ports),
        "public-address": unit.machine.address if unit.machine.ever_up else "",
        "subordinates": subordinates,
    }
    return {key: value for key, value in shown.items() if value}


def _app(model, app):
    workloads = [_statuses(unit)[0] for unit in app.units.values()]
    worst = min(workloads, key=lambda status: SEVERITY.index(status.current), default=Status())
    relations, principals = {}, []
    for relation in model.relations.values():
        if app in relation.ends:
            other, scope = relation.other(app).name, ("global", "container")[relation.container]
            entry = {"related-application": other, "interface": relation.interface, "scope": scope}
            relations.setdefault(relation.ends[app], []).append(entry)
            principals += [other] * (relation.container and app.charm.subordinate)
    optional = {
        "life": "dying" * app.dying,
        "relations": relations,
        "subordinate-to": principals,
        "units": {u.name: _unit(model, u) for u in app.units.values() if not u.principal},
        "version": app.version,
    }
    return {
        "charm": app.charm.url,
        "base": _base(app.base),
        "charm-origin": "local",
        "charm-name": app.charm.name,
        "charm-rev": app.charm.revision,
        "exposed": False,
        "application-status": _shown(worst if worst.current == "error" else app.status or worst),
        **{key: value for key, value in optional.items() if value},
        "endpoint-bindings": {name: app.space(name) for name in ["", *app.charm.bindings]},
    }


def _machine(machine):
    state = "down" if machine.is_lost else "started" if machine.ever_up else "pending"
    interfaces = {
        machine.device(nic): {
            "ip-addresses": [cidr.partition("/")[0] for cidr in nic.addresses],
            "mac-address": nic.mac,
            "space": machine.model.spaces[nic.subnet],
            "is-up": True,
        }
        for nic in machine.nics
    }
    return {
        "juju-status": {"current": state, "version": JUJU_VERSION},
        "hostname": machine.hostname,
        "dns-name": machine.address,
        "ip-addresses": [item for link in interfaces.values() for item in link["ip-addresses"]],
        "instance-id": machine.hostname,
        "machine-status": {"current": "running" if machine.powered else "stopped"},
        "base": _base(machine.base),
        "network-interfaces": interfaces,
        "constraints": machine.constraints,
        "hardware": f"availability-zone={machine.zone}" if machine.zone else "",
    }


def _unit_rows(units, indent=""):
    for name, unit in units.items():
        ports = {}
        for port in unit.get("open-ports", []):
            numbers, _, protocol = port.rpartition("/")
            ports.setdefault(protocol, []).append(numbers)
        yield (
            indent + name + "*" * unit.get("leader", False),
            unit["workload-status"]["current"],
            unit["juju-status"]["current"],
            unit.get("machine", ""),
            unit.get("public-address", ""),
            " ".join(f"{','.join(n)}/{protocol}".lstrip("/") for protocol, n in ports.items()),
            unit["workload-status"].get("message", ""),
        )
        yield from _unit_rows(unit.get("subordinates", {}), "  ")


def _tabular(model, shown, machines, with_relations):
    apps, units, relations = [], [], []
    for name, app in shown["applications"].items():
        state = app["application-status"]
        scale, revision = str(len(model.apps[name].units)), str(app["charm-rev"])
        start = (name, app.get("version", ""), state["current"], scale, app["charm-name"])
        apps.append((*start, "", revision, "no", state.get("message", "")))
        units += _unit_rows(app.get("units", {}))
    for relation in model.relations.values() if with_relations else ():
        ends = [f"{app.name}:{endpoint}" for app, endpoint in relation.ends.items()]
        kind = "peer" if relation.peer else "subordinate" if relation.container else "regular"
        relations.append((ends[0], ends[-1], relation.interface, kind, ""))
    states = {key: machine["juju-status"]["current"] for key, machine in shown["machines"].items()}
    now = shown["controller"]["timestamp"]
    sections = {
        "Model,Controller,Cloud/Region,Version,Timestamp": [
            (model.name, "lab", "lab", JUJU_VERSION, now)
        ],
        "App,Version,Status,Scale,Charm,Channel,Rev,Exposed,Message": apps,
        "Unit,Workload,Agent,Machine,Public address,Ports,Message": units,
        "Machine,State,Address,Inst id,Base,AZ,Message": [
            (m.id, states[m.id], m.address, m.hostname, m.base, m.zone, m.failure)
            for m in machines
        ],
        "Integration provider,Requirer,Interface,Type,Message": relations,
    }
    return "\n".join(table(head.split(","), *rows) for head, rows in sections.items() if rows)


async def status(model, request):
    call = parse(request.words, "format= relations|integrations no-color", 0, None)
    apps = [model.app(name) for name in call.args or sorted(model.apps)]
    machines = {unit.machine for app in apps for unit in app.units.values()}
    machines = sorted(machines, key=lambda machine: int(machine.id))
    about = {"name": model.name, "type": "iaas", "controller": "lab", "cloud": "lab"}
    shown = {
        "model": {**about, "version": JUJU_VERSION, "model-status": {"current": "available"}},
        "machines": {machine.id: _machine(machine) for machine in machines},
        "applications": {app.name: _app(model, app) for app in apps},
        "controller": {"timestamp": stamp(None, "%H:%M:%SZ")},
    }
    if call.format in (None, "tabular"):
        return _tabular(model, shown, machines, call.integrations)
    return dump(shown, call.format)


def _relation_info(unit, relation):
    def scoped(each):
        return {"in-scope": each in relation.scope, "data": relation.bags[each.name].data}

    other = relation.other(unit.app)
    remotes = {each.name: scoped(each) for each in relation.remotes(unit)}
    return {
        "relation-id": relation.id,
        "endpoint": relation.ends[unit.app],
        "related-endpoint": relation.ends[other],
        "application-data": relation.bags[other.name].data,
        **({"local-unit": scoped(unit)} if relation.peer else {}),
        **({"related-units": remotes} if remotes else {}),
    }


async def show_unit(model, request):
    call = parse(request.words, "format= endpoint=", 1, None)
    shown = {
        unit.name: {
            "workload-version": unit.version,
            "machine": unit.machine.id,
            "opened-ports": sorted(unit.ports),
            "public-address": unit.machine.address,
            "charm": unit.app.charm.url,
            "leader": unit.leader,
            "life": "dying" if unit.dying else "alive",
            "relation-info": [
                _relation_info(unit, relation)
                for relation in unit.views
                if call.endpoint in (None, relation.ends[unit.app])
            ],
        }
        for unit in map(model.unit, call.args)
    }
    return dump(shown, call.format or "yaml")


async def debug_log(model, request):
    call = parse(request.words, "limit= n|lines= replay no-tail l|level= i|include*")
    level = (call.level or "TRACE").upper()
    if level not in LEVELS:
        raise LabError(f'level value "{level}" is not one of {", ".join(LEVELS)}', 2)
    hidden, wanted = LEVELS[: LEVELS.index(level)], set(call.include)
    lines = [
        line
        for unit, level, line in model.lines
        if level not in hidden
        and (not wanted or wanted & {unit, unit.partition("/")[0], line.partition(":")[0]})
    ]
    # As in Juju, --limit counts from the first line shown.
    shown = lines if call.replay else lines[-number(call.lines, 10) :]
    return "".join(shown[: number(call.limit)])
