"""The layout that `mma.sync` wants: both factors with k along their rows."""

from irkit.ir.core import Value
from irkit.ir.types import element_of, with_element
from irkit.rewrite.names import derived
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.mma.prepare import PrepareContractToGPUMMA
from irkit.targets.mma.roles import INTEGER_EXTENSIONS

GOAL = ("mk", "nk", "mn")


class CanonicalizeContractMatmulToMMT(PrepareContractToGPUMMA):
    """Transposes and swaps the operands of a contract until it is A times B transposed."""

    goal = GOAL

    def _transposed(self, value: Value, edit: Rewriter) -> Value:
        extension = value.defined_by(*INTEGER_EXTENSIONS)
        if extension is None:
            return super()._transposed(value, edit)
        narrow = super()._transposed(extension.operands[0], edit)
        type = with_element(narrow.type, element_of(value.type))
        return edit.emit(extension.name, [narrow], type, derived(value.name, "t"))
