"""What NVVM's `wmma` instructions, and the lowering to them, cannot do."""

from collections.abc import Iterator, Sequence

from irkit.analysis.indices import IndexAnalysis
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import listed
from irkit.dialects.constants import float_of, splat_of
from irkit.dialects.gpu.types import FragmentType
from irkit.ir.core import Operation, Value
from irkit.ir.structure import function_of, scope_of
from irkit.ir.types import F32, F64, FloatType, width_of
from irkit.targets.common.downstream import BackendContext
from irkit.targets.common.hardware import Shapes
from irkit.targets.mma.backends import codes
from irkit.targets.mma.backends.chips import check_kernels
from irkit.targets.mma.backends.commands import Commands
from irkit.targets.mma.backends.fragments import (
    COMPUTE,
    ELEMENTWISE,
    FILL,
    LOAD,
    NVVM_KINDS,
    SPIRV_LACKS,
    STORE,
    kind_of,
    mixed_roles,
    moved_by,
    type_of,
)
from irkit.targets.mma.backends.memory import outside_isa, wmma_faults
from irkit.targets.mma.hardware import USUAL_CHIP, WMMA, generation, hardware_of

_F16 = FloatType("f16")
# What an older chip lacks has a code of its own.
_SHAPES = hardware_of(WMMA, USUAL_CHIP).shapes
_REFUSED = "so the lowering fails"


def check(context: BackendContext, commands: Commands, converted: Sequence[Operation]) -> None:
    _check_sizes(context, commands, converted)
    analysis = IndexAnalysis()
    for op in converted:
        if op.is_a(ELEMENTWISE, FILL) and (reason := _arithmetic(op, context.origin(op))):
            late = reason.code is codes.NVVM_F16_MIN_MAX
            context.add(op, reason, commands.to_ptx(op) if late else commands.to_nvvm(op))
        if op.is_a(LOAD, STORE):
            faults = list(wmma_faults(op, analysis, context.blocks_of(op)))
            for reason in faults:
                # What is wrong with a buffer is wrong at each transfer.
                buffer = None if reason.code is codes.NVVM_TILE_ADDRESS else op.operand("base")
                context.add(op, reason, commands.to_ptx(op), buffer)
            if not faults and context.is_chosen("nvvm", op) and (reason := outside_isa(op)):
                context.add(op, reason, None, op.operand("base"))
        if op.is_a(COMPUTE):
            _check_factors(context, commands, op)
    check_kernels(context, commands, converted, WMMA)


def _check_factors(context: BackendContext, commands: Commands, product: Operation) -> None:
    if type_of(product.operands[0]).element == F32:
        message = (
            "on NVVM the factors are cut to tf32, which has 10 bits of mantissa where f32 has 23: "
            "2049.0 counts as 2048.0"
        )
        context.add(product, Reason(codes.TF32_PRECISION, message), None, scope_of(product))
    # The PTX ISA, under `wmma.mma`, asks for the layouts of the loads. From sm_75 on, ptxas makes
    # the same machine code for each layout, so only the chips before that tell them apart.
    for factor, name in zip(product.operands, ("a_transpose", "b_transpose"), strict=False):
        load = factor.defined_by(LOAD)
        if load and ("transpose" in load.attrs) != (name in product.attrs):
            chip = commands.chip_of(product)
            message = "this is loaded by columns, but mlir-opt multiplies it as if loaded by rows"
            if 70 <= generation(chip) < 75:
                reason = Reason(codes.NVVM_LOAD_LAYOUT, f"{message}, which {chip} tells apart")
                context.add(load, reason, commands.to_ptx(load))
            elif context.is_chosen("nvvm", load):
                message += "; the PTX ISA forbids that, though it is harmless from sm_75 on"
                context.note(load, Reason(codes.NVVM_OUTSIDE_ISA, message))


