"""`irkit fix` as a step of a recipe, for what no upstream step does."""

from collections.abc import Sequence
from typing import NamedTuple

from irkit.diagnostics.findings import SOUND_VERDICTS, Finding
from irkit.diagnostics.words import listed
from irkit.recipes.build import IRKIT, spelled
from irkit.recipes.folder import KERNEL
from irkit.recipes.records import RecipeStep
from irkit.repair.outcome import request_of
from irkit.repair.records import Fix, Unrepaired
from irkit.repair.search import Explain, Search
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.targets import target_of
from irkit.targets.common.recipes.route import Command, NoWayError, Route
from irkit.targets.common.records import Report

_TITLE = "Repair what upstream cannot"


class Repairs(NamedTuple):
    """`step` and `command` are None if the kernel needs no repair."""

    kernel: Module
    report: Report
    step: RecipeStep | None = None
    command: Command | None = None


def faults_of(report: Report) -> list[Finding]:
    return [each for each in report.findings if each.verdict(report.backend) not in SOUND_VERDICTS]


def losses_of(report: Report) -> dict[Finding, tuple[str, ...]]:
    """The findings that say that precision is lost, each with the names that allow it."""
    lossy = target_of(Settings(report.target)).lossy_notes
    return {each: lossy[each.code] for each in report.findings if each.code in lossy}


def _require_sound(
    report: Report, route: Route, allowed: Sequence[str], left: Sequence[Unrepaired]
) -> None:
    if fault := next((f for f in faults_of(report) if f.code not in route.mended), None):
        reasons = (each.reasons for each in left if each.finding.code == fault.code)
        why = f" No repair applies ({'; '.join(own)})." if (own := next(reasons, ())) else ""
        raise NoWayError(f"{fault.message} [{fault.code}]", fault.place, fault.help + why)
    for loss, names in losses_of(report).items():
        if set(names).isdisjoint(allowed):
            help = f"If that is enough, add `--allow {names[0]}`."
            raise NoWayError(f"{loss.message} [{loss.code}]", loss.place, help)
    if not report.builds:
        raise NoWayError(f"there is nothing for target {report.target} to convert")


def _reason(fixes: Sequence[Fix], route: Route) -> str:
    """What upstream lacks, with the repairs that make up for each lack."""
    by_gap: dict[str, dict[str, None]] = {}
    for fix in fixes:
        gap = route.gaps.get(fix.name) or f"No upstream step removes `{fix.code}` here."
        if fix.condition and fix.name in route.allowed:
            gap += f" The recipe allows it, since {route.allowed[fix.name]}."
        by_gap.setdefault(gap, {})[f"`{fix.name}`"] = None
    return " ".join(f"{listed(names, most=99)}: {gap}" for gap, names in by_gap.items())


def repair(module: Module, route: Route, allowed: Sequence[str], explain: Explain) -> Repairs:
    """Raises NoWayError unless every matmul converts afterwards. The recipe checks the result."""
    settings, target = route.settings, target_of(route.settings)
    request = request_of(settings, None, [*route.allowed, *allowed], ())
    search = Search(module, request, lambda each: target.run(each.root, settings)[0])
    left = search.run()
    report, fixes = explain(search.module), search.fixes
    _require_sound(report, route, allowed, left)
    if not fixes:
        return Repairs(module, report)
    arguments = ["fix", "-", "--target", settings.target, "--backend", settings.backend or ""]
    arguments += ["--chip", settings.chip] if settings.chip else []
    needed = (fix.name for fix in fixes if fix.condition and fix.name in route.allowed)
    if names := dict.fromkeys([*needed, *allowed]):
        arguments += ["--allow", ",".join(names)]
    arguments.append("--no-check")  # the recipe checks more: this result against the input
    reason = _reason(fixes, route)
    comment = f"{reason} The result is {KERNEL}, which the recipe has checked against the input."
    if left:
        # Without `--only`, it would hold back repairs that still leave a fault.
        arguments += ["--only", ",".join(dict.fromkeys(fix.name for fix in fixes))]
        comment += " Its status is 1, for a fault that a later step mends."
    command = Command(_TITLE, comment, IRKIT, tuple(arguments), status=int(bool(left)))
    step = RecipeStep("repair", _TITLE, reason, spelled(command), str(module), str(search.module))
    return Repairs(search.module, report, step, command)
