"""One way from the input to the output: schedule, cure, repair, build, check and validate."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from typing import NamedTuple

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.progress import Progress
from irkit.diagnostics.words import count, listed
from irkit.execute.checking import check
from irkit.execute.records import Check
from irkit.execute.threads import Launch
from irkit.recipes import build
from irkit.recipes.cost import cost_of, launches_in
from irkit.recipes.cures import apply_cures
from irkit.recipes.draft import ScheduleDraft, interpreter_flags
from irkit.recipes.folder import BUILD, INPUT, KERNEL, SCHEDULE
from irkit.recipes.records import Recipe, RecipeStep
from irkit.recipes.repairs import Repairs, losses_of, repair
from irkit.repair.search import Explain
from irkit.syntax.module import Module
from irkit.targets import target_of
from irkit.targets.common.recipes.route import Command, NoWayError, Route, Way
from irkit.targets.common.recipes.schedule import script_of
from irkit.targets.common.records import Report
from irkit.toolchain.tools import MissingToolError, Toolchain, ToolError

PHASES = ("Scheduling", "Repairing", "Trimming the schedule", "Building and checking", "Validating")


class Request(NamedTuple):
    """The `original` is in the toolchain's folder too."""

    original: Module
    route: Route
    allowed: Sequence[str]
    toolchain: Toolchain
    explain: Explain


def _cautions(report: Report, route: Route) -> Iterable[str]:
    """One sentence for each kind of note that the user of the kernel should hear."""
    notes = (f for f in reversed(report.findings) if f.kind == "note" and not f.ahead)
    return {
        note.code: f"On line {note.line} of {KERNEL}, {note.message}. {note.help}"
        for note in notes
        if note.code in route.cautions
    }.values()


