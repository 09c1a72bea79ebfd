"""A pass log as a table of its dumps, in a terminal and in HTML."""

import shlex
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from click import style

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.words import count
from irkit.drawing import theme
from irkit.drawing.markup import SMALL, card, columns, escape, heading, more, prose, tag
from irkit.dumps.log import Dump, Log
from irkit.render.matmuls import LOOKS_LIKE
from irkit.render.summary import SYMBOLS, sentence
from irkit.render.text import table_lines
from irkit.targets.common.records import Report

Row = dict[str, Any]
MOST_ROWS = 300
_MOST_EXPLAINED = 12
_ROWS_AT_ONCE = 2000
_CHANGES = {True: "changed", False: "same", None: "?"}


def _remarks(row: Row) -> list[str]:
    remarks = {
        "failed": "the pass failed",
        "cut_off": "cut off",
        "seen": "← the conversion's input",
    }
    return [text for key, text in remarks.items() if row[key]]


def _on(row: Row) -> str:
    return f"@{row['symbol']}" if row["symbol"] else "module"


def title(log: Log) -> str:
    total = len(log.whole)
    shown = count(total, "dump") if len(log) == total else f"{len(log)} of {count(total, 'dump')}"
    if log and all(dump.changed is None for dump in log):
        return f"{shown}; the log does not show whether a pass changed the IR"
    changed = sum(bool(dump.changed) for dump in log)
    return f"{shown}, of which {changed} {'shows' if changed == 1 else 'show'} a change to the IR"


def log_parts(log: Log) -> Iterator[str]:
    """Paragraphs, so that a long log starts to print at once."""
    names = (
        "index",
        "line",
        "when",
        "pass",
        "on",
        "IR",
        *(["verdict"] if log.shows_verdicts else []),
        "",
    )
    rows = log.rows()
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        cells = (
            (
                *(str(row[key]) for key in ("index", "line", "when", "pass")),
                *(_on(row), _CHANGES[row["changed"]]),
                *([row["verdict"]] if log.shows_verdicts else []),
                ", ".join(_remarks(row)),
            )
            for row in batch
        )
        head, *lines = table_lines([names, *cells])
        for number, row in enumerate(batch):
            for text in row["diagnostics"]:
                lines[number] += style(f"\n{'':7}{printable(text)}", fg="yellow")
        yield "\n".join([head, *lines])
    name = "LOG" if log.source.startswith("<") else shlex.quote(log.source)
    flag = f" --target {log.target}" if log.target != "mma" else ""
    yield (
        printable(f"{log.source}: {title(log)}.")
        + "\n"
        + printable(
            f"`irkit explain {name}{flag}` says where each matmul ended, and why. "
            f"Other commands take any dump as {name}@INDEX."
        )
    )


def log_outline(log: Log) -> str:
    """Of bounded size, for `repr`."""
    table = next(log_parts(log[:MOST_ROWS])) + "\n" if log else ""
    rest = f"and {len(log) - MOST_ROWS} more\n" if len(log) > MOST_ROWS else ""
    return f"{table}{rest}{printable(log.source)}: {title(log)}."


class ConversionSummary(NamedTuple):
    """What the conversion does with the dumps that it saw, and where that began."""

    lines: list[tuple[str, str]]  # a verdict or the kind of a finding, and a sentence
    marks: dict[int, list[tuple[str, str]]]  # the same in a few words, by dump


def story_of(log: Log) -> ConversionSummary:
    story = ConversionSummary([], {})
    for dump in log.seen_here()[:_MOST_EXPLAINED]:
        try:
            _tell(story, dump, log.explained(dump))
        except IrkitError as error:
            story.lines.append(("note", f"Dump {dump.index} is unreadable: {error.message}."))
    return story


