"""The `juju` commands that change a model."""

import asyncio
import re

from . import charms, secrets, status, tasks
from .common import LabError
from .formats import dump, load_mapping
from .network import SPACES, SUBNETS
from .state import Application
from .syntax import number, pairs, parse
from .vm import image
from .vm.host import FullMachine

REMOVAL = "force no-prompt no-wait destroy-storage"
DEPLOY_OPTIONS = "n|num-units= config* to= bind= base= constraints* force"
REFRESH_OPTIONS = "path= config* force force-base force-units"


def placements(call):
    """Arguments for add_unit, one set for each unit."""
    places, count = [], number(call.num_units, 1)
    for directive in call.to.split(",") if call.to else []:
        kind, _, value = directive.partition("=")
        subnets = [subnet for subnet in SUBNETS if value in subnet.cidrs]
        if kind == "zone" and value:
            places.append({"zone": value})
        elif directive == "lxd":
            places.append({"container": True})
        elif directive.isdigit():
            places.append({"number": directive})
        elif kind == "subnet" and subnets:
            places.append({"subnet": subnets[0]})
        else:
            known = "a machine, lxd, zone=NAME or subnet=CIDR"
            raise LabError(f'invalid --to "{directive}": use {known}')
    if count < 1:
        raise LabError("--num-units must be a positive integer", 2)
    return (places + [{}] * count)[:count]


def _shape(constraints, kind):
    known = [f"tags={shape}" for shape in kind.SHAPES]
    if constraints not in ("", *known):
        raise LabError(f"the constraints of these hosts are {', '.join(known)}")
    return constraints.removeprefix("tags=")


def _bindings(charm, text):
    bindings = dict(word.rpartition("=")[::2] for word in (text or "").split())
    for endpoint, space in bindings.items():
        if endpoint and endpoint not in charm.bindings:
            raise LabError(f'unknown endpoint "{endpoint}"')
        if space not in SPACES:
            raise LabError(f'space "{space}" not found')
    return bindings


def _options(request, name, charm, files, words):
    """Checked options, from YAML files and from key=value or key=@file."""
    values = {}
    for file in files:
        loaded = load_mapping(request.read(file))
        values.update(loaded[name] if isinstance(loaded.get(name), dict) else loaded)
    for key, value in pairs(words).items():
        values[key] = request.read(value[1:]) if value.startswith("@") else value
    return {key: charm.coerce(key, value) for key, value in values.items()}


def _config_flags(request, name, charm, flags):
    words = [flag for flag in flags if "=" in flag]
    return _options(request, name, charm, [flag for flag in flags if "=" not in flag], words)


async def new_application(model, request, call):
    """Return the application that a `deploy` describes, and where its units are to go."""
    base = call.base or model.config["default-base"]
    charm = await asyncio.to_thread(charms.Charm, charms.locate(call.args[0], request.cwd), base)
    if charm.layer:
        base = charm.layer.base
        if call.base not in (None, "", base):
            raise LabError(f'charm "{charm.name}" has a layer for {base} only')
    name = call.args[1] if call.args[1:] else charm.name
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*", name):
        raise LabError(f'invalid application name "{name}"')
    if charm.subordinate and (call.to or number(call.num_units, 0) > 1):
        raise LabError("cannot use --num-units or --to with subordinate application")
    places = [] if charm.subordinate else placements(call)
    constraints = " ".join(call.constraints)
    bindings = _bindings(charm, call.bind)
    kind = model.kind_of_host(charm)
    if kind is FullMachine:
        image.require(base)
    return Application(name, charm, base, constraints, _shape(constraints, kind), bindings), places


async def deploy(model, request):
    call = parse(request.words, DEPLOY_OPTIONS, 1, 2)
    app, places = await new_application(model, request, call)
    name, charm = app.name, app.charm
    if charm.layer and not charm.layer.path.exists():
        return {"build": charm.layer.recipe}
    if name in model.apps:
        raise LabError(f'cannot add application "{name}": application already exists')
    app.overrides = _config_flags(request, name, charm, call.config)
    model.apps[name] = app
    model.add_peer_relations(app)
    for place in places:
        model.add_unit(app, **place)
    return {"stderr": f'Deploying "{name}" from local charm "{charm.name}" on {app.base}\n'}


async def add_unit(model, request):
    call = parse(request.words, "n|num-units= to=", 1, 1)
    app = model.app(call.args[0])
    if app.charm.subordinate or app.dying:
        raise LabError(f'cannot add units to "{app.name}": it is a subordinate, or is dying')
    for place in placements(call):
        model.add_unit(app, **place)


async def move_to_space(model, request):
    space, cidr = parse(request.words, "", 2, 2).args
    subnet = next((subnet for subnet in SUBNETS if cidr in subnet.cidrs), None)
    if space not in SPACES or not subnet:
        raise LabError(f'space "{space}" or subnet "{cidr}" not found')
    model.spaces[subnet] = space


def _remove(model, units, force):
    for unit in units:
        model.retire(unit)
        if force:
            unit.forced = True
            model.spawn(model.force_out(unit))


async def remove_unit(model, request):
    call = parse(request.words, REMOVAL, 1, None)
    units = {model.unit(name) for name in call.args}
    if any(unit.principal for unit in units):
        raise LabError("a subordinate unit goes with its relation or its principal")
    _remove(model, units, call.force)


async def remove_application(model, request):
    call = parse(request.words, REMOVAL, 1, None)
    for app in [model.app(name) for name in call.args]:
        app.dying = True
        for relation in model.relations.values():
            relation.dying |= app in relation.ends and not relation.peer
        _remove(model, list(app.units.values()), call.force)


