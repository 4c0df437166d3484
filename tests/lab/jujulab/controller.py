"""The process that stands in for one model's controller and for all its agents."""

import asyncio
import contextlib
import json
import marshal
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

from . import agent, juju_commands, lab_commands
from .common import LabError
from .model import Model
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
    try:
        if words[0] not in COMMANDS[program]:
            raise LabError(f'"{words[0]}" is not a command of the lab\'s {program}', 2)
        reply = await COMMANDS[program][words[0]](model, Request(words[1:], cwd, stdin))
    except (LabError, OSError) as error:
        reply = {"stderr": f"ERROR {error}\n", "code": getattr(error, "code", 1)}
    except Exception:
        reply = {"stderr": traceback.format_exc(), "code": 1}
    if words[0] not in READ_ONLY:
        model.touch()
    return reply if isinstance(reply, dict) else {"stdout": reply or ""}


async def _serve(directory, listener):
    settings = json.loads((directory / "settings").read_text())
    model = Model(settings, directory / "private", directory / "log")

    async def serve(reader, writer):
        with contextlib.suppress(ConnectionError, EOFError), contextlib.closing(writer):
            reply = await _answer(model, *marshal.loads(await reader.read()))
            writer.write(marshal.dumps(reply))
            await writer.drain()

    async with await asyncio.start_unix_server(serve, sock=listener):
        await agent.update_status(model)


def main(directory, listener):
    # From here on, mounts are the model's own, and go when its last process does.
    run("mount", "--make-rslave", "/")
    run("mount", "-t", "proc", "proc", "/proc")
    for path in (directory / "private", Path("/run/netns"), Path("/run/systemd")):
        path.mkdir(exist_ok=True)
        run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", path)
    tempfile.tempdir = str(directory / "private")
    asyncio.run(_serve(directory, listener))
