"""Where LLVM 16 and 19 are known to differ from 22. No other release was probed."""

from collections.abc import Callable
from typing import NamedTuple

from irkit.dialects.amdgpu import is_fat_buffer
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.masks import is_all_true, mask_around
from irkit.dialects.vector.transfers import READ, WRITE
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.types import F64, IntegerType, TensorType, VectorType, element_of
from irkit.settings import FOLD_EXT, Settings
from irkit.targets.common.transposes import EXTENSIONS
from irkit.targets.mma.roles import ELEMENTWISE
from irkit.toolchain.program import FOLLOWED

_BLOCKS, _INVALID, _CONVERTS = "leaves it alone", "emits invalid IR", "converts it"
_ERROR = "reports an error"
_Sign = Callable[[Operation], object]


class _Difference(NamedTuple):
    target: str
    situation: str
    shows_in: _Sign
    outcomes: dict[int, str]  # by release; one that does as 22 does is left out


def _on_vectors(op: Operation, *names: str) -> bool:
    return op.is_a(*names) and any(isinstance(value.type, VectorType) for value in op.operands)


def _extends(op: Operation) -> bool:
    return _on_vectors(op, *EXTENSIONS)


def _multiplies(op: Operation, element: Type) -> bool:
    return op.is_a(CONTRACT) and element_of(op.operands[0].type) == element


def _computes(op: Operation | None) -> bool:
    return op is not None and _on_vectors(op, *ELEMENTWISE) and not _extends(op)


def _computes_without_contract(op: Operation) -> bool:
    """Whether `op` starts a computation on what was read, and hands it to no contract."""
    sources = (READ, "arith.constant", "vector.broadcast")
    starts = _computes(op) and all(value.defined_by(*sources) for value in op.operands)
    return starts and not any(user.is_a(CONTRACT) for user in op.result.users)


def _takes_a_vector(op: Operation) -> bool:
    arguments = op.body.arguments if op.is_a("func.func", "gpu.func") and any(op.blocks()) else ()
    return any(isinstance(value.type, VectorType) for value in arguments)


_KNOWN = (
    _Difference(
        "mma",
        "elementwise ops without a contract",
        _computes_without_contract,
        {16: "leaves them alone", 19: "leaves them alone", 22: "converts them"},
    ),
    _Difference(
        "nvgpu",
        "a live scalar `arith.addi`",
        lambda op: op.is_a("arith.addi") and not _on_vectors(op, op.name),
        {16: "converts the rest", 19: "converts the rest", 22: _ERROR},
    ),
    _Difference("mma", "an extended operand", _extends, {16: _BLOCKS, 22: _CONVERTS}),
    _Difference("nvgpu", "an extended operand", _extends, {16: _BLOCKS, 22: _ERROR}),
    _Difference(
        "mma",
        "i8 without an extension",
        lambda op: _multiplies(op, IntegerType(8)),
        {16: _INVALID, 22: _BLOCKS},
    ),
    _Difference(
        "mma", "f64", lambda op: _multiplies(op, F64), {16: _INVALID, 19: _INVALID, 22: _CONVERTS}
    ),
    _Difference(
        "mma",
        "an elementwise op that feeds A",
        lambda op: op.is_a(CONTRACT) and _computes(op.operands[0].op),
        {16: _INVALID, 22: _CONVERTS},
    ),
    _Difference(
        "mma",
        "a broadcast from a vector",
        lambda op: _on_vectors(op, "vector.broadcast"),
        {16: _BLOCKS, 22: _INVALID},
    ),
    _Difference("mma", "a vector argument", _takes_a_vector, {16: "crashes", 22: "converts part"}),
    _Difference("nvgpu", "a vector argument", _takes_a_vector, {16: "crashes", 22: _ERROR}),
    _Difference(
        "nvgpu",
        "a transfer on a tensor",
        lambda op: op.is_a(READ, WRITE) and isinstance(op.operand("base").type, TensorType),
        {16: _INVALID, 22: _BLOCKS},
    ),
    _Difference(
        "mma",
        "an all-true constant mask",
        lambda op: op.is_a(READ, WRITE) and any(map(is_all_true, op.group("mask"))),
        {16: _BLOCKS, 22: _CONVERTS},
    ),
    _Difference(
        "mma",
        "a write in a `vector.mask`",
        lambda op: op.is_a(WRITE) and mask_around(op),
        {19: "exits with 0", 22: _INVALID},
    ),
    _Difference(
        "mma",
        "a `truncf` that undoes an `extf`",
        lambda op: op.is_a("arith.truncf") and op.operands[0].defined_by("arith.extf"),
        {16: _BLOCKS, 19: _BLOCKS, 22: _CONVERTS},
    ),
)


def known_gaps(root: Operation, settings: Settings, release: int) -> list[str]:
    """What the probed releases lack, if `release` is as old, that this run needs."""
    fat = any(is_fat_buffer(value.type) for op in root.walk() for value in op.operands)
    folds = FOLD_EXT in settings.options
    gaps = {
        "LLVM 16 has no pass that folds extensions; 19 and 22 do": folds and release < 19,
        "LLVM 16 and 19 cannot parse the address space of a fat buffer": fat and release < FOLLOWED,
    }
    return [gap for gap, applies in gaps.items() if applies]


def known_differences(root: Operation, target: str, release: int) -> list[str]:
    """What the probed releases nearest to `release` do differently with the ops in `root`."""
    if release >= FOLLOWED:
        return []
    nearest = [16] if release <= 16 else [16, 19] if release < 19 else [19]
    said = []
    for named, situation, shows_in, outcomes in _KNOWN:
        older = [f"LLVM {each} {outcomes[each]}" for each in nearest if each in outcomes]
        if older and named == target and (op := next(filter(shows_in, root.walk()), None)):
            now = f"{FOLLOWED} {outcomes[FOLLOWED]}"
            said.append(f"on {situation} (line {op.place.line}), {', '.join(older)}, and {now}")
    return said
