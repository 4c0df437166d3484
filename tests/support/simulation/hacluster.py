"""The hacluster charm: it builds the cluster, and applies its leader's payload late."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from support.simulation.pacemaker import Pacemaker


@dataclass
class Payload:
    """What one unit has written to the ha relation."""

    objects: object
    deleted: list
    # Whether the unit keeps changing the retry key. Asking that is slow, and seldom needed.
    retries: Callable = field(compare=False)


class Hacluster:
    def __init__(self, hosts, random):
        self._hosts, self._random = hosts, random
        self.pacemaker = Pacemaker(hosts)
        self.is_related = False
        # For each unit that has seen the relation and not its end, the last payload or None.
        self._payloads = {}
        self._leader, self._has_formed, self._has_news = None, False, False
        # What is left of the hook that applies a payload.
        self._commands = []

    @property
    def is_gone(self):
        """Whether nothing is left of the last relation, so that Juju allows a new one."""
        left = self._payloads.keys() | self.pacemaker.installed
        return not (self.is_related or left & self._hosts.keys())

    def may_delete(self, name):
        """Return whether a payload, or the hook that applies one, has the name to delete."""
        is_sent = any(name in payload.deleted for payload in self._payloads.values() if payload)
        return is_sent or any(command.args == (name,) for command in self._commands)

    def hook_begins(self, unit, sees_relation):
        if sees_relation:
            self._payloads.setdefault(unit, None)
        elif unit in self._payloads:
            del self._payloads[unit]
            if unit in self.pacemaker.members:  # see `Pacemaker.detach`
                self.pacemaker.is_frozen = True
                self._hosts[unit].noted |= self.pacemaker.running.keys()

    def receive(self, unit, payload):
        """Commit a hook's payload. With none, the last one stays and is not retried."""
        if payload:
            self._has_news |= unit == self._leader and payload != self._payloads[unit]
            self._payloads[unit] = payload
        elif last := self._payloads.get(unit):
            last.retries = lambda: False

    def elect(self, unit):
        """Change the leader. The new one may apply its own unit's payload, however old."""
        self._leader, self._commands = unit, []
        self._has_news = self._random.random() < 0.5

    def read_payload(self):
        """Begin the leader's hook. It applies this payload to the end, whatever comes later."""
        payload, self._has_news = self._payloads[self._leader], False
        objects, pacemaker = payload.objects, self.pacemaker
        self._commands = [
            *(partial(pacemaker.delete, name) for name in payload.deleted),
            *(partial(pacemaker.create, n, objects.locations.get(n)) for n in objects.names),
        ]

    def due(self):
        """Return the things that hacluster and Pacemaker could do next."""
        pacemaker, steps = self.pacemaker, []
        if not (self._payloads or pacemaker.installed):
            return steps
        for unit, host in self._hosts.items():
            if host.powered and unit in self._payloads:
                if self.is_related and unit not in pacemaker.members:
                    steps.append(partial(self._install, unit))
            elif host.powered and unit in pacemaker.installed:
                steps.append(partial(self._purge, unit))
        if pacemaker.is_behind:
            steps.append(pacemaker.notice)
        elif self.is_related and pacemaker.is_quorate and self._has_work():
            steps.append(self._apply)
        return steps

    def _install(self, unit):
        pacemaker = self.pacemaker
        if unit not in pacemaker.installed:
            pacemaker.installed.append(unit)
        else:
            pacemaker.notice()
            pacemaker.members.append(unit)
            pacemaker.notice()
        self._hosts[unit].retry = True

    def _purge(self, unit):
        """Run the stop hook, which leaves the addresses on the machine."""
        pacemaker = self.pacemaker
        pacemaker.installed.remove(unit)
        pacemaker.members = [other for other in pacemaker.members if other != unit]
        pacemaker.notice()
        self._leader, self._has_formed, self._commands = None, False, []

    def _has_work(self):
        # Nothing is applied until cluster_count is met, and that is the number of units.
        self._has_formed |= self._hosts.keys() <= set(self.pacemaker.members)
        online = [unit for unit in self.pacemaker.members if self._hosts[unit].powered]
        if not (self._has_formed and online):
            return False
        if self._leader not in online:
            self.elect(self._random.choice(online))
        payload, is_idle = self._payloads.get(self._leader), not self._hosts[self._leader].retry
        return payload and (self._commands or self._has_news or (is_idle and payload.retries()))

    def _apply(self):
        """Run some of the commands for a payload. Pacemaker acts on each."""
        if not self._commands:
            self.read_payload()
        left = len(self._commands)
        count = self._random.choice([self._random.randint(0, left), left])
        for command in self._commands[:count]:
            command()
        del self._commands[:count]
        self.pacemaker.publish()
