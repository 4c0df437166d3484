"""What hacluster is asked for, and when."""

import dataclasses
import itertools
from collections import Counter

import pytest

from designate_bind.modes.pacemaker import crm, resources, troubles
from designate_bind.modes.pacemaker.cib import Cib
from designate_bind.modes.pacemaker.policy import PacemakerPolicy
from designate_bind.plan import planner
from designate_bind.plan.address_list import parse
from designate_bind.plan.assignment import Assignment
from designate_bind.plan.model import FailoverPlan, Grant, Plan, Report, Resource
from designate_bind.plan.placement import place
from designate_bind.plan.policy import Policy
from designate_bind.plan.ranking import rank
from designate_bind.plan.staging import Request

A, B, C, FAR = "192.0.2.10", "192.0.2.20", "192.0.2.30", "198.51.100.10"
U0, U1, U2 = UNITS = [f"bind/{n}" for n in range(3)]
NODES = {U0: "n0", U1: "n1", U2: "n2"}


class Cluster:
    """A leader, with a Pacemaker that has what each test says it has."""

    def __init__(self, running, first=None):
        self.running, self.names, self.applied_revision = (
            dict(running),
            {"service_ip_colocation"},
            10**6,
        )
        self.subnets = {U0: "192.0.2.0/24", U1: "192.0.2.0/24", U2: "198.51.100.0/24"}
        self.plan = planner.recover(self.reports())
        self.lead(*(running if first is None else first))

    def reports(self):
        def report(unit):
            holds = tuple(address for address in self.running if self.running[address] == unit)
            usual = Report(
                subnets=(self.subnets[unit],), node=NODES[unit], ready=True, seeded=True
            )
            return dataclasses.replace(
                usual,
                holds=holds,
                failover_held=holds,
                serves=holds,
                applied_revision=self.applied_revision,
            )

        return {unit: report(unit) for unit in self.subnets}

    def cib(self):
        running = {address: (NODES[unit],) for address, unit in self.running.items()}
        names = frozenset({*self.names, *map(crm.resource_name, running)})
        nodes = NODES.values()
        return Cib(True, frozenset(nodes), dict.fromkeys(nodes, True), running, names)

    def lead(self, *addresses, cib=None, related=True):
        address_list = None if "typo" in addresses else parse(",".join(addresses))
        policy = PacemakerPolicy(cib or self.cib(), "n0") if related else Policy()
        request = Request(address_list, mode=address_list and policy.mode)
        self.plan = planner.next_plan(self.plan, self.reports(), request, U0, policy)
        return crm.objects(self.plan.failover)


@pytest.mark.parametrize(("units", "count"), [*itertools.product((2, 3, 5), range(1, 17))])
def test_after_any_one_loss_counts_are_even_and_only_the_lost_units_addresses_move(units, count):
    zones = {f"bind/{n}": "" for n in range(units)}
    candidates = {f"192.0.2.{n + 10}": frozenset(zones) for n in range(count)}
    homes = place(candidates, {}, zones, U0)
    rankings = rank(candidates, homes, zones, crm.RANKS)
    assert {address: ranking[0] for address, ranking in rankings.items()} == homes
    for lost in zones:
        counts = Counter(next(u for u in ranking if u != lost) for ranking in rankings.values())
        left = [counts[unit] for unit in zones if unit != lost]
        assert max(left) - min(left) <= 1


def test_the_first_plan_is_the_placement_found_however_uneven():
    cluster = Cluster({A: U1, B: U1, C: U1})
    cluster.lead(A, B, C)
    assert cluster.plan.target == {A: U1, B: U1, C: U1}
    assert cluster.plan.grants == {}
    assert list(cluster.plan.failover.deleted) == ["service_ip_colocation"]


