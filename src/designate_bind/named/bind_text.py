"""An operator's own text for named.conf: split it into statements, and refuse what is ours."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from designate_bind.plan.lists import MAX_LENGTH, BadValue, quote
from designate_bind.plan.model import ip

# The ACL of this machine, its peers and Designate. No limit of the operator's may touch them.
TRUSTED = "designate_bind_trusted"
# The ACL of the units' subnets, Designate's, and the private ranges.
INSIDE = "designate_bind_inside"
_DEFAULT_LIMIT = f"rate-limit {{ responses-per-second 200; exempt-clients {{ {INSIDE}; }}; }};\n"

_OURS = "belongs to the charm; remove it"
# Each statement that the text may not have, with what to do instead.
IN_OPTIONS = {
    **dict.fromkeys(
        (
            *("listen-on", "listen-on-v6", "port", "allow-query-on", "automatic-interface-scan"),
            *("allow-new-zones", "new-zones-directory", "directory", "masterfile-format"),
            *("allow-notify", "notify-source", "notify-source-v6"),
        ),
        _OURS,
    ),
    # named takes a bad value for these in a reload, and then dies or does not start again.
    **dict.fromkeys(("pid-file", "lock-file", "datasize", "stacksize", "files"), _OURS),
    **{
        statement: f"has an option of its own; set {option}"
        for statement, option in {
            "allow-query": "allowed_nets",
            "allow-recursion": "allowed_recursion_nets",
            "allow-transfer": "allow_transfer_nets",
            "dnssec-validation": "disable-dnssec-validation",
            "forwarders": "forwarders",
            "recursion": "recursion",
        }.items()
    },
    "options": "is around this text already; give only its statements",
}
AT_TOP_LEVEL = {
    "controls": _OURS,
    "options": "belongs to the charm; put its statements in extra-options",
    "view": "would hide Designate's zones; remove it",
}
OUR_NAMES = re.compile(
    r"rndc-key\.?|designate[-_]bind[-_].*|(.*\.)?designate-bind\.invalid\.?"
    r"|designate_hosts|allow_(query|recursion|transfer)",
    re.I,
)

# The clauses that choose the address from which named sends.
_SOURCE = re.compile(r"((alt-)?transfer-|query-|notify-|parental-)?source(-v6)?")
_MAX_DEPTH = 16
_TOKEN = re.compile(
    r"""
      (?P<blank>\s+|(?:\#|//)[^\n]*|/\*.*?\*/)
    | "(?:[^"\\{}\x00]|\\[^{}\x00])*"
    | [{};!] | /(?!\*) | [^\x00-\x20\x7f-\U0010ffff{};!/"\#\\]+
    """,
    re.S | re.X,
)
_CURLY_QUOTES = str.maketrans("\u201c\u201d\ufeff", '"" ')
_IN_QUOTES = re.compile(r"\s*'([^']*)'\s*")


@dataclass(frozen=True)
class Statement:
    """A statement without its comments. This is a stored format."""

    keyword: str
    # With the line breaks before it, so that named's line numbers are the operator's.
    text: str


def parse(text: str, reserved: Mapping[str, str]) -> tuple[Statement, ...]:
    """Return the statements, or raise BadValue. named has the last word on what they mean."""
    if len(text) > MAX_LENGTH:
        raise BadValue(f"{len(text)} characters is too long; use named.conf.local for the rest")
    statements, pieces, words, opened = [], [], [], []
    for line, token in _tokens(text):
        pieces.append(token)
        if token.isspace():
            continue
        if objection := _objection(token.lower(), words, reserved):
            raise BadValue(f"line {line}: {objection}")
        if token == "{":
            opened.append(line)
            if len(opened) > _MAX_DEPTH:
                raise BadValue(f"line {line}: braces are nested more than {_MAX_DEPTH} deep")
        elif token == "}":
            if not opened:
                raise BadValue(f'line {line}: "}}" closes nothing; remove it')
            opened.pop()
        words.append(token.lower())
        if token == ";" and not opened:
            if len(words) == 1:
                pieces.pop()  # named refuses a second ";"
            else:
                statements.append(Statement(words[0], "".join(pieces)))
                pieces = []
            words = []
    if opened:
        raise BadValue(f'line {opened[-1]}: "{{" is never closed')
    if words:
        statements.append(Statement(words[0], "".join(pieces).rstrip() + ";"))
    return tuple(statements)


def options_block(statements: tuple[Statement, ...], rate_limit: int | None) -> str:
    """Return the text for the options block, with the rate limit. TRUSTED is spared each limit."""
    has_own = any(statement.keyword == "rate-limit" for statement in statements)
    if rate_limit is None and not has_own:
        return options_block(statements, 0) + _DEFAULT_LIMIT
    if rate_limit and not has_own:
        statements += (Statement("rate-limit", "\nrate-limit {};"),)
    texts = []
    for statement in statements:
        text = statement.text
        if statement.keyword == "blackhole":
            text = text.replace("{", f"{{ !{TRUSTED}; ", 1)
        if statement.keyword == "rate-limit":
            text, has_list = re.subn(r"(?i)exempt-clients\s*\{", rf"\g<0> {TRUSTED}; ", text)
            ours = f" responses-per-second {rate_limit};" * bool(rate_limit)
            ours += f" exempt-clients {{ {TRUSTED}; }}; " * (not has_list)
            text = text.replace("{", "{" + ours, 1)
        texts.append(text)
    return "".join(texts) + "\n"


def _objection(word: str, before: list[str], reserved: Mapping[str, str]) -> str | None:
    """Return why a word may not follow these words of its statement, or None."""
    if word == "include" and (not before or before[-1] in ("{", ";")):
        return "an included file may differ between units; paste its text here"
    binds = [earlier for earlier in before[-2:] if _SOURCE.fullmatch(earlier)]
    if binds and before[-1] in (binds[-1], "address") and _is_one_units_address(word):
        return f"{binds[-1]} names {word}, which only one unit can have; remove it"
    if not before and word in reserved:
        return f"{word} {reserved[word]}"
    if before in (["key"], ["acl"], ["zone"]) and OUR_NAMES.fullmatch(name := word.strip('"')):
        return f"{quote(name)} is the charm's name; choose another"
    return None


def _is_one_units_address(word: str) -> bool:
    try:
        address = ip(word.strip('"').partition("%")[0])
    except ValueError:
        return False
    return not (address.is_unspecified or address.is_loopback)


def _tokens(text: str) -> Iterator[tuple[int, str]]:
    """Yield each token with its line. A comment becomes white space, with its line breaks."""
    text, position, line = text.translate(_CURLY_QUOTES), 0, 1
    if quoted := _IN_QUOTES.fullmatch(text):  # one layer too many for the shell
        text = quoted[1]
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            causes = {
                '"': "a quoted text is never closed, or holds a brace",
                "/": '"/*" is never closed',
            }
            stray = text[position]
            raise BadValue(f"line {line}: {causes.get(stray, f'remove {quote(stray)}')}")
        breaks = token[0].count("\n")
        yield line, ("\n" * breaks or " ") if token["blank"] else token[0]
        position, line = token.end(), line + breaks
