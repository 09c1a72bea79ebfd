"""The route from linalg to SME: outer products into all of ZA, and SVE on the rows of a tile."""

import re
from collections.abc import Sequence

from irkit.diagnostics.words import by, listed
from irkit.dialects.vector.contract import CONTRACT
from irkit.ir.core import Operation
from irkit.ir.types import element_of, width_of
from irkit.targets.common.recipes import steps
from irkit.targets.common.recipes.layers import Layer, is_elementwise, layers_in, structured_ops
from irkit.targets.common.recipes.route import IM2COL, UNFUSED, USUAL, Command, Draft, NoWayError, Route, Tile, Way
from irkit.targets.common.recipes.schedule import MODULE, TransformStep, match, op, run_pass
from irkit.targets.common.recipes.steps import Handles, sizes_text
from irkit.targets.sme.tiling import GRANULE_BITS

# The element types of a factor and of the accumulator, and the feature that their product needs.
_FEATURES = {
    ("f32", "f32"): "",
    ("f16", "f32"): "",
    ("bf16", "f32"): "",
    ("i8", "i32"): "",
    ("f64", "f64"): "+sme-f64f64",
    ("i16", "i64"): "+sme-i16i64",
}


class SmeRoute(Route):
    ways = (USUAL, UNFUSED, IM2COL)
    spill_unit = "tile"
    instruction = re.compile(r"^\s*(b?f|s|u|su|us)mop[as]\b", re.MULTILINE)
    products = tuple(
        f"arm_sme.{name}"
        for name in ("outerproduct", "fmopa_2way", "smopa_2way", "smopa_4way", "umopa_4way")
    )
    loads = ("vector.transfer_read", "vector.load", "vector.maskedload", "memref.load")
    allowed = {  # noqa: RUF012
        "hoist": "a matmul's result overlaps neither factor",
        "make-scalable": "linalg does not say how often a sum is rounded",
    }
    gaps = {  # noqa: RUF012
        "hoist": "On memrefs, upstream hoists no accumulator whose product is in a `vector.mask`.",
    }

    def plan(self, draft: Draft, way: Way) -> None:
        steps.raise_to_linalg(draft, way)
        steps.order_loops(draft, way)
        if layers_in(draft.root):
            self._tile_results(draft, way)
            self._vectorize(draft, way)
        self._make_outer_products(draft)
        if steps.has_tensors(draft.root):
            reason = "It is read before the loop over k and written after it, and stays in ZA between."
            draft.add(
                _hoist_invariants(),
                TransformStep(
                    "Hoist the accumulator", reason, (run_pass("loop-invariant-subset-hoisting"),)
                ),
                *steps.clean_up("Hoisting leaves loop arguments that never change."),
            )
            steps.bufferize(draft)
        else:
            draft.add(_hoist_invariants())
        if structured_ops(draft.root):
            reason = "These ops share no tiles with a matmul."
            lines = (run_pass("convert-linalg-to-loops"),)
            draft.add(TransformStep("Write the other ops as loops", reason, lines))
        reason = "SME moves tiles only to and from a buffer of two dimensions."
        reduce = ("vector.rank_reducing_subview_patterns", "drops the view's dimensions of size 1")
        if any(len(t.shape or ()) > 2 for t in _buffer_types(draft.root)):
            draft.add(steps.patterns("Take one matrix of the batch", reason, reduce))
        draft.add(*steps.clean_up("This folds masks into the ops that use them."))

    def _tile(self, layer: Layer) -> Tile:
        """m and n are in units of vscale."""
        if layer.types not in _FEATURES:
            known = listed((f"{factor} into {total}" for factor, total in _FEATURES), "or")
            raise NoWayError(
                f"SME has no outer product of {' into '.join(layer.types)}",
                help=f"It multiplies {known}.",
            )
        factor, _, total = (width_of(value.type) for value in layer.matmul.op.operands)
        base = GRANULE_BITS // total
        unit = base, base, total // factor
        if self.tile and any(size % each for size, each in zip(self.tile, unit, strict=True)):
            raise steps.bad_tile(self.tile, unit)
        return self.tile or (2 * base, 2 * base, unit[2])

    def _tile_results(self, draft: Draft, way: Way) -> None:
        for number, layer in enumerate(layers_in(draft.root, way.fuses)):
            m, n, _ = self._tile(layer)
            reason = (
                f"A tile of [{m}] x [{n}] grows with the vector length. Several SME tiles share "
                "each row and column that is loaded."
            )
            if layer.is_on_tensors or not layer.ops[1:]:
                naming, handles = steps.name_ops(draft.root)
                layer = layers_in(draft.root, way.fuses)[number]
                draft.add(*steps.after(naming, _tile_and_fuse(layer, handles, m, n, reason)))
            else:
                _tile_siblings(draft, number, m, n, reason)
        draft.add(*steps.clean_up("Tiling computes each size several times."))

    def _vectorize(self, draft: Draft, way: Way) -> None:
        naming, handles = steps.name_ops(draft.root)
        layers, planned = layers_in(draft.root, fuses=False), []
        for layer in layers:
            m, n, k = self._tile(layer)
            matmul = handles[layer.matmul.op]
            line, _ = steps.tile_using_for(matmul, steps.sum_sizes(layer, k), ["%k_loop"])
            reason = (
                f"One instruction sums {k} outer products of {layer.types[0]}."
                if k > 1
                else "Each step multiplies a column of A by a row of B."
            )
            planned += [TransformStep("Tile k", reason, (line,))]
            planned += steps.as_batch_matmul(layer, matmul)
            sizes = [*layer.tile_of(layer.matmul, f"[{m}]", f"[{n}]")[: len(layer.shape)], k]
            reason = "Masks cover the edges. SME takes them as predicates, which cost nothing."
            line = f"transform.structured.vectorize {matmul} vector_sizes {sizes_text(sizes)} : !op"
            planned.append(TransformStep("Vectorize the matmul", reason, (line,)))
        lines = []
        for view in structured_ops(draft.root):
            if is_elementwise(view):
                handle, lanes = handles[view.op], 2 * GRANULE_BITS // width_of(view.outputs[0].type)
                sizes = [*[1] * (len(view.iterators) - 1), f"[{lanes}]"]
                lines += [
                    steps.tile_using_for(handle, sizes)[0],
                    f"transform.structured.vectorize {handle} vector_sizes {sizes_text(sizes)} : !op",
                ]
        if lines:
            reason = "ZA has no elementwise instructions, so SVE does these one row at a time."
            planned.append(TransformStep("Vectorize the ops around it", reason, tuple(lines)))
        draft.add(*steps.after(naming, planned))

    def _make_outer_products(self, draft: Draft) -> None:
        draft.add(
            steps.UNWRAP_MASKS,
            steps.form_contracts(),
            *steps.clean_up("This removes what the contracts no longer need."),
        )
        if any(getattr(v.type, "shape", (0,))[:1] == (1,) for o in draft.root.walk() for v in o.results):
            draft.add(steps.DROP_BATCH)
        if steps.has(draft.root, CONTRACT):
            lower = 'vector.lower_contraction lowering_strategy = "outerproduct"'
            reason = "SME's instruction is an outer product that adds to a tile."
            draft.add(
                steps.patterns("Make outer products", reason, (lower, "one for each k")),
                *steps.clean_up("This turns slices of masks into masks of their own."),
            )

    def commands(self, kernel: Operation) -> list[Command]:
        return [
            Command(
                "Convert to SME ops",
                "Each vector is split into SME tiles, and chains of narrow products are fused.",
                "mlir-opt",
                ("--arm-sme-vector-legalization", "--canonicalize", "--cse", "--convert-arith-to-arm-sme", "--convert-vector-to-arm-sme", "--arm-sme-outer-product-fusion", "--canonicalize"),
            ),
            *steps.approximations(kernel, "a call of libm for each element"),
            Command("Allocate ZA", "", "mlir-opt", ("--test-lower-to-arm-sme",)),
            Command("Lower to LLVM", "", "mlir-opt", ("--convert-vector-to-llvm=enable-arm-sve", "--test-lower-to-llvm")),
            Command("Translate to LLVM IR", "", "mlir-translate", ("--mlir-to-llvmir",)),
            Command("Compile", "", "llc", ("-mtriple=aarch64-linux-gnu", "-mattr=+sve,+sme")),
        ]


