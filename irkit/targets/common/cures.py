"""A cure is what to change in the pipeline, where a repair is what to change in the IR."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from irkit.analysis.aliasing import allocation_of
from irkit.analysis.calls import Calls
from irkit.diagnostics.findings import Finding
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.attributes import String
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of, scope_of
from irkit.ir.types import MemRefType, StridedLayout, VectorType

STRUCTURED = "transform.structured."
VECTOR_PATTERNS = "transform.apply_patterns.vector."
BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map"
)


class CureStep(NamedTuple):
    """A pass, a transform op or an option, as mlir-opt 22 spells it."""

    name: str
    arguments: str = ""  # of a transform op

    def __str__(self) -> str:
        option, _, value = self.name.partition("=")
        spelled = f'{option}="{value}"' if " " in value else self.name
        return f"`{spelled}` with `{self.arguments}`" if self.arguments else f"`{spelled}`"


def in_order(steps: Iterable[CureStep]) -> str:
    return ", then ".join(map(str, steps))


class Cure(NamedTuple):
    """Steps that remove the findings with one of `codes`, at an op for which `applies` holds."""

    codes: tuple[str, ...]
    steps: tuple[CureStep, ...]
    help: str = "Run {} before this pass."
    applies: Callable[[Operation], bool] = lambda op: True
    # Whether all its findings in a function are symptoms of one missing step.
    is_one_cause: bool = False
    keeps_help: bool = False  # whether the finding's own help is still worth reading


def names_of(steps: Iterable[CureStep]) -> tuple[str, ...]:
    return tuple(step.name for step in steps)


def with_cure(finding: Finding, op: Operation, cures: Sequence[Cure]) -> Finding:
    """The first cure that fits is the cheapest, and goes to the front of the help."""
    for cure in cures:
        if finding.code in cure.codes and not finding.cure and cure.applies(op):
            help = cure.help.replace("{}", in_order(cure.steps))
            if cure.keeps_help:
                help += f" Or change the IR: {finding.help[:1].lower()}{finding.help[1:]}"
            return replace(finding, help=help, cure=names_of(cure.steps))
    return finding


def for_ops(*names: str) -> Callable[[Operation], bool]:
    return lambda op: op.is_a(*names)


def _has_default_layout(op: Operation) -> bool:
    """Whether it moves a tile of an argument to which bufferization gave unknown strides."""
    if not (transfer := Transfer.of(op)):
        return False
    buffer = allocation_of(transfer.base)
    layout = buffer.type.layout if isinstance(buffer.type, MemRefType) else None
    is_unknown = isinstance(layout, StridedLayout) and not any(layout.strides)
    return is_unknown and not buffer.op and bool(definer_of(buffer).symbol)


def _can_be_inlined(op: Operation) -> bool:
    """Whether `op` is or calls a private function, or stands in one, that only calls reach."""
    if not op.parent:
        return False
    function, root = op if op.is_a("func.func") else scope_of(op), [*op.ancestors()][-1]
    if op.is_a("func.call"):
        calls = _calls_in(root)
        return any(op in calls.to(callee) for callee in calls.made_by(function))
    vectors = (value for value in op.operands if isinstance(value.type, VectorType))
    is_at_the_edge = op.is_a("func.func", "func.return") or function in map(definer_of, vectors)
    is_private = function.attrs.get("sym_visibility") == String("private")
    return is_at_the_edge and is_private and bool(_calls_in(root).to(function))


@lru_cache(maxsize=1)  # a module may have thousands of findings
def _calls_in(root: Operation) -> Calls:
    return Calls(root)


def inlining(*codes: str) -> Cure:
    steps = CureStep("--inline"), CureStep("--symbol-dce")
    help = "Vectors cannot cross this call, so remove it with {}."
    return Cure(codes, steps, help, _can_be_inlined, is_one_cause=True)


NOT_BUFFERIZED = Cure(
    (
        "read-not-memref",
        "write-not-memref",
        "transfer-on-tensor",
        "lift-tensor",
        "column-read-tensor",
        "store-loop-tensor",
    ),
    (CureStep(BUFFERIZE),),
    "Bufferize before this pass, with {}.",
    is_one_cause=True,
)
IDENTITY_LAYOUTS = Cure(
    (
        "read-inner-stride",
        "write-inner-stride",
        "read-dynamic-stride",
        "write-dynamic-stride",
        "sme-inner-stride",
    ),
    (CureStep(BUFFERIZE),),
    "By default, bufferization gives arguments unknown strides. Bufferize with {} instead, which "
    "costs nothing if the callers pass whole buffers.",
    _has_default_layout,
    is_one_cause=True,
)
