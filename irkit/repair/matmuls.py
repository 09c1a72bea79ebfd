"""What `fix` says of a matmul that is not in the form that the pass takes."""

from collections.abc import Callable
from dataclasses import replace

from irkit.repair.records import Repaired, Unrepaired
from irkit.syntax.module import Module
from irkit.targets import TARGETS
from irkit.targets.common.matmuls import MatmulSurvey
from irkit.targets.common.records import Report


def with_matmuls(repaired: Repaired, explain: Callable[[Module], Report]) -> Repaired:
    """With the verdicts of `explain`, and each cause that is left in place of its symptoms."""
    target = TARGETS[repaired.target]
    if not (causes := MatmulSurvey(repaired.original.root, target).causes):
        return repaired
    before = explain(repaired.original)
    after = explain(repaired.result) if repaired.fixes else before
    codes = {cause.code for cause in causes} & {
        f.code for f in after.findings if f.kind == "blocker"
    }
    stuck = [f for f in before.findings if f.kind == "blocker" and f.code in codes]
    symptoms = {(note.code, note.place) for note in before.notes} if stuck else set()
    left = [each for each in repaired.unrepaired if (each.finding.code, each.place) not in symptoms]
    listed = {(each.finding.code, each.place) for each in left}
    left += (Unrepaired(f, f.place, ()) for f in stuck if (f.code, f.place) not in listed)
    left.sort(key=lambda each: each.place.offset)
    return replace(repaired, verdict_before=before.verdict, verdict=after.verdict, unrepaired=left)
