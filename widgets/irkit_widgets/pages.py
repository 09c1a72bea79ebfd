"""Which workbench goes on the page of a result."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePath

from irkit import api
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Source
from irkit.diagnostics.words import listed
from irkit.dumps.log import Log
from irkit.render import html
from irkit.render.views import Record, as_html
from irkit.repair.records import Repaired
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


def _name(record: Record | IrkitError) -> str:
    """For the page's title: the file, and the verdict if there is one."""
    source = getattr(record, "source", "")
    if isinstance(record, Slice):
        source = record.members[0].place.source
    elif isinstance(record, IrkitError) and record.place:
        source = record.place.source
    elif isinstance(record, Repaired):
        source = record.original.source
    name = PurePath(source.name if isinstance(source, Source) else source).name
    verdict = getattr(record, "verdict", None)
    return f"{name}: {verdict}" if name and isinstance(verdict, str) else name


def page_of(records: Iterable[Record | IrkitError]) -> str:
    parts, live, records = [], 0, list(records)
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
    names = dict.fromkeys(filter(None, map(_name, records)))
    return html.page([*parts, export.trailer()] if live else parts, listed(names, most=3))


def bench_page(bench: Bench, tab: str) -> str:
    section = export.section(bench, as_html(bench.report), {"tab": tab})
    return html.page([section, export.trailer()], _name(bench.report))


def session_page(session: Session) -> str:
    bench = Bench.of(session)
    try:
        return bench_page(bench, "Steps")
    finally:
        session.listeners.pop()
