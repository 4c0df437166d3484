"""The library's two sides, as another charm would use them."""

import ops
from ops import testing

from charms.designate_bind.v0 import bind_rndc


def read(side, *units):
    meta = {"name": "user", "requires": {"dns": {"interface": "bind-rndc"}}}
    context = testing.Context(ops.CharmBase, meta=meta)
    relation = testing.Relation("dns", remote_units_data=dict(enumerate(units)))
    with context(context.on.start(), testing.State(relations=[relation])) as manager:
        return side(manager.charm.model.get_relation("dns"))


def test_a_server_counts_once_it_has_sent_a_usable_key():
    whole = {"private-address": "192.0.2.1", "rndckey": "a2V5", "algorithm": "hmac-md5"}
    servers = read(bind_rndc.servers, whole, whole | {"rndckey": '"; };'}, {})
    assert servers == [bind_rndc.Server("192.0.2.1", "hmac-md5", "a2V5")]
    assert "a2V5" not in repr(servers)


def test_a_client_is_known_by_its_ingress_address_on_juju_4():
    data = {"ingress-address": "2001:DB8::1", "egress-subnets": "10.0.0.1/8, nonsense"}
    assert read(bind_rndc.clients, data) == [bind_rndc.Client("2001:db8::1", ("10.0.0.0/8",))]
