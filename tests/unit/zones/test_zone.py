"""Reading named's own list of added zones."""

import pytest

from designate_bind.zones import rndc
from designate_bind.zones.zone import parse

DESIGNATES = 'zone "a.test" { type slave; file "slave.a.test.1-2"; masters { %s }; };'


def test_a_zone_of_designates_keeps_its_file_and_primaries():
    zone = parse(DESIGNATES % '10.0.0.1 port 5354; 2001:db8::1 key "k";')
    assert zone.primaries == [("10.0.0.1", 5354), ("2001:db8::1", 53)]
    assert (zone.localised().file, zone.file_format) == ("slave.a.test.1-2", "raw")
    assert zone.localised().primaries == zone.primaries


@pytest.mark.parametrize(
    "clause",
    ['file "/etc/bind/rndc.key";', 'file "slave./../x";', "", f'file "slave.{"a" * 246}";'],
    ids=len,
)
def test_any_other_file_is_given_a_name_in_nameds_directory(clause):
    zone = parse(f'zone "a.test" {{ type primary; {clause} }};')
    assert zone.localised().config.count("file") == 1
    assert zone.localised().config.startswith('{ file "copy.') and "/" not in zone.file


def test_a_torn_line_is_an_error_and_not_a_shorter_list():
    with pytest.raises(ValueError, match="corrupt"):
        parse('zone "b.te')


def test_a_list_that_designate_keeps_changing_is_still_read(monkeypatch):
    """Designate shuffles the primaries at every update, so no two dumps need be the same."""
    numbers = iter(range(100))
    monkeypatch.setattr(rndc.files, "stamp", lambda _: next(numbers))
    monkeypatch.setattr(rndc, "run", lambda *_: DESIGNATES % f"10.0.0.{next(numbers)};")
    assert [zone.name for zone in rndc.added()] == ["a.test"]
