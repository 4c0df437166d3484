"""Every list option reads the same spellings."""

import pytest

from designate_bind.juju import config
from designate_bind.named import bind_options
from designate_bind.plan import lists
from designate_bind.plan.lists import BadValue

A, B = "192.0.2.10", "192.0.2.20"
OPTIONS = ("service-ips", "service_ips", "forwarders", *bind_options.ACLS)


def read(option, value):
    if not option.startswith("service"):
        return getattr(bind_options.read({option: value}), option)
    found = config.read({option: value})
    if found.request_error:
        raise BadValue(found.request_error)
    return found.request.addresses.addresses


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize(
    "value",
    [
        f"{A},{B}",
        f" {A} ;; {B}; ",
        f'"{A};{B}"',
        f"'{A}', '{B}'",
        f"\u201c{A} {B}\u201d",
        f"[{A}, {B}]",
        f'["{A}",\n "{B}"]',
        f"- {A}\n- {B}\n",
        f'  - "{A}"  # ns1\r\n\r\n  - {B}\r\n',
        f"{A}\uff1b{B}",
        f"{A}\uff0c\u3000{B}",
        f"\ufeff{A}\u00a0\u200b{B}",
        f"# name servers; keep in order, please\n{A}\n#192.0.2.99\n{B} # the second",
        f"{A}#first\n{B};#second",
        f"{A} #1234\n{B}",
        f"{A} /* not\n192.0.2.99 */ {B} // nor 192.0.2.98",
        f"# old\r{A}\r{B}",
    ],
    ids=ascii,
)
def test_spellings(option, value):
    assert read(option, value) == (A, B)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize(
    ("value", "said"),
    [
        (f"# {A}", "lists nothing"),
        (f"/* {A} */\n// {B}", "lists nothing"),
        (";", "lists nothing"),
        (f"{A} /* {B}", "never closed"),
        ("/*a" * 21_000, "never closed"),
        (f"- {A} - {B}", "may be a list or a range"),
        (f"{A}#first; {B}#second", f"{A}#first|not a port"),
        (f"{A} #5353; {B} #5353", "#5353"),
        (f"{A}\u00b9", A),
        (f"{A}//32, {B}", f"{A}//32"),
        ("1" * (lists.MAX_LENGTH + 1), "too long"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_refusals(option, value, said):
    with pytest.raises(BadValue, match=f"^{option}: .*({said})"):
        read(option, value)


@pytest.mark.parametrize("value", ["[]", '""'])
def test_an_empty_list_is_refused_only_where_it_could_mean_nobody_or_anybody(value):
    assert read("service-ips", value) == read("forwarders", value) == ()
    with pytest.raises(BadValue, match="lists nothing"):
        read("allowed_nets", value)
