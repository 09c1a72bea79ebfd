"""Records as terminal text, in the manner of rustc. Colour is stripped by whoever prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from click import style

from irkit.diagnostics.excerpt import excerpt, printable
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import commas, count, listed, short
from irkit.render import matmuls, verification
from irkit.render.summary import (
    asides_hint,
    code_hint,
    findings_to_show,
    headline,
    other_chains,
    path_text,
    sentence,
    split_asides,
)
from irkit.targets.common.records import Arrival, Chain, Report, Slice, Verification

if TYPE_CHECKING:
    from irkit.rewrite.trace import Step, Trace

_COLOURS = {
    "blocker": "yellow",
    "blocked": "yellow",
    "failure": "red",
    "fails": "red",
    "miscompile": "magenta",
    "miscompiles": "magenta",
    "converts": "green",
}
_MOST_LISTED = 20
_MOST_ASIDES = 6


def loud(text: str, kind: str) -> str:
    return style(text, fg=_COLOURS.get(kind, "cyan"), bold=True)


def _quiet(text: str) -> str:
    return style(text, fg="blue", bold=True)


def code_tag(kind: str, code: str) -> str:
    return loud(f"{kind}[{code}]", kind)


def _tag(finding: Finding) -> str:
    return code_tag(finding.kind, finding.code)


def finding_text(finding: Finding, since: Arrival | None = None) -> str:
    marks = [(place, "-", label) for place, label in finding.related if place.line != finding.line]
    marks = sorted([*marks, (finding.place, "^", finding.label)], key=lambda mark: mark[0].offset)
    width = len(str(marks[-1][0].line))
    bar = _quiet(f"{'':{width}} |")
    lines = [
        _tag(finding) + style(f": {printable(finding.message)}", bold=True),
        _quiet(f"{'':{width}}--> ") + printable(str(finding.place)),
        bar,
    ]
    previous = marks[0][0].line
    for place, mark, label in marks:
        quoted = excerpt(place)
        pointer = f"{' ' * quoted.indent}{mark * quoted.width} {printable(label)}"
        if place.line > previous + 1:
            lines.append(_quiet("..."))
        lines.append(f"{_quiet(f'{place.line:>{width}} |')} {quoted.text}")
        lines.append(f"{bar} {loud(pointer, finding.kind) if mark == '^' else _quiet(pointer)}")
        previous = place.line
    lines.append(bar)
    footers = {
        "origin": str(finding.origin or ""),
        "path": path_text(finding) if finding.short_path.places[1:] else "",
        "since": since.text if since else "",
        "help": finding.help,
        "see it then" if finding.ahead else "see it": finding.command,
    }
    for name, text in footers.items():
        if text:
            lines.append(
                f"{_quiet(f'{str():{width}} =')} {style(name, bold=True)}: {printable(text)}"
            )
    return "\n".join(lines)


def _findings_parts(
    findings: Sequence[Finding], in_full: bool, since: Mapping[Finding, Arrival]
) -> Iterator[str]:
    full, asides = split_asides(findings, in_full)
    yield from (finding_text(finding, since.get(finding)) for finding in full)
    lines = []
    for finding in asides[:_MOST_ASIDES]:
        lines.append(f"{_tag(finding)} line {finding.line}: {printable(finding.message)}")
        lines.append(f"  {_quiet('=')} {style('help', bold=True)}: {printable(finding.help)}")
    if rest := asides[_MOST_ASIDES:]:
        lines.append(f"and {len(rest)} more: {commas(dict.fromkeys(f.code for f in rest))}")
    if lines:
        yield "\n".join([*lines, asides_hint(asides)])
    if findings:
        yield code_hint((full or asides)[0].code)


def _roots_text(roots: list[Place]) -> str:
    return listed((f"{short(root.op)} {root.line}" for root in roots), most=4)


def chain_text(chain: Chain) -> str:
    function = f"@{chain.function}: " if chain.function else ""
    verdict = loud(f"{chain.verdict:<11}", chain.verdict)
    return f"{verdict} {printable(f'{function}the chain of {_roots_text(chain.roots)}')}"


def _matmul_lines(report: Report) -> Iterator[str]:
    said = {finding.message for finding in report.findings}
    for matmul in matmuls.worst_first(report)[:_MOST_LISTED]:
        fate = loud(f"{matmul.fate:<11}", matmuls.LOOKS_LIKE[matmul.fate])
        facts = commas(filter(None, [matmuls.description(matmul), f"stage {matmul.stage}"]))
        yield f"  {fate} {printable(f'{matmuls.where(matmul)}: {facts}')}"
        if matmul.ending and matmul.ending.text not in said:
            yield f"{'':14}{printable(sentence(matmul.ending.text))}"
    if (more := len(report.matmuls) - _MOST_LISTED) > 0:
        yield f"  and {count(more, 'more matmul')}, which --json lists"


def _chain_lines(report: Report) -> Iterator[str]:
    """Of the chains that hold no matmul."""
    chains = sorted(other_chains(report), key=lambda chain: chain.verdict == "converts")
    yield from (f"  {chain_text(chain)}" for chain in chains[:_MOST_LISTED])
    if len(chains) > _MOST_LISTED:
        yield f"  and {count(len(chains) - _MOST_LISTED, 'more chain')}, which --json lists"


def report_text(report: Report) -> str:
    """The answer, then each cause with what to do about it."""
    title, detail = headline(report)
    verdict = loud(report.verdict, report.verdict)
    lines = [
        f"{printable(report.source)}: {verdict} ({report.compiler or f'target {report.target}'})",
        printable(f"{title}. {detail}".rstrip()),
        *_matmul_lines(report),
        *_chain_lines(report),
        *([printable(report.past.taken)] if report.past else []),
    ]
    if command := report.command:
        lines.append(f"  {_quiet('=')} {style('command', bold=True)}: {printable(command)}")
    findings = _findings_parts(
        findings_to_show(report), bool(report.backend or report.shows_notes), report.since
    )
    parts = ["\n".join(lines), *findings]
    if report.verification:
        parts.append(_verification_text(report.verification))
    return "\n\n".join(parts)


def _verification_text(opinion: Verification) -> str:
    like = {True: "converts", False: "fails", None: "blocked"}[opinion.agrees]
    title = loud(printable(verification.title_of(opinion)), like)
    items = (
        f"  {_quiet('=')} {style(label, bold=True)}: {printable(text)}"
        for label, text in verification.items_of(opinion)
    )
    return "\n".join([f"{title}. {printable(verification.detail_of(opinion))}", *items])


def slice_title(slice: Slice) -> str:
    what = {"both": "Backward and forward slice", "chain": "Chain"}.get(slice.direction)
    function = f" in @{slice.function}" if slice.function else ""
    what = what or f"{slice.direction.title()} slice"
    return f"{what} of {slice.start}{function}: {count(len(slice), 'op')}"


def slice_text(slice: Slice) -> str:
    rows = [("line", "value", "op", "role", "why it is in the slice")]
    for member in sorted(slice, key=lambda member: member.place.offset):
        marks = "".join(f" [{finding.kind}: {finding.code}]" for finding in member.findings)
        role = "root" if member.root else member.role
        rows.append((str(member.line), member.value, member.op, role, member.reason + marks))
    return "\n".join([style(printable(slice_title(slice)), bold=True), *table_lines(rows)])


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows in aligned columns. The first names them."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [printable("  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
    return [*map(_quiet, lines[:1]), *lines[1:]]


def _step_title(step: Step) -> str:
    return printable(f"{step.number}. {step.pattern} on {step.op}, line {step.line} ({step.phase})")


def diff_text(diff: str) -> str:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    lines = filter(None, diff.split("\n"))
    return "\n".join(style(printable(line), fg=colours.get(line[:1])) for line in lines)


def step_text(step: Step) -> str:
    parts = (style(_step_title(step), bold=True), step.summary, diff_text(step.diff))
    return "\n".join(filter(None, parts))


def trace_title(trace: Trace) -> str:
    return f"{count(len(trace.steps), 'step')} for target {trace.target}"


def trace_outline(trace: Trace) -> str:
    return "\n".join([f"{trace_title(trace)}: {trace.verdict}", *map(_step_title, trace.steps)])


def trace_parts(trace: Trace) -> Iterator[str]:
    """The text of a trace, a step at a time, so that a long one starts to print at once."""
    yield from map(step_text, trace.steps)
    yield from _findings_parts(trace.findings, in_full=False, since={})
    yield f"{printable(trace.source)}: {loud(trace.verdict, trace.verdict)}. {trace_title(trace)}."