def _tell(story: ConversionSummary, dump: Dump, report: Report) -> None:
    verdict = report.verdict
    story.lines.append((verdict, f"{verdict.capitalize()}. {dump.taken}"))
    story.marks.setdefault(dump.index, []).append((verdict, verdict))
    for matmul in report.matmuls[:_MOST_EXPLAINED]:
        if ending := matmul.ending:
            story.lines.append(("", f"The matmul on line {matmul.line}: {ending.text}."))
            mark = LOOKS_LIKE[matmul.fate], f"matmul: {ending.outcome}"
            if mark not in (marks := story.marks.setdefault(ending.dump, [])):
                marks.append(mark)
    for finding, arrival in islice(report.since.items(), _MOST_EXPLAINED):
        said = f"`{finding.code}` on line {finding.line}: {finding.message}"
        story.lines.append(("", f"{said}. {sentence(f'it is there since {arrival.text}')}"))
        mark = finding.kind, f"{finding.code} first shows"
        if mark not in (marks := story.marks.setdefault(arrival.dump, [])):
            marks.append(mark)


def _mark(kind: str, text: str) -> str:
    is_fine = kind in ("converts", "nothing-to-convert")
    ink, wash = (theme.BLUE, theme.BLUE_WASH) if is_fine else (theme.ORANGE, theme.ORANGE_WASH)
    pill = f"color:{ink};background-color:{wash};border-radius:9px;padding:1px 8px;margin-right:6px"
    return tag("b", escape(f"{SYMBOLS.get(kind, '?')} {text}"), f"{pill};display:inline-block")


def _row_html(row: Row, story: ConversionSummary) -> str:
    marks = story.marks.get(row["index"], [])
    if "verdict" in row and not row["seen"]:
        marks = [(row["verdict"], row["verdict"]), *marks]
    notes = "".join(_mark(*mark) for mark in marks) + escape(", ".join(_remarks(row)))
    notes += "".join(tag("div", escape(text), theme.MONO) for text in row["diagnostics"])
    ink = theme.MUTED if row["changed"] is False else theme.INK
    dot = {True: "●", False: "○", None: "◌"}[row["changed"]]
    name = escape(row["pass"])
    about = (
        tag("span", row["when"], SMALL)
        + " "
        + tag("span", tag("b", name) if row["changed"] else name, f"{theme.MONO};color:{ink}")
        + " "
        + tag("span", escape(f"on {_on(row)}"), SMALL)
    )
    # Where the page is narrow, the notes go under the name of the pass.
    both = columns(("flex:1 1 300px", about), ("flex:1 1 220px;font-size:12px", notes))
    cells = (
        (str(row["index"]), f"{SMALL};text-align:right;width:1%"),
        (
            f"{dot}&nbsp;{_CHANGES[row['changed']]}",
            f"color:{theme.BLUE if row['changed'] else ink};width:1%",
        ),
        (both, f"color:{theme.INK};overflow-wrap:anywhere"),
    )
    base = f"text-align:left;padding:4px 8px;border-top:1px solid {theme.SHADE};vertical-align:top"
    inner = "".join(tag("td", cell, f"{base};{own}") for cell, own in cells)
    where = f"Dump {row['index']}, at {row['source']}:{row['line']}"
    return tag(
        "tr",
        inner,
        f"background-color:{theme.PAPER}",
        title=where,
        **{"data-dump": str(row["index"])},
    )


def _worth_showing(log: Log, story: ConversionSummary) -> Log:
    """All of a short log. Of a long one, the marked dumps, then those that changed the IR."""
    if len(log) <= MOST_ROWS:
        return log

    def rank(dump: Dump) -> tuple[bool, bool]:
        return not (dump.index in story.marks or dump.failed), not dump.changed

    return log.among(dump.index for dump in sorted(log, key=rank)[:MOST_ROWS])


def log_html(log: Log, story: ConversionSummary | None = None) -> str:
    story = story or story_of(log)
    lines = "".join(
        tag("div", _mark(kind, "") + prose(text), "margin-top:8px")
        if kind
        else tag("div", prose(text), "margin:2px 0 0 34px;overflow-wrap:anywhere")
        for kind, text in story.lines
    )
    rows = "".join(_row_html(row, story) for row in _worth_showing(log, story).rows())
    table = tag("table", rows, "border-collapse:collapse;width:100%;margin:0;table-layout:auto")
    table = tag("div", table, "max-height:440px;overflow:auto;margin-top:12px")
    inner = heading(title(log)) + lines + table + more(len(log), MOST_ROWS, "dump", ".filter(...)")
    return card(log.source, tag("span", escape(f"target {log.target}"), SMALL), inner)
