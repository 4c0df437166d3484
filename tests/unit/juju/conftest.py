"""A fake machine, for testing the charm's dealings with Juju. The lab tests the real machine."""

import dataclasses
import types

import ops
import pytest

from designate_bind.agent import baseline, install, migrations
from designate_bind.modes.pacemaker.manager import Pacemaker
from designate_bind.named import config, liveness, service
from designate_bind.network import addresses, iproute, ledger, notices
from designate_bind.system import files, juju_exec, store, systemd, unit_flags
from designate_bind.system.commands import HostError
from designate_bind.zones import briefing, exchange
from support.hooks import OWN, PEERS_MAC


def _nothing(*_, **__):
    return None


@pytest.fixture
def machine(monkeypatch):
    machine = types.SimpleNamespace(held=[], named_answers=True, error=None, goal={}, seeded=True)
    machine.designates, machine.drained, machine.after_hook = {}, False, []
    machine.unreachable, machine.evacuations = set(), 0
    machine.strangers, machine.saved, machine.files = {}, {}, ""

    machine.flags = unit_flags.UnitFlags()
    machine.zones = exchange.Result("7", is_level=True)

    def interfaces():
        lo = iproute.Interface(
            "lo", 1, None, True, tuple(iproute.Entry(a, 32) for a in machine.held)
        )
        eth0 = iproute.Interface("eth0", 2, "52:54:00:00:00:01", True, (iproute.Entry(OWN, 24),))
        return {"lo": lo, "eth0": eth0}

    def hold(keep, claims, *_):
        if machine.error:
            raise HostError(machine.error)
        kept = (address for address in machine.held if address in keep)
        machine.held = sorted({*claims, *kept} - machine.strangers.keys())
        return {address: mac for address, mac in machine.strangers.items() if address in claims}

    def probe(links):
        return {a: set() if a in machine.unreachable else {PEERS_MAC} for a in links}

    def configure(options, keys, designate, around):
        machine.options, machine.keys, machine.designate = options, keys, designate
        return machine.named_answers

    def flags():
        known = {name: getattr(machine, name) for name in ("drained", "seeded", "evacuations")}
        return dataclasses.replace(machine.flags, **known)

    def save_flags(new):
        machine.drained, machine.seeded = new.drained, new.seeded
        machine.evacuations, machine.flags = (
            new.evacuations,
            dataclasses.replace(new, paused=False),
        )

    def goal_state():
        units, related = (
            {unit: types.SimpleNamespace(status=status) for unit, status in goals.items()}
            for goals in (machine.goal, machine.designates)
        )
        return types.SimpleNamespace(units=units, relations={"dns-backend": related})

    fakes = {
        iproute: {"interfaces": interfaces, "gateways": lambda: ["192.0.2.1"]}
        | {"arp_restriction": _nothing},
        ledger: {"recover": _nothing, "load": ledger.Ledger},
        addresses: {"held": lambda: list(machine.held), "hold": hold, "failover_held": list}
        | {"expect_from_failover": _nothing, "find_conflicts": dict, "probe": probe},
        Pacemaker: dict.fromkeys(("prepare", "set_eligible"), _nothing),
        liveness: {
            "named_answers": lambda: machine.named_answers,
            "named_answers_at_once": lambda: machine.named_answers,
            "answering": lambda asked, timeout=0: list(asked),
        },
        service: {"install": _nothing, "version": lambda: "9.18.0", "start": _nothing},
        config: {"apply": configure},
        unit_flags: {"load": flags, "save": save_flags},
        store: {
            "save": lambda path, value, mode=0: machine.saved.update({path: value}) or True,
            "load": lambda kind, path: machine.saved.get(path) or kind(),
            "load_if_valid": lambda _, path: machine.saved.get(path),
        },
        files: {"remove": lambda path: machine.saved.pop(path, None), "stamp": machine.saved.get},
        systemd: {"state": lambda _: "active"},
        briefing: {"make_empty_files": _nothing, "wait_for": _nothing},
        exchange: {"result": lambda: machine.zones, "named_pid": lambda: "7"}
        | {"save_brief": lambda brief: setattr(machine, "brief", brief)},
        install: {"ensure": _nothing, "keep_running": _nothing},
        migrations: {"run_pending": _nothing, "open_gate": _nothing},
        juju_exec: {"after_hook": machine.after_hook.append},
        baseline: {"file_stamps": lambda: machine.files},
        notices: {"announce": _nothing},
        ops.hookcmds: {"goal_state": goal_state},
    }
    for module, functions in fakes.items():
        for name, function in functions.items():
            monkeypatch.setattr(module, name, function)
    return machine
