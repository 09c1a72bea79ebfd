"""The views of pass logs and their dumps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from irkit.diagnostics.excerpt import printable
from irkit.dumps.log import Dump, Log
from irkit.render import timeline
from irkit.render.markup import SMALL, card, escape, tag

if TYPE_CHECKING:
    from pandas import DataFrame

DumpRecord = Log | Dump


def text_parts(record: DumpRecord) -> Iterator[str]:
    match record:
        case Log():
            yield from timeline.log_parts(record)
        case Dump():
            yield printable(f"<{record.label}, {record.when} {record.name}>")


def as_html(record: DumpRecord) -> str:
    from irkit.render.listing import whole_text

    match record:
        case Log():
            return timeline.log_html(record)
        case Dump():
            when = tag("span", escape(f"{record.when} {record.name}"), SMALL)
            return card(record.label, when, whole_text(record.text.rstrip(), record.line + 1))


def as_frame(record: DumpRecord) -> DataFrame:
    from irkit.render import frames

    match record:
        case Log():
            return frames.rows_frame(record.rows())
        case Dump():
            return frames.ops_frame(record.module)
