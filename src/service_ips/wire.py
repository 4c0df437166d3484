"""Store dataclasses as versioned JSON, and check every value on the way back in."""

import dataclasses
import json
import re
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from service_ips.model import Address, Cidr, Mac, Name, Node, Unit, ip, network

FORMAT = 1

Stored = TypeVar("Stored")

# These strings go on to commands and configuration files, so each must be what it claims.
_VALID: dict[Any, Callable[[str], object]] = {
    Address: lambda text: "%" not in text and str(ip(text)) == text,
    Cidr: lambda text: "%" not in text and str(network(text)) == text,
    Mac: re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2})+").fullmatch,
    Name: re.compile(r"[a-z][\w.-]*", re.ASCII).fullmatch,
    Node: re.compile(r"\w[\w.-]*", re.ASCII).fullmatch,
    Unit: re.compile(r"[a-z][a-z0-9-]*/[0-9]{1,9}").fullmatch,
}


class Garbled(ValueError):
    """The text is not something that any release wrote."""


class TooNew(ValueError):
    """A later release wrote the text."""


def dumps(value: Any) -> str:
    return json.dumps({"format": FORMAT, **dataclasses.asdict(value)}, separators=(",", ":"))


def loads(kind: type[Stored], text: str) -> Stored:
    try:
        data = json.loads(text)
        version = _convert(int, data["format"])
        if 1 <= version <= FORMAT:
            return _convert(kind, data)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise Garbled(f"not a {kind.__name__}: {error}") from error
    raise (TooNew if version > FORMAT else Garbled)(f"format {version}")


_fields = cache(get_type_hints)


def _convert(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (inner,) = set(arguments) - {NoneType}
        return None if value is None else _convert(inner, value)
    if origin is tuple:
        return tuple(_convert(arguments[0], item) for item in _convert(list, value))
    if origin is dict:
        pairs = _convert(dict, value).items()
        return {_convert(arguments[0], key): _convert(arguments[1], item) for key, item in pairs}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        # Unknown fields are skipped, so a later release can add some and keep the format.
        names = _convert(dict, value).keys() & _fields(kind).keys()
        return kind(**{name: _convert(_fields(kind)[name], value[name]) for name in names})
    if _VALID[kind](_convert(str, value)) if kind in _VALID else type(value) is kind:
        return value
    raise ValueError(f"{value!r:.40} is no {kind.__name__}")
