"""The `lab` commands: what Juju cannot do."""

import asyncio
import contextlib
import os
import re
import time

from . import agent, images, network
from .common import LAB, LabError
from .formats import dump
from .resolver import Hook
from .router import PROGRAMS, routes
from .syntax import number, parse, seconds
from .vm.host import FullMachine

# Long enough for a service that a hook has just started to reach juju-exec.
QUIET_SECONDS = 0.15
COMMANDS = {}


def command(function):
    COMMANDS[function.__name__.rstrip("_").replace("_", "-")] = function
    return function


def _unit(model, request, least=1, most=1):
    args = parse(request.words, "", least, most).args
    return model.unit(args[0]), args[1:]


def _busy(model):
    """What is still to happen; raises if it never will."""
    if model.crash:
        raise LabError(f"the lab itself failed:\n{model.crash}")
    if model.denials:
        raise LabError("\n".join(["AppArmor has denied something:", *model.denials]))
    busy = ["machines or an election"] if model.chores else []
    for unit in model.units:
        if unit.machine.failure:
            raise LabError(unit.machine.failure)
        if not unit.machine.up or unit.is_prepared:
            continue
        failure = None if unit.held else unit.failure
        if failure and not failure.excused:
            log = "".join([line for name, _, line in model.lines if name == unit.name][-40:])
            raise LabError(f'{unit.name}: hook failed: "{failure.hook.name(unit)}"\n{log}')
        if failure or unit.jobs or unit.machine.lock.locked() or agent.has_work(model, unit):
            busy.append(f"{unit.name} ({unit.agent.message or 'waiting'})")
    return busy


@command
async def settle(model, request):
    call = parse(request.words, "timeout= max-hooks=")
    deadline = time.monotonic() + seconds(call.timeout, 300) * model.patience
    most, before = number(call.max_hooks, 200), {unit: unit.hooks_run for unit in model.units}
    while True:
        busy, changed = _busy(model), model.changed
        for unit in model.units:
            if unit.hooks_run - before.get(unit, 0) > most:
                raise LabError(f"hooks never stop: {unit.name} has run more than {most}")
        if busy and time.monotonic() > deadline:
            raise LabError(f"timed out; still busy: {', '.join(busy)}")
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(changed.wait(), QUIET_SECONDS)
        if not (busy or changed.is_set() or _busy(model)):
            return


def on_client(request, words):
    # {init} is the model's init under /proc, which only the caller can see.
    inside = ["nsenter", "--mount={init}/ns/mnt", "--pid={init}/ns/pid"]
    client = ["setpriv", "--pdeathsig=KILL", "ip", "netns", "exec", "client"]
    return {"enter": ([*inside, *client], ["env", f"--chdir={request.cwd}", *words])}


@command
async def client(model, request):
    return on_client(request, parse(request.words, "", 1, None).args)


@command
async def probe(model, request):
    return on_client(request, ["/usr/bin/python3", "-IS", f"{LAB}/probe.py", *request.words])


@command
async def ssh(model, request):
    name, *words = parse(request.words, "", 2, None).args
    # One word is a shell command, as with ssh; several are passed as they are.
    words = words if words[1:] else ["bash", "-c", words[0]]
    return await model.host(name).ssh(["HOME=/root", *words])


@command
async def power_off(model, request):
    await model.power_off(model.host(parse(request.words, "", 1, 1).args[0]))


@command
async def power_on(model, request):
    machine = model.host(parse(request.words, "", 1, 1).args[0])
    if not machine.powered:
        machine.power_on()
    # With no DHCP the agent cannot come up, so wait only for something to ssh to.
    while not (machine.booting.done() or (machine.init and not model.net.dnsmasq)):
        await asyncio.sleep(0.02)
    if machine.failure:
        raise LabError(machine.failure)


@command
async def change_release(model, request):
    name, base = parse(request.words, "", 2, 2).args
    machine = model.host(name)
    images.require(base)
    if isinstance(machine, FullMachine) or machine.powered:
        raise LabError("expected a container that is powered off", 2)
    machine.change_base(base)


@command
async def elect(model, request):
    unit, _ = _unit(model, request)
    # A true is-leader holds until the end of the hook that asked.
    async with (unit.app.leader or unit).machine.lock:
        if unit.dying or not unit.machine.powered:
            raise LabError(f"{unit.name} cannot lead: it is dying or powered off")
        unit.app.leader = unit


@command
async def fire(model, request):
    unit, (name,) = _unit(model, request, 2, 2)
    hook = Hook(name, fired=True)
    if match := re.fullmatch(r"(.+)-relation-(created|joined|changed|departed|broken)", name):
        relation = next((r for r in unit.views if r.ends[unit.app] == match[1]), None)
        if not relation or match[2] != "changed":
            raise LabError("of relation hooks, only changed on a live relation can be fired")
        hook = Hook("changed", relation, next(iter(unit.views[relation].members), ""), fired=True)
    if not unit.machine.powered:
        raise LabError(f"{unit.name} is powered off")
    unit.fired.append(hook)
    model.touch()
    await model.until(
        lambda: (
            unit.gone
            or unit.held
            or unit.failure
            or not unit.machine.powered
            or not any(other is hook for other in unit.fired)
        )
    )
    async with unit.machine.lock:
        if unit.failure and not unit.failure.excused:
            raise LabError(f'{unit.name}: hook failed: "{unit.failure.hook.name(unit)}"')


@command
async def hold(model, request):
    unit, _ = _unit(model, request)
    unit.held = True
    async with unit.machine.lock:  # Let a hook that has begun end.
        pass


