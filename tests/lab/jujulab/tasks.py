"""`juju run` and `juju exec`."""

import asyncio

from . import agent
from .common import LabError
from .context import Context
from .formats import dump, load, load_mapping
from .syntax import nest, pairs, parse, seconds

TYPES = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "array": (list,),
    "object": (dict,),
}


def _checked(spec, given):
    """An action's parameters with their defaults, held to the common parts of JSON Schema."""
    declared = spec.get("params") or {}
    params = {key: rule["default"] for key, rule in declared.items() if "default" in rule}
    params.update(given)
    problems = [f"{key} is required" for key in spec.get("required", []) if key not in params]
    for key, value in params.items():
        rule = declared.get(key, {})
        if key not in declared and spec.get("additionalProperties") is False:
            problems.append(f'additional property "{key}" is not allowed')
        elif type(value) not in TYPES.get(str(rule.get("type")), (type(value),)):
            problems.append(f"{key} must be of type {rule['type']}")
        elif value not in rule.get("enum", [value]):
            problems.append(f"{key} must be one of {rule['enum']}")
        elif type(value) in TYPES["number"] and not (
            rule.get("minimum", value) <= value <= rule.get("maximum", value)
        ):
            problems.append(f"{key} is out of range")
    if problems:
        raise LabError(f"validation failed: {'; '.join(problems)}")
    return params


def _results(code, stdout, stderr):
    streams = {"stdout": stdout, "stderr": stderr}
    return {"return-code": code, **{name: text for name, text in streams.items() if text}}


async def _action(model, unit, number, name, params):
    async with agent.job(model, unit, f"action {name}"):
        context = Context(model, unit, name, params=params)
        env = {"JUJU_ACTION_NAME": name, "JUJU_ACTION_UUID": number, "JUJU_HOOK_NAME": ""}
        result = await context.dispatch(f"actions/{name}", env)
        code, stdout, stderr = result or (1, "", f'action "{name}" is not implemented\n')
        model.log(unit, "INFO", agent.UNITER, f'ran "{name}" action: exit status {code}')
        if not code:
            context.commit()
    failure = f"exit status {code}" if code else context.failure
    return {
        "status": "completed" if failure is None else "failed",
        "results": {**context.results, **_results(code, stdout, stderr)},
        **({} if failure is None else {"message": failure}),
        **({"log": context.messages} if context.messages else {}),
    }


async def _command(model, unit, number, commands):
    result = await agent.run_commands(model, unit, commands)
    return {"status": "completed", "results": _results(*result)}


async def _gather(model, units, wait, work, *args):
    """Give each unit a task. As in Juju, one that times out stays queued."""

    async def task(unit):
        number = str(next(model.serials["task"]) + 1)
        try:
            outcome = await work(model, unit, number, *args)
        except LabError as error:
            outcome = {"status": "failed", "message": str(error), "results": {"return-code": 1}}
        return {"id": number, "unit": unit.name, **outcome}

    tasks = {unit.name: model.spawn(task(unit), chore=False) for unit in dict.fromkeys(units)}
    await asyncio.wait(tasks.values(), timeout=wait * model.patience or None)
    if late := [name for name, task in tasks.items() if not task.done()]:
        raise LabError(f"timed out waiting for results from: unit {', '.join(late)}")
    return {name: task.result() for name, task in tasks.items()}


def _reply(tasks, style):
    stdout = stderr = ""
    if style not in (None, "plain"):
        stdout = dump(tasks, style)
    else:
        for name, task in tasks.items():
            results = dict(task["results"])
            del results["return-code"]
            printed = results.pop("stdout", "")
            stderr += "".join(f"{line}\n" for line in task.get("log", []))
            stderr += results.pop("stderr", "")
            if "message" in task:
                stderr += f"Action id {task['id']} failed: {task['message']}\n"
            stdout += f"{name}:\n" * (len(tasks) > 1)
            stdout += (dump(results, "yaml") if results else "") + printed
    # As in Juju, it is the exit code that fails the command; action-fail alone does not.
    failed = [task for task in tasks.values() if task["results"]["return-code"]]
    for task in failed:
        stderr += "ERROR the following task failed:\n"
        stderr += f' - id "{task["id"]}" with return code {task["results"]["return-code"]}\n'
    return {"stdout": stdout, "stderr": stderr, "code": int(bool(failed))}


async def run(model, request):
    call = parse(request.words, "format= params= wait= string-args", 2, None)
    count = next((n for n, word in enumerate(call.args) if "/" not in word), 0)
    if not count:
        raise LabError("expected units, then an action", 2)
    units, name = [model.unit(word) for word in call.args[:count]], call.args[count]
    given = load_mapping(request.read(call.params)) if call.params else {}
    words = pairs(call.args[count + 1 :])
    nest({k: v if call.string_args or not v else load(v) for k, v in words.items()}, given)
    if len({unit.app for unit in units}) > 1:
        raise LabError("all units must be of the same application", 2)
    actions = units[0].app.charm.actions
    if name not in actions:
        raise LabError(f'action "{name}" not defined on unit "{units[0].name}"')
    params = _checked(actions[name], given)
    tasks = await _gather(model, units, seconds(call.wait, 60), _action, name, params)
    return _reply(tasks, call.format)


async def exec_(model, request):
    call = parse(request.words, "format= wait= u|unit* a|app|application*", 1, None)
    units = [model.unit(name) for names in call.unit for name in names.split(",")]
    for name in (name for names in call.application for name in names.split(",")):
        units += model.app(name).units.values()
    if not units:
        raise LabError("you must specify a target with --unit or --application", 2)
    tasks = await _gather(model, units, seconds(call.wait, 300), _command, " ".join(call.args))
    return _reply(tasks, call.format)
