"""The reference stays in step with the charm."""

from pathlib import Path

import pytest
import yaml

import messages

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/reference.md").read_text()
CATALOGUE = [
    message
    for message in (*vars(messages).values(), *messages.MISFIT.values())
    if isinstance(message, messages.Message)
]


@pytest.mark.parametrize("message", CATALOGUE, ids=lambda message: message.text[:30])
def test_every_status_is_listed(message):
    assert f"| {message.level} | `{message.text}` |" in REFERENCE


def test_every_option_and_action_is_listed():
    options = yaml.safe_load((ROOT / "config.yaml").read_text())["options"]
    actions = yaml.safe_load((ROOT / "actions.yaml").read_text())
    assert [name for name in (*options, *actions) if f"`{name}`" not in REFERENCE] == []
