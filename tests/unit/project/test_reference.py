"""The reference, the list of statuses and the example bundle stay in step with the charm."""

import json
import re
from pathlib import Path

import yaml

from designate_bind.juju import config
from designate_bind.juju.status import messages
from designate_bind.modes.bgp import texts as bgp
from designate_bind.plan.problems import Problem
from designate_bind.plan.waits import Wait

ROOT = Path(__file__).parents[3]
CONFIG, ACTIONS, METADATA, CHARMCRAFT, BUNDLE = (
    yaml.safe_load((ROOT / f"{name}.yaml").read_text())
    for name in ("config", "actions", "metadata", "charmcraft", "docs/bundle")
)
OPTIONS = CONFIG["options"]
ENDPOINTS = {
    name: (role, (spec or {}).get("interface", ""))
    for role in ("provides", "requires", "peers", "extra-bindings")
    for name, spec in METADATA[role].items()
}
OURS = BUNDLE["applications"][METADATA["name"]]


def rows(page, heading=None):
    """The bodies of the tables in a page, or under one heading, without their backticks."""
    text = (ROOT / "docs/reference" / page).read_text()
    if heading:
        text = text.partition(f"# {heading}\n")[2].partition("\n#")[0]
    lines = "".join(re.findall(r"^\|---.*\n((?:\|.*\n)+)", text, re.M)).splitlines()
    return [[cell.strip() for cell in line.replace("`", "").split("|")[1:-1]] for line in lines]


def type_and_default(spec):
    return spec["type"], json.dumps(spec["default"]) if "default" in spec else "unset"


def test_the_options_are_listed_with_their_types_and_defaults():
    listed = [
        (name, kind, default)
        for names, kind, default, _ in rows("charm.md", "Options")
        for name in names.split(", ")
    ]
    assert sorted(listed) == sorted((n, *type_and_default(spec)) for n, spec in OPTIONS.items())


def test_the_endpoints_are_listed_with_their_roles_and_interfaces():
    listed = {name: (role, kind) for name, role, kind, _ in rows("charm.md", "Endpoints")}
    assert listed == ENDPOINTS


def test_the_actions_are_listed_with_their_parameters():
    assert sorted(name for name, _ in rows("charm.md", "Actions")) == sorted(ACTIONS)
    assert sorted(tuple(row[:4]) for row in rows("charm.md", "Parameters")) == sorted(
        (action, name, *type_and_default(spec))
        for action in ACTIONS
        for name, spec in ACTIONS[action].get("params", {}).items()
    )


def kinds_of(base):
    """The subclasses that have a text, in every mode."""
    below = [kind for child in base.__subclasses__() for kind in kinds_of(child)]
    return [base] * ("text" in vars(base)) + below


def test_the_statuses_are_listed_each_with_a_remedy():
    catalogue = [
        (message.level, message.text)
        for message in (*vars(messages).values(), *messages.INVALID_ADDRESS.values())
        if isinstance(message, messages.Message)
    ]
    catalogue += [("waiting", messages.WAITING_FOR + kind.text) for kind in kinds_of(Wait)]
    catalogue += [(kind.level, kind.text) for kind in kinds_of(Problem)]
    endings = [
        ("", end)
        for end in (
            bgp.SPREAD,
            bgp.NO_BFD,
            messages.STAGED,
            messages.OPEN_RESOLVER,
            messages.NO_EXPORTER,
            messages.EXPIRING,
            messages.DOWN,
            messages.BEING_UPGRADED,
            messages.NO_HEIR,
            messages.STILL_NAMED,
            messages.NO_STANDBY,
            messages.STUCK_IN_STOP,
            messages.ROTATING,
            messages.EVACUATED,
        )
    ]
    listed = [(level, text) for level, text, remedy in rows("statuses.md") if remedy]
    assert sorted(listed) == sorted(catalogue + endings)


def test_the_bundle_sets_options_that_the_charm_accepts():
    assert OURS["options"].keys() <= OPTIONS.keys()
    read = config.read(OURS["options"])
    assert (
        f"- Use **{read.request.mode}** if you can"
        in (ROOT / "docs/explanation/modes.md").read_text()
    )
    assert read.request_error is None and read.request.addresses.entries


def test_the_bundle_binds_endpoints_that_the_charm_has():
    assert OURS["bindings"].keys() - {""} <= ENDPOINTS.keys()


def test_the_bundle_names_the_file_that_charmcraft_packs_for_its_base():
    base = BUNDLE["default-base"]
    assert f"{base}:amd64" in CHARMCRAFT["platforms"]
    assert OURS["charm"] == f"../{METADATA['name']}_{base}-amd64.charm"


def test_every_guide_lets_juju_run_wait_for_longer_than_a_minute():
    pages = (ROOT / "docs/tutorial.md", *ROOT.glob("docs/how-to/*.md"))
    lines = [line for page in pages for line in re.findall("^juju run .*", page.read_text(), re.M)]
    assert lines and [line for line in lines if "--wait=" not in line] == []
