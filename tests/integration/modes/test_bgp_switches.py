"""To bgp mode and back. The addresses differ, so each switch is a renumbering too."""

import pytest

from support import anycast
from support.anycast import PROBE, X, Y
from support.service import APP, A, B, eventually
from support.zones import fill

pytestmark = pytest.mark.full


def assert_made_before_broken(counts, old, new):
    for count in counts.values():
        assert count["lost_between_answers"] == 0, counts
    assert max(counts[a]["first_answer"] for a in new) < min(counts[a]["last_answer"] for a in old)


@pytest.mark.parametrize("mode", ["netplan", "keepalived", "hacluster"])
def test_the_new_addresses_answer_before_the_old_ones_go(service, mode):
    service.deploy(2, A, B, config={"service-ips-mode": mode})
    if mode == "hacluster":
        service.add_hacluster(2)
    service.wait_for_status(f"active: {mode}: 2 of 2", seconds=400)
    fill(service, service.units(), 1)
    with service.probing(A, B, X, **PROBE) as counts:
        service.juju.config(APP, anycast.OPTIONS | {"service-ips": X})
        service.wait_for_status("is down: Connection refused")
        assert f"{mode}" in service.run(service.leader(), "show-service-ips")["json"]
        service.lab("router", "on", "--reject")
        service.wait_for_status("do not deliver", seconds=400)
        service.owners(A, B)
        service.lab("router", "on")
        service.wait_for_status("active: bgp: 1 of 1", seconds=400)
    service.assert_gone(A, B)
    assert_made_before_broken(counts, (A, B), (X,))

    with service.probing(A, B, X, **PROBE) as counts:
        service.juju.config(APP, {"service-ips-mode": mode, "service-ips": f"{A},{B}"})
        service.wait_for_status(f"active: {mode}: 2 of 2", seconds=400)
        eventually(lambda: service.holders(X) == {X: []})
    assert_made_before_broken(counts, (X,), (A, B))
    assert service.shell(service.leader(), "pgrep bird || true") == ""


def test_a_staged_switch_waits_and_designate_never_gets_an_anycast_address(service):
    def targets():
        related = service.relation("designate/0", "dns-backend")["related-units"]
        return {unit["data"]["private-address"] for unit in related.values()}

    service.lab("router", "on")
    service.deploy(2, A, B, config={"service-ips-rollout": "manual"})
    service.add_designate()
    eventually(lambda: targets() == {A, B})
    service.juju.config(APP, anycast.OPTIONS | {"service-ips": f"{X},{Y}"})
    service.wait_for_status("change staged")
    service.assert_gone(X, Y)
    service.run(service.leader(), "apply-service-ips")
    eventually(lambda: service.answers(X))
    assert not service.answers(Y)
    service.run(service.leader(), "apply-service-ips", all=True)
    eventually(lambda: service.holders(A, B) == {A: [], B: []})
    service.wait_until_served()
    assert targets() == set(map(service.own_address, service.units()))
    service.create_zone("anycast.test", "203.0.113.1")
    eventually(lambda: service.resolve(Y, "www.anycast.test") == "203.0.113.1")
