"""Tries a target's ways to the matrix instruction, until one builds and computes the same."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.progress import Progress
from irkit.diagnostics.words import count, listed
from irkit.execute.checking import check
from irkit.execute.records import Check
from irkit.execute.threads import Launch
from irkit.reading import parse
from irkit.recipes import build
from irkit.recipes.cost import cost_of, launches_in
from irkit.recipes.cures import apply_cures
from irkit.recipes.draft import ScheduleDraft, interpreter_flags
from irkit.recipes.folder import BUILD, INPUT, KERNEL, SCHEDULE
from irkit.recipes.records import Recipe, RecipeStep
from irkit.recipes.repairs import repair
from irkit.repair.search import Explain
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.targets import TARGETS, target_of
from irkit.targets.common.recipes.route import Command, NoWayError, Route, Tile, Way
from irkit.targets.common.recipes.schedule import script_of
from irkit.targets.common.records import Report
from irkit.toolchain.tools import MissingToolError, Toolchain, ToolError

_PHASES = (
    "Scheduling",
    "Repairing",
    "Trimming the schedule",
    "Building and checking",
    "Validating",
)
_LARGEST_TILE = 256


def _tile_of(tile: Sequence[int] | None) -> Tile | None:
    match tile:
        case None:
            return None
        case [int(m), int(n), int(k)] if all(0 < size <= _LARGEST_TILE for size in (m, n, k)):
            return m, n, k
    raise IrkitError(f"a tile is m, n and k, each from 1 to {_LARGEST_TILE}, not {tile!r:.80}")


def _settled(module: Module, settings: Settings) -> Settings:
    """The flags choose the backend and the chip, or else the file, or else the target's first."""
    target = target_of(settings)
    if not target.backends:
        having = listed(each.name for each in TARGETS.values() if each.backends)
        raise IrkitError(f"target {settings.target} has no recipes", help=f"{having} have them")
    settings = target.settled(module.root, settings)
    return replace(settings, backend=settings.backend or next(iter(target.backends)))


def find_recipe(
    module: Module,
    settings: Settings,
    tile: Sequence[int] | None,
    mlir_opt: str | None,
    explain: Callable[[Module, Settings], Report],
) -> Recipe:
    settings = _settled(module, settings)
    route = target_of(settings).route(settings, _tile_of(tile))
    start = Recipe(module, settings, "stuck", [])

    def explain_here(each: Module) -> Report:
        return explain(each, settings)

    with TemporaryDirectory() as folder, Progress(_PHASES[0], len(_PHASES)) as progress:
        toolchain = Toolchain(mlir_opt, Path(folder))
        Path(folder, INPUT).write_text(str(module), "utf-8", "replace")
        failed: list[_Attempt] = []
        for way in route.ways:
            attempt = _Attempt(start, route, toolchain, progress, explain_here)
            try:
                return attempt.run(way, failed)
            except NoWayError as error:
                attempt.obstacle = error
                failed.append(attempt)
        furthest = max(failed, key=lambda attempt: attempt.phase)
        return replace(start, steps=furthest.steps, obstacle=furthest.obstacle)


