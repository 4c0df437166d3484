"""Text in and out, in Juju's formats."""

import json
import time

import yaml

from .common import LabError


def load(text):
    try:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise LabError(f"invalid YAML: {error}") from None


def load_mapping(text):
    # JSON first: it is what ops sends, and YAML misreads its escaped surrogate pairs.
    try:
        value = json.loads(text)
    except ValueError:
        value = load(text) or {}
    if not isinstance(value, dict):
        raise LabError("expected a mapping")
    return value


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):
    """As Juju prints: a block for text of several lines, and no line folded."""

    def text(self, value):
        style = "|" if "\n" in value else None
        return self.represent_scalar("tag:yaml.org,2002:str", value, style)


_Dumper.add_representer(str, _Dumper.text)


def dump(value, style):
    """`smart` is the hook tools' default: plain text where the value allows it."""
    if style == "json":
        return json.dumps(value) + "\n"
    if style == "smart":
        if value is None or value in ("", []):
            return ""
        if not isinstance(value, dict):
            items = value if isinstance(value, list) else [value]
            return "".join(f"{item}\n" for item in items)
    elif style != "yaml":
        raise LabError(f'unknown format "{style}"', 2)
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=1 << 30)


def stamp(when=None, layout="%d %b %Y %H:%M:%SZ"):
    return time.strftime(layout, time.gmtime(when))


def table(*rows):
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)
