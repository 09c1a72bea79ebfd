"""The verdict, the source and the findings."""

from __future__ import annotations

import re
import shlex

from irkit.catalogue.pages import Page, find
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place, Source
from irkit.diagnostics.words import count
from irkit.render import matmuls, verification
from irkit.render.html import chain_title, distinct_chains
from irkit.render.listing import shortened
from irkit.render.summary import (
    SYMBOLS,
    code_hint,
    findings_to_show,
    headline,
    path_text,
    sentence,
    split_asides,
)
from irkit.settings import FOLD_EXT
from irkit.targets import TARGETS
from irkit.targets.common.records import Matmul, Report
from irkit_widgets import messages
from irkit_widgets.bench import Bench
from irkit_widgets.controls import with_controls
from irkit_widgets.fixes import has_repair
from irkit_widgets.tabs import recipes
from irkit_widgets.tabs.slices import chain, chains_of_matmuls

MOST_FINDINGS = 100
MOST_CHAINS = 200
_MOST_MATMULS = 50
_LONGEST_PATH = 200
_LAST_TYPE = re.compile(r"vector<[^<>]*>$")


def _of_this_text(command: str | None, source: Source) -> str | None:
    """An edited text keeps the name of its file, but the file does not have the edit."""
    if command is None or source.is_file:
        return command
    return re.sub(rf"(?<= ){re.escape(shlex.quote(source.name))}(?= -| \|)", "FILE", command)


def _rule(page: Page) -> messages.RulePage:
    return {
        "rule": with_controls(page.rule),
        "why": with_controls(page.why),
        "hint": with_controls(code_hint(page.name)),
    }


def _finding(finding: Finding, report: Report, chain_of: dict[Place, int]) -> messages.FindingView:
    path, since = finding.path, report.since.get(finding)
    page = find(finding.code)
    in_full = bool(report.backend or report.shows_notes)
    return {
        "kind": finding.kind,
        "symbol": SYMBOLS[finding.kind],
        "code": finding.code,
        "line": finding.line,
        "column": finding.column,
        "label": finding.label,
        "message": with_controls(sentence(finding.message)),
        "help": with_controls(finding.help),
        "page": _rule(page) if page else None,
        "related": [{"line": place.line, "label": label} for place, label in finding.related],
        "path": [place.line for place in path[-_LONGEST_PATH:]],
        "path_text": path_text(finding) if path[1:] else "",
        "chain": chain_of.get(path[0] if path else finding.place),
        "backend": finding.backend,
        "aside": bool(split_asides([finding], in_full)[1]),
        "since": since and f"Since {since.text}",
        "origin": finding.origin and f"In your source: {finding.origin}",
        "command": _of_this_text(finding.command, report.input),
    }


def _matmul(matmul: Matmul, report: Report, chain: int) -> messages.MatmulView:
    way = matmuls.way_of(matmul, report.target)
    return {
        "fate": matmul.fate,
        "symbol": matmuls.symbol_of(matmul, report),
        "line": matmul.line,
        "where": matmuls.where(matmul),
        "description": matmuls.description(matmul),
        "ending": sentence(matmul.ending.text) if matmul.ending else "",
        "way": [matmuls.STAGE_NAMES[stage] for stage in way],
        "stands_at": way.index(matmul.stage),
        "chain": chain,
    }


def _chain_title(report: Report, number: int) -> str:
    if number < len(report.chains):
        return chain_title(report.chains[number])
    matmul = report.matmuls[number - len(report.chains)]
    symbol = matmuls.symbol_of(matmul, report)
    return f"{symbol} {matmul.fate}: the slice of {matmuls.where(matmul)}"


def _opinion(report: Report) -> list[str]:
    """What the user's own mlir-opt says, if it was asked."""
    if (opinion := report.verification) is None:
        return []
    items = [f"{label}: `{text}`" for label, text in verification.items_of(opinion)]
    return [f"{verification.title_of(opinion)}. {verification.detail_of(opinion)}", *items]


def _short_lines(source: Source, marked: set[int]) -> dict[int, str]:
    """The lines that are shortened. One with a finding keeps its last type, often the cause."""
    found = {}
    for number, line in enumerate(source.text.split("\n"), source.first_line):
        if (short := shortened(line)) != line:
            last = number in marked and short.endswith("…") and _LAST_TYPE.search(line)
            found[number] = f"{short} {last[0]}" if last else short
    return found


def _taken(bench: Bench) -> str:
    if past := bench.report.past:
        return past.taken
    return "" if bench.dump is None else f"This is your edit of dump {bench.dump} of the log."


def subject(bench: Bench) -> messages.Subject:
    """All that the first paint needs."""
    report, asked = bench.report, bench.asked.settings
    target, text = TARGETS[asked.target], report.input.text
    numbers = {each: number for number, each in enumerate(report.chains)}
    chain_of = {root: number for each, number in numbers.items() for root in each.roots}
    chain_of |= chains_of_matmuls(report)
    products = matmuls.worst_first(report)[:_MOST_MATMULS]
    findings = findings_to_show(report)
    shown = [_finding(finding, report, chain_of) for finding in findings[:MOST_FINDINGS]]
    notes = [note for note in report.notes[:MOST_FINDINGS] if note not in findings]
    # A matmul that has no chain comes first if it is left behind, since nothing else shows it.
    own = (chain_of[each.place] for each in products if each.fate == "left-behind")
    listed = [number for number in own if number >= len(report.chains)]
    listed += [numbers[each] for each in distinct_chains(report.chains)[:MOST_CHAINS]]
    listed += [chain_of[each.place] for each in products]
    listed += [finding["chain"] for finding in shown if finding["chain"] is not None]
    unlisted = len(report.matmuls) - len(products)
    hidden, (title, detail) = len(findings) - len(shown), headline(report)
    return {
        "name": report.source,
        "text": text,
        "first_line": report.input.first_line,
        "taken": _taken(bench),
        "short": _short_lines(report.input, {finding["line"] for finding in shown}),
        "target": asked.target,
        "targets": list(TARGETS),
        "backend": asked.backend,
        "chip": asked.chip,
        "implied_backend": None if asked.backend else report.backend,
        "command": _of_this_text(report.command, report.input),
        "backends": list(target.backends),
        "fold_ext": FOLD_EXT in asked.options if FOLD_EXT in target.options else None,
        "fixable": [
            n for n, each in enumerate(findings[:MOST_FINDINGS]) if has_repair(each, asked.target)
        ],
        "verdict": report.verdict,
        "symbol": SYMBOLS[report.verdict],
        "headline": (title, with_controls(detail)),
        "matmuls": [_matmul(each, report, chain_of[each.place]) for each in products],
        "more_matmuls": f"and {count(unlisted, 'more matmul')}" if unlisted else "",
        "recipe": recipes.offer(report, asked.chip),
        "opinion": _opinion(report),
        "findings": shown,
        "more": f"{count(hidden, 'more finding')}: see the Table tab." if hidden else "",
        "notes": [_finding(note, report, chain_of) for note in notes],
        "chains": [(n, _chain_title(report, n)) for n in dict.fromkeys(listed)],
        "first_chain": chain(bench, listed[0]) if listed else None,
    }
