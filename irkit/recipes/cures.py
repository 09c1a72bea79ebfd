"""Explain the IR, take the first cure that helps, and explain again."""

from collections.abc import Iterator

from irkit.diagnostics.findings import Finding
from irkit.recipes.draft import ScheduleDraft
from irkit.recipes.repairs import faults_of
from irkit.repair.search import Explain
from irkit.targets.common.recipes.route import NoWayError
from irkit.targets.common.recipes.schedule import TransformStep, run_pass

_PATTERNS = "transform.apply_patterns."
_MOST_TRIES = 6


def _steps(finding: Finding) -> Iterator[TransformStep | None]:
    """None for a step that needs sizes or handles, which only a target's route can choose."""
    title, reason = f"Cure `{finding.code}`", f"Without it, {finding.message}."
    for name in finding.cure:
        flag, _, options = name.partition("=")
        if name.startswith(_PATTERNS):
            yield TransformStep(title, reason, patterns=((name.removeprefix(_PATTERNS), ""),))
        elif name.startswith("--"):
            pairs = (option.partition("=") for option in options.split())
            spelled = ", ".join(f'"{key}" = "{value or "true"}"' for key, _, value in pairs)
            yield TransformStep(title, reason, (run_pass(flag.removeprefix("--"), spelled),))
        else:
            yield None


def apply_cures(draft: ScheduleDraft, explain: Explain) -> None:
    """A cure stays in the schedule only if it leaves fewer faults."""
    faults, tried = faults_of(explain(draft.module)), set[tuple[str, ...]]()
    while len(tried) < _MOST_TRIES:
        curable = (each for each in faults if each.cure and all(_steps(each)))
        if not (finding := next((each for each in curable if each.cure not in tried), None)):
            return
        tried.add(finding.cure)
        length = len(draft.steps)
        draft.add(*filter(None, _steps(finding)))
        try:
            left = faults_of(explain(draft.module))
        except NoWayError:
            left = faults
        if len(left) < len(faults):
            faults = left
        else:
            draft.back_up_to(length)
