"""Tell a history step by step, so that a violation can be understood."""

from dataclasses import fields, is_dataclass


class Trace:
    def __init__(self, model, log):
        self._model, self._log, self._last = model, log, {}

    def __call__(self, step):
        """Log what has changed since the last step, if anything has."""
        now = dict(self._state())
        changes = [
            f"    {key} = {now.get(key, 'gone')}"
            for key in sorted(now.keys() | self._last.keys())
            if now.get(key) != self._last.get(key)
        ]
        self._last = now
        if changes:
            self._log("\n".join([f"  {step}", *changes]))

    def _state(self):
        model, pacemaker = self._model, self._model.hacluster.pacemaker
        for name, log in model.logs.items():
            yield from _flat(name, log[-1])
        for unit, host in model.hosts.items():
            for name in ("holds", "on_lo", "on_link"):
                yield from _flat(f"{unit} machine.{name}", sorted(getattr(host, name)))
        running = {a: host.unit if host else "stopped" for a, host in pacemaker.running.items()}
        yield from _flat("pacemaker.running", running)
        yield from _flat("pacemaker.members", list(pacemaker.members))
        yield from _flat("pacemaker.names", len(pacemaker.names))


def _flat(name, value):
    """Yield the parts of a value that are not empty, each with its path."""
    if is_dataclass(value) and "[" not in name:
        for field in fields(value):
            yield from _flat(f"{name}.{field.name}", getattr(value, field.name))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _flat(f"{name}[{key}]", item)
    elif value:
        yield name, value