@command
async def release(model, request):
    machine = model.host(name := parse(request.words, "", 1, 1).args[0])
    if any(unit.machine is machine for unit in model.units):  # It may have been removed by force.
        model.unit(name).held = False


@command
async def sabotage(model, request):
    unit, hook = _unit(model, request, 1, 2)
    unit.sabotage = hook[0] if hook else ""


@command
async def network_get(model, request):
    unit, fault = _unit(model, request, 2, 3)
    if (fault[0], len(fault)) not in (("fail", 1), ("normal", 1), ("ghost", 2)):
        raise LabError("expected fail, ghost ADDRESS or normal", 2)
    unit.network_fault = (fault[0], *map(network.address, fault[1:]))


@command
async def restart_agent(model, request):
    machine = _unit(model, request)[0].machine
    async with machine.lock:
        machine.look()


@command
async def port_security(model, request):
    name, verb, *pairs = parse(request.words, "", 2, None).args
    if verb not in ("on", "off") or (verb == "off" and pairs):
        raise LabError("expected on [ADDRESS...] or off", 2)
    machine = model.host(name)
    own = [cidr.partition("/")[0] for nic in machine.nics for cidr in nic.addresses]
    allowed = [network.address(text) for text in (*own, *pairs)]
    model.net.secure(machine.hostname, allowed if verb == "on" else None)


@command
async def drop(model, request):
    name, what = parse(request.words, "", 2, 2).args
    matches = {"off": None, "all": "", "dns": "meta l4proto { tcp, udp } th dport 53"}
    matches["vrrp"] = "meta l4proto 112"
    if re.fullmatch("[0-9]{1,2}%", what):
        matches[what] = f"numgen random mod 100 < {what[:-1]}"
    if what not in matches:
        raise LabError("expected all, dns, vrrp, a percentage such as 1%, or off", 2)
    model.net.drop(model.host(name).hostname, matches[what])


@command
async def cable(model, request):
    name, port, verb = parse(request.words, "", 3, 3).args
    machine = model.host(name)
    if verb not in ("in", "out") or not isinstance(machine, FullMachine):
        raise LabError("expected a full machine, one of its ports, and in or out", 2)
    machine.set_cable(port, verb == "in")


@command
async def denials(model, request):
    parse(request.words)
    return "".join(f"{model.denials.pop(0)}\n" for _ in range(len(model.denials)))


@command
async def umask(model, request):
    unit, (mask,) = _unit(model, request, 2, 2)
    if not re.fullmatch("0?[0-7]{3}", mask):
        raise LabError(f'invalid umask "{mask}"', 2)
    unit.umask = int(mask, 8)


@command
async def stranger(model, request):
    verb, address = parse(request.words, "", 2, 2).args
    if verb not in ("add", "remove"):
        raise LabError("expected add or remove", 2)
    change = model.net.add_stranger if verb == "add" else model.net.remove_stranger
    return dump(change(network.address(address)), "smart")


@command
async def dhcp(model, request):
    (verb,) = parse(request.words, "", 1, 1).args
    if verb not in ("start", "stop"):
        raise LabError("expected start or stop", 2)
    model.net.start_dhcp() if verb == "start" else model.net.stop_dhcp()


@command
async def router(model, request):
    call = parse(request.words, "program= config= password= no-bfd reject", 1, 1)
    verb, program = call.args[0], call.program or "bird"
    if verb not in ("on", "off", "routes") or program not in PROGRAMS:
        raise LabError("expected on, off or routes; and the program bird or frr", 2)
    if verb == "routes":
        return dump(routes(), "json")
    text = call.config and request.read(call.config)
    settings = (program, text, call.password, not call.no_bfd, bool(call.reject))
    gateway = model.net.router
    await asyncio.to_thread(*((gateway.start, *settings) if verb == "on" else (gateway.stop,)))


@command
async def holders(model, request):
    wanted = {text: str(network.address(text)) for text in parse(request.words, "", 1, None).args}
    principals = {}
    for name, machine in model.hosts.items():
        if machine not in principals or name.startswith(principals[machine].rstrip("0123456789")):
            principals[machine] = name  # A machine's newest unit of its first application.
    held = {
        name: {str(seen.interface.ip) for seen in machine.addresses()}
        for machine, name in principals.items()
    }
    return dump({t: [name for name in held if a in held[name]] for t, a in wanted.items()}, "json")


@command
async def snapshot(model, request):
    """Nothing here awaits, so no hook commits between the peer data and the addresses."""
    app = model.app(parse(request.words, "", 1, 1).args[0])
    hosts = {
        name: {
            "current": name in app.units and not app.units[name].dying,
            "own-address": machine.address,
            "boot": machine.init,
            "readings": [],
        }
        for name, machine in model.hosts.items()
        if name.startswith(f"{app.name}/") and machine.powered and machine.init
    }
    # Kernels do not stand still. What two hosts have in both rounds, they had at the same time.
    for name in [*hosts] * 2:
        hosts[name]["readings"].append(model.hosts[name].glance())
    peers = [r for r in model.relations.values() if r.peer and app in r.ends]
    data = {relation.ends[app]: relation.bags[app.name].data for relation in peers}
    return dump({"peer-data": data, "hosts": hosts}, "json")


@command
async def hooks(model, request):
    parse(request.words)
    return dump(model.counts, "json")


@command
async def exit_(model, request):
    """For destroy-model: the kernel and the keeper do the rest."""
    os._exit(0)
