"""Pacemaker, reduced to its outcome: each address runs on the node with the best score."""

import math
import re
from functools import lru_cache

from designate_bind.modes.pacemaker import crm
from designate_bind.modes.pacemaker.cib import Cib

_STICKINESS = 100
_address_of = lru_cache(4096)(crm.address_of)


class Pacemaker:
    def __init__(self, hosts):
        self._hosts = hosts
        # The units that have started Pacemaker, and those of them that have joined the cluster.
        self.installed, self.members = [], []
        self.is_quorate = self.is_frozen = False
        self._online, self._health = [], {}
        # The CIB: the names, the location constraints, and the host that runs each address.
        self.names, self._locations, self.running = set(), {}, {}
        self._facts, self._cib = self._facts_now(), None

    def cib(self, unit):
        """Return what `crm_tools.read_cib` finds on the unit."""
        if unit in self.members:
            return self._cib
        # Until hacluster has configured it, a node is a cluster by itself.
        alone = frozenset({self._hosts[unit].node})
        return Cib(True, alone, {}, {}, frozenset()) if unit in self.installed else None

    @property
    def offline(self):
        return self._cib.offline if self._cib else ()

    @property
    def is_behind(self):
        """Whether a node has changed, and Pacemaker has yet to notice."""
        return bool(self.members or self._facts) and self._facts != self._facts_now()

    def notice(self):
        """Catch up with the nodes, and move the addresses."""
        self.members = [unit for unit in self.members if unit in self._hosts]
        if not self.members:
            self.names, self._locations, self.running, self.is_frozen = set(), {}, {}, False
        nodes = [self._hosts[unit] for unit in self.members]
        before, self._online = self._online, [host for host in nodes if host.powered]
        self.is_quorate = 2 * len(self._online) > len(nodes) or len(nodes) == 2
        self._read_health()
        for address in self.running:
            self._place(address, probed=[host for host in self._online if host not in before])
        self.publish()

    def create(self, name, location=None):
        """Make an object, unless it exists. A constraint on a missing resource fails."""
        address, scores = _parse(location) if location else (_address_of(name), None)
        if name in self.names or (location and address and address not in self.running):
            return
        self.names.add(name)
        if location:
            self._locations.setdefault(address, {})[name] = scores
            self._place_again(address)
        elif address:
            self.running[address] = None
            self._place(address, probed=self._online)
        elif name == crm.HEALTH_CLONE:
            self._read_health()
            self._place_again(None)

    def delete(self, name):
        if name not in self.names:
            return
        self.names.remove(name)
        if address := _address_of(name):
            self.names -= self._locations.pop(address, {}).keys()
            if host := self.running.pop(address):
                host.stop(address)
        elif name == crm.HEALTH_CLONE:
            self._read_health()
            self._place_again(None)
        for address, constraints in self._locations.items():
            if constraints.pop(name, None):
                self._place_again(address)

    def publish(self):
        """Let the nodes see the new CIB, and wake their charms."""
        online = frozenset(host.node for host in self._online)
        cib = Cib(
            self.is_quorate,
            online,
            {node: value == "1" for node, value in self._health.items()},
            {address: (host.node,) if host else () for address, host in self.running.items()},
            frozenset(self.names),
            frozenset(self._hosts[unit].node for unit in self.members) - online,
        )
        if cib != self._cib:
            self._cib = cib
            for host in self._online:
                host.retry = True
        self._facts = self._facts_now()

    def _facts_now(self):
        nodes = (self._hosts.get(unit) for unit in self.members)
        facts = [host and host.powered and (host.number, _health(host)) for host in nodes]
        lost = [a for a, host in self.running.items() if host and a not in host.on_link]
        return facts + lost

    def _read_health(self):
        nodes = self._online if crm.HEALTH_CLONE in self.names else ()
        self._health = {host.node: _health(host) for host in nodes}

    def _place_again(self, address):
        for each in [address] if address else self.running:
            self._place(each)

    def _place(self, address, probed=()):
        """Stop the address where it must not run, and start it on the best node."""
        runner = self.running[address]
        active = [h for h in self._online if address in h.on_link and (h is runner or h in probed)]
        if self.is_frozen:
            self.running[address] = runner if runner in active else None
            return
        rules = [r for key in (None, address) for r in self._locations.get(key, {}).values()]
        best, most = None, -1
        for host in self._online if self.is_quorate else ():
            score = sum(rule(host.node, self._health.get(host.node)) for rule in rules)
            score += _STICKINESS * (active == [host])
            # IPaddr2 fails on a node that is not on the address's subnet.
            if score > most and host.fits(address):
                best, most = host, score
        if active != [best]:
            for host in active:
                host.stop(address)
            if best:
                best.start(address)
        self.running[address] = best


def _health(host):
    return ("1" if host.answers else "0") if host.eligible else "withdrawn"


@lru_cache(4096)
def _parse(location):
    """Return a constraint's address (None for all), and its score from a node and its health."""
    if found := re.fullmatch(r"/\^service_ip_/ rule (\d+): dns-health eq (\d)", location):
        score, value = int(found[1]), found[2]
        return None, lambda node, health: score * (health == value)
    if found := re.fullmatch(r"(\S+) rule -inf: (defined #uname|#uname ne .*)", location):
        allowed = re.findall(r"#uname ne (\S+)", found[2])
        return _address_of(found[1]), lambda node, health: 0 if node in allowed else -math.inf
    if found := re.fullmatch(r"(\S+) (\d+): (\S+)", location):
        score, favoured = int(found[2]), found[3]
        return _address_of(found[1]), lambda node, health: score * (node == favoured)
    raise ValueError(f"the model of Pacemaker cannot read the constraint {location!r}")
