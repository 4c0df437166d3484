"""Read an option whose value is the id of a Juju secret."""

import re
from collections.abc import Callable, Mapping

from designate_bind.plan.lists import BadValue

# Returns the content of the Juju secret with this id, or None if Juju does not give it.
SecretReader = Callable[[str], Mapping[str, str] | None]

_ID = re.compile(r"(?:secret:)?(//[0-9a-f-]{36}/)?([0-9a-v]{20})")


class SecretUnreadable(BadValue):
    """Juju does not give the secret. It runs no hook when a grant changes that."""


def read(text: str, read_secret: SecretReader) -> Mapping[str, str] | None:
    """Return the secret's content, or None if the option is empty."""
    if not (text := text.strip(" \t\r\n\"'").lower()):
        return None
    if not (found := _ID.fullmatch(text)):  # perhaps the secret itself, so do not quote it
        raise BadValue("this is not a secret's id; give the secret:... that add-secret prints")
    if (content := read_secret(secret_id := f"secret:{found[1] or ''}{found[2]}")) is None:
        raise SecretUnreadable(f"cannot read {secret_id}; run juju grant-secret (Juju 3.3+)")
    return content
