"""What copying and pasting does to a text: undone where that is safe, and else named."""

import re
from itertools import pairwise

from irkit.syntax.brackets import CUT_OFF, STRING, left_open

_STRING_OR_COMMENT = rf"{STRING}|//.*"
_FENCE = re.compile(
    rf"{_STRING_OR_COMMENT}|(```+|^[ \t]*~~~+(?=[\w+-]*[ \t\r]*$))"
    r"(?:[ \t]*(?:(mlir)(?:[ \t]+\w+=.*)?(?![\w.])|[\w+-]+(?=[ \t\r]*$)))?",
    re.MULTILINE | re.IGNORECASE,
)
_RULED_COMMENT = re.compile(r"//\s(?:-----|\*\*\*).*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_ODD_SPACE = re.compile(rf"({_STRING_OR_COMMENT})|([^\S\x00-\x7f])|[\u200b\ufeff]")
_TIME = r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?"
# What CI logs, mail, diffs, pagers and Docker put before each line. No line of MLIR starts so.
_PREFIXES = [
    re.compile(rf"^(?:{prefix}) ?", re.MULTILINE)
    for prefix in (_TIME, r"[ \t]*>", r"\+", r"[ \t]*\d+(?:\t| ?[:|.]|(?= |$))", r"#\d+ \d+\.\d+")
]
_MOST_PREFIXES = 4
_LINE = re.compile(r"^.*\S.*", re.MULTILINE)
# A comment or a string that mentions a header is no prefix.
_BEFORE_HEADER = re.compile(
    r'^((?:(?!//)[^\n"]){0,200})// (?:-----//|\*\*\*) IR Dump (?:Before|After) .*\n?', re.MULTILINE
)
_DEFINED = re.compile(
    r'\bfunc(?:\.func)?(?: +\w+)? +@([\w$.-]+|".*?")\s*\(.*[{,(]\s*$|"\w+\.func"\(', re.MULTILINE
)
_ALIASES = re.compile(r"\s*[#!]\w+ = ")
# By what stands where the error is.
_HELPS = {
    r"\.\.\.|…": "something was left out here; irkit needs the whole function",
    r"[“”‘’]": "an editor has curled the quotes: make them straight again",  # noqa: RUF001
    r"\w*&(?:lt|gt|quot);": "this is the source of a web page: copy the text that the page shows",
    r"\S+:\d+:\d+: ": "this line is a compiler's message: remove it, and what it quotes",
    r"[^\s\"]+:\d+:\d+|\[unknown\]": "print it again without --mlir-pretty-debuginfo",
}


def cleaned(text: str) -> str:
    """`text` without what a paste adds and MLIR refuses. Every line keeps its number."""
    if not text.isascii():
        # Other comments stay as they are, but these mark chunks and dumps.
        text = _RULED_COMMENT.sub(lambda match: re.sub(r"[^\S\r]", " ", match[0]), text)
        text = _ODD_SPACE.sub(lambda match: match[1] or (" " if match[2] else ""), text)
    return _COLOUR.sub("", text)


def log_prefix(text: str) -> re.Pattern[str] | None:
    """What stands before each line of a log, as its first header shows. Its numbers may change."""
    header = _BEFORE_HEADER.search(text) if " IR Dump " in text else None
    if not (header and (sample := header[1])):
        return None
    shown = sample.rstrip()
    parts = re.split(r"( *\d+)", shown)
    pattern = "".join(r" *\d+" if n % 2 else re.escape(part) for n, part in enumerate(parts))
    prefix = re.compile(rf"^{pattern}(?:{re.escape(sample[len(shown) :])}|[ \t]*$)", re.MULTILINE)
    return prefix if prefix.match(text, header.end()) else None


def without_prefix(text: str) -> str:
    """`text` without the timestamps, quote marks, `+` or numbers that each of its lines has."""
    for _ in range(_MOST_PREFIXES):
        for prefix in _PREFIXES:
            if all(prefix.match(line[0]) for line in _LINE.finditer(text)):
                text = prefix.sub("", text)
                break
        else:
            break
    return text


def without_prose(text: str) -> str:
    """Of a message with Markdown fences, the blocks of MLIR, whatever they are marked as."""
    has_fence = "```" in text or "~~~" in text
    fences = [match for match in _FENCE.finditer(text) if match[1]] if has_fence else []
    if not fences:
        return text
    edges = [0, *(edge for fence in fences for edge in fence.span()), len(text)]
    pieces = [text[start:end] for start, end in pairwise(edges)][::2]
    blocks = range(1, len(pieces), 2)
    kept = {number for number in blocks if fences[number - 1][2]}
    # A second form of a function that a marked block has is only there to compare with.
    known = {name for number in kept for name in _DEFINED.findall(pieces[number])}
    with_functions = {n for n in blocks if set(_DEFINED.findall(pieces[n])) - known}
    if kept or (with_functions and not len(fences) % 2):
        kept |= with_functions | {n for n in blocks if not kept and _ALIASES.match(pieces[n])}
    # Of an odd number of bare fences, any may be the one that opens.
    kept = kept or set(range(len(pieces)) if len(fences) % 2 else blocks)
    return "".join(
        piece if number in kept else "\n" * piece.count("\n") for number, piece in enumerate(pieces)
    )


def likely_cause(text: str, offset: int) -> str:
    """The help for a syntax error at `offset`, if a bad copy would explain it."""
    start = text.rfind("\n", 0, max(offset, 0)) + 1
    if text.startswith(("diff ", "--- ", "@@ "), start) or any(
        each.match(text, start) for each in _PREFIXES
    ):
        return (
            "only some lines start with a timestamp, a number, `>` or the marks of a diff: remove "
            "those marks, or the other lines"
        )
    for pattern, help in _HELPS.items():
        if re.match(pattern, text[offset : offset + 4096]):
            return help
    if left_open(text) < 0:
        return "is the start of the text missing? Copy the whole function"
    return CUT_OFF if any(left_open(text, pair) > 0 for pair in ("{}", "()", "[]")) else ""
