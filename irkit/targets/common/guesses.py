"""Words for a finding on an op that irkit does not know, or that is not the one the user wrote."""

from collections.abc import Iterable

from irkit.diagnostics.codes import Code
from irkit.diagnostics.findings import Reason
from irkit.ir.core import Operation


def kept_by_guess(ops: Iterable[Operation]) -> str:
    """A clause that owns up, if one of `ops` stays only because irkit does not know it."""
    for op in ops:
        if op.definition is None and op.results and not any(result.uses for result in op.results):
            return f"; irkit does not know `{op.name}`, and guesses that it stays though unused"
    return ""


def folded_text(op: Operation) -> str:
    return f" (this `{op.place.op}` folds to it)" if op.made_by else ""


def unknown_spelling(op: Operation, code: Code) -> Reason:
    return Reason(
        code,
        f"irkit does not know this spelling of `{op.name}`; it may be that of another LLVM release",
        "Print the module in generic form, or as 22.1 spells it.",
    )