class RecipeAttempt:
    def __init__(self, request: Request, progress: Progress) -> None:
        self._request, self._progress = request, progress
        self._route, self._toolchain = request.route, request.toolchain
        settings = request.route.settings
        self._target = target_of(settings)
        self._output = self._target.backends[settings.backend or ""]
        self._for = f"target {settings.target}, backend {settings.backend}"
        self._draft = ScheduleDraft(request.original, request.toolchain)
        self._later_steps: list[RecipeStep] = []
        self._confirmed: list[str] = []
        self._unconfirmed: list[str] = []
        self._obstacle: IrkitError | None = None
        self.phase, self.scheduled = 0, ""

    @property
    def steps(self) -> list[RecipeStep]:
        """As far as it has come."""
        return [*self._draft.records(), *self._later_steps]

    def _enter(self, phase: str) -> None:
        self.phase = PHASES.index(phase)
        self._progress.announce(phase, self.phase)

    def run(self, way: Way, dead_ends: Collection[str]) -> Recipe:
        """`dead_ends` is what other ways had `scheduled`. Raises NoWayError."""
        draft, request = self._draft, self._request
        self._enter("Scheduling")
        self._route.plan(draft, way)
        apply_cures(draft, request.explain)
        self.scheduled = draft.text
        if self.scheduled in dead_ends:
            raise NoWayError("it gives the same IR as a way that failed")
        self._enter("Repairing")
        repairs = repair(draft.module, self._route, request.allowed, request.explain)
        self._later_steps += filter(None, [repairs.step])
        self._enter("Trimming the schedule")
        draft.prune()
        self._enter("Building and checking")
        return self._confirm(repairs)

    def _confirm(self, repairs: Repairs) -> Recipe:
        route, toolchain, kernel = self._route, self._toolchain, repairs.kernel
        original = self._request.original
        reason = "" if repairs.command else f"The result is {KERNEL}."
        apply = Command("Apply the schedule", reason, "mlir-opt", interpreter_flags(original.root))
        to_kernel = [apply, *filter(None, [repairs.command])]
        onward = route.commands(kernel.root, repairs.report)
        possible = list(takewhile(lambda each: toolchain.find(each.tool), onward))
        files = self._files([*to_kernel, *onward], kernel)
        outputs = self._build_and_check(to_kernel, possible, files[SCHEDULE], kernel)
        output, spills = "", route.spilled_tiles(outputs)
        if skipped := onward[len(possible) :]:
            self._obstacle = toolchain.missing(skipped[0].tool)
            titles = listed(f'"{each.title}"' for each in skipped)
            self._unconfirmed.append(f"{titles} did not run, so no {self._output} was seen.")
        else:
            self._enter("Validating")
            output = outputs[-1]
            self._find_instructions(output)
            spills = self._validate(output) if route.validator else spills
        losses = dict.fromkeys(f"You allowed this: {e.message}." for e in losses_of(repairs.report))
        return Recipe(
            original,
            route.settings,
            "unconfirmed" if self._obstacle else "built",
            self.steps,
            self._obstacle,
            files,
            output,
            route.instruction,
            cost_of(outputs, route, spills),
            launches_in(kernel.root),
            self._confirmed,
            self._unconfirmed,
            [*self._draft.remarks, *losses, *_cautions(repairs.report, route)],
        )

    def _files(self, commands: Sequence[Command], kernel: Module) -> dict[str, str]:
        about_schedule = (
            f"Takes {INPUT} to the vector IR that converts to matrix ops ({self._for}). "
            f"Tried with LLVM {self._toolchain.version}."
        )
        about_build = f"Builds {INPUT}, and prints the {self._output} ({self._for})."
        return {
            INPUT: str(self._request.original),
            SCHEDULE: script_of(self._draft.steps, about_schedule),
            KERNEL: str(kernel),
            BUILD: build.script_of(commands, about_build, self._toolchain),
        }

    def _build_and_check(
        self, to_kernel: list[Command], onward: list[Command], schedule: str, kernel: Module
    ) -> list[str]:
        """Gives the kernel's text, and what each of `onward` prints."""
        commands = [*to_kernel, *onward]
        (self._toolchain.folder / SCHEDULE).write_text(schedule, "utf-8")
        with ThreadPoolExecutor(1) as pool:
            building = pool.submit(build.run, commands, self._toolchain)
            checked = self._check(kernel)
            outputs, fault = building.result()
        texts = outputs[len(to_kernel) - 1 :]
        self._later_steps += [
            RecipeStep("command", each.title, each.reason, build.spelled(each), before, after)
            for each, before, after in zip(onward, texts, texts[1:], strict=False)
        ]
        if checked.difference:
            raise NoWayError(f"the kernel differs from the input: {checked.reason}")
        if fault:
            failing = commands[len(outputs)]
            raise NoWayError(f'at the step "{failing.title}", {failing.tool} {fault}')
        if texts[0].strip() != str(kernel).strip():
            raise NoWayError("the build gives another kernel than the one that was checked")
        if checked.equal:
            inputs = count(sum(trial.outcome != "skipped" for trial in checked.trials), "input")
            self._confirmed.append(f"{KERNEL} computes what the input does, on {inputs}.")
        else:
            self._obstacle = IrkitError(f"{KERNEL} could not be checked: {checked.reason}")
            self._unconfirmed.append(f"{KERNEL} was not compared with the input.")
        return texts

    def _check(self, kernel: Module) -> Check:
        return check(
            self._request.original, kernel, Launch(None, self._target.hardware.subgroup_size)
        )

    def _find_instructions(self, output: str) -> None:
        if not (found := len(self._route.instruction.findall(output))):
            raise NoWayError(
                f"the build succeeds, but its {self._output} has no matrix instruction"
            )
        instructions = count(found, "matrix instruction")
        self._confirmed.append(f"{BUILD} ran, and its {self._output} has {instructions}.")

    def _validate(self, output: str) -> int | None:
        """Gives the spills, if the validator counts them."""
        try:
            spills = self._route.validate(output, self._toolchain)
        except MissingToolError as error:
            why = f"{error.message}. {error.help}"
            self._unconfirmed.append(f"The {self._output} was not validated, since {why}")
            return None
        except ToolError as error:
            raise NoWayError(f"on the {self._output}, {error.message}") from None
        self._confirmed.append(f"`{self._route.validator}` accepts the {self._output}.")
        return spills
