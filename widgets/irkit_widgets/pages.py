"""Which workbench goes on the page of a result."""

from __future__ import annotations

from collections.abc import Iterable

from irkit import api
from irkit.diagnostics.errors import IrkitError
from irkit.dumps.log import Log
from irkit.render import html
from irkit.render.views import Record, as_html
from irkit.rewrite.trace import Trace
from irkit.session.session import Session
from irkit.targets.common.layouts import Tiles
from irkit.targets.common.records import Report, Slice
from irkit_widgets import export, messages
from irkit_widgets.bench import Bench
from irkit_widgets.timeline import log_section

_MOST_WORKBENCHES = 8  # on one page; further results are static


def _start(record: Report | Trace | Slice | Tiles) -> messages.Start:
    match record:
        case Report():
            return {"tab": "Explain"}
        case Trace():
            return {"tab": "Steps"}
        case Tiles():
            return {"tab": "Tiles", "vscale": record.vscale, "bounds": dict(record.bounds)}
    line = record.members[0].line
    return {"tab": "Slice", "value": record.start, "line": line, "direction": record.direction}


def page_of(records: Iterable[Record | IrkitError]) -> str:
    parts, live = [], 0
    for record in records:
        if isinstance(record, Log):
            parts.append(log_section(record))
            live += 1
            continue
        part = as_html(record)
        has_room = live < _MOST_WORKBENCHES
        if has_room and isinstance(record, Report | Trace | Slice | Tiles) and record.asked:
            report = record if isinstance(record, Report) else api.explain(*record.asked)
            part, live = export.section(Bench(report), part, _start(record)), live + 1
        parts.append(part)
    return html.page([*parts, export.trailer()] if live else parts)


def bench_page(bench: Bench, tab: str) -> str:
    return html.page([export.section(bench, as_html(bench.report), {"tab": tab}), export.trailer()])


def session_page(session: Session) -> str:
    bench = Bench.of(session)
    try:
        return bench_page(bench, "Steps")
    finally:
        session.listeners.pop()
