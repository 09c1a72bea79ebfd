"""Corrects a report by what the log shows. The dumps outrank any prediction."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace

from irkit.analysis.matmuls import find_matmuls
from irkit.diagnostics.findings import Finding, Reason
from irkit.diagnostics.places import Place
from irkit.dumps import iree
from irkit.dumps.endings import MatmulTracker, Parse
from irkit.dumps.history import FunctionHistory, History, Version
from irkit.ir.core import Operation
from irkit.settings import Settings
from irkit.targets import TARGETS, target_of
from irkit.targets.common import codes
from irkit.targets.common.matmuls import MatmulSurvey
from irkit.targets.common.records import Ending, Matmul, Report, Wording

_CODES = {
    "pass-not-run": codes.PASS_NOT_RUN,
    "lowered-earlier": codes.LOWERED_BY_ANOTHER_PASS,
    "not-converted": codes.NOT_CONVERTED,
}
_NOT_IN_THE_LOG = "The log shows the matmul converted all the same, so nothing needs to change."


Starts = Sequence[tuple[FunctionHistory, Version]]


def as_logged(settings: Settings, history: History, starts: Starts) -> Settings:
    """With the form of the pass that the log shows, by its options or by the ops that it made."""
    asked = target_of(settings)
    forms = [each for each in TARGETS.values() if each.logged_as == asked.logged_as]
    for track, start in starts if forms[1:] else ():
        later = [each for each in track.sightings if each.dump >= start.dump]
        runs = [
            n
            for n, each in enumerate(later)
            if each.in_scope and history.is_run_of(each.dump, asked.logged_as)
        ]
        shown = later[runs[0] : runs[0] + 2] if runs else []
        entries = [history.entries[each.dump] for each in shown]
        said = " ".join(
            text for each in entries for text in (each.header.options, *each.diagnostics)
        )
        before = (
            ""
            if shown[:1] == [start] and entries[0].header.when == "after"
            else history.text_of(start)
        )
        for texts in ([said], map(history.text_of, shown)):
            text = "".join(texts)
            for form in forms:
                signs = re.compile(form.logged_signs or "(?!)")
                if signs.search(text) and not signs.search(before):
                    fits = settings.backend is None or settings.backend in form.backends
                    return replace(
                        settings, target=form.name, backend=settings.backend if fits else None
                    )
    return settings


def of_iree(root: Operation, settings: Settings, history: History, kernel: iree.Dispatch) -> Report:
    wording = Wording("the matrix hardware", "matrix instructions", "matmul")
    report = Report(root.place.source, settings.target, wording, [], [], [], [], compiler="IREE")
    ending, findings = iree.ending_of(history, kernel), []
    matmuls = [matmul.ended(ending) for matmul in MatmulSurvey(root, None).matmuls(report)]
    for matmul in matmuls:
        if ending.outcome == "pass-failed":
            findings.append(_failure(history, ending.dump, matmul.place))
        elif ending.outcome != "converted":
            reason = Reason(_CODES[ending.outcome], ending.text, iree.help_for(matmul))
            findings.append(Finding.of(reason, matmul.place))
    return replace(report, matmuls=matmuls, findings=findings)


def followed(
    report: Report, root: Operation, history: History, starts: Starts, parse: Parse
) -> Report:
    """`report` with the ending of each matmul, and without what the log disproves."""
    endings: dict[Place, list[Ending]] = {}
    groups = find_matmuls(root)
    lines = [group[0].op.place.line for group in groups]
    for track, start in starts:
        first, last = history.lines_of(start)
        if own := groups[bisect_left(lines, first) : bisect_right(lines, last)]:
            tracker = MatmulTracker(history, track, start, TARGETS[report.target], parse)
            endings.update(tracker.endings(own))
    return _corrected(report, endings, history, starts[0][1].dump) if endings else report


def _corrected(
    report: Report, endings: Mapping[Place, Sequence[Ending]], history: History, dump: int
) -> Report:
    matmuls = [_ended(matmul, endings.get(matmul.place, ())) for matmul in report.matmuls]
    pairs = list(zip(report.matmuls, matmuls, strict=True))
    surprises = {
        place
        for predicted, shown in pairs
        if (predicted.fate, shown.fate) == ("left-behind", "converted")
        for place in shown.places
    }
    if surprises:
        report = _without_obstacles(
            report, surprises, all(m.fate != "left-behind" for m in matmuls)
        )
    causes: dict[Ending, Place] = {}
    for predicted, shown in pairs:
        if predicted.fate == "converts" and shown.ending and shown.ending.outcome in _CODES:
            causes.setdefault(shown.ending, shown.place)
    added = [Finding.of(_reason(ending, report), place) for ending, place in causes.items()]
    failed = history.failure_from(dump)
    if failed is not None and matmuls and not report.error:
        added.append(_failure(history, failed, matmuls[0].place))
    return replace(report, matmuls=matmuls, findings=[*added, *report.findings])


def _reason(ending: Ending, report: Report) -> Reason:
    code, flag = _CODES[ending.outcome], f"--{TARGETS[report.target].passes[-1].flag}"
    if ending.outcome == "not-converted":
        return Reason(code, ending.text)
    help = code.help.replace("the conversion", f"`{flag}`", 1)
    return Reason(code, ending.text, help, cure=(flag,))


def _failure(history: History, dump: int, place: Place) -> Finding:
    entry = history.entries[dump]
    errors = [text.partition("error: ")[2] for text in entry.diagnostics if "error: " in text]
    message = f"{entry.header.name} failed in dump {dump}" + (f": {errors[0]}" if errors else "")
    return Finding.of(Reason(codes.PASS_FAILED, message), place)


def _ended(matmul: Matmul, endings: Sequence[Ending]) -> Matmul:
    """Where only some parts of a matmul were converted, the prediction tells which."""
    is_good = matmul.fate != "left-behind"
    ending = min(endings, key=lambda each: (each.outcome == "converted") != is_good, default=None)
    return matmul.ended(ending) if ending else matmul


def _without_obstacles(report: Report, converted: set[Place], is_all: bool) -> Report:
    """The pass has converted what irkit takes to be blocked, as another release may."""
    chains = [chain for chain in report.chains if not converted.isdisjoint(chain.roots)]
    in_chains = {finding for chain in chains for finding in chain.findings}
    wrong = [
        finding
        for finding in report.findings
        if finding.kind in ("blocker", "failure") or finding.ahead
        if is_all or finding in in_chains or finding.place in converted
    ]
    return replace(
        report,
        chains=[
            replace(each, verdict="converts")
            if each in chains or (is_all and each.verdict != "miscompiles")
            else each
            for each in report.chains
        ],
        findings=[finding for finding in report.findings if finding not in wrong],
        notes=[
            *report.notes,
            *(replace(f, kind="note", help=_NOT_IN_THE_LOG, cure=()) for f in wrong),
        ],
        stops=False,
    )
