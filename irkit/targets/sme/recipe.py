"""The route from linalg to SME: outer products into all of ZA, and SVE on the rows of a tile."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from irkit.analysis.aliasing import allocation_of, ops_between
from irkit.diagnostics.words import listed
from irkit.dialects.hardware import MOST_VSCALE
from irkit.dialects.linalg import Structured
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.core import Operation
from irkit.ir.effects import must_stay
from irkit.ir.types import MemRefType, shape_of, width_of
from irkit.targets.common.recipes import steps
from irkit.targets.common.recipes.layers import Layer, is_elementwise, layers_in, structured_ops
from irkit.targets.common.recipes.pipelines import APPROXIMATE, Phase, commands_of
from irkit.targets.common.recipes.route import (
    IM2COL,
    UNFUSED,
    USUAL,
    Command,
    Draft,
    NoWayError,
    Route,
    Tile,
    Way,
)
from irkit.targets.common.recipes.schedule import MODULE, TransformStep, match, op, run_pass
from irkit.targets.common.recipes.steps import sizes_text
from irkit.targets.common.records import Report
from irkit.targets.sme.tiling import GRANULE_BITS, grid_of

# The element types of a factor and of the accumulator that have an instruction.
_TYPES = (
    *(("f32", "f32"), ("f16", "f32"), ("bf16", "f32"), ("i8", "i32")),
    *(("f64", "f64"), ("f16", "f16"), ("bf16", "bf16"), ("i16", "i64")),  # optional features
)
_BLOCK = 8 * MOST_VSCALE  # whole tiles of [8] x [8] at every vector length
_HOIST_INVARIANTS = TransformStep(
    "Hoist masks and views",
    "The accumulator can leave the loop over k only after its mask and its view have.",
    (run_pass("loop-invariant-code-motion"),),
    is_optional=True,
)
_HOIST = TransformStep(
    "Hoist the accumulator",
    "It is read before the loop over k and written after it, and stays in ZA between.",
    (run_pass("loop-invariant-subset-hoisting"),),
)
_TO_SME_OPS = (
    "--arm-sme-vector-legalization --canonicalize --cse --convert-arith-to-arm-sme "
    "--convert-vector-to-arm-sme --arm-sme-outer-product-fusion --canonicalize"
)
_ALLOCATE = Phase(
    "--test-lower-to-arm-sme",
    "Allocate ZA",
    "Each tile gets its place in ZA, and the function enters streaming mode.",
)
_PHASES = (
    APPROXIMATE,
    Phase(
        "--arm-sme-vector-legalization",
        "Convert to SME ops",
        "Each vector is split into SME tiles, and each chain of narrow products becomes one op.",
    ),
    _ALLOCATE,
    Phase("--convert-vector-to-llvm", "Lower to the LLVM dialect", "What is left becomes SVE."),
    Phase("--mlir-to-llvmir", "Translate to LLVM IR", "`llc` does not read MLIR."),
    Phase("-mtriple", "Compile", "Without these features, LLVM has no SME instructions."),
)


class SmeRoute(Route):
    ways = (USUAL, UNFUSED, IM2COL)
    cautions = (*Route.cautions, "sme-optional-feature")
    spill_unit = "of the tiles in ZA"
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
        "transpose-in-map": "The patterns that make a contract also take the transposes out of "
        "the accumulator's read and write, and none puts them back.",
        "row-epilogue": "ZA has no elementwise ops, and upstream makes no rows of a vector op.",
        "as-outer-product": "Upstream cannot fold a factor's broadcast once that has taken in k.",
        "chain-products": "Upstream's unrolling leaves a loop for the last steps of k, and SME has "
        "no instruction for a single product of integers.",
    }

    def plan(self, draft: Draft, way: Way) -> None:
        steps.raise_to_linalg(draft, way)
        _compute_in_place(draft)
        steps.order_loops(draft, way, needs_generic=_needs_generic)
        marks = self._tile_results(draft, way)
        _drop_unit_loops(draft)
        self._vectorize(draft)
        _make_outer_products(draft)
        draft.add(_HOIST_INVARIANTS)
        if steps.has_tensors(draft.root):
            # Upstream would leave the transposes of an accumulator in the loop, for good.
            if not any(map(_transposes_tiles, draft.root.walk())):
                draft.add(
                    _HOIST, steps.clean_up("Hoisting leaves loop arguments that never change.")
                )
            steps.bufferize(draft)
        _fuse(draft, marks)
        if steps.has(draft.root, "scf.forall"):
            reason = "The kernel runs on one core."
            draft.add(
                TransformStep("Run the blocks in turn", reason, (run_pass("scf-forall-to-for"),))
            )
        if structured_ops(draft.root):
            reason = "These ops are not elementwise, and no part of a matmul."
            lines = (run_pass("convert-linalg-to-loops"),)
            draft.add(TransformStep("Write the other ops as loops", reason, lines))
        self._remark_on(draft)

    def _remark_on(self, draft: Draft) -> None:
        ops = list(draft.root.walk())
        columns = (op for op in ops if op.is_a("vector.transpose") and not _transposes_tiles(op))
        if any(map(self.is_copy_loop, ops)) or any(columns):
            draft.remark(
                "A factor is read across its rows, one element at a time. SME loads a column of "
                "A or a row of B at once only where k is not the last dimension."
            )
        returned = {value for op in ops if op.is_a("func.return") for value in op.operands}
        temporaries = {op.result for op in ops if op.is_a("memref.alloc")}
        if temporaries - set(map(allocation_of, returned)) and not steps.has(
            draft.root, "memref.dealloc"
        ):
            draft.remark("It allocates a temporary buffer, and leaves freeing it to your pipeline.")

    def _tile(self, layer: Layer) -> Tile:
        """m and n are in units of vscale."""
        if layer.types not in _TYPES:
            known = listed((f"{factor} into {total}" for factor, total in _TYPES), "or")
            raise NoWayError(
                f"SME has no outer product of {' into '.join(layer.types)}",
                help=f"It multiplies {known}.",
            )
        factor, _, total = (width_of(value.type) for value in layer.matmul.op.operands)
        base = GRANULE_BITS // total
        unit = base, base, total // factor
        if self.tile and any(size % each for size, each in zip(self.tile, unit, strict=True)):
            raise steps.bad_tile(self.tile, unit)
        tiles = total // 8  # in ZA, all of which the accumulator takes
        down = math.isqrt(tiles)
        return self.tile or (down * base, tiles // down * base, unit[2])

    def _tile_results(self, draft: Draft, way: Way) -> list[str]:
        """Gives the marks of the loops that are to be fused, outer ones first."""
        lines, handles = steps.name_ops(draft.root)
        planned, marks = [], []
        for number, layer in enumerate(layers_in(draft.root, way.fuses)):
            m, n, _ = self._tile(layer)
            names = [handles[view.op] for view in layer.ops]
            own = [f"layer{number}_dim{axis}" for axis in range(len(layer.shape))]
            if names[1:] and layer.is_on_tensors and None in layer.shape:
                planned.append(_give_common_sizes(layer, names))
            tiling = []
            for name, view in zip(names, layer.ops, strict=True):
                loops = [f"{name}_dim{axis}" for axis in range(len(own))]
                sizes = layer.tile_of(view, f"[{m}]", f"[{n}]")
                tiling.append(steps.tile_using_for(name, sizes, loops)[0])
                for loop, mark in zip(loops, own, strict=True) if names[1:] else ():
                    tiling.append(f'transform.annotate {loop} "{mark}" : !op')
            reason = (
                f"A tile of [{m}] x [{n}] grows with the vector length, and its SME tiles share "
                "each row and column that is loaded."
            )
            if names[1:]:
                marks += own
                reason += " The marks on the loops are for the step that fuses them."
            planned.append(TransformStep("Tile the result", reason, tuple(tiling)))
        if planned:
            simplify = steps.clean_up("Tiling computes each size several times.")
            draft.add(*steps.after(lines, planned), simplify)
        return marks

    def _vectorize(self, draft: Draft) -> None:
        naming, handles = steps.name_ops(draft.root)
        planned = []
        for layer in layers_in(draft.root, fuses=False):
            planned += self._vectorize_matmul(layer, handles[layer.matmul.op])
        lines = []
        for view in filter(is_elementwise, structured_ops(draft.root)):
            lanes = 2 * GRANULE_BITS // width_of(view.outputs[0].type)
            sizes = [*[1] * (len(view.iterators) - 1), f"[{lanes}]"]
            lines += [steps.tile_using_for(handles[view.op], sizes)[0]]
            lines += [_vectorize(handles[view.op], sizes)]
        if lines:
            reason = "ZA has no elementwise instructions, so SVE does these one row at a time."
            planned.append(TransformStep("Vectorize the ops around it", reason, tuple(lines)))
        if planned:
            draft.add(*steps.after(naming, planned))

    def _vectorize_matmul(self, layer: Layer, handle: str) -> list[TransformStep]:
        (m, n, k), rank = self._tile(layer), len(layer.shape)
        if layer.axes != (rank - 2, rank - 1):
            raise NoWayError(
                f"the rows and columns of the result of `{layer.matmul.op.name}` are not its last "
                "two dimensions, and upstream makes scalable vectors only of those",
                help="On tensors, upstream can drop the dimensions between them.",
            )
        line, _ = steps.tile_using_for(handle, steps.sum_sizes(layer, k), ["%k_loop"])
        reason = "Each step multiplies a column of A by a row of B."
        if layer.types[0] != layer.types[1]:
            reason = f"One instruction sums several outer products of {layer.types[0]}."
        planned = [TransformStep("Tile k", reason, (line,)), *steps.as_batch_matmul(layer, handle)]
        sizes = [*[1] * (rank - 2), f"[{m}]", f"[{n}]", k]
        if layer.is_swapped:
            order = [*range(rank - 2), rank - 1, rank - 2, rank]
            text = f"{handle} iterator_interchange = {sizes_text(order)}"
            reason = "Outer products come only of a contract whose left factor has its first loop."
            lines = (op([handle], "structured.interchange", text),)
            planned.append(TransformStep("Exchange m and n", reason, lines))
            sizes = [sizes[loop] for loop in order]
        reason = "Masks cover the edges. SME takes them as predicates, which slow no tile."
        return [
            *planned,
            TransformStep("Vectorize the matmul", reason, (_vectorize(handle, sizes),)),
        ]

    def commands(self, kernel: Operation, report: Report) -> list[Command]:
        build = report.builds[0]
        # The pipeline starts with these passes too. Apart, they show the IR with SME's ops.
        pipeline = build.pipeline.replace(_ALLOCATE.mark, f"{_TO_SME_OPS} {_ALLOCATE.mark}")
        return commands_of(build._replace(pipeline=pipeline), _PHASES)

    def is_copy_loop(self, op: Operation) -> bool:
        """SME's mode has no gather, so a row that is not contiguous is read element by element."""
        read = Transfer.of(op)
        if not read or not isinstance(read.base.type, MemRefType):
            return False
        strides, dim = read.base.type.strides, read.map.positions[-1]
        return dim is not None and (not strides or strides[dim] != 1)

    def spilled_tiles(self, outputs: Sequence[str]) -> int | None:
        allocated = next((text for text in outputs if "arm_sme.intr." in text), None)
        return None if allocated is None else allocated.count("arm_sme.in_memory_tile_id")


