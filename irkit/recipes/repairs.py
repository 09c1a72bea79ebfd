"""`irkit fix` as a step of a recipe, for what no upstream step does."""

from collections.abc import Sequence
from typing import NamedTuple

from irkit.diagnostics.words import listed
from irkit.recipes.build import IRKIT, spelled
from irkit.recipes.folder import KERNEL
from irkit.recipes.records import RecipeStep
from irkit.repair.outcome import all_repairs, request_of
from irkit.repair.records import Fix, Unrepaired
from irkit.repair.search import Explain, Search
from irkit.syntax.module import Module
from irkit.targets.common.records import Report
from irkit.targets.common.recipes.route import Command, NoWayError, Route

_NO_MATMUL = "A matmul has an m, an n and a k. `irkit explain` lists those that it finds."


class Repairs(NamedTuple):
    """The lists are empty if the kernel needs none."""

    kernel: Module
    report: Report
    steps: list[RecipeStep]
    commands: list[Command]


def _obstacle(left: Unrepaired) -> NoWayError:
    finding = left.finding
    why = f" No repair applies ({'; '.join(left.reasons)})." if left.reasons else ""
    return NoWayError(f"{finding.message} [{finding.code}]", finding.place, finding.help + why)


def _reason(fixes: Sequence[Fix], route: Route) -> str:
    """What upstream lacks, with the repairs that make up for each lack."""
    by_gap: dict[str, dict[str, None]] = {}
    for fix in fixes:
        gap = route.gaps.get(fix.name) or f"No upstream step removes `{fix.code}` here."
        if fix.condition:
            gap += f" It may be allowed, since {route.allowed[fix.name]}."
        by_gap.setdefault(gap, {})[f"`{fix.name}`"] = None
    return " ".join(f"{listed(names, most=99)}: {gap}" for gap, names in by_gap.items())


def repair(module: Module, route: Route, explain: Explain) -> Repairs:
    """Raises NoWayError unless every matmul converts afterwards. The recipe checks the result."""
    settings = route.settings
    search = Search(module, request_of(settings, None, route.allowed, ()), explain)
    left, report = search.run(), search.report
    if fault := next((each for each in left if each.finding.code not in route.mended), None):
        raise _obstacle(fault)
    if not report.matmuls:
        raise NoWayError("there is no matmul", help=_NO_MATMUL)
    if not report.builds:
        raise NoWayError(f"nothing is left for target {settings.target} to convert")
    if not (fixes := search.fixes):
        return Repairs(module, report, [], [])
    arguments = ["fix", "-", "--target", settings.target, "--backend", settings.backend or ""]
    arguments += ["--chip", settings.chip] if settings.chip else []
    if used := dict.fromkeys(fix.name for fix in fixes if fix.condition):
        arguments += ["--allow", ",".join(used)]
    if left:  # or else it would hold back repairs that still leave a fault
        arguments += ["--only", ",".join(dict.fromkeys(fix.name for fix in fixes))]
    title, reason = "Repair what upstream cannot", _reason(fixes, route)
    status = " Its status is 1, for a fault that a later step mends." if left else ""
    why = f"{reason} The result is {KERNEL}.{status}"
    command = Command(title, why, IRKIT, tuple(arguments), status=int(bool(left)))
    step = RecipeStep("repair", title, reason, spelled(command), str(module), str(search.module))
    return Repairs(search.module, report, [step], [command])
