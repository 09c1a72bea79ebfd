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
from irkit.targets.common.recipes.route import Command, NoWayError, Route


class Repairs(NamedTuple):
    """The lists are empty if the kernel needs none."""

    kernel: Module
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
    allowed = [name for name in route.allowed if name in all_repairs()]
    search = Search(module, request_of(settings, None, allowed, ()), explain)
    if left := search.run():
        raise _obstacle(left[0])
    if not (fixes := search.fixes):
        return Repairs(module, [], [])
    arguments = ["fix", "-", "--target", settings.target, "--backend", settings.backend or ""]
    if used := dict.fromkeys(fix.name for fix in fixes if fix.condition):
        arguments += ["--allow", ",".join(used)]
    title, reason = "Repair what upstream cannot", _reason(fixes, route)
    command = Command(title, f"{reason} The result is {KERNEL}.", IRKIT, tuple(arguments))
    step = RecipeStep("repair", title, reason, spelled(command), str(module), str(search.module))
    return Repairs(search.module, [step], [command])
