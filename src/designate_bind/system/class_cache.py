"""Keep the compiled methods of dataclasses from one hook to the next.

`dataclasses` writes each class's methods as text, and compiles them with `exec` at every import.
No .pyc file has them, and compiling them would take a sixth of a hook.
"""

import dataclasses
import marshal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CodeType
from typing import Any

from designate_bind.system.paths import COMPILED


@contextmanager
def in_use() -> Iterator[None]:
    """Use the cache for the imports in this block. Any fault of the cache only costs time."""
    path, known = COMPILED / f"dataclasses.{sys.implementation.cache_tag}", dict[str, CodeType]()
    with suppress(OSError, EOFError, ValueError):
        known = marshal.loads(path.read_bytes())
    size = len(known)

    def run(text: str, *scopes: Any) -> None:
        if text not in known:
            known[text] = compile(text, "<string>", "exec")
        exec(known[text], *scopes)

    dataclasses.__dict__["exec"] = run
    try:
        yield
    finally:
        del dataclasses.__dict__["exec"]
    if len(known) > size:
        with suppress(OSError):  # the first hook has yet to make the directory
            path.write_bytes(marshal.dumps(known))