def test_units_off_an_addresses_subnet_are_banned_and_the_rest_ranked():
    made = Cluster({A: U1, FAR: U2}).lead(A, FAR)
    assert list(made.locations.values()) == [
        "/^service_ip_/ rule 500000: dns-health eq 1",
        "/^service_ip_/ rule 100000: dns-health eq 0",
        f"service_ip_{A} rule -inf: #uname ne n0 and #uname ne n1",
        f"service_ip_{A} 40000: n1",
        f"service_ip_{FAR} rule -inf: #uname ne n2",
    ]
    assert list(made.colocations.values()) == [f"-5: service_ip_{A} service_ip_{FAR}"]


def test_a_failover_changes_no_constraint():
    cluster = Cluster({A: U0, B: U1})
    before = cluster.lead(A, B)
    cluster.running[B] = U0
    assert cluster.lead(A, B) == before


def test_a_renumbering_removes_only_once_pacemaker_runs_the_new_address():
    cluster = Cluster({A: U0, B: U1})
    assert f"service_ip_{B}" in cluster.lead(A, C).resources
    assert cluster.plan.grants[C].owner == U1
    cluster.running[C] = U1
    assert f"service_ip_{B}" not in cluster.lead(A, C).resources
    assert f"service_ip_{B}" in cluster.plan.failover.deleted


def test_a_name_is_deleted_until_it_is_gone_and_no_older_payload_is_left():
    cluster = Cluster({A: U0, B: U1})
    cluster.lead(A)
    del cluster.running[B]
    cluster.applied_revision = 0
    cluster.lead(A)
    assert f"service_ip_{B}" in cluster.plan.failover.deleted
    cluster.applied_revision = cluster.plan.failover.revision
    cluster.lead(A)
    assert f"service_ip_{B}" not in cluster.plan.failover.deleted


def test_no_name_is_both_made_and_deleted_after_a_revert():
    cluster = Cluster({A: U0, B: U1})
    cluster.lead(A)
    made = cluster.lead(A, B)
    assert f"service_ip_{B}" in made.resources
    assert not set(made.names) & set(cluster.plan.failover.deleted)


@pytest.mark.parametrize("quorate", [True, False])
def test_a_leader_that_is_not_in_the_cluster_yet_deletes_nothing(quorate):
    cluster = Cluster({A: U0, B: U1})
    before = cluster.lead(A, B)
    assert cluster.lead(A, B, cib=Cib(quorate, frozenset({"n0"}), {}, {}, frozenset())) == before
    assert cluster.plan.grants == {}


def test_with_the_relation_gone_each_address_stays_with_its_holder():
    cluster = Cluster({A: U0, B: U1})
    cluster.running = {A: U1, B: U0}
    cluster.lead(A, B, related=False)
    assert {a: grant.owner for a, grant in cluster.plan.grants.items()} == cluster.running


@pytest.mark.parametrize(
    ("hacluster", "runner", "expected"),
    [
        (True, U0, Assignment(leave=(A,), on_link=True)),
        (True, U1, Assignment(on_link=True)),
        (False, U0, Assignment(keep=(A,), claim={A: ()}, leave=(A,))),
        (False, U1, Assignment()),
    ],
)
def test_a_unit_never_holds_an_address_against_pacemaker(hacluster, runner, expected):
    plan = Plan(fails_over=hacluster, active=(A,), grants={A: Grant(U0)})
    cib = Cluster({A: runner}).cib()
    granted = Assignment(keep=(A,), claim={A: ()})
    assert PacemakerPolicy(cib, "n0").restrict(granted, U0, plan, [A], []) == expected


def test_once_the_relation_has_gone_a_unit_takes_over_what_it_runs_with_no_grant():
    plan = Cluster({A: U0, B: U1}).plan
    asked = Policy().restrict(Assignment(), U0, plan, [A], [A])
    assert asked == Assignment(keep=(A,), claim={A: ()}, on_link=True)


@pytest.mark.parametrize("address", [A, "2001:db8::53"])
def test_resource_names_are_valid_ids_and_name_their_address(address):
    name = crm.resource_name(address)
    assert ":" not in name and crm.is_ours(name) and crm.address_of(name) == address
    assert not crm.is_ours("service_ip_of_someone_else")


