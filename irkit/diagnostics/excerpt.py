"""A source line with a caret under it, as errors and findings quote it."""

from typing import NamedTuple

from irkit.diagnostics.places import Place

_WIDTH = 110
_CONTEXT = 40


class Excerpt(NamedTuple):
    text: str
    indent: int
    width: int


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


def _columns(text: str) -> int:
    if text.isascii():  # as nearly always, which spares the start the tables of widths
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))


def excerpt(place: Place) -> Excerpt:
    """The line of `place`, cut to a readable window, and where the caret goes."""
    line = place.source.line_text(place.line)
    start = place.column - 1
    first = start - _CONTEXT if start > _WIDTH - _CONTEXT and len(line) > _WIDTH else 0
    last = first + _WIDTH
    before = ("…" if first else "") + printable(line[first:start].replace("\t", "    "))
    rest = printable(line[start:last]) + ("…" if len(line) > last else "")
    return Excerpt(before + rest, _columns(before), max(1, _columns(rest[: place.length])))
