"""What a lowering gives the rest of irkit."""

from __future__ import annotations

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from irkit.analysis.matmuls import Product, Stage
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.places import Source
from irkit.dialects.hardware import targets_named_by
from irkit.ir.clone import clone
from irkit.ir.core import Operation
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import Pick
from irkit.settings import Settings
from irkit.targets.common import codes
from irkit.targets.common.cures import Cure
from irkit.targets.common.hardware import Hardware
from irkit.targets.common.records import Report

if TYPE_CHECKING:
    from irkit.targets.common.layouts import LayoutAnalysis
    from irkit.targets.common.recipes.route import Route, Tile
    from irkit.targets.common.repairs.pattern import AnyRepair


# The ops that show what a pass has done. Other ops come and go with folds that decide nothing.
_WITNESSES = frozenset(
    f"{dialect}{name}"
    for dialect, names in {
        "gpu.subgroup_mma_": "load_matrix store_matrix constant_matrix compute elementwise",
        "nvgpu.": "ldmatrix mma.sync",
        "vector.": "contract outerproduct transfer_read transfer_write load store maskedload "
        "maskedstore",
        "func.": "call return",
    }.items()
    for name in names.split()
)


class Pass(NamedTuple):
    flag: str  # mlir-opt's, with its options: `name=option=value`
    apply: Callable[[Any], None]  # a method of the target's `Lowering`
    option: str = ""  # it runs only if the settings have this one
    remark: str = ""  # for `irkit opt --help`


class Lowering(ABC):
    """One run of some of a target's passes. Each pass is a method that edits the IR."""

    def __init__(
        self, target: Target, edit: Rewriter, settings: Settings, passes: Sequence[Pass]
    ) -> None:
        self.target, self.edit, self.settings, self.passes = target, edit, settings, passes
        self.start()

    def start(self) -> None:
        """Look at the IR as the user wrote it, before any pass runs."""
        return

    @abstractmethod
    def report(self) -> Report:
        """What the passes found, once all have run."""


class Comparison(NamedTuple):
    """Flags of a real mlir-opt, and the passes of irkit that must leave the same `witnesses`."""

    flags: tuple[str, ...]
    passes: Sequence[Pass]
    witnesses: frozenset[str] = _WITNESSES
    script: str = ""  # transform IR that the flags need, to follow the user's text
    stands_in: str = ""  # says so, if the flags only come near to what irkit runs


Predict = Callable[[Settings], Report]


@runtime_checkable
class FromLog(Protocol):
    """A source that is a dump of a pass log."""

    label: str
    taken: str  # which dump it is, and why that one

    def explained(self, root: Operation, settings: Settings, predict: Predict) -> Report:
        """What the log shows, and for the rest what `predict` says."""


def label_of(source: Source) -> str:
    """Its name on the command line."""
    return source.label if isinstance(source, FromLog) else source.name


