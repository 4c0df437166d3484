"""Which manager is in charge, and what keepalived is given."""

import pytest

from designate_bind.modes import managers
from designate_bind.modes.keepalived import keepalived_conf
from designate_bind.modes.keepalived.unit_settings import Instance, Link, Settings
from designate_bind.plan import codec
from designate_bind.plan.model import FailoverPlan, Plan
from designate_bind.system.commands import HostError

DELETING = Plan(failover=FailoverPlan(deleted={"service_ip_x": 1}))
IN_KEEPALIVED = Plan(failover=FailoverPlan(mode="keepalived"))
STORED = (
    '{"format":1,"revision":7,"links":{"192.0.2.0/24":{"interface":"eth0","source":"192.0.2.101",'
    '"peers":[],"recipients":["192.0.2.102"],"instances":{"192.0.2.10":{"router_id":255,"rank":1}}}'
    '},"service_ips":["192.0.2.10"]}'
)


def settings(interface):
    link = Link(interface, "192.0.2.101", (), ("192.0.2.102",), {"192.0.2.10": Instance(255, 1)})
    return Settings(7, {"192.0.2.0/24": link}, ("192.0.2.10",))


@pytest.mark.parametrize(
    ("plan", "chosen", "is_related", "expected"),
    [
        (Plan(), "keepalived", True, "keepalived"),
        (None, "keepalived", False, "keepalived"),
        (None, "keepalived", True, "hacluster"),
        (Plan(fails_over=True), "keepalived", True, "hacluster"),
        (DELETING, "keepalived", True, "hacluster"),
        (DELETING, "keepalived", False, "netplan"),
        (IN_KEEPALIVED, "hacluster", True, "keepalived"),
        (IN_KEEPALIVED, "netplan", False, "keepalived"),
    ],
)
def test_one_manager_gives_everything_back_before_the_next(plan, chosen, is_related, expected):
    related = managers.BY_MODE["hacluster"] if is_related else None
    assert managers.in_use(plan, managers.BY_MODE[chosen], related, {}).policy.mode == expected


def test_format_1_of_the_settings_opens_whole():
    assert codec.loads(Settings, STORED) == settings("eth0")


@pytest.mark.parametrize("name", ["a}b", "$x", "a#b", 'a"'])
def test_an_interfaces_name_cannot_become_configuration(name):
    assert "interface bond0.12\n" in keepalived_conf.render(settings("bond0.12"))
    with pytest.raises(HostError, match="cannot use an interface"):
        keepalived_conf.render(settings(name))
