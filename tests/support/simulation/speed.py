"""Make long runs cheaper, by remembering what the decision code's pure functions return.

A unit test checks that a history is the same with and without this.
"""

import copy
import dataclasses
import sys
from contextlib import ExitStack
from functools import cache, lru_cache
from unittest.mock import patch

from designate_bind.modes.keepalived.mesh import Mesh
from designate_bind.modes.pacemaker import crm
from designate_bind.plan import address_list, model, placement, ranking, subnets
from designate_bind.plan.deployment import Deployment
from support.simulation import hooks

_MOST = 20_000
_DECISIONS = ("designate_bind.plan.", "designate_bind.modes.", hooks.__name__)


def shortcuts():
    """Put the shortcuts in place, until the returned context ends."""
    cached = (model.unit_number, model.list_id, crm.address_of, crm.resource_name)
    pairs = [
        (dataclasses.replace, _replace),
        *((f, lru_cache(_MOST)(f)) for f in (*cached, address_list._usable)),
        *((f, _remember(f, _items)) for f in (placement.place, ranking.rank)),
        (crm.objects, _remember(crm.objects, _request)),
        (
            subnets.Subnets,
            _remember(_with_memory(subnets.Subnets, "units", "check", "is_routed"), _places),
        ),
    ]
    faster, stack = {id(slow): fast for slow, fast in pairs}, ExitStack()
    for name, module in list(sys.modules.items()):
        for key, value in list(vars(module).items()) if name.startswith(_DECISIONS) else ():
            if id(value) in faster:
                stack.enter_context(patch.object(module, key, faster[id(value)]))
            elif dataclasses.is_dataclass(value) and value.__module__ == name:
                _thaw(value, stack)
    stack.enter_context(patch.object(Mesh, "_source", _remember(Mesh._source, _source)))
    stack.enter_context(patch.object(Mesh, "subnet", _remember(Mesh.subnet, _subnet)))
    return stack


def _thaw(kind, stack):
    """Let a frozen dataclass set its fields plainly, which is several times as fast."""
    fields = [(f.name, f.type, copy.copy(f)) for f in dataclasses.fields(kind)]
    plain = dataclasses.make_dataclass(kind.__name__, fields)
    stack.enter_context(patch.object(kind, "__init__", plain.__init__))
    stack.enter_context(patch.object(kind, "__setattr__", object.__setattr__))
    stack.enter_context(patch.object(kind, "__delattr__", object.__delattr__))


def _replace(value, /, **changes):
    if type(value) is Deployment:  # its cached properties must not be copied
        return dataclasses.replace(value, **changes)
    new = object.__new__(type(value))
    new.__dict__.update(value.__dict__, **changes)
    return new


def _remember(function, key_of):
    results = {}

    def remembered(*arguments):
        key = key_of(*arguments)
        if (result := results.get(key, results)) is results:
            if len(results) > _MOST:
                results.clear()
            result = results[key] = function(*arguments)
        return result

    return remembered


def _with_memory(kind, *methods):
    def make(*arguments):
        instance = kind(*arguments)
        for name in methods:
            setattr(instance, name, cache(getattr(instance, name)))
        return instance

    return make


def _items(first, second, third, last):
    return tuple(first.items()), tuple(second.items()), tuple(third.items()), last


def _places(reports, is_routed=False):
    places = [(u, r.subnets, r.gateways, r.own_addresses) for u, r in reports.items()]
    return frozenset(places), is_routed


def _subnet(mesh, unit, address):
    return mesh._reports[unit].subnets, address


def _source(mesh, unit, address):
    report = mesh._reports[unit]
    return report.subnets, report.own_addresses, mesh._plan.failover.sources.get(unit), address


def _request(request):
    facts = (v for name, v in vars(request).items() if name not in ("revision", "deleted"))
    return repr(list(facts))
