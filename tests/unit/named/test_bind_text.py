"""extra-options and extra-config: what is let through, and what is refused."""

import random

import pytest

from designate_bind.named import bind_options, bind_text
from designate_bind.plan.lists import BadValue


def options(text, rate=0):
    read = bind_options.read({"extra-options": text})
    return " ".join(bind_text.options_block(read.extra_options, rate).split())


@pytest.mark.parametrize(
    "typed",
    [
        'version "a"; minimal-any yes;',
        'version "a";; minimal-any yes',
        '\ufeff# mine };\r\nversion "a"; // {\r\n\r\n/* listen-on\n{ */ minimal-any yes;\r\n',
        "version \u201ca\u201d; minimal-any yes;",
        "'version \"a\"; minimal-any yes;'",
    ],
)
def test_text_as_people_type_it(typed):
    assert options(typed) == 'version "a"; minimal-any yes;'


def test_line_numbers_stay_the_operators():
    read = bind_options.read({"extra-options": "/* a\nb */\n# c\nfirst 1;\n\nsecond 2;"})
    lines = bind_text.options_block(read.extra_options, 5).splitlines()
    assert (lines[3].strip(), lines[5]) == ("first 1;", "second 2;")


@pytest.mark.parametrize(
    ("option", "typed", "said"),
    [
        ("extra-options", "}; controls { inet * allow { any; }; ", '"}" closes nothing'),
        ("extra-options", "a 1;\nb {", 'line 2: "{" is never closed'),
        ("extra-options", "a 1; /* rest", '"/*" is never closed'),
        ("extra-options", 'version "a;', "quoted text is never closed"),
        ("extra-options", 'version "a\\"; };', "quoted text is never closed"),
        ("extra-options", "a 1; /**/ LISTEN-ON { none; };", "listen-on belongs to the charm"),
        ("extra-options", "allow-new-zones no;", "allow-new-zones belongs to the charm"),
        ("extra-options", "recursion yes;", "set recursion"),
        ("extra-options", "options { a 1; };", "give only its statements"),
        ("extra-options", 'rate-limit { Include "/etc/x"; };', "paste it"),
        ("extra-options", "a\x00;", "remove"),
        ("extra-options", "{" * 60000, "nested more than"),
        ("extra-options", "a;" * 40000, "too long"),
        ("extra-config", "controls { inet * allow { any; }; };", "controls belongs to the charm"),
        ("extra-config", "options { };", "extra-options"),
        ("extra-config", "view a { };", "would hide Designate's zones"),
        ("extra-config", 'KEY "Rndc-Key." { };', "the charm's name"),
        ("extra-config", "key designate-bind-peers-2 { };", "the charm's name"),
        ("extra-config", "acl designate_hosts { any; };", "the charm's name"),
        ("extra-config", 'zone "health.designate-bind.invalid" { };', "the charm's name"),
        ("extra-config", 'plugin query "a" { "}; controls {" };', "holds a brace"),
    ],
    ids=lambda value: value[:30],
)
def test_text_that_is_refused(option, typed, said):
    with pytest.raises(BadValue, match=f"^{option}: ") as refusal:
        bind_options.read({option: typed})
    assert said in str(refusal.value)


def test_no_accepted_text_leaves_its_block_open_or_closes_it():
    pieces = (
        "{",
        "}",
        ";",
        '"',
        "/*",
        "*/",
        "#",
        "//",
        "\n",
        "a",
        " ",
        "\\",
        "/",
        "*",
        "a {",
        "};",
    )
    chance, accepted = random.Random(1), 0
    for _ in range(20000):
        try:
            statements = bind_text.parse("".join(chance.choices(pieces, k=7)), {})
        except BadValue:
            continue
        text = "".join(statement.text for statement in statements)
        assert [s.text.split() for s in bind_text.parse(text, {})] == [
            s.text.split() for s in statements
        ]
        assert all(text[:end].count("}") <= text[:end].count("{") for end in range(len(text)))
        assert text.count("{") == text.count("}")
        accepted += "{" in text
    assert accepted > 50


@pytest.mark.parametrize(
    ("typed", "rate", "text"),
    [
        ("", 0, ""),
        ("", 7, "rate-limit { responses-per-second 7; exempt-clients { T; }; };"),
        ("rate-limit {slip 1;};", 0, "rate-limit { exempt-clients { T; }; slip 1;};"),
        (
            "rate-limit {exempt-clients {10/8;};};",
            7,
            "rate-limit { responses-per-second 7;exempt-clients { T; 10/8;};};",
        ),
        ("blackhole {any;};", 0, "blackhole { !T; any;};"),
    ],
)
def test_every_limit_spares_designate_and_the_units(typed, rate, text):
    assert options(typed, rate).replace(bind_text.TRUSTED, "T") == text


def test_the_text_may_not_keep_notify_from_the_secondaries():
    listed = {"secondaries": "203.0.113.5"}
    assert bind_options.read(listed | {"extra-options": "notify explicit;"}).extra_options
    for text in ("notify no;", "also-notify { 10.0.0.1; };"):
        assert bind_options.read({"extra-options": text}).extra_options
        with pytest.raises(BadValue, match="clashes with secondaries"):
            bind_options.read(listed | {"extra-options": text})


@pytest.mark.parametrize(
    "text",
    [
        "transfer-source 192.0.2.10;",
        "Query-Source-V6 address 2001:db8::53 port 53;",
        "server 10.0.0.1 { transfer-source 192.0.2.101; };",
    ],
)
def test_no_statement_may_send_from_an_address_that_only_one_unit_has(text):
    with pytest.raises(BadValue, match="only one unit can have"):
        bind_text.parse(text, {})


@pytest.mark.parametrize("text", ["query-source address * port 0;", "transfer-source 0.0.0.0;"])
def test_a_source_that_every_unit_has_is_accepted(text):
    assert bind_text.parse(text, {})
