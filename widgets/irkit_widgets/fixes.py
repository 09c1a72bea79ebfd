"""The "Apply fix" buttons, and what they leave on the Explain tab."""

from __future__ import annotations

from irkit import api
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.render.repairs import headline, left_title, notes_of, title_of, why_left
from irkit.render.summary import findings_to_show
from irkit.targets import TARGETS
from irkit_widgets import messages
from irkit_widgets.bench import Bench
from irkit_widgets.controls import with_controls
from irkit_widgets.diffs import diff_view
from irkit_widgets.history import LastFix

_MOST_LISTED = 12


def has_repair(finding: Finding, target: str) -> bool:
    """Whether some repair answers its code. Only trying tells whether that one applies."""
    known = TARGETS[target]
    if finding.ahead or (finding.kind == "note" and finding.code not in known.repaired_notes):
        return False
    return any(finding.code in repair.answers for repair in known.repairs())


def _shown(bench: Bench) -> LastFix | None:
    """What a fix says of the verdict holds only for the pickers that it was made with."""
    last = bench.state.fix
    return last if last and last.before.settings == bench.state.settings else None


def last_fix(bench: Bench) -> messages.FixView | None:
    if (last := _shown(bench)) is None:
        return None
    repaired = last.repaired
    done = [f"{title_of(each)}. {each.summary}" for each in repaired.fixes]
    left = [f"{left_title(each)}: {' '.join(why_left(each))}" for each in repaired.unrepaired]
    lines = [*done[:_MOST_LISTED], *left[:_MOST_LISTED]]
    notes = [text for label, text in notes_of(repaired) if label != "offer"]
    offers = {
        offer.name: (offer.name, offer.condition, offer.argument) for offer in repaired.offers
    }
    title, detail = headline(repaired)
    if repaired.backend != bench.report.backend:
        title += f", for backend {repaired.backend}"
    elif repaired.verdict != bench.report.verdict:
        title += ", for the pass without its options"
    return {
        "headline": (title, detail),
        "lines": list(map(with_controls, lines)),
        "notes": list(map(with_controls, notes)),
        "offers": list(offers.values()),
        "takes_warps": bool(last.request["warps"]) or "--warps" in " ".join([*lines, *notes]),
        "diff": diff_view(repaired.diff) if repaired.fixes else None,
        "asked": last.request,
    }


def fix(
    bench: Bench, number: int | None, allow: list[str], warps: int | None, again: bool = False
) -> messages.Done:
    """Repair the finding `number`, or all. `again` repeats the last fix, in its place."""
    if error := bench.state.error:
        raise IrkitError("nothing is fixed while the text has an error", help=error.message)
    last = _shown(bench) if again else None
    before = last.before if last else bench.state
    report, finding = bench.report, last.finding if last else None
    if number is not None:
        finding = findings_to_show(report)[number]
    backend = report.backend or (finding.backend if finding else None)
    repaired = api.fix(
        before.module,
        report.target,
        backend,
        chip=before.settings.chip,
        allow=allow,
        warps=warps,
        finding=finding,
    )
    bench.repair(LastFix(repaired, {"allow": allow, "warps": warps}, finding, before))
    return {}


def undo_fix(bench: Bench) -> messages.Done:
    """Other actions may have come since the fix, such as a step or a change of target and back."""
    if (last := _shown(bench)) is None:
        return {}
    undos = bench.history.undos
    if undos and undos[-1].state is last.before and undos[-1].label == "fix":
        bench.undo()
    else:
        bench.revert(last.before)
    return {}
