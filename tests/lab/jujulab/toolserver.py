"""A machine's agent socket, which the hook tools and juju-exec call."""

import asyncio
import contextlib
import traceback

from . import agent
from .common import LabError
from .formats import dump
from .hooktools import TOOLS
from .syntax import parse


async def _juju_exec(model, machine, context_id, words):
    if context_id:
        raise LabError("juju-exec cannot be called from within a hook")
    call = parse(words, "u|unit=", 1, 2)
    *names, commands = [*filter(None, [call.unit]), *call.args]
    for unit in model.units:
        if unit.machine is machine and names in ([unit.name], [unit.tag]):
            return await agent.run_commands(model, unit, commands)
    raise LabError(f'unit "{" ".join(names)}" not found on this machine')


async def _answer(model, machine, name, context_id, cwd, stdin, *words):
    if name == "juju-exec":
        return await _juju_exec(model, machine, context_id, words)
    context = model.contexts.get(context_id)
    if not context or context.unit.gone:
        raise LabError(f'bad request: unknown context "{context_id}"')
    if name.startswith("action-") and context.params is None:
        raise LabError("not running an action")
    function, options, least, most = TOOLS[name]
    call = parse(words, f"format= {options}", least, most)
    call.cwd, call.stdin = cwd, stdin
    return 0, dump(function(context, call), call.format or "smart"), ""


async def listen(model, machine):
    async def serve(reader, writer):
        request = (await reader.read()).decode(errors="replace").split("\0")
        try:
            code, stdout, stderr = await _answer(model, machine, *request)
        except (LabError, OSError) as error:
            code, stdout, stderr = getattr(error, "code", 1), "", f"ERROR {error}\n"
        except Exception:
            code, stdout, stderr = 1, "", traceback.format_exc()
        writer.write(f"{code} {len(stdout.encode())}\n{stdout}{stderr}".encode())
        with contextlib.suppress(ConnectionError):
            await writer.drain()
        writer.close()

    path = machine.directory / "sockets/agent"
    await asyncio.start_unix_server(serve, path)
    path.chmod(0o600)
