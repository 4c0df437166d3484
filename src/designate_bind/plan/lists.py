"""Split a list option into words, however it was typed or pasted. Every list is read here."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

Parsed = TypeVar("Parsed")

MAX_LENGTH = 65536

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = _FULL_WIDTH | str.maketrans(
    "\u2018\u2019\u201c\u201d\u2013\u3001\u200b\ufeff\r", "''\"\"-,  \n"
)
# "#" starts no comment where it may give a port, as in dig's "192.0.2.1#5353", or where it is
# glued to one entry and would hide the next. Nor does the slip in "10.0.0.0//8".
_COMMENT = re.compile(
    r"""
      /\*.*?(?:\*/|(?P<unclosed>\Z))
    | (?:(?<![0-9a-fA-F:])//|//(?![0-9]))[^\n]*
    | (?<![^\s;,{}\]"'])\#(?![0-9]{1,5}[ \t]*[;,])[^\n]*
    | \#(?![0-9])[^\n;,\#]*(?=\n|\Z)
    """,
    re.S | re.X,
)
_BULLET = re.compile(r"^[ \t]*-[ \t]+(.*)", re.M)
_SPACED_RANGE = re.compile(r"(?<=[0-9a-fA-F])[ \t]{0,3}-[ \t]{0,3}(?=[0-9a-fA-F])")
_WORD = r"""([{}!]|[^\s;,{}!\[\]"']+)"""
_EMPTY_LIST = re.compile(r"""[\s\[\]"']*""")


class BadValue(ValueError):
    """What is wrong with an option's value, in words for the operator."""


def read_option(config: Mapping[str, object], name: str, parse: Callable[[str], Parsed]) -> Parsed:
    """Parse an option. A BadValue then names it."""
    try:
        return parse(str(config.get(name) or ""))
    except BadValue as error:
        raise type(error)(f"{name}: {error}") from None


def words(text: str, quoted_after: Collection[str] = ()) -> list[str]:
    """Return the words of a list, or raise BadValue. Each of `{`, `}` and `!` is a word.

    Separators, brackets, quotes, comments and YAML's dashes are left out. Quotes that follow one
    of the `quoted_after` keywords make one word of all that they hold.
    """
    if len(text) > MAX_LENGTH:
        raise BadValue(f"{len(text)} characters is too long; use ranges or wider networks")
    plain = text.translate(_LOOKALIKES)
    bare = _SPACED_RANGE.sub("-", _BULLET.sub(_unbulleted, _COMMENT.sub(_uncommented, plain)))
    keywords = "|".join(quoted_after) or "(?!)"
    pattern = rf'(?i:({keywords}))[ \t]+"([^"\n]{{1,255}})"|{_WORD}'
    found = [word for groups in re.findall(pattern, bare) for word in groups if word]
    if not found and not _EMPTY_LIST.fullmatch(plain):
        raise says_nothing(text)
    return found


def says_nothing(text: str) -> BadValue:
    return BadValue(f"{quote(text.strip())} lists nothing; add an entry, or empty the option")


def quote(text: str) -> str:
    """Quote an operator's text for a message: short, on one line, every character visible."""
    shown = text.encode("unicode_escape").decode()
    return f'"{shown}"' if len(shown) <= 48 else f'"{shown[:45]}..."'


def _uncommented(comment: re.Match[str]) -> str:
    if comment["unclosed"] is not None:
        raise BadValue('"/*" is never closed')
    return " "


def _unbulleted(line: re.Match[str]) -> str:
    if " - " in line[1]:
        raise BadValue(f"{quote(line[0].strip())} may be a list or a range; use commas, or A-B")
    return line[1]


def few(items: Sequence[str], most: int = 2) -> str:
    """Return the first items, and how many more there are."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
