"""Take the charm's own lines out of a netplan file, and leave every other line as it is."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from designate_bind.network import iproute
from designate_bind.plan.model import Address

HEADER = "# Written by the designate-bind charm from its service-ips option.\n"
# `critical` keeps networkd from taking any address off lo, ours or another program's.
SETTINGS = {"match": {"name": iproute.LO}, "optional": True, "critical": True}

_HEADERS = (HEADER.strip(), f"{HEADER.strip()} Edits are lost.")
_COMMENT = re.compile(r"\s#.*")


@dataclass(frozen=True)
class Definition:
    """A place in netplan's configuration."""

    section: str
    id: str


# Not the id `lo`: `netplan set` merges all the definitions that share an id into one file.
# It sorts last, so that networkd prefers a definition that the machine gains later.
OURS = Definition("ethernets", "zz-designate-bind")

# Whether the charm wrote this address in this place.
Test = Callable[[Address, Definition], bool]


class Entangled(Exception):
    """This address shares its lines with text that is not the charm's."""


class NotNetplan(Exception):
    """The text is not a document that netplan could read."""


def without(text: str, addresses: Collection[Address], is_ours: Test) -> str:
    """Return the text without these addresses, and without the keys that held nothing else."""
    root = _compose(text)
    listed = {iproute.with_host_prefix(address): address for address in addresses}
    cut = [
        node
        for key, section in _pairs(_child(root, "network"))
        for node in _cut_section(key, section, listed, is_ours)
    ]
    scalars = {scalar for node in cut for scalar in _scalars(node)}
    numbers = {scalar.start_mark.line for scalar in scalars}
    lines = []
    for number, line in enumerate(text.split("\n")):
        if number in numbers:
            lines += _COMMENT.findall(line)
        elif line not in _HEADERS:
            lines.append(line)
    rest = "\n".join(lines)
    if _values(rest) != [scalar.value for scalar in _scalars(root) if scalar not in scalars]:
        raise Entangled(min(listed[scalar.value] for scalar in scalars if scalar.value in listed))
    return rest


def is_empty(text: str) -> bool:
    """Return whether the text says nothing, and has no comment either."""
    return set(map(str.strip, text.splitlines())) <= {"", "network:", "version: 2"}


def _cut_section(
    key: Node, section: Node, listed: dict[str, Address], is_ours: Test
) -> list[Node]:
    cut: list[Node] = []
    for name, stanza in _pairs(section):
        where, entries = Definition(key.value, name.value), _child(stanza, "addresses")
        items = entries.value if isinstance(entries, SequenceNode) else []
        ours = [item for item in items if (a := listed.get(_entry(item))) and is_ours(a, where)]
        others = {key.value for key, _ in _pairs(stanza)} - {"addresses"}
        if where == OURS:
            others -= {*SETTINGS, "renderer"}  # `netplan set` copies the machine's renderer here
        if not ours or len(ours) < len(items):
            cut += ours
        elif others:
            cut += next(pair for pair in _pairs(stanza) if pair[1] is entries)
        else:
            cut += (name, stanza)
    return [key, section] if cut and all(name in cut for name, _ in _pairs(section)) else cut


def _entry(item: Node) -> str:
    """Return the address in a list's item. With options, the item is a mapping."""
    return next((scalar.value for scalar in _scalars(item)), "")


def _compose(text: str) -> Node | None:
    # netplan's parser takes a tab before a comment, and this one does not.
    try:
        root = next(yaml.compose_all(text.replace("\t", " "), yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise NotNetplan from error
    if root is not None and _child(root, "network") is None:
        raise NotNetplan
    return root


def _values(text: str) -> list[str] | None:
    try:
        return [scalar.value for scalar in _scalars(_compose(text))]
    except NotNetplan:
        return None


def _pairs(node: Node | None) -> list[tuple[Node, Node]]:
    pairs = node.value if isinstance(node, MappingNode) else []
    return [(key, value) for key, value in pairs if isinstance(key, ScalarNode)]


def _child(node: Node | None, name: str) -> Node | None:
    return next((value for key, value in _pairs(node) if key.value == name), None)


def _scalars(node: Node | None) -> Iterator[ScalarNode]:
    if isinstance(node, ScalarNode) and node.value:
        yield node
    for item in node.value if isinstance(node, SequenceNode) else ():
        yield from _scalars(item)
    for key, value in _pairs(node):
        yield from _scalars(key)
        yield from _scalars(value)
