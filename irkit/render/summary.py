"""A report in one or two plain sentences, shared by the terminal and HTML views."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from irkit.diagnostics.findings import Finding
from irkit.diagnostics.words import count, listed, on_lines, short
from irkit.drawing import theme
from irkit.render.matmuls import some_of
from irkit.targets import TARGETS
from irkit.targets.common import codes
from irkit.targets.common.downstream import OP_NOT_FOLLOWED
from irkit.targets.common.records import Chain, Member, Report, Slice

_OF_A_WARP = ("partial-warp", "divergent-branch", "per-lane-operand")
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


def path_text(finding: Finding) -> str:
    """`contract 17 → for 14 → addf 22`, with the middle of a long path left out."""
    path, omitted = finding.short_path
    names = [f"{short(place.op)} {place.line}" for place in path]
    if len(names) > 2 * _PATH_ENDS + 1:
        names[_PATH_ENDS:-_PATH_ENDS] = [f"({len(names) + omitted - 2 * _PATH_ENDS} more)"]
    return " → ".join(names)


def _lines(findings: Sequence[Finding]) -> str:
    return on_lines(finding.line for finding in findings)


def _the_pass(report: Report) -> str:
    """The summary names it, so that each help can say "this pass"."""
    return f"`mlir-opt --{TARGETS[report.target].passes[-1].flag}`"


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
    doubts = [finding for finding in report.findings if finding.code == OP_NOT_FOLLOWED.name]
    if report.verdict == "nothing-to-convert" and any(m.fate == "converts" for m in report.matmuls):
        if doubts:
            return f"irkit cannot tell what the later passes make of the op on {_lines(doubts)}."
        if report.backend:
            return f"irkit finds no fault in the later passes of {report.backend}."
        flags = listed((f"`--backend {name}`" for name in TARGETS[report.target].backends), "or")
        return f"{flags} checks the passes after it."
    if not (report.backend and report.command):
        return ""
    destination = TARGETS[report.target].backends[report.backend]
    if doubts:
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
        f"{_the_pass(report)} succeeds, but its result is of no use. See {_lines(faults)}.",
    )


def other_chains(report: Report) -> list[Chain]:
    """Those that are no matmul's. The chain of one that is not a contract yet has its multiply."""
    products = {place for matmul in report.matmuls for place in matmul.places}
    said = set(report.findings)
    return [
        chain
        for chain in report.chains
        if products.isdisjoint(chain.roots)
        and (
            chain.verdict == "converts" or not report.matmuls or not said.isdisjoint(chain.findings)
        )
    ]


def as_reported(slice: Slice, report: Report) -> Slice:
    """A chain that shows the cause that the report names, where the pass sees only its symptoms."""
    said, symptoms = set(report.findings), {(note.code, note.place) for note in report.notes}
    causes = {each.place: each for each in report.findings if each.kind == "blocker"}
    takes = TARGETS[report.target].takes
    early = {place for each in report.matmuls if each.stage != takes for place in each.places}
    has_roles = early.isdisjoint(member.place for member in slice)  # or all would be C

    def shown(member: Member) -> Member:
        own = [f for f in member.findings if f in said or (f.code, f.place) not in symptoms]
        cause = [causes[member.place]] if member.place in causes else []
        findings = tuple(dict.fromkeys([*own, *cause]))
        return replace(member, findings=findings, role=member.role if has_roles else "")

    return replace(slice, members=list(map(shown, slice)))


def _of_kind(report: Report, kind: str) -> list[Finding]:
    return [finding for finding in report.findings if finding.kind == kind and not finding.ahead]


def _failing(report: Report) -> tuple[str, str]:
    if logged := next((f for f in report.findings if f.code == codes.PASS_FAILED.name), None):
        return "The pipeline fails", sentence(logged.message)
    if failures := _of_kind(report, "failure"):
        return (
            "mlir-opt fails on this input",
            f"{_the_pass(report)} crashes or rejects its own output. See {_lines(failures)}.",
        )
    return _later_fault(report)


def _blocked(report: Report) -> tuple[str, str]:
    words, blockers = report.wording, _of_kind(report, "blocker")
    left = [matmul for matmul in report.matmuls if matmul.fate == "left-behind"]
    products = {place for matmul in left for place in matmul.places}
    in_chains = {
        root for chain in report.chains if chain.verdict == "blocked" for root in chain.roots
    }
    if left and not (report.stops or products <= in_chains):
        stay = "stay" if left[1:] else "stays"
        title = sentence(f"{some_of(len(left), report.matmuls)} {stay} off {words.hardware}")[:-1]
        is_predicted = not (report.compiler or any(matmul.ending for matmul in left))
        parts = [f"See {_lines(blockers)}."] if blockers else []
        if is_predicted:
            parts.append(
                f"{_the_pass(report)} cannot take {'them' if left[1:] else 'it'} in this form."
            )
        return title, " ".join(parts)
    ops = len({finding.place for finding in blockers})
    keep = "One op keeps" if ops == 1 else f"{ops} ops keep"
    detail = f"See {_lines(blockers)}. {_the_pass(report)} {words.when_blocked}"
    if left:
        return f"{keep} {some_of(len(left), report.matmuls)} off {words.hardware}", detail
    blocked, total = sum(chain.verdict == "blocked" for chain in report.chains), len(report.chains)
    if report.matmuls:
        others = count(blocked, "chain")
        return f"{_converting(report)}, but {others} of other vector ops will not", detail
    which = "the chain" if total == 1 else f"{blocked} of {total} chains"
    return f"{keep} {which} off {words.hardware}", detail


def _converting(report: Report) -> str:
    matmuls, hardware = report.matmuls, report.wording.hardware
    which = sentence(some_of(len(matmuls), matmuls))[:-1]
    if all(matmul.fate == "converted" for matmul in matmuls):
        return f"{which} {'are' if matmuls[1:] else 'is'} on the matrix hardware"
    return f"{which} {'convert' if matmuls[1:] else 'converts'} to {hardware}"


def _headline(report: Report) -> tuple[str, str]:
    verdict, words = report.verdict, report.wording
    if verdict == "fails":
        return _failing(report)
    if verdict == "miscompiles":
        faults = _of_kind(report, "miscompile")
        where = _lines(faults)
        if all(each.code in _OF_A_WARP for each in faults):
            return (
                "The converted kernel is undefined on a GPU",
                f"A matrix op needs all lanes of a warp to act as one, and on {where} they do "
                f"not. {_the_pass(report)} exits 0 and says nothing.",
            )
        return (
            "mlir-opt changes what this computes",
            f"{_the_pass(report)} exits 0 and says nothing, but gets {where} wrong.",
        )
    if verdict == "blocked":
        return _blocked(report)
    turns = f"{_the_pass(report)} turns the vector ops into {words.output}."
    if report.matmuls:
        if all(matmul.ending for matmul in report.matmuls):
            return _converting(report), "The log shows it."
        idle = (
            words.when_idle[1]
            if words.when_idle
            else f"{_the_pass(report)} has nothing left to do."
        )
        return _converting(report), turns if report.chains else idle
    if verdict == "converts":
        total = len(report.chains)
        which = "the chain converts" if total == 1 else f"its {total} chains convert"
        return f"There is no matmul here, but {which}", turns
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
    return f"The verdict leaves such later faults out. Explain with {flags} to count them."


def findings_to_show(report: Report) -> list[Finding]:
    """Where nothing converts because it was erased, the notes that say so are the answer."""
    return report.shown or (report.erased if not report.chains else [])