def _buffer_types(root):
    return [each.operand("base").type for each in root.walk() if each.is_a("vector.transfer_read", "vector.transfer_write")]


def _hoist_invariants() -> TransformStep:
    reason = "The accumulator can leave the loop over k only after its mask and its view have."
    lines = (run_pass("loop-invariant-code-motion"),)
    return TransformStep("Hoist masks and views", reason, lines, is_optional=True)


_FUSED = "Each tile goes through the whole layer while it is in the cache."


def _tile_and_fuse(
    layer: Layer, handles: Handles, m: int, n: int, reason: str
) -> list[TransformStep]:
    *producers, last = layer.ops
    sizes = layer.tile_of(last, f"[{m}]", f"[{n}]")
    line, _ = steps.tile_using_for(handles[last.op], sizes, ["%tiles"])
    lines = tuple(
        op([name, "%tiles"], "structured.fuse_into_containing_op", f"{name} into %tiles", operands=2)
        for name in (handles[view.op] for view in reversed(producers))
    )
    fuse = [TransformStep("Fuse the layer", _FUSED, lines)] if lines else []
    return [TransformStep("Tile the result", reason, (line,)), *fuse]


def _tile_siblings(draft: Draft, number: int, m: int, n: int, reason: str) -> None:
    """On memrefs, upstream fuses only whole loops that are side by side: one level at a time."""
    layer = layers_in(draft.root)[number]
    order = [view.op for view in structured_ops(draft.root)]
    positions = [order.index(view.op) for view in layer.ops]
    for axis, size in enumerate(layer.tile_of(layer.ops[0], f"[{m}]", f"[{n}]")[: len(layer.shape)]):
        lines, handles = steps.name_ops(draft.root)
        names = [list(handles.values())[position] for position in positions]
        for name in names:
            lines.append(steps.tile_using_for(name, [*[0] * axis, size], [f"{name}_tiles"])[0])
        lines.append(f"transform.apply_cse to {MODULE} : !op")
        fuse = steps.fuse_siblings([f"{name}_tiles" for name in names])
        draft.add(
            TransformStep(f"Tile dimension {axis} of the result", reason, tuple(lines)),
            TransformStep("Fuse these loops", _FUSED, tuple(fuse)),
        )


ROUTE = SmeRoute
