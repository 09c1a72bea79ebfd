"""The two `nvgpu` ops that the conversion emits. Their violations name a rule, as the cause."""

from pathlib import Path

from irkit.dialects.define import Dialect, Violations
from irkit.dialects.hardware import is_workgroup
from irkit.ir.attributes import TRUE, Array, Number, integers
from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Violation
from irkit.ir.types import MemRefType, VectorType, element_of, width_of

nvgpu = Dialect("nvgpu", Path(__file__).with_suffix(".lark"))

LDMATRIX, MMA_SYNC = "nvgpu.ldmatrix", "nvgpu.mma.sync"
_FACTORS = ("f16", "bf16", "f32", "f64", "i4", "i8")


def _verify_ldmatrix(op: Operation) -> Violations:
    base, type = op.operands[0].type_as(MemRefType), op.result.type_as(VectorType)
    bits = width_of(type)
    if base.element != type.element:
        yield f"cannot load {type.element} from {base}"
    if not is_workgroup(base):
        yield f"needs workgroup memory, unlike {base}"
    if not 0 < bits <= 32 or (op.attrs["transpose"] == TRUE and bits != 16):
        yield "loads elements of up to 32 bits, and transposes only those of 16"
    wanted = VectorType((op.attr("numTiles", Number).integer, 32 // bits), type.element)
    if type.shape != wanted.shape:
        yield Violation(f"fills {wanted} in each lane, not {type}", "shape", op.result)


nvgpu.op(
    "ldmatrix",
    "base:memref indices:index* -> result:vector",
    "ldmatrix base indices {} :base :result",
    attrs={"transpose": Number, "numTiles": Number},
    effect=Effect.READ,
    verify=_verify_ldmatrix,
    prints=" {base}[{indices}]{attrs} : {base_type} -> {result_type}",
)


def _verify_mma_sync(op: Operation) -> Violations:
    a, b, c = op.operands
    element, shape = element_of(a.type), integers(op.attrs["mmaShape"])
    if len(shape) != 3:
        yield "needs three integers in `mmaShape`"
    if element != element_of(b.type):
        yield f"needs one element type on both sides, not {element} and {element_of(b.type)}"
    if str(element).lstrip("su") not in _FACTORS:
        yield Violation(f"does not multiply {element}", "element", a)
    if "tf32Enabled" in op.attrs and str(element) != "f32":
        yield f"has `tf32Enabled`, but multiplies {element}"
    m, n, k = shape
    packed = max(32 // width_of(element), 1)
    for name, value, rows, columns, per_register in (
        ("A", a, m, k, packed),
        ("B", b, n, k, packed),
        ("C", c, m, n, 2),
    ):
        width = 4 * per_register
        if rows % 8 or columns % width:
            message = f"needs {name} to be whole blocks of 8x{width}, not {rows}x{columns}"
            yield Violation(message, "shape", value)
        wanted = VectorType((rows // 8 * (columns // width), per_register), element_of(value.type))
        if value.type_as(VectorType).shape != wanted.shape:
            yield Violation(f"needs {name} as {wanted} in each lane, not {value.type}", name, value)


nvgpu.op(
    "mma.sync",
    "a:vector b:vector c:vector -> result:vector",
    "mma_sync a b c {} :a :b :c :result",
    attrs={"mmaShape": Array},
    verify=_verify_mma_sync,
    prints=" ({a}, {b}, {c}){attrs} : ({a_type}, {b_type}, {c_type}) -> {result_type}",
)
