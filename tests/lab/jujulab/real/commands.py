"""The commands that differ on a real Juju. Any other `juju` command goes to Juju's client."""

import asyncio
import shlex

from .. import charms, juju_commands, lab_commands
from ..common import LabError
from ..syntax import parse
from . import model as real
from .settle import HOLD, settle

# The lab's own options of `deploy`. They describe hosts, which Juju's manual provider cannot make.
HOST_OPTIONS = ("--to", "--base", "--constraints")


def to_client(model, request, *words):
    return lab_commands.on_client(request, model.client(*words))


def _without(words, options):
    """Return the command line without these options and their values."""
    rest, words = [], iter(words)
    for word in words:
        if word in options:
            next(words)
        elif word.partition("=")[0] not in options:
            rest.append(word)
    return rest


def _for_juju(model, source, charm):
    """Return the charm's path. A packed charm goes as it is."""
    return source if source.is_file() else model.with_manifest(charm.path)


async def _hosts(model, app, places):
    if any("zone" in place for place in places):
        raise LabError("Juju's manual provider has no zones: that needs the stand-in's agent")
    to = await model.enlist(app, places)
    # Juju learns of a subnet from the first machine on it, and puts it in alpha.
    for space in set(app.bindings.values()) - {"alpha"}:
        if space not in await model.juju("spaces", "--short"):
            cidrs = (cidr for subnet in model.subnets_of(space) for cidr in subnet.cidrs)
            await model.juju("add-space", space, *cidrs)
    return [f"--to={to}"] if to else []


async def deploy(model, request):
    call = parse(request.words, juju_commands.DEPLOY_OPTIONS, 1, 2)
    app, places = await juju_commands.new_application(model, request, call)
    for layer in filter(None, (app.charm.layer, real.layer(app.base, app.charm))):
        if not layer.path.exists():
            return {"build": layer.recipe}
    model.apps[app.name] = app
    words = _without(request.words, HOST_OPTIONS)
    source = charms.locate(call.args[0], request.cwd)
    words[words.index(call.args[0])] = _for_juju(model, source, app.charm)
    return to_client(model, request, "deploy", *words, *await _hosts(model, app, places))


async def add_unit(model, request):
    call = parse(request.words, "n|num-units= to=", 1, 1)
    app = model.app(call.args[0])
    places = [] if app.charm.subordinate else juju_commands.placements(call)
    words = _without(request.words, HOST_OPTIONS)
    return to_client(model, request, "add-unit", *words, *await _hosts(model, app, places))


async def refresh(model, request):
    call = parse(request.words, juju_commands.REFRESH_OPTIONS, 1, 1)
    app, source = model.app(call.args[0]), charms.locate(call.path or "", request.cwd)
    charm = await asyncio.to_thread(charms.Charm, source, app.base)
    path = _for_juju(model, source, charm)
    words = _without(request.words, ("--path",))
    return to_client(model, request, "refresh", *words, f"--path={path}")


async def _on_host(model, name, *words):
    code, stdout, stderr = await model.host(name).run(words)
    if code:
        raise LabError(f"{name}: {shlex.join(words)} failed: {stdout}{stderr}")


async def hold(model, request):
    (name,) = parse(request.words, "", 1, 1).args
    link = model.host(name).root / HOLD  # This starts the service at a boot too.
    link.unlink(missing_ok=True)
    link.symlink_to(f"../{link.name}")
    if model.host(name).powered:
        await _on_host(model, name, "systemctl", "start", link.name)


async def release(model, request):
    (name,) = parse(request.words, "", 1, 1).args
    link = model.host(name).root / HOLD
    link.unlink(missing_ok=True)
    if model.host(name).powered:
        await _on_host(model, name, "systemctl", "stop", link.name)


async def restart_agent(model, request):
    (name,) = parse(request.words, "", 1, 1).args
    await _on_host(model, name, "systemctl", "restart", "jujud-machine-*")


async def fire(model, request):
    name, hook = parse(request.words, "", 2, 2).args
    if "-relation-" in hook:
        raise LabError("a relation's hook can be fired only by the stand-in's agent")
    dispatch = f"JUJU_DISPATCH_PATH=hooks/{shlex.quote(hook)} ./dispatch"
    await _on_host(model, name, "juju-exec", "-u", name, dispatch)


async def holders(model, request):
    if not {*model.machines.values()} <= {*model.hosts.values()}:
        await asyncio.to_thread(model.status)  # Some unit is new.
    return await lab_commands.holders(model, request)


async def _needs_the_stand_in(model, request):
    raise LabError("this command needs the stand-in's agent, and the model is on a real Juju")


STAND_INS = ("elect", "sabotage", "network-get", "umask", "hooks", "snapshot")
COMMANDS = {
    "juju": {
        "deploy": deploy,
        "add-unit": add_unit,
        "refresh": refresh,
        "move-to-space": juju_commands.move_to_space,
    },
    "lab": {
        **lab_commands.COMMANDS,
        **dict.fromkeys(STAND_INS, _needs_the_stand_in),
        "settle": settle,
        "fire": fire,
        "holders": holders,
        "hold": hold,
        "release": release,
        "restart-agent": restart_agent,
    },
}
