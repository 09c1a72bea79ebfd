"""The ops that end the nvgpu conversion, and what the verifier's complaints come down to."""

from irkit.diagnostics.findings import Reason
from irkit.dialects.nvgpu import MMA_SYNC
from irkit.ir.core import Operation
from irkit.ir.registry import Violation
from irkit.ir.types import INDEX, VectorType, element_of
from irkit.targets.common import codes as common_codes
from irkit.targets.common.codes import REJECTED
from irkit.targets.common.transposes import EXTENSIONS
from irkit.targets.mma import codes as mma_codes
from irkit.targets.mma.extensions import would_fold
from irkit.targets.mma.faults import Fault
from irkit.targets.nvgpu import codes
from irkit.targets.nvgpu.blockers import SLICE
from irkit.targets.nvgpu.lane_map import LaneMap, first_contract_user, role_of
from irkit.targets.nvgpu.state import ELEMENT_HELP, misshapen

_STOPS = 'mlir-opt stops with "unhandled vector to mma type"'
_INDEX_FORMS = {"addi": "add", "subi": "sub", "muli": "mul", "divsi": "divs", "divui": "divu"}


def scalar_root(op: Operation) -> Reason:
    form = _INDEX_FORMS.get(op.name.removeprefix("arith.")) if op.result.type == INDEX else None
    return Reason(
        codes.SCALAR_ROOT,
        f"the pass takes every `{op.name}` for a matrix op, even this one on {op.result.type}: "
        f"{_STOPS}",
        f"Write it as `index.{form}`, or with `affine.apply`." if form else "",
    )


def hidden_root(op: Operation, name: str) -> Reason:
    return Reason(
        codes.SCALAR_ROOT,
        f"`{op.name}` has an `{name}` on scalars in a body that its text leaves out, and the pass "
        f"takes that for a matrix op: {_STOPS}",
        "Vectorise this op first, or move it to a function that this pass does not see. "
        "`mlir-opt --linalg-generalize-named-ops` shows the body.",
    )


def no_per_lane_form(op: Operation) -> Reason:
    help = ""
    if op.is_a(*EXTENSIONS) and (contract := first_contract_user(op.result)):
        help = (
            "Fold the extension into the contract first, with `--fold-ext`."
            if would_fold(contract)
            else "Give the contract two narrow operands of one type: it extends them itself, "
            "integers as signed."
        )
    elif op.is_a("vector.broadcast"):
        help = "Use a splat constant, or fill a buffer and read the tile from there."
    message = f"`{op.name}` does not block its chain, but has no per-lane form: {_STOPS}"
    return Reason(codes.NO_PER_LANE_FORM, message, help)


def register_fault(op: Operation, source: Operation, violation: Violation) -> Fault:
    code, help, detail = common_codes.INVALID_OUTPUT, "", ""
    message = f"this becomes a `{op.name}`, which {violation.message}"
    if violation.rule == "shape":
        tile = source.operands[0] if op.is_a(MMA_SYNC) else source.result
        role = "A" if op.is_a(MMA_SYNC) else role_of(tile)
        layout = LaneMap(tile.type_as(VectorType), role)
        return Fault(source, misshapen(f"{message}; {REJECTED}", layout, op.place))
    if op.is_a(SLICE):
        code = codes.SLICE_PAST_REGISTERS
    elif op.is_a(MMA_SYNC) and violation.value:
        element = element_of(violation.value.type)
        if violation.rule == "element" or (violation.rule == "C" and str(element) in ("i8", "i4")):
            code, help = mma_codes.FRAGMENT_ELEMENT_TYPE, ELEMENT_HELP
        else:
            tile = source.operands[op.operands.index(violation.value)]
            other = "a factor" if violation.rule == "C" else "an accumulator"
            code, detail = mma_codes.FRAGMENT_ROLE_CONFLICT, f", since {tile} is held as {other}"
    return Fault(source, Reason(code, f"{message}{detail}; {REJECTED}", help, op.place))