def _vectorize(handle: str, sizes: Sequence[object]) -> str:
    return f"transform.structured.vectorize {handle} vector_sizes {sizes_text(sizes)} : !op"


def _transposes_tiles(each: Operation) -> bool:
    return each.is_a("vector.transpose") and bool(grid_of(each.result.type))


def _needs_generic(layer: Layer, view: Structured) -> bool:
    """Whether its loops are to be exchanged or dropped, or its name rules out scalable vectors."""
    has_batch = layer.is_on_tensors and len(view.iterators) > 3
    is_known = view.op.name in ("linalg.matmul", "linalg.batch_matmul")
    return view is layer.matmul and (layer.is_swapped or has_batch or not is_known)


def _compute_in_place(draft: Draft) -> None:
    if sum(each.name == "tensor.empty" for each in draft.root.walk()) > 1:
        reason = "Otherwise the matmul's result needs a buffer of its own."
        lines = (f"transform.structured.eliminate_empty_tensors {MODULE} : !op",)
        draft.add(TransformStep("Compute in the result's tensor", reason, lines, is_optional=True))


def _give_common_sizes(layer: Layer, handles: Sequence[str]) -> TransformStep:
    *producers, last = handles
    text = f"{last} tile_sizes {sizes_text(layer.tile_of(layer.ops[-1], _BLOCK, _BLOCK, 0))}"
    lines = [op([last, "%blocks"], "structured.tile_using_forall", text)]
    lines += [
        op([name, "%blocks"], "structured.fuse_into_containing_op", f"{name} into %blocks", 2)
        for name in reversed(producers)
    ]
    reason = (
        "Each op takes its dynamic sizes from its own operands, and loops with different bounds "
        f"do not fuse. Within a block of {_BLOCK} x {_BLOCK}, all ops have the same."
    )
    return TransformStep("Work in blocks", reason, tuple(lines))


