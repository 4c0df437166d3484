"""The options for outside secondaries."""

import re

import pytest

from designate_bind.named import bind_options, secondaries
from designate_bind.named.secondaries import Secondary, TsigKey
from designate_bind.plan import codec
from designate_bind.plan.lists import BadValue
from designate_bind.plan.secret_option import SecretUnreadable

ID, VALUE = "secret:d0e1f2g3h4i5j6k7l8m9", "c2VjcmV0IG9mIHRoZSB0ZXN0cw=="
CONTENT = {"name": "outside", "algorithm": "hmac-sha256", "secret": VALUE}


def key(content=CONTENT, typed=ID):
    return bind_options.read({"transfer-key": typed}, {ID: content}.get).transfer_key


@pytest.mark.parametrize(
    "typed",
    [
        "203.0.113.5 port 5353, 2001:db8::5",
        "203.0.113.5#5353; 2001:DB8:0::5 PORT 53; 2001:db8::5;",
        '# theirs\n- "203.0.113.5 port 5353"\n\n- 2001:db8::5',
    ],
)
def test_a_list_as_people_type_it(typed):
    assert secondaries.parse(typed) == (Secondary("203.0.113.5", 5353), Secondary("2001:db8::5"))


@pytest.mark.parametrize(
    "typed",
    [
        *("any", "203.0.113.0/24", "0.0.0.0", "::", "!203.0.113.5", "ns.example.org"),
        *("203.0.113.5 port", "203.0.113.5 port 0", "203.0.113.5:53", "203.0.113.5; }; any"),
        *("224.0.0.1", "fe80::1%eth0", "::ffff:203.0.113.5", "203.0.113.5 key a"),
    ],
)
def test_only_single_servers_can_be_listed(typed):
    with pytest.raises(BadValue, match=r"^secondaries: "):
        bind_options.read({"secondaries": typed})


@pytest.mark.parametrize(
    "content",
    [
        {"name": '"Outside."', "algorithm": "HMAC-SHA256;", "secret": f'"{VALUE}";\n'},
        {"name": "outside", "algorithm": "sha256", "value": f"{VALUE[:8]}\n{VALUE[8:]}"},
    ],
)
def test_a_key_as_people_type_it(content):
    assert key(content, f' "{ID.upper()}"\n') == TsigKey("outside", "hmac-sha256", VALUE)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"value": "AAAA"}, "needs the fields"),
        ({"name": VALUE}, "not a domain name"),
        ({"name": 'a" { }; include "x'}, "not a domain name"),
        ({"name": "designate-bind-peers"}, "the charm's own"),
        ({"algorithm": VALUE}, "algorithm is unknown"),
        ({"secret": VALUE[:-1]}, "not base64"),
    ],
)
def test_a_bad_secret_is_refused_and_not_quoted(change, said):
    with pytest.raises(BadValue, match=said) as refusal:
        key(CONTENT | change)
    assert VALUE[:8] not in str(refusal.value)


def test_a_key_in_the_place_of_the_id_is_not_quoted():
    with pytest.raises(BadValue, match="not a secret's id") as refusal:
        key(typed=VALUE)
    assert VALUE[:8].lower() not in str(refusal.value).lower()


def test_a_secret_that_juju_does_not_give_is_worth_a_retry():
    with pytest.raises(SecretUnreadable, match="run juju grant-secret"):
        key(None)


def test_the_last_good_options_keep_the_key_and_do_not_show_it():
    typed = {"transfer-key": ID, "secondaries": "::2", "extra-config": f'key a {{ "{VALUE}"; }};'}
    read = bind_options.read(typed, {ID: CONTENT}.get)
    assert codec.loads(bind_options.BindOptions, codec.dumps(read)) == read
    assert VALUE not in repr(read)


@pytest.mark.parametrize(
    ("service_ips", "here", "families", "sources"),
    [
        ([], [], "46", []),
        (["10.0.0.1"], [], "6", [" 10.0.0.1"]),
        (["::2", "10.0.0.1"], [], "", [" 10.0.0.1", "-v6 ::2"]),
        (["::2", "10.0.0.2", "10.0.0.1"], ["10.0.0.1", "10.0.0.2"], "4", [" 10.0.0.2", "-v6 ::2"]),
        (["::2", "10.0.0.1"], ["::2"], "6", [" 10.0.0.1", "-v6 ::2"]),
    ],
)
def test_notify_comes_from_a_service_ip_here_or_not_at_all(service_ips, here, families, sources):
    text = secondaries.notify_options(["203.0.113.5", "2001:db8::5"], service_ips, here)
    assert re.findall(r"notified_v(\d)", text) == list(families)
    assert re.findall(r"notify-source(.*);", text) == sources
