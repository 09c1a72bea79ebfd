"""The run-time test that keeps a masked load where the end of a buffer falls inside a word."""

from collections.abc import Sequence

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import count, listed
from irkit.dialects.constants import integer_of
from irkit.dialects.vector.accesses import VectorAccess
from irkit.ir.affine import AffineMap, Dim, Expr, Symbol, combine
from irkit.ir.core import Operation, Value
from irkit.ir.types import I1, INDEX, MemRefType, StridedLayout, shape_of, width_of
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.amdgpu import codes
from irkit.targets.amdgpu.buffers import WORD_BITS

_MOST_LISTED = 6
Factor = int | str  # a number, or how the message names a value


class Guard:
    """`delta < lanes and delta mod per_word != 0`, with `delta` elements left in the buffer."""

    def __init__(self, load: VectorAccess) -> None:
        self._base, self._indices = load.base, load.indices
        self._memory = self._base.type_as(MemRefType)
        self._vector = load.vector
        self._sizes = shape_of(self._memory)
        self._strides = self._memory.strides or (None,) * len(self._sizes)
        self._lanes = self._vector.size
        self._per_word = -(-WORD_BITS // width_of(self._vector))

    def emit(self, edit: Rewriter) -> Value:

        delta = edit.emit("arith.subi", self._emit_size_and_start(edit), INDEX, "%delta")
        near_end = edit.compare("ult", delta, self._lanes, "%near_end")
        per_word = edit.index(self._per_word)
        spare = edit.emit("arith.remui", [delta, per_word], INDEX, "%spare")
        mid_word = edit.compare("ne", spare, 0, "%mid_word")
        return edit.emit("arith.andi", [near_end, mid_word], I1, "%guard")

    def _emit_size_and_start(self, edit: Rewriter) -> tuple[Value, Value]:
        static, rank = (*self._sizes, *self._strides), len(self._sizes)
        found = self._emit_metadata(edit) if None in static else ()
        dynamic = [value for value, known in zip(found, static, strict=False) if known is None]
        symbols = map(Symbol, range(len(dynamic)))
        terms: list[Expr] = [next(symbols) if known is None else known for known in static]
        sizes, strides = terms[:rank], terms[rank:]

        # Indices are dimensions of the map: the counter of an `affine.for` cannot be a symbol.
        linear: Expr = 0
        for dim, stride in enumerate(strides):
            linear = combine("+", linear, combine("*", Dim(dim), stride))
        attrs = {"map": AffineMap(rank, len(dynamic), (linear,))}
        start = edit.emit("affine.apply", [*self._indices, *dynamic], INDEX, "%linear", attrs)
        spans = tuple(combine("*", *pair) for pair in zip(strides, sizes, strict=True))
        attrs = {"map": AffineMap(0, len(dynamic), spans)}
        return edit.emit("affine.max", dynamic, INDEX, "%size", attrs), start

    def _emit_metadata(self, edit: Rewriter) -> Sequence[Value]:
        """The sizes, then the strides."""
        dims = range(len(self._sizes))
        names = ["%buffer", "%offset", *(f"%{n}{dim}" for n in ("size", "stride") for dim in dims)]
        buffer = MemRefType((), self._memory.element, None, self._memory.space)
        types = [buffer, *[INDEX] * (len(names) - 1)]
        op = edit.insert(Operation("memref.extract_strided_metadata", [self._base]))
        results = [edit.new_value(type, op, name) for type, name in zip(types, names, strict=True)]
        edit.update(op, op.operands, results=results)
        return results[2:]

    def explain(self) -> Reason:
        """When the masked load still runs, in terms of the user's own values."""
        delta, element = self._delta(), self._vector.element
        never = "the guard is never true, so the masked load in the `scf.if` never runs"
        if self._per_word == 1:
            return Reason(codes.GUARD_NEVER_TRUE, f"{never}: every {element} fills a whole word")
        if self._lanes == 1:
            return Reason(codes.GUARD_NEVER_TRUE, f"{never}: one lane cannot cross the end")
        test = f"`delta < {self._lanes} and delta mod {self._per_word} != 0`"
        left = f"delta = {delta} counts the elements from the index to the end of {self._base}"
        if isinstance(delta, int) and not (0 <= delta < self._lanes and delta % self._per_word):
            return Reason(codes.GUARD_NEVER_TRUE, f"{never}: it is {test}, and {left}")
        if isinstance(delta, int):
            when = "That is always so here"
        else:
            when = f"So it runs when {self._deltas()}, and a plain load and a select run otherwise"
        return Reason(
            codes.GUARD_KEEPS_MASK,
            f"this masked load stays on purpose, and runs only if {test}, where {left}. {when}. "
            f"A {WORD_BITS}-bit word holds {self._per_word} {element}, and a plain load may give "
            f"zeros for all of a word that the end of the buffer cuts in two{self._caveats()}",
        )

    def _deltas(self) -> str:
        cutting = [n for n in range(min(self._lanes, 4 * _MOST_LISTED)) if n % self._per_word]
        if len(cutting) > _MOST_LISTED:
            return f"delta is {cutting[0]}, {cutting[1]}, {cutting[2]} and so on"
        return f"delta is {listed(cutting, 'or', _MOST_LISTED)}"

    def _delta(self) -> Factor:
        def named(what: str, numbers: Sequence[int | None]) -> list[Factor]:
            pairs = enumerate(numbers)
            return [f"{what}({self._base}, {dim})" if n is None else n for dim, n in pairs]

        strides = named("stride", self._strides)
        spans = [_times(*pair) for pair in zip(named("size", self._sizes), strides, strict=True)]
        known = [span for span in spans if isinstance(span, int)]
        spans = [*(span for span in spans if isinstance(span, str)), *sorted(known)[-1:]]
        size = spans[0] if len(spans) == 1 else f"max({', '.join(map(str, spans))})"
        indices = [i.name if (n := integer_of(i)) is None else n for i in self._indices]
        steps = [_times(*pair) for pair in zip(indices, strides, strict=True)]
        skipped = sum(step for step in steps if isinstance(step, int))
        terms = [step for step in steps if isinstance(step, str)]
        if isinstance(size, int):
            size, skipped = size - skipped, 0
        terms += [str(skipped)] if skipped else []
        return " - ".join([str(size), *terms]) if terms else size

    def _caveats(self) -> str:
        layout, vector = self._memory.layout, self._vector
        offset = isinstance(layout, StridedLayout) and layout.offset != 0
        overlooks = {
            f"counts {count(self._lanes, 'lane')} whatever `vscale` is": bool(vector.scalable),
            f"takes the rows of {vector} to be adjacent": vector.size > vector.shape[-1],
            f"ignores the offset of {self._base}": offset,
        }
        found = [text for text, holds in overlooks.items() if holds]
        return f". The guard {listed(found)}" if found else ""


def _times(left: Factor, right: Factor) -> Factor:
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    if 0 in (left, right):
        return 0
    return left if right == 1 else right if left == 1 else f"{left} * {right}"
