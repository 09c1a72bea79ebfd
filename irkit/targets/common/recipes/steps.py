"""The upstream steps that every target takes in the same way."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import by, commas
from irkit.dialects.linalg import Structured
from irkit.ir.affine import AffineMap, Dim, coefficient
from irkit.ir.core import Operation
from irkit.ir.structure import values_of
from irkit.ir.types import TensorType
from irkit.targets.common.recipes.layers import (
    Layer,
    handles_of,
    layers_in,
)
from irkit.targets.common.recipes.route import Draft, NoWayError, Tile, Way
from irkit.targets.common.recipes.schedule import (
    MODULE,
    TransformStep,
    annotate,
    match,
    op,
    run_pass,
)

Handles = dict[Operation, str]
_HAVE_IM2COL = tuple(f"linalg.conv_2d_{each}" for each in ("nhwc_hwcf", "nhwc_fhwc", "nchw_fchw"))


def has(root: Operation, *names: str) -> bool:
    return any(each.name in names for each in root.walk())


def has_tensors(root: Operation) -> bool:
    return any(isinstance(v.type, TensorType) for each in root.walk() for v in values_of(each))


def sizes_text(sizes: Iterable[object]) -> str:
    return f"[{commas(sizes)}]"


def patterns(title: str, reason: str, *named: tuple[str, str]) -> TransformStep:
    return TransformStep(title, reason, patterns=named, is_optional=True)


def clean_up(reason: str) -> TransformStep:
    lines = (
        f"transform.apply_patterns to {MODULE} {{",
        "  transform.apply_patterns.canonicalization",
        "} {apply_cse} : !op",
    )
    return TransformStep("Simplify", reason, lines, is_optional=True)


def name_ops(root: Operation) -> tuple[list[str], Handles]:
    """Transform ops that give each linalg op a handle, and those handles."""
    handles = handles_of(root)
    names, kinds = list(handles.values()), [each.name for each in handles]
    if len(set(kinds)) == len(kinds):
        return [match(name, [kind]) for name, kind in zip(names, kinds, strict=True)], handles
    return [match("%linalg", kinds), op(names, "split_handle", "%linalg")], handles


def _fold_transposes(draft: Draft) -> None:
    """Only if nothing else makes a factor, since the pass would fold that into the matmul too."""
    matmuls = [layer.matmul for layer in layers_in(draft.root, fuses=False)]
    makers = [Structured.of(factor.op) for view in matmuls for factor in view.inputs]
    names = {view.op.name for view in makers if view and "reduction" not in view.iterators}
    if names == {"linalg.transpose"} and not any(map(_has_windows, matmuls)):
        lines = (
            match("%both", (*names, *(view.op.name for view in matmuls))),
            op(["%both"], "structured.generalize", "%both"),
            run_pass("linalg-fuse-elementwise-ops"),
        )
        reason = "The matmul can read its factor the other way round, and needs no copy."
        draft.add(TransformStep("Fold the transposes into the matmul", reason, lines))


def raise_to_linalg(draft: Draft, way: Way) -> None:
    """Have all the arithmetic on tensors in linalg ops, and each convolution in a form to tile."""
    root = draft.root
    if any(
        each.name.startswith(("arith.", "math.")) and isinstance(each.operands[0].type, TensorType)
        for each in root.walk()
        if each.operands
    ):
        reason = "Only linalg ops can be tiled, and plain arithmetic on tensors is none."
        lines = (run_pass("convert-elementwise-to-linalg"),)
        draft.add(TransformStep("Write tensor arithmetic as linalg", reason, lines))
    if has(draft.root, "math.powf", "math.fpowi"):
        reason = "A power would be a call of a library, where a few multiplications do."
        lines = (run_pass("math-expand-ops", '"ops" = ["powf", "fpowi"]'),)
        draft.add(TransformStep("Multiply out the powers", reason, lines))
    _fold_transposes(draft)
    layers = layers_in(draft.root, fuses=False)
    convolutions = [e for e in layers if e.is_on_tensors and e.matmul.op.name in _HAVE_IM2COL]
    if convolutions and (way.im2col or any(layer.is_strided for layer in convolutions)):
        im2col = (
            match("%conv", (layer.matmul.op.name for layer in convolutions)),
            op(["%columns", "%product"], "structured.convert_conv2d_to_img2col", "%conv"),
        )
        reason = (
            "Its windows are not rows of a matrix as they lie in memory. A copy makes each window "
            "a row, and the convolution a matmul of that copy."
        )
        draft.add(TransformStep("Write the convolution as a matmul (im2col)", reason, im2col))
    elif way.im2col:
        raise NoWayError("there is no convolution on tensors")
    for layer in layers_in(draft.root, fuses=False):
        if layer.is_strided:
            raise NoWayError(
                f"`{layer.matmul.op.name}` has a stride, and upstream vectorizes no strided tile",
                help="Upstream makes a matmul of it only by im2col, which needs a named 2-D "
                "convolution on tensors.",
            )


def bufferize(draft: Draft) -> None:
    if not has_tensors(draft.root):
        return
    options = '{bufferize_function_boundaries = true, memcpy_op = "linalg.copy"}'
    text = f"layout{{IdentityLayoutMap}} {MODULE} {options}"
    draft.add(
        TransformStep(
            "Bufferize",
            "Matrix loads and stores take memrefs. With the identity layout, the compiler knows "
            "that the elements of a row are next to each other.",
            (op([MODULE], "bufferization.one_shot_bufferize", text),),
        ),
        clean_up("Bufferization leaves copies of a buffer onto itself."),
    )


def _order_of(layer: Layer, view: Structured) -> list[int]:
    """The loops along the result as they lie in it, then the sums, with k last."""
    kept = [loop for loop in view.maps[-1].positions if loop is not None]
    sums = [loop for loop in range(len(view.iterators)) if loop not in kept]
    return [*kept, *sorted(sums, key=lambda loop: loop == layer.loops.k)]


def _has_windows(view: Structured) -> bool:
    return any(None in map.positions for map in view.maps)


def order_loops(draft: Draft, way: Way, needs_generic: Callable[[Layer, Structured], bool]) -> None:
    """Afterwards the loops of all ops of a layer come in the same order."""
    layers, lines = layers_in(draft.root, way.fuses), []
    naming, handles = name_ops(draft.root)
    for layer, view in [(each, view) for each in layers for view in each.ops]:
        order, handle = _order_of(layer, view), handles[view.op]
        will_change = order != sorted(order) or _has_windows(view) or needs_generic(layer, view)
        if will_change and view.op.name != "linalg.generic":
            lines.append(op([handle], "structured.generalize", handle))
        if order != sorted(order):
            text = f"{handle} iterator_interchange = {sizes_text(order)}"
            lines.append(op([handle], "structured.interchange", text))
    if lines:
        reason = (
            "The steps below want the loops in the order of the result's dimensions, and k last. "
            "Only a `linalg.generic` can have its loops and maps changed."
        )
        draft.add(TransformStep("Spell out the loops", reason, (*naming, *lines)))


def tile_using_for(
    handle: str, sizes: Sequence[object], loops: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """The transform op, and the handles of the loops that it makes. `loops` names the last."""
    count = sum(size != 0 for size in sizes)
    names = [*(f"%loop{number}" for number in range(count - len(loops))), *loops]
    text = f"{handle} tile_sizes {sizes_text(sizes)}"
    return op([handle, *names], "structured.tile_using_for", text), names


def sum_sizes(layer: Layer, k: int) -> list[int]:
    """Tile sizes for the matmul's sums: `k` for k, and 1 for the rest, such as a window's."""
    kinds = enumerate(layer.matmul.iterators)
    return [k if loop == layer.loops.k else int(kind == "reduction") for loop, kind in kinds]


def as_batch_matmul(layer: Layer, handle: str) -> list[TransformStep]:
    """For the tile of a convolution, whose loops have one step each, but for m, n and k."""
    if not _has_windows(layer.matmul):
        return []
    rank = len(layer.shape)
    new_loops = dict(zip(layer.loops, (*layer.axes, rank), strict=True))
    maps = []
    for map in layer.matmul.maps:
        batch, positions = [axis for axis in range(rank) if axis not in layer.axes], []
        for index in map.results:
            moving = [new for old, new in new_loops.items() if coefficient(index, Dim(old)) != 0]
            if not moving and not batch:
                return []
            positions.append(moving[0] if moving else batch.pop(0))
        maps.append(AffineMap.of_dims(rank + 1, *positions))
    kinds = [f"#linalg.iterator_type<{each}>" for each in (*["parallel"] * rank, "reduction")]
    lines = (
        *annotate(handle, "indexing_maps", sizes_text(maps)),
        *annotate(handle, "iterator_types", sizes_text(kinds)),
    )
    reason = (
        "A tile holds one position of the window, so its offsets are 0 and it is a matmul. The "
        "vectorizer takes no sums of indices, and upstream drops no loop of a view, so this "
        "states the maps without them."
    )
    return [TransformStep("Write the tile as a matmul", reason, lines)]


def match_matmuls(root: Operation) -> list[str]:
    """Transform ops that bind %matmul to every linalg matmul, and to nothing else."""
    kinds = {
        (view.op.name, view.iterators if view.op.name == "linalg.generic" else ())
        for layer in layers_in(root, fuses=False)
        for view in [layer.matmul]
    }
    lines, handles = [], []
    for number, (name, iterators) in enumerate(sorted(kinds), 1):
        spelled = sizes_text(f"#linalg.iterator_type<{each}>" for each in iterators)
        handles.append(f"%matmul{number if len(kinds) > 1 else ''}")
        lines.append(match(handles[-1], [name], f"iterator_types = {spelled}" if iterators else ""))
    if handles[1:]:
        lines.append(f"%matmul = transform.merge_handles {commas(handles)} : !op")
    return lines


def match_these(root: Operation, chosen: Sequence[Structured], handle: str) -> list[str]:
    """Transform ops that bind `handle` to these linalg ops, and to no other."""
    lines, handles = name_ops(root)
    if len(chosen) == len(handles):
        return [match(handle, (view.op.name for view in chosen))]
    merged = commas(handles[view.op] for view in chosen)
    return [*lines, f"{handle} = transform.merge_handles {merged} : !op"]


def form_contracts(*before: tuple[str, str]) -> TransformStep:
    return patterns(
        "Make contracts",
        "The vectorizer writes a matmul as a multiply and a sum of broadcast factors. Only a "
        "`vector.contract` of plain tiles leads to a matrix instruction.",
        *before,
        ("vector.transfer_permutation_patterns", "takes the broadcasts out of the reads"),
        ("vector.sink_ops", "extends a factor before it is broadcast"),
        ("vector.reduction_to_contract", "makes the contract, which absorbs the broadcasts"),
    )


DROP_BATCH = patterns(
    "Drop dimensions of size 1",
    "A row, or one matrix of a batch, still has the dimensions around it. No instruction does.",
    ("vector.cast_away_vector_leading_one_dim", "writes 1 x m x n as m x n"),
)


def after(naming: Sequence[str], planned: Sequence[TransformStep]) -> list[TransformStep]:
    """`planned`, with those of the lines of `name_ops` at its start."""
    return [replace(planned[0], lines=(*naming, *planned[0].lines)), *planned[1:]]


def bad_tile(tile: Tile, unit: Tile) -> IrkitError:
    return IrkitError(
        f"a tile of {by(tile)} is not whole instructions, which are {by(unit)} for these types",
        help="give a multiple of each size",
    )


UNWRAP_MASKS = patterns(
    "Unwrap masked reads and writes",
    "Later patterns do not look into a `vector.mask`.",
    ("vector.lower_masked_transfers", "gives the mask to the transfer itself"),
)


def keep_in_registers(draft: Draft) -> None:
    """On memrefs: carry the accumulator through k, and from one op of the layer to the next."""
    fold = ("memref.fold_memref_alias_ops", "lets reads and writes index the whole buffer")
    reason = "Upstream moves no read of a view out of a loop, since it could alias another."
    draft.add(patterns("Fold the views", reason, fold), clean_up("This merges index sums."))
    hoist = TransformStep(
        "Hoist the accumulator",
        "It is read before the loop over k and written after it, and stays in registers between.",
        (
            match("%function", ["func.func"]),
            op(["%function"], "structured.hoist_redundant_vector_transfers", "%function"),
        ),
        is_optional=True,
    )
    forward = TransformStep(
        "Forward stores to loads",
        "Each op takes the tile of the one before it from registers. Stores and buffers that "
        "nothing reads any more go away.",
        (op([], "memref.erase_dead_alloc_and_stores", MODULE),),
        is_optional=True,
    )
    # Twice, since a peeled last step of k keeps the accumulator in the loops around k at first.
    draft.add(hoist, forward, hoist, forward, clean_up("Forwarding leaves unused reads."))


def fuse_siblings(loops: Sequence[str]) -> list[str]:
    earlier = [loops[0], *["%fused"] * (len(loops) - 2)]
    return [
        op(["%fused"], "loop.fuse_sibling", f"{one} into {other}", operands=2)
        for one, other in zip(earlier, loops[1:], strict=True)
    ]
