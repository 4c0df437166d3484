"""The process that runs one model: its hosts, and the stand-in for Juju or a real Juju."""

import asyncio
import contextlib
import json
import marshal
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

from . import juju_commands, lab_commands
from .common import LabError
from .model import Model
from .real import commands as real
from .real.model import RealModel
from .system import run

COMMANDS = {"juju": juju_commands.COMMANDS, "lab": lab_commands.COMMANDS}
# Tests poll with these, and polling must not keep `settle` from seeing a quiet model.
READ_ONLY = {
    *("status", "show-unit", "debug-log"),
    *("holders", "snapshot", "hooks", "client", "ssh", "settle"),
}


class Request(NamedTuple):
    words: list
    cwd: str
    stdin: str

    def read(self, path):
        return self.stdin if path == "-" else Path(self.cwd, path).read_text()


async def _answer(model, program, words, cwd, stdin):
    is_real, request = isinstance(model, RealModel), Request(words[1:], cwd, stdin)
    try:
        if command := (real.COMMANDS if is_real else COMMANDS)[program].get(words[0]):
            reply = await command(model, request)
        elif is_real and program == "juju":
            reply = real.to_client(model, request, *words)
        else:
            raise LabError(f'"{words[0]}" is not a command of the lab\'s {program}', 2)
    except (LabError, OSError) as error:
        reply = {"stderr": f"ERROR {error}\n", "code": getattr(error, "code", 1)}
    except Exception:
        reply = {"stderr": traceback.format_exc(), "code": 1}
    if words[0] not in READ_ONLY:
        model.touch()
    return reply if isinstance(reply, dict) else {"stdout": reply or ""}


async def _serve(directory, listener):
    settings = json.loads((directory / "settings").read_text())
    kind = RealModel if settings["juju"] else Model
    model = kind(settings, directory / "private", directory / "log")
    await model.start()

    async def serve(reader, writer):
        with contextlib.suppress(ConnectionError, EOFError), contextlib.closing(writer):
            reply = await _answer(model, *marshal.loads(await reader.read()))
            writer.write(marshal.dumps(reply))
            await writer.drain()

    async with await asyncio.start_unix_server(serve, sock=listener) as server:
        await server.serve_forever()


def main(directory, listener):
    # From here on, mounts are the model's own, and go when its last process does.
    run("mount", "--make-rslave", "/")
    run("mount", "-t", "proc", "proc", "/proc")
    for path in (directory / "private", Path("/run/netns"), Path("/run/systemd")):
        path.mkdir(exist_ok=True)
        run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", path)
    tempfile.tempdir = str(directory / "private")
    asyncio.run(_serve(directory, listener))
