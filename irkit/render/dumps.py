"""The views of pass logs, their dumps, and diffs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from irkit.diagnostics.excerpt import printable
from irkit.drawing.markup import SMALL, card, escape, more, tag
from irkit.dumps.diff import Diff
from irkit.dumps.log import Dump, Log
from irkit.render import timeline
from irkit.render.text import diff_text

if TYPE_CHECKING:
    from pandas import DataFrame

DumpRecord = Log | Dump | Diff
_SAME = "The same, apart from names, aliases, locations and layout."


def text_parts(record: DumpRecord) -> Iterator[str]:
    match record:
        case Log():
            yield from timeline.log_parts(record)
        case Dump():
            yield printable(f"<{record.label}, {record.when} {record.name}>")
        case Diff():
            head = f"--- {record.before}\n+++ {record.after}\n"
            same = printable(f"{record.before} and {record.after}: {_SAME.lower()}")
            yield same if record.equal else diff_text(head + record.text)


def as_html(record: DumpRecord) -> str:
    from irkit.render.listing import MOST_LINES, diff_listing, whole_text

    match record:
        case Log():
            return timeline.log_html(record)
        case Dump():
            when = tag("span", escape(f"{record.when} {record.name}"), SMALL)
            return card(record.label, when, whole_text(record.text.rstrip(), record.line + 1))
        case Diff():
            rest = more(record.text.count("\n") + 1, MOST_LINES, "line", ".text")
            inner = _SAME if record.equal else diff_listing(record.text) + rest
            return card(f"{record.before} → {record.after}", "", inner)


def as_frame(record: DumpRecord) -> DataFrame:
    from irkit.render import frames

    match record:
        case Log():
            return frames.rows_frame(record.rows())
        case Dump():
            return frames.ops_frame(record.module)
        case Diff():
            lines = (line for line in record.text.split("\n") if line.startswith(("+", "-")))
            return frames.rows_frame(
                {"change": line[0], "text": line[1:].strip()} for line in lines
            )