def _size(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def missing_instruction(
    name: str, table: Shapes, elements: Sequence[str], shape: tuple[int, int, int]
) -> Reason | None:
    """Why no instruction multiplies the element types `elements` (A, B, C) in this m x n x k."""
    a, b, c = elements
    if a != b or (a, c) not in table:
        known = listed((f"{x} into {y}" for x, y in table), most=len(table))
        message = f"NVVM's `{name}` cannot multiply {a} by {b} into {c}, only {known}"
        return Reason(codes.NVVM_ELEMENT_TYPES, message)
    if shape in table[a, c]:
        return None
    sizes = listed(map(_size, table[a, c]), "or")
    what = "f32 (as tf32)" if a == "f32" else a
    message = f"this is {_size(shape)} (m x n x k), but for {what} NVVM's `{name}` is {sizes}"
    return Reason(codes.NVVM_SHAPE, message, f"Tile it to {sizes}.")


def _before_extension(fragment: Value) -> FragmentType:
    """An `extf` has a finding of its own, and once it is folded the narrow type is what counts."""
    op = fragment.defined_by(ELEMENTWISE)
    return type_of(op.operands[0] if op and kind_of(op) == "extf" else fragment)


def _product(op: Operation) -> Iterator[Reason]:
    a, b, c = (*map(_before_extension, op.operands[:2]), type_of(op.operands[2]))
    elements = [str(type.element) for type in (a, b, c)]
    if {*elements[:2]} == {"si8", "ui8"}:
        message = f"NVVM cannot multiply {a.element} by {b.element}, though SPIR-V accepts it"
        yield Reason(codes.NVVM_MIXED_SIGNEDNESS, message)
        elements[1] = elements[0]
    (m, n), k = c.shape, a.shape[1]
    if reason := missing_instruction("wmma", _SHAPES, elements, (m, n, k)):
        yield reason


def _tile_shapes(type: FragmentType) -> list[tuple[int, int]]:
    shapes = (
        {"AOp": (m, k), "BOp": (k, n), "COp": (m, n)}[type.role]
        for (operand, accumulator), sizes in _SHAPES.items()
        if str(type.element) == (accumulator if type.role == "COp" else operand)
        for m, n, k in sizes
    )
    return list(dict.fromkeys(shapes))


def _check_sizes(
    context: BackendContext, commands: Commands, converted: Sequence[Operation]
) -> None:
    """A product speaks for the transfers of its operands."""
    spoken_for = set()
    for op in converted:
        for reason in _product(op) if op.is_a(COMPUTE) else ():
            types = [*(value.type for value in op.operands), *map(_before_extension, op.operands)]
            spoken_for |= {(function_of(op), type) for type in types}
            context.add(op, reason, commands.to_nvvm(op), (function_of(op), reason.message))
    for op in converted:
        if op.is_a(LOAD, STORE) and (function_of(op), type := moved_by(op)) not in spoken_for:
            shapes = _tile_shapes(type)
            if type.shape not in shapes:
                sizes = listed(map(_size, shapes), "or")
                message = f"NVVM cannot move a {type}: " + (
                    f"in that role and type a tile is {sizes}" if shapes else "the role excludes it"
                )
                code = codes.NVVM_SHAPE if shapes else codes.NVVM_ELEMENT_TYPES
                cause = (function_of(op), type)
                context.add(op, Reason(code, message), commands.to_nvvm(op), cause)
            elif width_of(type.element) == 8 and 8 in type.shape:
                message = (
                    f"a {type} fits one register a lane, and mlir-opt crashes when it translates "
                    "such a load; this is an upstream bug, not a fault of your IR"
                )
                reason = Reason(codes.NVVM_NARROW_BYTE_TILE, message)
                context.add(op, reason, commands.to_ptx(op), (function_of(op), type))


def _instead_of(op: Operation) -> str:
    kind = kind_of(op)
    if kind == "subf":
        fill = op.operands[1].defined_by(FILL)
        if fill and (bits := splat_of(fill.operands[0])) is not None:
            negated = -float_of(bits, fill.operands[0].type)
            return f"Add the negated constant instead: `arith.addf` with a splat of {negated!r}."
        return "Write x - y as x + y * -1.0, which is exact."
    if kind == "negatef":
        return "Multiply by a splat of -1.0 instead."
    if kind == "extf" and type_of(op.result).role != "COp":
        return (
            "Give the contract the narrow operands: it extends them itself. `--fold-ext` does "
            "that in a `func.func` at the top level."
        )
    return "Let the contract accumulate in the wide type." if kind == "extf" else ""


def _registers(type: FragmentType) -> int:
    """How many values a lane holds of a floating-point fragment."""
    if type.element == F64:
        return 2 if type.role == "COp" else 1
    return 8 if (type.role == "COp") == (type.element == F32) else 4


def _arithmetic(op: Operation, origin: Operation) -> Reason | None:
    type = type_of(op.result)
    kind = kind_of(op) if op.is_a(ELEMENTWISE) else ""
    if kind and kind not in NVVM_KINDS:
        neither = kind in SPIRV_LACKS
        where = (
            "works neither for NVVM nor for SPIR-V" if neither else "works for SPIR-V but not NVVM"
        )
        message = (
            f"`{kind}` on fragments {where}: NVVM has only {listed(NVVM_KINDS)}, and mlir-opt "
            "crashes on the others"
        )
        return Reason(codes.NVVM_ELEMENTWISE_KIND, message, _instead_of(op))
    types = [type, *(map(type_of, op.operands) if kind else ())]
    if any(each.element == F32 and each.role != "COp" for each in types):
        message = (
            "NVVM holds an f32 operand of a contract as tf32, in integer registers, where "
            f"`{origin.name}` has no meaning, {_REFUSED}"
        )
        return Reason(codes.NVVM_TF32_OPERAND, message)
    mixed = kind and mixed_roles(op)
    if mixed and _registers(type) > min(map(_registers, types)):
        message = f"{mixed}, which differ in size in NVVM, so mlir-opt crashes"
        return Reason(codes.NVVM_MIXED_ROLES, message)
    if kind in ("maxf", "minf") and type.element == _F16:
        message = (
            f"`{kind}` on f16 fragments lowers to an invalid constant in NVVM: "
            "an upstream bug, not a fault of your IR"
        )
        return Reason(codes.NVVM_F16_MIN_MAX, message)
    if mixed and not op.operands[1].defined_by(FILL):
        message = f"{mixed}; it compiles, but PTX does not promise that their elements line up"
        return Reason(codes.NVVM_LAYOUTS_UNRELATED, message)
    return None