def _describe(app, key):
    spec = app.charm.options[key]
    source = "user" if key in app.overrides else "default" if key in app.config else "unset"
    value = {"value": app.config[key]} if key in app.config else {}
    return {"type": "string", **spec, "source": source, **value}


async def config(model, request):
    call = parse(request.words, "format= file* reset*", 1, None)
    app, words = model.app(call.args[0]), call.args[1:]
    resets = [key for keys in call.reset for key in keys.split(",")]
    asked = words[:1] if len(words) == 1 and "=" not in words[0] else []
    for key in resets + asked:
        if key not in app.charm.options:
            raise LabError(f'unknown option "{key}"')
    if asked and not (resets or call.file):
        value = app.config.get(asked[0], "")
        return dump(str(value).lower() if isinstance(value, bool) else value, "smart")
    if words or resets or call.file:
        values = _options(request, app.name, app.charm, call.file, words)
        if both := set(values) & set(resets):
            raise LabError(f'cannot set and reset key "{both.pop()}" simultaneously')
        app.overrides = {k: v for k, v in {**app.overrides, **values}.items() if k not in resets}
        return None
    settings = {key: _describe(app, key) for key in app.charm.options}
    about = {"application": app.name, "application-config": {}, "charm": app.charm.name}
    return dump({**about, "settings": settings}, call.format or "yaml")


async def refresh(model, request):
    call = parse(request.words, REFRESH_OPTIONS, 1, 1)
    app = model.app(call.args[0])
    if not call.path:
        raise LabError("the lab refreshes from --path only", 2)
    charm = await asyncio.to_thread(charms.Charm, charms.locate(call.path, request.cwd), app.base)
    if charm.subordinate != app.charm.subordinate:
        raise LabError("cannot change an application's subordinacy")
    for relation in model.relations.values():
        endpoint = relation.ends.get(app)
        if endpoint and charm.endpoints.get(endpoint, {}).get("interface") != relation.interface:
            raise LabError(f'would break relation "{app.name}:{endpoint}"')
    # Juju drops, without a word, the value of an option that is gone or has another type.
    types = {k: charms.OPTION_TYPES[s.get("type", "string")] for k, s in charm.options.items()}
    kept = {k: v for k, v in app.overrides.items() if type(v) is types.get(k)}
    app.overrides = {**kept, **_config_flags(request, app.name, charm, call.config)}
    charm.revision, app.charm = app.charm.revision + 1, charm
    for unit in app.units.values():
        unit.force_refresh = call.force_units
    model.add_peer_relations(app)


def _ends(model, words):
    """The one pair of endpoints that two APP[:ENDPOINT] can mean, provider first."""
    sides = []
    for word in words:
        name, _, wanted = word.partition(":")
        app = model.app(name)
        sides.append([(app, n, s) for n, s in app.charm.endpoints.items() if wanted in ("", n)])
    found = [
        {provider: offered, requirer: needed}
        for first, second in (sides, sides[::-1])
        for provider, offered, one in first
        for requirer, needed, two in second
        if (one["role"], two["role"]) == ("provides", "requires")
        and one["interface"] == two["interface"]
        and provider is not requirer
    ]
    explicit = [ends for ends in found if next(iter(ends.values())) != "juju-info"]
    if len(explicit or found) != 1:
        raise LabError("ambiguous relation" if found else "no relations found")
    return (explicit or found)[0]


async def integrate(model, request):
    ends = _ends(model, parse(request.words, "", 2, 2).args)
    if any(relation.ends == ends for relation in model.relations.values()):
        raise LabError("cannot add relation: it already exists")
    if any(app.dying for app in ends):
        raise LabError("cannot add relation: an application is dying")
    model.relate(ends)


async def remove_relation(model, request):
    ends = _ends(model, parse(request.words, "", 2, 2).args)
    for relation in model.relations.values():
        if relation.ends == ends:
            relation.dying = True
            return
    raise LabError("relation not found")


async def upgrade_machine(model, request):
    number, step, *base = parse(request.words, "y|yes force", 2, 3).args
    if (step, len(base)) not in (("prepare", 1), ("complete", 0)):
        raise LabError("expected a machine, and prepare BASE or complete", 2)
    units = [unit for unit in model.units if unit.machine.id == number]
    if not units or any(unit.is_prepared != (step == "complete") for unit in units):
        raise LabError(f"machine {number} is not ready to {step} an upgrade")
    for unit in units:
        unit.series_hook = "pre-series-upgrade" if base else "post-series-upgrade"
        unit.is_prepared = False
    model.touch()
    await model.until(lambda: not any(unit.series_hook for unit in units))


async def resolved(model, request):
    call = parse(request.words, "all no-retry", 0, None)
    if not (call.all or call.args):
        raise LabError("no unit specified", 2)
    units = [u for u in model.units if u.failure] if call.all else map(model.unit, call.args)
    for unit in units:
        if not unit.failure:
            raise LabError(f'unit "{unit.name}" is not in an error state')
        unit.failure.retry_at, unit.failure.skip, unit.failure.excused = 0, call.no_retry, True


COMMANDS = {
    "deploy": deploy,
    "add-unit": add_unit,
    "remove-unit": remove_unit,
    "remove-application": remove_application,
    "move-to-space": move_to_space,
    "config": config,
    "refresh": refresh,
    "integrate": integrate,
    "relate": integrate,
    "remove-relation": remove_relation,
    "upgrade-machine": upgrade_machine,
    "resolved": resolved,
    "resolve": resolved,
    "add-secret": secrets.add_secret,
    "update-secret": secrets.update_secret,
    "grant-secret": secrets.grant_secret,
    "revoke-secret": secrets.revoke_secret,
    "run": tasks.run,
    "exec": tasks.exec_,
    "status": status.status,
    "show-unit": status.show_unit,
    "debug-log": status.debug_log,
}