class Target(ABC):
    """All that irkit knows of one lowering."""

    name: str
    hardware = Hardware()
    passes: Sequence[Pass]
    lowering: type[Lowering]
    backends: Mapping[str, str] = {}  # each later lowering, and where it leads
    # For pass logs: a part of the pass's name in any compiler, in lower case and without dashes,
    # and the ops that show in a dump's text that the pass still has work.
    logged_as: str
    key_ops: tuple[str, ...]
    converted_by = ""  # likewise the pass that makes the matrix ops, which may be a later one
    logged_signs = ""  # a pattern for what a log shows of this form of the pass, and of no other
    takes: Stage | None = None  # the stage of the matmuls that it makes matrix instructions of
    cures: Sequence[Cure] = ()
    has_repairs = False  # whether its folder has a module `repairs`
    repaired_notes: tuple[str, ...] = ()  # codes that `fix` answers, though the kernel is sound
    # Notes on a loss of precision, each with the names under which `--allow` accepts it.
    lossy_notes: Mapping[str, tuple[str, ...]] = {}
    fix_keeps_a_chain = False  # whether a function's repairs must leave it matrix work

    @abstractmethod
    def is_candidate(self, op: Operation) -> bool:
        """Whether `op` is a sign that the user may have meant this target."""

    def why_left_behind(self, product: Product) -> Reason | None:
        """What `product` lacks, as written. None if that is for the findings of the pass to say."""
        message = f"target {self.name} has no pass that makes matrix instructions of a matmul"
        return Reason(codes.NO_MATRIX_LOWERING, message)

    def layouts(self, written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
        """Read off the module as written, and the report and rewriter of a run on it."""
        found: LayoutAnalysis = self._in_folder("layouts:analyze_layouts")(written, report, edit)
        return found

    def repairs(self) -> Sequence[type[AnyRepair]]:
        """Within a tier, the first that matches is taken."""
        return self._in_folder("repairs:REPAIRS") if self.has_repairs else ()

    def route(self, settings: Settings, tile: Tile | None) -> Route:
        """The steps of a recipe. Only a target with `backends` has them."""
        found: Route = self._in_folder("recipe:ROUTE")(settings, tile)
        return found

    def _in_folder(self, name: str) -> Any:
        """Imported only now, since `explain` needs neither pictures nor repairs."""
        return pkgutil.resolve_name(f"{type(self).__module__}.{name}")

    def backend_for(self, chip: str) -> str:
        """Raises IrkitError unless one of the target's backends has that chip."""
        raise IrkitError(f"target {self.name} has no chips to choose from")

    def hardware_of(self, chip: str | None) -> Hardware:
        return self.hardware

    def settled(self, root: Operation, settings: Settings) -> Settings:
        """`settings`, with the backend and the chip that the file names where no flag does."""
        backend, chip = settings.backend, settings.chip
        if chip:
            return replace(settings, backend=backend or self.backend_for(chip))
        if not settings.looks_ahead or ".target" not in root.place.source.text:
            return settings
        named = [each for op in (root, *root.walk()) if op.regions for each in targets_named_by(op)]
        backends = {each.backend for each in named} & self.backends.keys()
        backend = backend or (backends.pop() if len(backends) == 1 else None)
        chips = {each.field("chip") for each in named if each.backend == backend}
        return replace(settings, backend=backend, chip=(len(chips) == 1 and chips.pop()) or None)

    def holds_matrix_work(self, roots: Sequence[Operation]) -> bool:
        """Whether a blocked chain with these roots is worth repairing."""
        return True

    @property
    def options(self) -> frozenset[str]:
        return frozenset(each.option for each in self.passes if each.option)

    def passes_for(self, settings: Settings) -> list[Pass]:
        return [each for each in self.passes if not each.option or each.option in settings.options]

    def comparisons(self, root: Operation, settings: Settings) -> list[Comparison]:
        """How `--verify` checks a module."""
        passes = self.passes_for(settings)
        return [Comparison(tuple(f"--{each.flag}" for each in passes), passes)]

    def convert(
        self, edit: Rewriter, settings: Settings, passes: Sequence[Pass] | None = None
    ) -> Report:
        """Run `passes`, or else those that `settings` choose, on the IR that `edit` holds."""
        passes = self.passes_for(settings) if passes is None else passes
        lowering = self.lowering(self, edit, self.settled(edit.root, settings), passes)
        for each in passes:
            each.apply(lowering)
        return lowering.report()

    def run(
        self, root: Operation, settings: Settings, picks: Sequence[Pick] = ()
    ) -> tuple[Report, Rewriter]:
        """Run the passes on a copy of `root`. The rewriter holds that copy and every step."""
        edit = Rewriter(clone(root), picks)
        return self.convert(edit, settings), edit

    def report(self, root: Operation, settings: Settings) -> Report:
        """Run the passes on `root` itself, and keep no step. Only the report means anything."""
        return self.convert(Rewriter(root, replayable=False), settings)