@pytest.mark.parametrize("listed", [(A, B), (A, B, C, "2001:db8::53")])
def test_the_placement_found_stands_when_the_old_charm_ran_more_or_less_than_listed(listed):
    plan = Cluster({A: U1, B: U1, C: U1}, first=listed).plan
    assert (plan.target[A], plan.target[B]) == (U1, U1)


def test_a_bad_option_at_the_refresh_leaves_pacemaker_in_charge():
    cluster = Cluster({A: U0, B: U1}, first=["typo"])
    assert {f"service_ip_{A}", f"service_ip_{B}"} <= cluster.lead("typo").resources.keys()
    assert cluster.plan.fails_over


def test_a_new_address_does_not_wait_for_a_node_that_is_offline():
    cluster = Cluster({A: U0})
    cluster.lead(A, B, cib=dataclasses.replace(cluster.cib(), offline=frozenset({"n1"})))
    assert (cluster.plan.target[B], cluster.plan.grants[B].owner) == (U1, U0)


def test_after_the_cib_is_erased_the_addresses_start_again_as_grants():
    cluster = Cluster({A: U0, B: U1})
    cluster.running, cluster.names = {}, set()
    cluster.lead(A, B)
    assert {a: grant.owner for a, grant in cluster.plan.grants.items()} == {A: U0, B: U1}


@pytest.mark.parametrize("nodad", [True, False])
def test_nodad_is_sent_only_to_an_agent_that_knows_it(nodad):
    made = crm.objects(FailoverPlan(resources={"2001:db8::53": Resource(1, nodad=nodad)}))
    assert ("nodad" in str(made.resource_params)) == nodad


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"offline": frozenset({"n1"})}, f"{U1} is offline"),
        ({"health": {"n0": True, "n1": False}}, f"{U1} is paused, lacks zones, or its named"),
    ],
)
def test_the_log_says_why_pacemaker_has_moved_an_address(change, cause):
    cluster = Cluster({A: U0, B: U1})
    cluster.running[B] = U0
    policy = PacemakerPolicy(dataclasses.replace(cluster.cib(), **change), "n0")
    reason = policy.explain(B, cluster.plan, cluster.reports())
    assert reason.startswith(f"Pacemaker runs it on {U0}, because {cause}")


def test_hacluster_is_asked_for_nothing_until_its_cluster_has_formed():
    cluster = Cluster({})
    cluster.names, cluster.plan = set(), Plan()
    alone = Cib(True, frozenset({"n0"}), {}, {}, frozenset())
    assert cluster.lead(A, cib=alone).names == []
    waits = PacemakerPolicy(alone, "n0").assess(U0, cluster.plan, cluster.reports()).waits
    assert list(waits) == [troubles.NoCluster(None)]
    assert crm.HEALTH_PROBE in cluster.lead(A).names


@pytest.mark.parametrize(
    ("change", "problems"),
    [
        ({}, []),
        ({"standby": frozenset({"n1"})}, [troubles.PausedNode(U1)]),
        ({"in_maintenance": True}, [troubles.InMaintenance(U0, "hacluster")]),
    ],
)
def test_what_keeps_an_address_from_failing_over_is_a_problem(change, problems):
    cluster = Cluster({A: U0})
    policy = PacemakerPolicy(dataclasses.replace(cluster.cib(), **change), "n0")
    assert list(policy.assess(U0, cluster.plan, cluster.reports()).problems) == problems


def test_a_resource_is_left_over_only_once_netplan_has_its_address():
    cluster = Cluster({A: U0, B: U1})
    names = [crm.HEALTH_PROBE, *map(crm.resource_name, (A, B))]
    assert resources.leftovers(names, cluster.plan, cluster.reports()) == []
    cluster.lead(A, B, related=False)
    reports = cluster.reports()
    assert resources.leftovers(names, cluster.plan, reports) == []
    for unit, expected in ((U0, names[1:2]), (U1, names)):
        adopted = {"failover_held": (), "revision": cluster.plan.revision}
        reports[unit] = dataclasses.replace(reports[unit], **adopted)
        assert resources.leftovers(names, cluster.plan, reports) == expected
