"""Undo what the charm did to the machine."""

from functools import partial

from designate_bind.agent import install
from designate_bind.modes import departure
from designate_bind.monitoring import exporters
from designate_bind.named import service
from designate_bind.system.commands import Errors


def clean_up(has_heir: bool) -> None:
    """Run every step. A step that fails does not stop the others.

    `has_heir` says that a peer stays, so the addresses are worth answering for until it has them.
    """
    errors = Errors()
    for step in (
        partial(departure.begin, has_heir),
        partial(departure.finish, has_heir),
        install.stop,
        exporters.remove,
        service.retire,
        service.void_keys,
        install.uninstall,
    ):
        errors.attempt(step)
