"""Command lines as Juju reads them."""

import re
from types import SimpleNamespace

from .common import LabError


def parse(words, spec="", least=0, most=0):
    """Read options and between `least` and `most` (None for any) arguments, in any order.

    `spec` names the options: `force` is a switch, `n|num-units=` takes a value, and `config*`
    may be repeated. Each becomes an attribute under its last name; the arguments are `args`.
    """
    found, options = SimpleNamespace(args=[]), {}
    for item in spec.split():
        kind, names = item[-1], item.rstrip("=*").split("|")
        attribute = names[-1].replace("-", "_")
        setattr(found, attribute, {"=": None, "*": []}.get(kind, False))
        options.update(dict.fromkeys(names, (attribute, kind)))
    words = iter(words)
    for word in words:
        if word == "--":
            found.args += words
        elif word == "-" or not word.startswith("-"):
            found.args.append(word)
        else:
            name, joined, value = word.lstrip("-").partition("=")
            if name not in options and re.fullmatch(r"-[a-z]\d+", word):
                name, joined, value = word[1], True, word[2:]
            if name not in options:
                raise LabError(f"option provided but not defined: {word.partition('=')[0]}", 2)
            attribute, kind = options[name]
            if kind not in "=*":
                value = boolean(value) if joined else True
            elif not joined and (value := next(words, None)) is None:
                raise LabError(f"option needs an argument: {word}", 2)
            if kind == "*":
                value = [*getattr(found, attribute), value]
            setattr(found, attribute, value)
    if len(found.args) < least:
        raise LabError("too few arguments", 2)
    if most is not None and len(found.args) > most:
        raise LabError(f"unrecognized args: {found.args[most:]}", 2)
    return found


def boolean(text):
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise LabError(f'expected boolean, got "{text}"')
    return text.lower() in ("true", "t", "1")


def pairs(words):
    for word in words:
        if "=" not in word[1:]:
            raise LabError(f'expected "key=value", got "{word}"', 2)
    return dict(word.split("=", 1) for word in words)


def number(text, default=None):
    if text is None:
        return default
    if not text.isdecimal():
        raise LabError(f'invalid number "{text}"', 2)
    return int(text)


def seconds(text, default=None):
    """A duration such as 1m30s, or a bare number of seconds."""
    if text is None:
        return default
    part = r"(\d+(?:\.\d+)?)(ms|s|m|h|$)"
    if not re.fullmatch(f"(?:{part})+", text):
        raise LabError(f'invalid duration "{text}"', 2)
    units = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}
    return sum(float(amount) * units[unit] for amount, unit in re.findall(part, text))


def nest(flat, into):
    """Put dotted keys into nested dictionaries."""
    for key, value in flat.items():
        *parents, last = key.split(".")
        level = into
        for parent in parents:
            if not isinstance(level.get(parent), dict):
                level[parent] = {}
            level = level[parent]
        level[last] = value
    return into