class _Attempt:
    """One way, from the input to the checked output."""

    def __init__(
        self,
        start: Recipe,
        route: Route,
        toolchain: Toolchain,
        progress: Progress,
        explain: Explain,
    ) -> None:
        self._start, self._route, self._toolchain = start, route, toolchain
        self._progress, self._explain = progress, explain
        self._output = target_of(start.settings).backends[start.settings.backend or ""]
        self._draft = ScheduleDraft(start.original, toolchain)
        self._later_steps: list[RecipeStep] = []
        self.phase, self.scheduled = 0, ""
        self.obstacle: IrkitError | None = None

    @property
    def steps(self) -> list[RecipeStep]:
        return [*self._draft.records(), *self._later_steps]

    def _enter(self, phase: int) -> None:
        self.phase = phase
        self._progress.announce(_PHASES[phase], phase)

    def run(self, way: Way, failed: Sequence["_Attempt"]) -> Recipe:
        """Raises NoWayError."""
        draft, start = self._draft, self._start
        self._enter(0)
        self._route.plan(draft, way)
        apply_cures(draft, self._explain)
        self.scheduled = draft.text
        if any(self.scheduled == each.scheduled for each in failed):
            raise NoWayError("it gives the same IR as a way that failed")
        self._enter(1)
        kernel, report, repairs, fix = repair(draft.module, self._route, self._explain)
        self._later_steps += repairs
        self._enter(2)
        draft.prune()
        self._enter(3)
        reason = f"The result is {KERNEL}." if not fix else ""
        flags = interpreter_flags(start.original.root)
        first = [Command("Apply the schedule", reason, "mlir-opt", flags), *fix]
        recipe = self._build(first, self._route.commands(kernel.root, report), kernel)
        remarks = [*draft.remarks, *_setbacks(way, failed), *recipe.remarks]
        return replace(recipe, steps=self.steps, remarks=remarks)

    def _build(self, first: list[Command], later: list[Command], kernel: Module) -> Recipe:
        start, toolchain, commands = self._start, self._toolchain, [*first, *later]
        target = f"target {start.settings.target}, backend {start.settings.backend}"
        heading = (
            f"Takes {INPUT} to the vector IR that converts to matrix ops ({target}). "
            f"Tried with LLVM {toolchain.version}."
        )
        schedule = script_of(self._draft.steps, heading)
        (toolchain.folder / SCHEDULE).write_text(schedule, "utf-8")
        heading = f"Builds {INPUT}, and prints the {self._output} ({target})."
        possible = next((n for n, c in enumerate(later) if not toolchain.find(c.tool)), len(later))
        with ThreadPoolExecutor(1) as pool:
            building = pool.submit(build.run, [*first, *later[:possible]], heading, toolchain)
            checked = self._check(kernel)
            outputs, fault = building.result()
        texts = outputs[len(first) - 1 :]
        self._later_steps += [
            RecipeStep("command", each.title, each.reason, build.spelled(each), before, after)
            for each, before, after in zip(later, texts, texts[1:], strict=False)
        ]
        if fault:
            failing = commands[len(outputs)]
            raise NoWayError(f'at the step "{failing.title}", {failing.tool} {fault}')
        if texts[0].strip() != str(kernel).strip():
            raise NoWayError("the build does not give the same kernel on each run")
        if checked.difference:
            raise NoWayError(f"the kernel differs from the input: {checked.reason}")
        files = {
            INPUT: str(start.original),
            SCHEDULE: schedule,
            KERNEL: str(kernel),
            BUILD: build.script_of(commands, heading, toolchain),
        }
        recipe = replace(start, verdict="built", files=files, launches=launches_in(kernel.root))
        recipe = _with_check(recipe, checked)
        spills = self._route.spilled_tiles(texts)
        if possible < len(later):
            left = listed(f'"{each.title}"' for each in later[possible:])
            unconfirmed = [*recipe.unconfirmed, f"The steps {left} were not run."]
            missing = toolchain.missing(later[possible].tool)
            recipe = replace(
                recipe, verdict="unconfirmed", obstacle=missing, unconfirmed=unconfirmed
            )
        else:
            recipe, spills = self._validate(recipe, texts[-1], spills)
        converted = next((text for text in texts if any(op in text for op in self._route.products)), "")
        converted = parse(converted, "<after the conversion>").root
        return replace(recipe, cost=cost_of(converted, self._route, spills))

    def _check(self, kernel: Module) -> Check:
        lanes = target_of(self._start.settings).hardware.subgroup_size
        return check(self._start.original, kernel, Launch(None, lanes))

    def _validate(
        self, recipe: Recipe, output: str, spills: int | None
    ) -> tuple[Recipe, int | None]:
        self._enter(4)
        route = self._route
        recipe = replace(recipe, output=output, instruction=route.instruction)
        if not (found := len(recipe.instruction_lines)):
            raise NoWayError(
                f"the build succeeds, but the {self._output} has no matrix instruction"
            )
        confirmed = [
            f"{BUILD} ran, and its {self._output} has {count(found, 'matrix instruction')}."
        ]
        confirmed += recipe.confirmed
        unconfirmed = list(recipe.unconfirmed)
        if route.validator:
            try:
                spills = route.validate(output, self._toolchain)
                confirmed.append(f"`{route.validator}` accepts the {self._output}.")
            except MissingToolError as error:
                unconfirmed.append(
                    f"The {self._output} is not validated: {error.message}. {error.help}"
                )
            except ToolError as error:
                raise NoWayError(f"on the {self._output}, {error.message}") from None
        return replace(recipe, confirmed=confirmed, unconfirmed=unconfirmed), spills


def _with_check(recipe: Recipe, checked: Check) -> Recipe:
    if not checked.equal:
        obstacle = IrkitError(f"{KERNEL} could not be checked against the input: {checked.reason}")
        unconfirmed = [f"That {KERNEL} computes what the input does."]
        return replace(recipe, verdict="unconfirmed", obstacle=obstacle, unconfirmed=unconfirmed)
    inputs = count(sum(trial.outcome != "skipped" for trial in checked.trials), "input")
    return replace(recipe, confirmed=[f"{KERNEL} computes what the input does, on {inputs}."])


def _setbacks(way: Way, failed: Sequence[_Attempt]) -> Iterator[str]:
    if failed and failed[0].obstacle:
        yield f"{way.remark} That is because the usual way failed: {failed[0].obstacle.message}."
