"""Run the charm's hooks with ops-scenario. The `machine` fixture fakes the machine."""

import dataclasses

from ops import testing

from charm import DesignateBindCharm
from designate_bind.plan import codec
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Grant, Plan, Report
from designate_bind.plan.policy import Policy
from designate_bind.plan.staging import Request

A, B, OWN = "192.0.2.10", "192.0.2.20", "192.0.2.101"
PEERS_MAC = "52:54:00:00:00:02"
U0, U1 = "designate-bind/0", "designate-bind/1"
_NOISE = "extra-bindings is a deprecated feature"  # from ops-scenario itself


def deployment(unit, plan, reports, request=None):
    """Return what the unit knows, in netplan mode."""
    known = {"unit": unit, "plan": plan, "reports": reports, "request": request or Request()}
    return Deployment(**known, failover=Policy(), chosen=Policy())


def peer_report(*holds, **fields):
    usual = Report(
        1,
        ("192.0.2.0/24",),
        own_addresses=("192.0.2.102",),
        macs=(PEERS_MAC,),
        ready=True,
        seeded=True,
        holds=holds,
        serves=holds,
    )
    return {"report": codec.dumps(dataclasses.replace(usual, **fields))}


def state(listed="", leader=True, plan=None, peers=None):
    plan = codec.dumps(plan) if isinstance(plan, Plan) else plan
    relation = testing.PeerRelation(
        "cluster",
        local_app_data={"plan": plan} if plan else {},
        local_unit_data={"private-address": A, "egress-subnets": f"{A}/32"},
        peers_data=peers or {},
    )
    # As Juju may: the service IP first, and as a /32.
    bound = [testing.Address(A, cidr=f"{A}/32"), testing.Address(OWN, cidr="192.0.2.0/24")]
    networks = [
        testing.Network(
            name, [testing.BindAddress(bound, interface_name="eth0")], ingress_addresses=[A, OWN]
        )
        for name in ("cluster", "dns-frontend", "dns-backend")
    ]
    return testing.State(
        config={"service-ips": listed}, leader=leader, relations=[relation], networks=networks
    )


def run(before, event="start", times=1, log=None):
    for _ in range(times):
        context = testing.Context(DesignateBindCharm)
        before = context.run(getattr(context.on, event)(), before)
        if log is not None:
            log += [
                x.message for x in context.juju_log if x.level != "DEBUG" and x.message != _NOISE
            ]
    return before


def cluster(after):
    return after.get_relations("cluster")[0]


def plan_of(after):
    return codec.loads(Plan, cluster(after).local_app_data["plan"])


SPLIT = Plan(1, active=(A, B), grants={A: Grant(U0, since=1), B: Grant(U1, since=1)})


def with_designate(before, **local):
    theirs = {"private-address": "192.0.2.7", "egress-subnets": "10.0.0.0/8,any; }; include"}
    backend = testing.Relation("dns-backend", remote_units_data={0: theirs}, local_unit_data=local)
    return dataclasses.replace(before, relations=[*before.relations, backend])
