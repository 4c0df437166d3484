"""The charm takes out of netplan's files what it wrote, and nothing else."""

import pytest

from designate_bind.network import netplan, netplan_text
from designate_bind.network.netplan_text import Definition
from designate_bind.system.commands import HostError

A, B, SIX = "192.0.2.10", "192.0.2.20", "2001:db8::53"
PRIMARY = Definition("ethernets", "primary")

# As the release that extended the machine's definition wrote it.
RELEASED = f"""\
# Written by the designate-bind charm from its service-ips option. Edits are lost.
network:
  version: 2
  ethernets:
    primary:
      addresses:
      - {A}/32
      - {SIX}/128:
          lifetime: 0
"""
MACHINES = """\
network:
  version: 2
  ethernets:
    primary:
      match:
        name: "eth0"\t# a tab
      addresses:
      - "2001:db8::101/64"
%s      dhcp4: true
"""
SWALLOWED = MACHINES % f'      - "{A}/32"\n      - "{SIX}/128":\n          lifetime: "0"\n'


@pytest.fixture
def files(monkeypatch, tmp_path):
    """Return a function that gives the text of each netplan file, other than the charm's."""
    monkeypatch.setattr(netplan, "FILE", tmp_path / netplan.FILE.name)
    monkeypatch.setattr(netplan, "_GENERATED", tmp_path / "generated/lo.network")
    monkeypatch.setattr(netplan.files, "write", lambda path, text, *_: path.write_text(text))
    return lambda: {p.name: p.read_text() for p in tmp_path.glob("*.yaml") if p != netplan.FILE}


def move_to_lo():
    netplan.cut_from_other_files([A, SIX], lambda _, where: where == PRIMARY)
    netplan.store([A, SIX], [])
    assert netplan.is_stored([A, SIX])


def test_the_released_file_is_replaced(files):
    netplan.FILE.write_text(RELEASED)
    move_to_lo()
    assert files() == {}


def test_a_definition_that_the_file_swallowed_gets_a_file_of_its_own(files):
    netplan.FILE.write_text(SWALLOWED)
    move_to_lo()
    netplan.store([], [A, SIX])
    assert files() == {"zz-designate-bind-kept-1.yaml": MACHINES % ""}
    assert not netplan.FILE.exists()


def test_entries_that_moved_to_another_file_are_taken_out_of_it(files):
    (netplan.FILE.parent / "zzz.yaml").write_text(SWALLOWED)
    move_to_lo()
    assert files() == {"zzz.yaml": MACHINES % ""}


def test_the_definition_that_juju_merged_into_its_own_file_goes_whole(files):
    netplan.store([A, SIX], [])
    stanza = netplan.FILE.read_text().partition("  ethernets:\n")[2]
    (netplan.FILE.parent / "99-juju.yaml").write_text(MACHINES % "" + stanza)
    netplan.FILE.unlink()
    netplan.store([B], [A, SIX])
    assert files() == {"99-juju.yaml": MACHINES % ""}


def test_the_same_address_in_a_definition_of_the_operators_stays(files):
    (netplan.FILE.parent / "50.yaml").write_text(SWALLOWED)
    netplan.store([], [A])
    assert files() == {"50.yaml": SWALLOWED}


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("network:", "# ticket 4711\nnetwork:", "# ticket 4711"),
        (f"- {A}/32", f"- {A}/32  # ns1", "# ns1"),
        (f"- {A}/32", f"- {A}/32\n      - 203.0.113.9/32", "- 203.0.113.9/32"),
        ("optional: true", "optional: true\n      mtu: 9000", "mtu: 9000"),
    ],
)
def test_what_somebody_adds_to_the_file_is_never_deleted(files, old, new, kept):
    for count in (1, 2):
        netplan.store([A], [])
        netplan.FILE.write_text(netplan.FILE.read_text().replace(old, new))
        netplan.store([], [A])
        assert [kept in text and A not in text for text in files().values()] == [True] * count


def test_the_file_as_netplan_set_rewrites_it_is_still_only_ours(files):
    netplan.store([A], [])
    text = netplan.FILE.read_text().removeprefix(netplan_text.HEADER)
    text = text.replace(f"{A}/32", f'"{A}/32"').replace(
        "  match", "  renderer: networkd\n      match"
    )
    netplan.FILE.write_text(text)
    netplan.store([], [A])
    assert files() == {} and not netplan.FILE.exists()


@pytest.mark.parametrize("text", ["network: {ethernets: [", "garbled"])
def test_a_garbled_file_is_kept_where_netplan_does_not_read_it(files, text):
    netplan.FILE.write_text(text)
    move_to_lo()
    assert files() == {}
    assert netplan.FILE.with_name("zz-designate-bind-kept-1.txt").read_text() == text


def test_a_file_that_cannot_be_taken_apart_is_left_as_it_is(files):
    text = f"network: {{ethernets: {{primary: {{dhcp4: true, addresses: [{A}/32]}}}}}}"
    netplan.FILE.write_text(text)
    with pytest.raises(HostError, match=f"has service IP {A} among other text"):
        netplan.store([], [A])
    assert netplan.FILE.read_text() == text


def test_a_broken_file_of_the_operators_changes_nothing(files):
    (netplan.FILE.parent / "60.yaml").write_text(f"network: [{A}/32")
    move_to_lo()
    assert files() == {"60.yaml": f"network: [{A}/32"}
