"""What a lowering gives the rest of irkit."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from irkit.diagnostics.places import Source
from irkit.ir.clone import clone
from irkit.ir.core import Operation
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import Pick
from irkit.targets.common.records import Past, Report

if TYPE_CHECKING:
    from irkit.targets.common.layouts import Survey


class Options(NamedTuple):
    fold_ext: bool = False
    backend: str | None = None
    # False where only the IR and the pass's own faults are wanted, as in `irkit opt`.
    foresees: bool = True


Convert = Callable[[Rewriter, Options], Report]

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


class Trial(NamedTuple):
    """Flags of a real mlir-opt, and the run of irkit that must leave the same `witnesses`."""

    flags: tuple[str, ...]
    convert: Convert
    witnesses: frozenset[str] = _WITNESSES
    script: str = ""  # transform IR that the flags need, to follow the user's text
    stands_in: str = ""  # says so, if the flags only come near to what irkit runs


@runtime_checkable
class FromLog(Protocol):
    """A source that is a dump of a pass log."""

    label: str
    taken: str  # which dump it is, and why that one

    def past(self, report: Report, options: Options) -> Past: ...


def label_of(source: Source) -> str:
    """Its name on the command line."""
    return source.label if isinstance(source, FromLog) else source.name


@dataclass(frozen=True)
class Target:
    name: str
    convert: Convert
    passes: Mapping[str, Convert]  # by mlir-opt's flag, with its options: `name=option=value`
    # Whether an op is a sign that the user may have meant this target.
    is_candidate: Callable[[Operation], bool]
    # Reads layouts off the module as written, and the report and rewriter of a run on it.
    survey: Callable[[Operation, Report, Rewriter], Survey]
    # For pass logs: a part of the pass's name in any compiler, in lower case and without dashes,
    # and the ops that show in a dump's text that the pass still has work.
    logged_as: str
    key_ops: tuple[str, ...]
    backends: tuple[str, ...] = ()
    folds_extensions: bool = False
    # How `--verify` checks a module, if not by the first of `passes`.
    trials: Callable[[Operation], list[Trial]] | None = None

    def run(
        self, root: Operation, options: Options, picks: Sequence[Pick] = ()
    ) -> tuple[Report, Rewriter]:
        """Run the pass on a copy of `root`. The rewriter holds that copy and every step."""
        edit = Rewriter(clone(root), picks)
        return self.convert(edit, options), edit

    def report(self, root: Operation, options: Options) -> Report:
        """Run the pass on `root` itself, and keep no step. Only the report means anything then."""
        return self.convert(Rewriter(root, replayable=False), options)
