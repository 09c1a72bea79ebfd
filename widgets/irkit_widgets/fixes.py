"""The "Apply fix" buttons, and what they leave on the Explain tab."""

from __future__ import annotations

from irkit import api
from irkit.diagnostics.findings import Finding
from irkit.render.repairs import headline, left_title, notes_of, title_of, why_left
from irkit.render.summary import findings_to_show
from irkit.targets import TARGETS
from irkit_widgets import messages
from irkit_widgets.bench import Bench
from irkit_widgets.diffs import diff_view

_MOST_LISTED = 12


def has_repair(finding: Finding, target: str) -> bool:
    """Whether some repair answers its code. Only trying tells whether that one applies."""
    known = TARGETS[target].repairs()
    return not finding.ahead and any(finding.code in repair.answers for repair in known)


def last_fix(bench: Bench) -> messages.FixView | None:
    """The newest fix, for as long as the module is what that fix left."""
    if bench.fixed is None:
        return None
    repaired, asked = bench.fixed
    if (str(repaired.result), repaired.target) != (bench.report.input.text, bench.report.target):
        return None
    done = [f"{title_of(each)}. {each.summary}" for each in repaired.fixes]
    left = [f"{left_title(each)}: {' '.join(why_left(each))}" for each in repaired.unrepaired]
    offers = {offer.name: offer.condition for offer in repaired.offers if not offer.argument}
    return {
        "headline": headline(repaired),
        "lines": [*done[:_MOST_LISTED], *left[:_MOST_LISTED]],
        "notes": [text for label, text in notes_of(repaired) if label != "offer"],
        # One that takes a value has no button; the manual says how to give it.
        "offers": list(offers.items()),
        "diff": diff_view(repaired.diff) if repaired.fixes else None,
        "asked": asked,
    }


def fix(bench: Bench, number: int | None, allow: list[str], again: bool = False) -> messages.Done:
    """Repair the finding `number`, or all. `again` does so in place of the last fix."""
    if again and bench.fixed and bench.fixed[0].fixes:
        bench.undo_edit()
    module, target, backend = bench.asked.module, bench.report.target, bench.report.backend
    finding = None if number is None else findings_to_show(bench.report)[number]
    backend = backend or (finding.backend if finding else None)
    repaired = api.fix(module, target, backend, allow=allow, finding=finding)
    bench.fixed = repaired, {"number": number, "allow": allow}
    if repaired.fixes:
        bench.edit(str(repaired.result))
    else:
        bench.tell("subject")
    return {}
