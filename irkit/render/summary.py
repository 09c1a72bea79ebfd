"""A report in one or two plain sentences, shared by the terminal and HTML views."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import listed, on_lines, short
from irkit.drawing import theme
from irkit.targets import TARGETS
from irkit.targets.common.downstream import OP_NOT_FOLLOWED
from irkit.targets.common.records import Report

SYMBOLS = {
    "nothing-to-convert": "○",
    "converts": "✓",
    "blocked": "✕",
    "miscompiles": "!",
    "fails": "‼",
    "blocker": "✕",
    "miscompile": "!",
    "failure": "‼",
    "downstream": "→",
    "note": "·",
}
_PATH_ENDS = 4


def faults_among(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that are drawn in the colour of alarm. A note is drawn in grey."""
    return [finding for finding in findings if finding.kind != "note"]


def ink_of(findings: Iterable[Finding]) -> str:
    return theme.ORANGE if faults_among(findings) else theme.MUTED


def sentence(text: str) -> str:
    """`text` as a sentence of its own. A name at its start keeps its case."""
    is_name = re.match(r"irkit|\w+[-_<.]", text)
    stop = "" if text.endswith("?") else "."
    return f"{text if is_name else text[:1].upper() + text[1:]}{stop}"


def path_text(path: Sequence[Place]) -> str:
    """`contract 17 → for 14 → addf 22`, with the middle of a long path left out."""
    names = [f"{short(place.op)} {place.line}" for place in path]
    if len(names) > 2 * _PATH_ENDS + 1:
        names[_PATH_ENDS:-_PATH_ENDS] = [f"({len(names) - 2 * _PATH_ENDS} more)"]
    return " → ".join(names)


def _lines(findings: Sequence[Finding]) -> str:
    return on_lines(finding.line for finding in findings)


def headline(report: Report) -> tuple[str, str]:
    """What happens, and what mlir-opt shows of it."""
    title, detail = _headline(report)
    if report.verdict == "converts" and any(f.code == "tf32-precision" for f in report.findings):
        title += ", but NVVM multiplies f32 as tf32"
    parts = (detail, _onward(report), _elsewhere(report), report.wording.caveat)
    return title, " ".join(filter(None, parts))


def _elsewhere(report: Report) -> str:
    if not report.other_targets:
        return ""
    flags = listed((f"`--target {name}`" for name in report.other_targets), "or")
    if report.verdict == "nothing-to-convert":
        return f"Try {flags}."
    return f"But this kernel does not seem meant for {report.target}: try {flags}."


def _onward(report: Report) -> str:
    """What becomes of a sound result in the backend that was asked for."""
    if not (report.backend and report.command):
        return ""
    destination = TARGETS[report.target].backends[report.backend]
    if doubts := [finding for finding in report.findings if finding.code == OP_NOT_FOLLOWED.name]:
        return (
            f"irkit cannot tell whether the op on {_lines(doubts)} gets to {destination}. "
            "Run the command to find out."
        )
    then = (
        f", if you give the command's output to `{then}`" if (then := report.builds[0].then) else ""
    )
    return f"With {report.backend}, the result gets all the way to {destination}{then}."


def _later_fault(report: Report) -> tuple[str, str]:
    faults = [finding for finding in report.findings if finding.verdict(report.backend) == "fails"]
    target, backend = TARGETS[report.target], faults[0].backend
    where = f"the lowering to {target.backends[backend]}" if backend else "the rest of the build"
    return (
        f"{where[0].upper()}{where[1:]} goes wrong",
        f"`--{target.passes[-1].flag}` succeeds, but its result is of no use, because of "
        f"{_lines(faults)}.",
    )


def _headline(report: Report) -> tuple[str, str]:
    verdict, total, words = report.verdict, len(report.chains), report.wording
    chains = Counter(chain.verdict for chain in report.chains)
    of_kind = {kind: [f for f in report.findings if f.kind == kind] for kind in SYMBOLS}
    if verdict == "fails" and not report.error:
        return _later_fault(report)
    if verdict == "fails":
        where = _lines(of_kind["failure"])
        return (
            "mlir-opt fails on this input",
            f"It crashes or rejects its own output, because of {where}.",
        )
    if verdict == "miscompiles":
        where = _lines(of_kind["miscompile"])
        return (
            "mlir-opt changes what this computes",
            f"It exits 0 and says nothing, but gets {where} wrong.",
        )
    if verdict == "blocked":
        ops = len({finding.place for finding in of_kind["blocker"]})
        keep = "One op keeps" if ops == 1 else f"{ops} ops keep"
        which = "the chain" if total == 1 else f"{chains['blocked']} of {total} chains"
        return (
            f"{keep} {which} off {words.hardware}",
            f"See {_lines(of_kind['blocker'])}. {words.when_blocked}",
        )
    if verdict == "converts":
        which = "The chain converts" if total == 1 else f"All {total} chains convert"
        return f"{which} to {words.hardware}", f"mlir-opt turns the vector ops into {words.output}."
    if report.erased:
        return (
            "Nothing to convert",
            f"mlir-opt removes every candidate before it converts: see {_lines(report.erased)}.",
        )
    if words.when_idle:
        return words.when_idle
    if report.other_targets:
        return (
            f"Nothing for {report.target}, but something for {listed(report.other_targets)}",
            f"There is no {words.candidates}.",
        )
    return "Nothing to convert", f"There is no {words.candidates}."


def split_asides(findings: Sequence[Finding], in_full: bool) -> tuple[list[Finding], list[Finding]]:
    """The findings to show in full, and those on backends that the user has not asked about."""
    return (
        [finding for finding in findings if in_full or not finding.is_aside],
        [finding for finding in findings if not in_full and finding.is_aside],
    )


def code_hint(code: str) -> str:
    return f"`irkit code {code}` explains the rule, with examples."


def asides_hint(asides: Sequence[Finding]) -> str:
    flags = listed(dict.fromkeys(f"`--backend {finding.backend}`" for finding in asides), "or")
    return (
        f"That leaves the verdict alone. `explain` with {flags} counts it, and gives the command."
    )


def findings_to_show(report: Report) -> list[Finding]:
    """Where nothing converts because it was erased, the notes that say so are the answer."""
    return report.shown or (report.erased if not report.chains else [])
