"""The ops that already stand for a matrix instruction, of any vendor."""

import re
from functools import lru_cache

from irkit.analysis.matmuls.lanes import narrow_type
from irkit.analysis.matmuls.records import UNKNOWN_SHAPE, Product, Size
from irkit.dialects.gpu.types import FragmentType
from irkit.ir.attributes import integers
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of
from irkit.ir.types import I1, FloatType, IntegerType, VectorType, element_of, shape_of

_NAMES = (
    r"gpu\.subgroup_mma_compute",
    r"nvgpu\.(?:mma\.(?:sp\.)?sync|warpgroup\.mma)",
    r"nvvm\.(?:wmma\.mma|mma\.[\w.]+|wgmma\.mma_async|tcgen05\.mma(?!_smem)[\w.]*)",
    r"spirv\.\w+\.(?:CooperativeMatrixMulAdd|JointMatrixMad)",
    r"arm_sme\.(?:outerproduct|(?:intr\.)?\w*mop[as][\w.]*)",
    r"arm_(?:neon|sve)\.(?:intr\.)?\w+mmla",
    r"amdgpu\.(?:scaled_|sparse_)?(?:mfma|wmma)",
    r"rocdl\.(?:s?mfmac?|s?wmmac?)\.[\w.]+",
    r"(?:x86\.)?amx\.(?:tile_mul[fi]|tdp\w+)",
    r"xegpu\.dpas\w*",
    r"xevm\.mma\w*",
)
_INTRINSICS = (
    r"llvm\.nvvm\.(?:mma\.|wmma\.\w+\.mma\.|wgmma\.mma|tcgen05\.mma)",
    r"llvm\.amdgcn\.(?:s?mfmac?|s?wmmac?)\.",
    r"llvm\.aarch64\.(?:sme\.\w*mop[as]|(?:neon|sve)\.\w+mmla)",
    r"llvm\.x86\.tdp",
    # In inline assembly.
    r"\b[su]{1,2}mmla ",
    r"\b(?:w?mma\.(?:sp\.)?sync|wmma\.mma|wgmma\.mma_async|tcgen05\.mma|v_s?mfma|v_wmma)",
)
_CALLS = ("llvm.call", "llvm.call_intrinsic", "llvm.inline_asm")
_NAME, _INTRINSIC = (re.compile("|".join(each)) for each in (_NAMES, _INTRINSICS))
# Finds them in a text without parsing it.
IN_TEXT = "|".join((rf"\b(?:{_NAME.pattern})(?![\w.])", _INTRINSIC.pattern))
# Such as `m = 16, n = 8, k = 16`, `m16n8k16` or `16x16x16`.
_SHAPE = re.compile(
    r"\bm ?=? ?(\d+)[^n]{0,9}n ?=? ?(\d+)[^k]{0,9}k ?=? ?(\d+)|(\d+)x(\d+)x(\d+)(?!x|\d)"
)
_STATED_SIZE = re.compile(r"\b([mnk]) = (\d+)")
_MATRIX_TYPE = re.compile(r"(?:coopmatrix|tile)<(\d+)x(\d+)x(\w+)")


@lru_cache(maxsize=1024)
def _has_matrix_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def is_matrix_op(op: Operation) -> bool:
    return _has_matrix_name(op.name) or (op.name in _CALLS and bool(_INTRINSIC.search(_text(op))))


def _text(op: Operation) -> str:
    written = (piece for piece in op.spelling or () if isinstance(piece, str))
    return " ".join([op.name, *written, *(f"{name} = {value}" for name, value in op.attrs.items())])


def _matrix(value: Value) -> tuple[tuple[int, ...], str] | None:
    """The shape and the element type of a whole matrix."""
    if isinstance(value.type, FragmentType):
        return value.type.shape, str(value.type.element)
    parts = _MATRIX_TYPE.search(str(value.type))
    return parts and ((int(parts[1]), int(parts[2])), parts[3])


def _element(value: Value | None) -> str:
    if value and (matrix := _matrix(value)):
        return matrix[1]
    is_number = value and isinstance(element_of(value.type), FloatType | IntegerType)
    return narrow_type(value) if value and is_number else "?"


def _shape(op: Operation, a: Value, b: Value) -> tuple[Size, ...]:
    if "mmaShape" in op.attrs:
        return tuple(map(Size, integers(op.attrs["mmaShape"])))
    if (left := _matrix(a)) and (right := _matrix(b)):
        (m, k), n = left[0], right[0][1]
        return Size(m), Size(n * right[0][0] // k), Size(k)  # AMX packs rows of B side by side
    if (
        op.name.startswith("arm_sme.")
        and op.results
        and isinstance(tile := op.result.type, VectorType)
    ):
        ways = (shape_of(a.type) or (None,))[0]
        return *(Size(*dim) for dim in tile.dims), Size(ways and ways // tile.shape[0])
    if op.name.startswith("xegpu.") and len(rows := shape_of(a.type)) == 2 <= len(shape_of(b.type)):
        return Size(rows[0]), Size(shape_of(b.type)[1]), Size(rows[1])
    text = _text(op)
    if len(stated := dict(_STATED_SIZE.findall(text))) == 3:
        return tuple(Size(int(stated[letter])) for letter in "mnk")
    if sizes := _SHAPE.search(text):
        return tuple(Size(int(size)) for size in sizes.groups() if size)
    return UNKNOWN_SHAPE


def product_of(op: Operation) -> Product:
    """Each lane's part of A may be several operands, and so may that of B."""
    data = [value for value in op.operands if element_of(value.type) != I1]
    factors = tuple(v for v in data if not definer_of(v).has(Trait.CONSTANT)) or tuple(data)
    result = op.result if op.results else None
    if len(data) < 2:
        return Product(op, "matrix-ops", factors, None, result, UNKNOWN_SHAPE, ("?",) * 3)
    a, b = data[:2]
    acc = data[2] if len(data) == 3 else None
    types = _element(a), _element(b), _element(result)
    if acc or len(data) == 2:
        factors = (a, b)
    return Product(op, "matrix-ops", factors, acc, result, _shape(op, a, b), types)
