"""Random histories. A seed always gives the same one."""

from support.simulation import rest
from support.simulation.coverage import MODES
from support.simulation.hosts import FIRST, SECOND, SIX
from support.simulation.model import Model
from support.simulation.trace import Trace

POOL = [
    *(f"192.0.2.{n}" for n in range(10, 17)),
    *(f"198.51.100.{n}" for n in range(10, 13)),
    *("2001:db8::10", "2001:db8::11"),
]
ROUTED = [*(f"203.0.113.{n}" for n in range(10, 15)), "2001:db8:53::10"]
_SUBNETS = ((FIRST,), (FIRST, SIX), (FIRST, SIX), (SECOND,), (FIRST, SECOND))
_HEALTHY = {"named_works": True, "paused": False, "drained": False}


def play(seed, log=None):
    """Play one history, and return its model. `log` gets a line for each event and change."""
    return _History(seed, log).play()


class _History:
    """Three spells of random events, each followed by rest."""

    def __init__(self, seed, log):
        self.model = Model(",".join(POOL[:3]), seed=seed)
        self.random, self.log = self.model.random, log or (lambda line: None)
        if log:
            self.model.trace = Trace(self.model, log)
        self.choose, self.chance = self.random.choice, self.random.random
        self.first_mode = MODES[seed % len(MODES)]
        changes = [self.edit] * 3 + [self.add, self.confirm] * 2
        changes += [self.revert, self.typo, self.rollout, self.elect]
        if self.chance() < 0.6:
            changes += [self.switch] * 3
        faults = [self.remove, self.drain, self.pause, self.named, self.stranger, self.disk]
        faults += [self.replay, self.deafen, self.leave, self.cut_session, self.drain_all]
        faults += [self.power, self.power, self.notice, self.evacuate, self.evacuate]
        self.changes, self.faults = changes, faults

    def play(self):
        model = self.model
        model.configure(manual=self.chance() < 0.3)
        self.set_mode(self.first_mode)
        for _ in range(self.choose([2, 2, 3])):
            model.add_unit()
        for spell in range(3):
            is_calm = self.chance() < 0.35
            self.log(f"spell {spell}, {'calm' if is_calm else 'with faults'}")
            if is_calm and spell:
                self.tell_all(**_HEALTHY)
                model.settle()
            model.safety.begin(is_calm)
            events = self.changes if is_calm else self.changes + self.faults
            for _ in range(self.random.randint(1, 10)):
                self.choose(events)(self.choose(list(model.hosts.values())))
                self.run(self.choose([0, 1, 3, 8, 20, 40]))
            self.rest()
        return model

    def run(self, steps):
        """Let some hooks run. Now and then one unit is too busy to run any."""
        busy = [self.choose(list(self.model.hosts))] if self.chance() < 0.3 else []
        for _ in range(steps):
            if not (due := self.model.due(but=busy)):
                return
            self.model.step(self.choose(due), self.chance() < 0.5, self.chance() < 0.15)

    def rest(self):
        model, hosts = self.model, self.model.hosts
        self.log("rest")
        live = [unit for unit, host in hosts.items() if host.powered]
        if live and model.leader not in live:
            model.elect(self.choose(live))
        if len(live) < len(hosts):
            model.watchers_know = True
        model.settle()
        if live:
            rest.check_despite_faults(model)
        for host in [host for host in hosts.values() if not host.powered]:
            if len(hosts) > 1 and self.chance() < 0.3:
                self.remove(host)
        self.tell_all(powered=True, disk_works=True, hears_vrrp=True, has_session=True)
        model.free(*POOL)
        model.settle()
        model.check_at_rest()

    def tell(self, host, **changes):
        self.log(f"{host.unit}: {changes}")
        self.model.tell(host.unit, **changes)

    def tell_all(self, **changes):
        for host in self.model.hosts.values():
            if any(getattr(host, name) != value for name, value in changes.items()):
                self.tell(host, **changes)

    # The changes. Each event gets a random host.

    def edit(self, _):
        pool = ROUTED if self.model.options.mode == "bgp" else POOL
        self.model.configure(
            ",".join(self.random.sample(pool, self.random.randrange(min(len(pool), 8))))
        )

    def revert(self, _):
        self.model.configure(self.choose(self.model.logs["config"][-3:]).service_ips)

    def typo(self, _):
        self.model.configure(f"{self.choose(POOL)},{self.choose(['192.0.2.300', '203.0.113.5'])}")

    def rollout(self, _):
        self.model.configure(manual=self.choose([True, False]))

    def confirm(self, host):
        if host.powered:
            self.model.hook(host.unit, confirm=self.choose(["share", "share", "all"]))

    def add(self, _):
        model = self.model
        if len(model.hosts) < 6:
            new = model.add_unit(*self.choose(_SUBNETS), zone=self.choose("abc"))
            model.elect(self.choose([new, model.leader, model.leader]))
            self.log(f"add {new} on {model.hosts[new].subnets}; {model.leader} leads")

    def elect(self, host):
        self.log(f"elect {host.unit}")
        self.model.elect(host.unit)

    def switch(self, _):
        self.set_mode(self.choose(MODES))

    def set_mode(self, mode):
        """Choose the mode by the option, by the ha relation, or by both."""
        model = self.model
        related = model.options.has_hacluster
        if mode == "hacluster":
            related = related or model.hacluster.is_gone
        elif self.chance() < 0.5:
            related = False
        is_default = mode == ("hacluster" if related else "netplan") and self.chance() < 0.5
        is_crossing = (mode == "bgp") != (model.options.mode == "bgp")
        model.configure(mode="auto" if is_default else mode, has_hacluster=related)
        if is_crossing and self.chance() < 0.9:
            self.edit(None)

    # The faults.

    def remove(self, host):
        if len(self.model.hosts) > 1:
            self.log(f"remove {host.unit}")
            self.model.remove_unit(host.unit, force=not host.powered or self.chance() < 0.5)

    def leave(self, _):
        self.model.finish_removals()

    def replay(self, host):
        self.log(f"hacluster elects {host.unit}")
        self.model.hacluster.elect(host.unit)

    def drain(self, host):
        self.tell(host, drained=not host.drained)

    def pause(self, host):
        self.tell(host, paused=not host.paused)

    def named(self, host):
        self.tell(host, named_works=not host.named_works)

    def disk(self, host):
        self.tell(host, disk_works=not host.disk_works)

    def deafen(self, host):
        self.tell(host, hears_vrrp=not host.hears_vrrp)

    def cut_session(self, host):
        self.tell(host, has_session=not host.has_session)

    def drain_all(self, _):
        if self.model.options.mode == "bgp":
            self.tell_all(drained=self.chance() < 0.7)

    def power(self, host):
        off = [other for other in self.model.hosts.values() if not other.powered]
        host = self.choose([host, *off])
        self.tell(host, powered=not host.powered)

    def notice(self, _):
        self.model.watchers_know = True

    def stranger(self, _):
        taken = (host.held | host.up for host in self.model.hosts.values())
        self.model.strangers |= {self.choose(POOL)}.difference(*taken)
        self.log(f"strangers have {self.model.strangers}")

    def evacuate(self, host):
        """Run the action on the host, for a peer that is off. If none is, one dies first."""
        model = self.model
        peers = [model.hosts[unit] for unit in model.reports if unit != host.unit]
        if peers and host.powered:
            dead = self.choose([peer for peer in peers if not peer.powered] or peers)
            self.tell(dead, powered=False)
            self.log(f"{host.unit} evacuates {dead.unit}")
            model.hook(host.unit, evacuate=dead.unit)
            if model.leader == dead.unit and self.chance() < 0.7:
                self.elect(host)
