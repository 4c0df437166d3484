"""A model: its entities, and the rules by which they come and go."""

import asyncio
import contextlib
import itertools
import time
import traceback
from collections import defaultdict

from . import agent, disk, hooktools, toolserver
from .common import LabError
from .container import Container
from .formats import stamp
from .network import SUBNETS, Network
from .state import Relation, Unit
from .vm.host import FullMachine

ELECTION_SECONDS = 2  # Juju takes about a minute to replace a dead leader.
FORCE_SECONDS = 2  # And as long to give up on a unit that is removed by force.


class Model:
    def __init__(self, settings, directory, log_file):
        self.name, self.uuid = settings["name"], settings["uuid"]
        self.config, self.cgroups = settings["config"], settings["cgroups"]
        self.full_machines = settings["hosts"] == "vm"
        self.patience = 4 if self.full_machines else 1  # Multiplies the time limits of commands.
        self.directory, self.log_file = directory, log_file
        self.net = Network(directory)
        self.spaces = {subnet: subnet.space for subnet in SUBNETS}
        self.apps, self.relations, self.secrets, self.contexts = {}, {}, {}, {}
        self.hosts = {}  # Unit name to machine, kept after a forced removal.
        self.all_hosts = []
        self.serials = defaultdict(itertools.count)
        self.counts = dict.fromkeys(("hooks", "failed", "commands", "relation-writes"), 0)
        self.lines = []
        self.denials = []  # From AppArmor, since `lab denials` was last asked.
        self.chores = set()  # Work in hand that `settle` waits for.
        self.tasks = set()
        self.crash = ""
        self.changed = asyncio.Event()

    async def start(self):
        self.spawn(agent.update_status(self), chore=False)

    @property
    def units(self):
        return [unit for app in self.apps.values() for unit in app.units.values()]

    def app(self, name):
        if name not in self.apps:
            raise LabError(f'application "{name}" not found')
        return self.apps[name]

    def unit(self, name):
        app_name, _, number = name.partition("/")
        app = self.apps.get(app_name)
        unit = app and (app.leader if number == "leader" else app.units.get(name))
        if not unit:
            raise LabError(f'unit "{name}" not found')
        return unit

    def host(self, name):
        return self.hosts.get(name) or self.unit(name).machine

    def subnets_of(self, space):
        if found := [subnet for subnet, its in self.spaces.items() if its == space]:
            return found
        raise LabError(f'space "{space}" has no subnets')

    def kind_of_host(self, charm):
        """Return the class of a charm's machines. A layer is a container's root."""
        return FullMachine if self.full_machines and not charm.layer else Container

    def log(self, unit, level, module, text):
        now = time.time()
        clock = f"{stamp(now, '%H:%M:%S')}.{int(now % 1 * 1000):03}"
        self.lines.append((unit.name, level, f"{unit.tag}: {clock} {level} {module} {text}\n"))

    def spawn(self, coroutine, chore=True):
        def finished(task):
            self.tasks.discard(task)
            self.chores.discard(task)
            if not task.cancelled() and task.exception():
                self.crash = "".join(traceback.format_exception(task.exception()))
                print(self.crash, flush=True)
            self.touch()

        task = asyncio.create_task(coroutine)
        task.add_done_callback(finished)
        (self.chores if chore else self.tasks).add(task)
        return task

    def touch(self):
        """Follow a change through, and wake everything that waits."""
        self._reconcile()
        self.changed.set()
        self.changed = asyncio.Event()

    async def until(self, condition):
        while not condition():
            await self.changed.wait()

    def add_unit(self, app, **place):
        return self._add_unit(app, self.machine_for(app, **place))

    def machine_for(self, app, subnet=None, zone="", number=None, container=False):
        """Return the machine of that number, or else start a new one."""
        if number is not None:
            machine = next((host for host in self.all_hosts if host.id == number), None)
            if machine is None:
                raise LabError(f"machine {number} not found")
            return machine
        subnets = [subnet or self.subnets_of(app.space(""))[0]]
        bound = {each for space in app.bindings.values() for each in self.subnets_of(space)}
        subnets += bound - set(subnets)
        nics = [self.net.new_nic(f"eth{n}", subnet) for n, subnet in enumerate(subnets)]
        kind = Container if container and self.full_machines else self.kind_of_host(app.charm)
        if app.shape not in ("", *kind.SHAPES):
            raise LabError(f"a container cannot have {app.constraints}")
        machine = kind(self, next(self.serials["machine"]), app, nics, zone)
        self.provision(machine)
        return machine

    def provision(self, machine):
        """Connect a new machine to the stand-in's agent, and start it."""
        disk.install_hook_tools(machine.root, hooktools.TOOLS)
        self.spawn(toolserver.listen(self, machine))
        self.switch_on(machine)

    def switch_on(self, machine):
        disk.provision(machine)
        machine.introduce(machine)
        for other in self.all_hosts:
            other.introduce(machine)
            machine.introduce(other)
        self.all_hosts.append(machine)
        machine.power_on()

    def _add_unit(self, app, machine, principal=None):
        name = f"{app.name}/{next(self.serials['unit', app.name])}"
        unit = app.units[name] = Unit(name, app, machine, principal)
        self.hosts[name] = machine
        self.spawn(agent.serve(self, unit), chore=False)
        return unit

    def relate(self, ends):
        relation = Relation(next(self.serials["relation"]), ends)
        self.relations[relation.id] = relation

    def add_peer_relations(self, app):
        for name, spec in app.charm.endpoints.items():
            known = any(relation.ends == {app: name} for relation in self.relations.values())
            if spec["role"] == "peers" and not known:
                self.relate({app: name})

    def retire(self, unit):
        """Begin a removal. The others are told at once, before the unit has let go."""
        unit.dying = True
        for relation in self.relations.values():
            if unit in relation.scope:
                relation.scope.remove(unit)

    async def force_out(self, unit):
        """Give an agent the chance to run its last hooks. Then end the removal without it."""

        def is_stuck():
            here = [each for each in self.units if unit in (each, each.principal)]
            return not unit.machine.powered or any(each.held or each.failure for each in here)

        await asyncio.sleep(FORCE_SECONDS)
        await self.until(lambda: unit.gone or is_stuck())
        if not unit.gone:
            self.forget(unit)

    def forget(self, unit):
        """End a removal. A machine whose unit went by force lives on, with no agent."""
        for each in [unit, *(other for other in self.units if other.principal is unit)]:
            self.retire(each)
            each.gone = True
            del each.app.units[each.name]
            if each.principal:
                self.spawn(self._remove_files(each))
            if each.leader:
                each.app.leader = None
        machine = unit.machine
        if not unit.forced and not any(other.machine is machine for other in self.units):
            self.hosts = {name: host for name, host in self.hosts.items() if host is not machine}
            self.all_hosts.remove(machine)
            self.spawn(machine.destroy())

    async def _remove_files(self, unit):
        with contextlib.suppress(LabError):  # The machine may be off.
            await unit.machine.run(["rm", "-rf", unit.directory.removesuffix("/charm")])

    async def power_off(self, machine):
        for unit in self.units:
            if unit.machine is machine:
                unit.rebooted = "start" in unit.done
                if unit.leader:
                    self.spawn(self._expire_lease(unit))
        await machine.power_off()

    async def _expire_lease(self, unit):
        await asyncio.sleep(ELECTION_SECONDS)
        # Juju pins the leader for as long as its machine is being upgraded.
        if unit.leader and not (unit.machine.powered or unit.is_prepared):
            unit.app.leader = None

    def _reconcile(self):
        containers = [r for r in self.relations.values() if r.container and not r.dying]
        for unit in self.units:
            unit.led = unit.led and unit.leader
            ties = (r for r in containers if unit.app in r.ends and unit.principal in r.scope)
            if unit.principal and not any(ties):
                self.retire(unit)
        for relation in containers:
            for unit in relation.scope:
                other = relation.other(unit.app)
                present = any(sub.principal is unit for sub in other.units.values())
                if other.charm.subordinate and not (unit.principal or present or other.dying):
                    self._add_unit(other, unit.machine, unit)
        for relation in list(self.relations.values()):
            if relation.dying and not any(relation in unit.views for unit in self.units):
                del self.relations[relation.id]
        for app in list(self.apps.values()):
            if not app.leader:
                able = (u for u in app.units.values() if u.machine.powered and not u.dying)
                app.leader = next(able, None)
            if app.dying and not app.units:
                mine = [relation for relation in self.relations.values() if app in relation.ends]
                if all(relation.peer for relation in mine):
                    for relation in mine:
                        del self.relations[relation.id]
                    self.secrets = {k: s for k, s in self.secrets.items() if s.owner != app.name}
                    del self.apps[app.name]