def _fuse(draft: Draft, marks: Sequence[str]) -> None:
    """After bufferization, since upstream fuses no scalable tile through a tensor's `outs`."""
    lines: list[str] = []
    for mark in marks:
        loops = [each for each in draft.root.walk() if mark in each.attrs]
        if loops[1:]:
            if not lines or mark.endswith("dim0"):
                _require_fusible(loops)
            names = [f"%nest{number}" for number in range(len(loops))]
            lines += [match("%nests", ["scf.for"], mark), op(names, "split_handle", "%nests")]
            lines += steps.fuse_siblings(names)
    if lines:
        reason = "Each tile goes through the whole layer while it is in the cache."
        simplify = steps.clean_up("The fused loops compute each size once.")
        draft.add(TransformStep("Fuse the layer", reason, tuple(lines)), simplify)


def _require_fusible(loops: Sequence[Operation]) -> None:
    """Upstream compares the bounds, but does not look at memory."""
    for earlier, later in pairwise(loops):
        if earlier.operands != later.operands:
            raise NoWayError("on memrefs of dynamic size, upstream sees no two loops as equal")
        if any(map(must_stay, ops_between(earlier, later))):
            raise NoWayError("bufferization has put a copy between the ops")


def _drop_unit_loops(draft: Draft) -> None:
    """Upstream does this only on tensors. On memrefs the vectors lose those dimensions later."""
    lines, handles = steps.name_ops(draft.root)
    layers = [e for e in layers_in(draft.root) if e.is_on_tensors and e.matmul.iterators[3:]]
    if windows := [layer for layer in layers if any(steps.sum_sizes(layer, 0))]:
        for layer in windows:
            lines.append(
                steps.tile_using_for(handles[layer.matmul.op], steps.sum_sizes(layer, 0))[0]
            )
        reason = "At one position of its window, a convolution is a matmul."
        draft.add(TransformStep("Tile the window", reason, tuple(lines)))
    if layers:
        fold = ("linalg.fold_unit_extent_dims_via_slices", "leaves the loops m, n and k")
        reason = "SME moves tiles only to and from a buffer of two dimensions."
        draft.add(
            steps.patterns("Drop the loops of one step", reason, fold),
            steps.clean_up("This merges slices of slices."),
        )


def _make_outer_products(draft: Draft) -> None:
    draft.add(
        steps.UNWRAP_MASKS,
        steps.form_contracts(),
        steps.clean_up("This removes what the contracts no longer need."),
    )
    if any(
        len(shape_of(each.result.type)) > 2 for each in draft.root.walk() if each.is_a(CONTRACT)
    ):
        reason = "SME moves tiles only to and from a buffer of two dimensions."
        reduce = ("vector.rank_reducing_subview_patterns", "drops a view's dimensions of size 1")
        draft.add(steps.patterns("Take one matrix of the batch", reason, reduce))
    draft.add(steps.DROP_BATCH, steps.clean_up("This cancels the casts between those shapes."))
    lower = 'vector.lower_contraction lowering_strategy = "outerproduct"'
    reason = "SME's instruction is an outer product that adds to a tile."
    draft.add(
        steps.patterns("Make outer products", reason, (lower, "one for each k")),
        steps.clean_up("This turns slices of masks into masks of their own."),
    )


ROUTE = SmeRoute
