"""Store dataclasses as versioned JSON, and check every value on the way back in."""

import dataclasses
import json
import re
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from designate_bind.plan.model import Address, Cidr, Mac, Name, Node, Unit, ip, network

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


class CorruptData(ValueError):
    """No release of the charm wrote the text."""


class NewerFormat(ValueError):
    """A later release wrote the text."""


def dumps(value: Any) -> str:
    return json.dumps({"format": FORMAT, **_encode(value)}, separators=(",", ":"))


def loads(kind: type[Stored], text: str) -> Stored:
    try:
        data = json.loads(text)
        version = _decode(int, data["format"])
        if 1 <= version <= FORMAT:
            return _decode(kind, data)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise CorruptData(f"not a {kind.__name__}: {error}") from error
    raise (NewerFormat if version > FORMAT else CorruptData)(f"format {version}")


@cache
def _fields(kind: Any) -> dict[str, tuple[str, Any]]:
    """Return the name and type of each field of a dataclass, by its stored key."""
    return {
        field.metadata.get("stored_as", field.name): (field.name, field.type)
        for field in dataclasses.fields(kind)
    }


def _encode(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = _fields(type(value)).items()
        return {key: _encode(getattr(value, name)) for key, (name, _) in fields}
    if isinstance(value, dict):
        return {key: _encode(item) for key, item in value.items()}
    return [_encode(item) for item in value] if isinstance(value, tuple) else value


def _decode(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (inner,) = set(arguments) - {NoneType}
        return None if value is None else _decode(inner, value)
    if origin is tuple:
        return tuple(_decode(arguments[0], item) for item in _decode(list, value))
    if origin is dict:
        pairs = _decode(dict, value).items()
        return {_decode(arguments[0], key): _decode(arguments[1], item) for key, item in pairs}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        # Unknown fields are skipped, so a later release can add some and keep the format.
        known = (
            (*_fields(kind)[key], key) for key in _decode(dict, value) if key in _fields(kind)
        )
        return kind(**{name: _decode(inner, value[key]) for name, inner, key in known})
    if _VALID[kind](_decode(str, value)) if kind in _VALID else type(value) is kind:
        return value
    raise ValueError(f"{value!r:.40} is no {kind.__name__}")
