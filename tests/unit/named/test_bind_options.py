"""What operators type into BIND's options."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from designate_bind.named import bind_options, rendering, service
from designate_bind.plan.lists import BadValue


@pytest.mark.parametrize(
    ("value", "elements"),
    [
        ("any", ["any"]),
        ('none;localhost; "LOCALNETS";', ["none", "localhost", "localnets"]),
        ("! 10.1.0.0/16;10/8;172.16/12", ["!10.1.0.0/16", "10.0.0.0/8", "172.16.0.0/12"]),
        ("10.0.0.1,2001:DB8::/32 ::1\r\n", ["10.0.0.1", "2001:db8::/32", "::1"]),
        ('key a.b; !key "c"', ['key "a.b"', '!key "c"']),
        ("!{ !10/8; any; }; {}", ["!{ !10.0.0.0/8; any; }", "{ }"]),
        ("10/8; # the office\n/* none; */ office // and more", ["10.0.0.0/8", '"office"']),
        (
            'geoip country NL; !GEOIP db city city "Den Haag"',
            ['geoip country "NL"', '!geoip db "city" city "Den Haag"'],
        ),
        ("fe80::1%eth0; fe80::%eth0/64; KEY a", ["fe80::1%eth0", "fe80::%eth0/64", 'key "a"']),
        (" \n", []),
    ],
)
def test_match_lists(value, elements):
    assert list(bind_options.read({"allowed_nets": value}).allowed_nets) == elements


@pytest.mark.parametrize(
    ("value", "forwarders"),
    [
        ("10.0.0.1, 10.0.0.2 port 5353;2001:db8::1;", "10.0.0.1;10.0.0.2 port 5353;2001:db8::1"),
        ("192.0.2.250#5353; 192.0.2.251#5353", "192.0.2.250 port 5353;192.0.2.251 port 5353"),
        ("192.0.2.2 PORT 53 fe80::1%eth0", "192.0.2.2 port 53;fe80::1%eth0"),
        ("192.0.2.2 port 853 tls ephemeral", '192.0.2.2 port 853 tls "ephemeral"'),
    ],
)
def test_forwarders(value, forwarders):
    read = bind_options.read({"forwarders": value})
    assert ";".join(read.forwarders) == forwarders
    assert read.recurses and not rendering.is_open_resolver(read)


@pytest.mark.parametrize(
    ("value", "is_open"),
    [
        ("10.0.0.0/8; any", True),
        ("!10/8; any", True),
        ("{ key a; { any; }; }", True),
        ("0.0.0.0/1; 128.0.0.0/1", True),
        ("localnets; 2000::/3", True),
        ("10.0.0.0/8; localnets; office; key a; geoip country NL; fe80::1%eth0", False),
        ("!any; any", False),
        ("all", True),
        ("office; world", True),
        ("key all", False),
        pytest.param("10/8;" * 13_000 + "any", True, id="longer once it is parsed"),
        ("!{ !10/8; any; }; any", False),
    ],
)
def test_an_open_resolver_is_known_wherever_the_list_admits_everyone(value, is_open, monkeypatch):
    monkeypatch.setattr(service, "check", lambda: 'acl "all" {\n\t!10.0.0.0/8;\n\t"any";\n};\n')
    config = {"recursion": True, "extra-config": "acl world { all; }; acl office { 10/8; };"}
    options = bind_options.read(config | {"allowed_recursion_nets": value})
    assert rendering.is_open_resolver(options) == is_open


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("allowed_nets", 'any; }; include "other.conf"', "closes nothing"),
        ("allowed_nets", "{ any", "never closed"),
        ("allowed_nets", "{" * 5000, "nested"),
        ("allowed_nets", "10.0.0.1/24", "write 10.0.0.0/24 or 10.0.0.1"),
        ("allowed_nets", "any " * 2**18, "too long"),
        ("allowed_recursion_nets", "10.0.0.300", "10.0.0.300"),
        ("allowed_recursion_nets", "fe80::1%$(reboot)", "fe80::1"),
        ("allowed_nets", 'geoip city "a; }; any"', "is not a city"),
        ("allowed_nets", "geoip NL", "not a geoip field"),
        ("allow_transfer_nets", 'key "a;b"', "not a key's name"),
        ("allow_transfer_nets", "any; !", "nothing after it"),
        ("forwarders", "10.0.0.1:53", "write ADDRESS [port N]"),
        ("forwarders", "10.0.0.1 port 70000", "not a port"),
    ],
    ids=lambda value: value[:24],
)
def test_refused(option, value, said):
    with pytest.raises(BadValue, match=f"^{option}: .*{re.escape(said)}"):
        bind_options.read({option: value})


PIECES = st.sampled_from([*'{}!;," \n#/*\\%', "key", "any", "10/8", "::1", "port", "53", "a"])


@settings(max_examples=500)
@given(st.lists(PIECES | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_gives_a_message_or_elements_that_stay_inside_their_braces(text):
    try:
        elements = bind_options.read({"allowed_nets": text}).allowed_nets
    except BadValue as error:
        assert str(error).isprintable()
        return
    for element in elements:
        assert re.fullmatch(r'([!{}; ]|"[\w.-]+"|[a-z0-9.:/]|%[\w.-]+)+', element, re.ASCII)
    assert bind_options.read({"allowed_nets": "; ".join(elements)}).allowed_nets == elements
