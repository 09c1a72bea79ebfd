"""The route from linalg to tensor cores: one warp for each tile of the result, in a grid."""

import itertools
import math
import re
from collections.abc import Sequence

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import by, commas, listed
from irkit.dialects.linalg import Structured
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.ir.affine import AffineMap, Dim, coefficient
from irkit.ir.core import Operation
from irkit.ir.structure import scope_of
from irkit.ir.types import VectorType
from irkit.settings import Settings
from irkit.targets import target_of
from irkit.targets.common.hardware import Shapes
from irkit.targets.common.recipes import steps
from irkit.targets.common.recipes.layers import (
    Layer,
    is_elementwise,
    layers_in,
    loops_of,
    structured_ops,
)
from irkit.targets.common.recipes.route import (
    IM2COL,
    UNFUSED,
    USUAL,
    Command,
    Draft,
    NoWayError,
    Route,
    Tile,
    Tools,
    Way,
)
from irkit.targets.common.recipes.schedule import (
    TransformStep,
    annotate,
    match,
    op,
    run_pass,
)
from irkit.targets.common.recipes.steps import Handles, sizes_text
from irkit.targets.common.records import Report
from irkit.targets.mma import recipe_build, recipe_launch
from irkit.targets.mma.backends import WITHOUT_LOWERING
from irkit.targets.mma.backends.codes import SPIRV_SIGNED_FACTORS
from irkit.targets.mma.backends.spirv import stated_shapes
from irkit.targets.mma.recipe_launch import block_mapping, contracts_in, is_on_device, types_of

# Rows or columns of a warp's tile, best first. 32 x 32 loads half as much for each product as
# 16 x 16, and a 1024 x 1024 result still makes enough blocks to fill a large chip.
_WARP_TILES = (32, 48, 40, 24, 16, 8, 64, 80)
_MOST_ELEMENTS, _MOST_PRODUCTS = 64 * 64, 128**3  # of a tile that is unrolled
_STAGING = (
    "A fragment is loaded and stored whole, at an aligned address, and upstream has no step that "
    "pads a tile of vectors or passes it through shared memory."
)


def _warp_tile(size: int, unit: int, bad_edges: Sequence[int]) -> int:
    """One that divides `size` if the instruction does."""
    whole = [tile for tile in _WARP_TILES if tile % unit == 0] or [unit]
    fitting = (t for t in whole if (size % t not in bad_edges if size % unit else size % t == 0))
    return next(fitting, unit)


def _keeps_casts(_layer: Layer, view: Structured) -> bool:
    """An edge tile of such an op would keep a dynamic size, and so could not be vectorized."""
    return view.op.name in ("linalg.broadcast", "linalg.map")


def _can_be_tiled(view: Structured) -> bool:
    """Upstream tiles an op with `mod` or `floordiv` in its maps too, but to the wrong elements."""
    indices = (index for map in view.maps for index in map.results)
    return all(coefficient(index, Dim(0)) is not None for index in indices)


def _is_in_tiles(op: Operation) -> bool:
    return is_on_device(op) or any(each.is_a("scf.forall") for each in op.ancestors())


def _is_one_warps_function(function: Operation) -> bool:
    """Whether it has a matmul that the input has tiled or vectorized, with no grid around it."""
    for each in function.walk():
        view = Structured.of(each)
        is_tile = view and loops_of(view) and view.outputs[0].defined_by("memref.subview")
        is_in_loop = is_tile and any(around.is_a("scf.for") for around in each.ancestors())
        is_vector = each.is_a(CONTRACT, "vector.multi_reduction")
        if (is_in_loop or is_vector) and not _is_in_tiles(each):
            return True
    return False


def _is_tiled(view: Structured) -> bool:
    """Whether the work of a block is chosen already."""
    return _is_in_tiles(view.op) or _is_one_warps_function(scope_of(view.op))


def _tile_using_forall(handle: str, loop: str, sizes: Sequence[object], is_grid: bool) -> str:
    mapping = f" (mapping = {block_mapping(sum(size != 0 for size in sizes))})" if is_grid else ""
    text = f"{handle} tile_sizes {sizes_text(sizes)}{mapping}"
    return op([handle, loop], "structured.tile_using_forall", text)


class TensorCoreRoute(Route):
    ways = (USUAL, Way(unrolls=False, remark="`irkit fix` splits the tiles."), IM2COL, UNFUSED)
    spill_unit = "bytes of registers"
    products = ("gpu.subgroup_mma_compute",)
    loads: tuple[str, ...] = ("gpu.subgroup_mma_load_matrix", "memref.load")
    barriers = ("gpu.barrier", "nvvm.bar.warp.sync")
    mended = (SPIRV_SIGNED_FACTORS.name,)
    cautions = (*Route.cautions, "nvvm-outside-isa")
    keeps_integer_extensions = True  # the conversion learns the sign of a byte from them

    allowed = {  # noqa: RUF012
        "retile": "linalg does not fix the order of a sum",
        "as-contract": "linalg does not fix the order of a sum",
        "unroll-batch": "linalg does not fix the order of a sum",
    }
    gaps = {  # noqa: RUF012
        "split-epilogue": "The backend cannot do these ops on fragments, and upstream has no step "
        "that hands the elements of a fragment to the lanes.",
        "retile": "Upstream unrolls no tile that a loop carries, nor one that has to be padded.",
        **dict.fromkeys(("pad-tile", "stage-in", "stage-out"), _STAGING),
    }

    def __init__(self, settings: Settings, tile: Tile | None) -> None:
        super().__init__(settings, tile)
        if settings.backend in WITHOUT_LOWERING:
            message = f"mlir-opt cannot lower the matrix ops of this target to {settings.backend}"
            raise IrkitError(message, help="choose another with --backend")
        self.hardware = target_of(settings).hardware_of(settings.chip)
        self._stated: Shapes = {}  # by the file, for its own device
        self.is_spirv = settings.backend == "spirv"
        self.validator = "spirv-val" if self.is_spirv else "ptxas"
        self.instruction = re.compile(
            r"CooperativeMatrixMulAdd" if self.is_spirv else r"\bwmma\.mma\.sync|(?<!\.)\bmma\.sync"
        )

    def commands(self, kernel: Operation, report: Report) -> list[Command]:
        build, names = report.builds[0], {each.name for each in kernel.walk()}
        if not self.is_spirv:
            return recipe_build.to_ptx(build, names)
        is_signed = any(finding.code in self.mended for finding in report.findings)
        if is_signed and any(
            each.lhs.defined_by("arith.extui") or each.rhs.defined_by("arith.extui")
            for each in map(Contract, contracts_in(kernel))
        ):
            raise NoWayError("mlir-opt marks no byte as signed for SPIR-V, and here only some are")
        return recipe_build.to_spirv(build, names, is_signed)

    def validate(self, output: str, tools: Tools) -> int | None:
        if self.is_spirv:
            recipe_build.validate_spirv(output, tools)
            return None
        return recipe_build.assemble(output, tools)

    def plan(self, draft: Draft, way: Way) -> None:
        if self.is_spirv:
            self._stated = next(filter(None, map(stated_shapes, draft.root.walk())), {})
        steps.raise_to_linalg(draft, way)
        steps.bufferize(draft)
        self._peel_own_loops(draft)
        steps.order_loops(draft, way, _keeps_casts)
        self._tile(draft, way)
        self._vectorize(draft)
        _require_small_tiles(draft.root)
        if way.unrolls:
            self._unroll(draft)
        _rename_loops(draft)
        steps.keep_in_registers(draft)
        recipe_launch.make_kernels(draft, self.hardware.subgroup_size)
        if self.is_spirv:
            recipe_launch.state_the_subgroup(draft, self.hardware.subgroup_size)
            recipe_launch.state_the_device(draft, lambda types: self._shapes(types)[0])

    def _shapes(self, types: tuple[str, str]) -> Sequence[Tile]:
        factor, total = types
        shapes = self._stated or self.hardware.shapes
        if found := shapes.get((factor, total)) or shapes.get((f"s{factor}", total)):
            return found
        chip = f" on {self.settings.chip}" if self.settings.chip else ""
        known = listed((f"{a.removeprefix('s')} into {c}" for a, c in shapes if a[0] != "u"), "or")
        raise NoWayError(
            f"this conversion has no matrix instruction for {factor} into {total}{chip}",
            help=f"It takes {known}." if known else "",
        )

    def instruction_for(self, types: tuple[str, str], sizes: Sequence[int]) -> Tile:
        """`wmma` has one shape that every backend takes for every type: the first."""
        return self._shapes(types)[0]

    def _sizes(self, layer: Layer) -> tuple[Tile, Tile]:
        """Those of the matmul, and those of a warp's tile."""
        m, n, k = layer.sizes
        if m is None or n is None or k is None or None in layer.shape:
            raise NoWayError(
                f"`{layer.matmul.op.name}` has dynamic sizes, but a fragment has fixed ones, and "
                "its rows must be a known number of bytes apart",
                help="Give the function static shapes.",
            )
        shape = self.instruction_for(layer.types, (m, n, k))
        if self.tile:
            if any(size % unit for size, unit in zip(self.tile, shape, strict=True)):
                raise steps.bad_tile(self.tile, shape)
            return (m, n, k), self.tile
        # Upstream would take an edge of size 1 for a dimension of the batch, and drop it too.
        bad_edges = (1,) if layer.matmul.iterators[3:] else ()
        rows = _warp_tile(m, shape[0], bad_edges)
        columns = _warp_tile(n, shape[1], bad_edges)
        depth = next(
            d for d in itertools.count(shape[2], shape[2]) if k % d not in bad_edges or d > k
        )
        return (m, n, k), (rows, columns, depth)

    def _peel_own_loops(self, draft: Draft) -> None:
        if any(None in e.sizes and _is_tiled(e.matmul) for e in layers_in(draft.root)):
            reason = "Its tiles have sizes that change at the edges, and a fragment's cannot."
            lines = (run_pass("scf-for-loop-peeling", '"skip-partial" = false'),)
            draft.add(
                TransformStep("Peel the input's loops", reason, lines),
                steps.clean_up("This makes the sizes of the tiles constants."),
            )

    def _tile(self, draft: Draft, way: Way) -> None:
        layers = layers_in(draft.root, way.fuses)
        naming, handles = steps.name_ops(draft.root)
        planned = [step for layer in layers for step in self._tile_layer(layer, handles)]
        fused = {view.op for layer in layers for view in layer.ops}
        for view in structured_ops(draft.root):
            if view.op in fused:
                continue
            if _is_tiled(view):
                planned += _tile_for_a_warp(view, handles[view.op])
                continue
            if _can_be_tiled(view):
                planned.append(self._spread_over_threads(view, handles[view.op]))
            draft.remark(
                f"A `{view.op.name}` cannot share the tiles of a matmul, so it gets its own kernel."
            )
        if planned:
            draft.add(
                *steps.after(naming, planned), steps.clean_up("Tiling leaves views of views.")
            )

    def _tile_layer(self, layer: Layer, handles: Handles) -> list[TransformStep]:
        sizes, tile = self._sizes(layer)
        is_grid, matmul = not _is_tiled(layer.matmul), handles[layer.matmul.op]
        names = [handles[view.op] for view in layer.ops]
        planned, pieces = [], 1
        if cuts := [
            (axis, size - size % step)
            for axis, size, step in zip(layer.axes, sizes, tile, strict=False)
            if size > step and size % step
        ]:
            pieces = 2 ** len(cuts)
            lines = tuple(
                f"{name} = transform.structured.split {name} after {at} "
                f"{{dimension = {axis}}} : !op"
                for name in names
                for axis, at in cuts
            )
            reason = (
                f"The {by(sizes[:2])} result is not whole tiles of {by(tile[:2])}. Apart from its "
                "edges, the inner tiles need no mask and no test. Each handle now holds "
                f"{pieces} ops, and each part becomes a kernel."
            )
            planned.append(TransformStep("Split off the ragged edges", reason, lines))
        loops = [f"{name}_tiles" for name in names]
        lines = tuple(
            _tile_using_forall(name, loop, layer.tile_of(view, *tile[:2]), is_grid)
            for name, loop, view in zip(names, loops, layer.ops, strict=True)
        )
        reason = (
            f"One warp computes a tile of {by(tile[:2])}, and uses each fragment that it loads "
            "for a whole row or column of that tile."
        )
        is_one_tile = (
            not is_grid
            and set(layer.shape) <= {1, *sizes[:2]}
            and all(size <= step for size, step in zip(sizes[:2], tile, strict=False))
        )
        if not is_one_tile:
            planned.append(TransformStep("Tile the result", reason, lines))
        planned += self._tile_sums(layer, matmul, sizes[2], tile[2])
        if names[1:] and not is_one_tile:
            planned.append(_fuse(loops, pieces))
        return planned

    def _tile_sums(self, layer: Layer, matmul: str, k: int, step: int) -> list[TransformStep]:
        sizes = steps.sum_sizes(layer, step if k > step else 0)
        if not any(sizes):
            return []
        line, _ = steps.tile_using_for(matmul, sizes, ["%k_loop"] if k > step else [])
        reason = f"Each step loads {min(k, step)} columns of A and as many rows of B."
        planned = [TransformStep("Tile k", reason, (line,)), *steps.as_batch_matmul(layer, matmul)]
        if k > step and k % step:
            loop = '!transform.op<"scf.for">'
            lines = (
                f"%k_loop = transform.cast %k_loop : !op to {loop}",
                f"%whole_steps, %last_step = transform.loop.peel %k_loop : ({loop}) -> (!op, !op)",
            )
            reason = f"k is {k}, so only the last step has {k % step} columns and needs padding."
            planned.append(TransformStep("Peel the last step of k", reason, lines))
        return planned

    def _spread_over_threads(self, view: Structured, handle: str) -> TransformStep:
        parallel = [loop for loop, kind in enumerate(view.iterators) if kind == "parallel"]
        if not parallel or None in view.extents:
            raise NoWayError(f"`{view.op.name}` has no static parallel loops to make a grid of")
        loops, lanes = range(len(view.iterators)), self.hardware.subgroup_size
        threads = [lanes if loop == parallel[-1] else 0 for loop in loops]
        sizes = [threads[loop] or int(loop in parallel) for loop in loops]
        text = f"{handle} num_threads {sizes_text(threads)} (mapping = [#gpu.thread<x>])"
        lines = (
            _tile_using_forall(handle, "%blocks", sizes, is_grid=True),
            op([handle, "%threads"], "structured.tile_using_forall", text),
            op(["%loops"], "structured.convert_to_loops", handle),
        )
        reason = (
            f"`{view.op.name}` shares no tiles with a matmul, so each thread takes one element."
        )
        return TransformStep("Spread an op over threads", reason, lines)

    def _vectorize(self, draft: Draft) -> None:
        if lines := steps.match_matmuls(draft.root):
            reason = "The conversion to tensor cores starts from vector ops."
            lines.append("transform.structured.vectorize %matmul : !op")
            draft.add(TransformStep("Vectorize the matmul", reason, tuple(lines)))
        if steps.has(draft.root, "vector.mask"):
            draft.add(steps.UNWRAP_MASKS)
        if steps.has(draft.root, "vector.multi_reduction"):
            draft.add(steps.form_contracts())
        if any(map(self._has_foldable_extensions, contracts_in(draft.root))):
            reason = "The instruction takes the narrow factors, and widens them itself."
            fold = (
                "vector.fold_arith_extension",
                "gives the contract the factors as they are read",
            )
            draft.add(steps.patterns("Fold the extensions", reason, fold))
        if tiled := list(filter(_is_tiled, structured_ops(draft.root))):
            reason = (
                "Only now, so that a bias stays one read with a broadcast in its map, which a "
                "fragment can load."
            )
            lines = steps.match_these(draft.root, tiled, "%rest")
            lines.append("transform.structured.vectorize %rest : !op")
            draft.add(TransformStep("Vectorize the ops around it", reason, tuple(lines)))
        if any(each.result.type_as(VectorType).rank > 2 for each in contracts_in(draft.root)):
            draft.add(steps.DROP_BATCH)
        draft.add(steps.clean_up("Each op has made its own constants."))

    def _has_foldable_extensions(self, contract: Operation) -> bool:
        kinds = ("arith.extf",) if self.keeps_integer_extensions else ("arith.extf", "arith.extsi")
        return all(factor.defined_by(*kinds) for factor in contract.operands[:2])

    def _unroll(self, draft: Draft) -> None:
        """Upstream can, if each step of k is whole instructions and no loop carries a tile."""
        shapes = set()
        for contract in contracts_in(draft.root):
            view = Contract(contract)
            if view.acc.op is None or view.iterators != ("parallel", "parallel", "reduction"):
                return
            shape = self.instruction_for(types_of(contract), view.extents)
            if view.extents[2] % shape[2]:
                return
            shapes.add(shape)
        if len(shapes) == 1:
            (shape,) = shapes
            reason = f"One instruction multiplies {by(shape)}."
            unroll = f"gpu.unroll_vectors_subgroup_mma {sizes_text(shape)}"
            pattern = (unroll, "splits contracts, reads and writes")
            draft.add(steps.patterns("Unroll to the instruction", reason, pattern))


def _tile_for_a_warp(view: Structured, handle: str) -> list[TransformStep]:
    if not is_elementwise(view) or math.prod(size or 0 for size in view.extents) <= _MOST_ELEMENTS:
        return []
    sizes = [*[1] * len(view.iterators), 16, 16][-len(view.iterators) :]
    reason = f"The warp does `{view.op.name}` too, one fragment at a time."
    return [TransformStep("Tile an op", reason, (steps.tile_using_for(handle, sizes)[0],))]


def _require_small_tiles(root: Operation) -> None:
    for contract in contracts_in(root):
        if math.prod(extents := Contract(contract).extents) > _MOST_PRODUCTS:
            raise NoWayError(
                f"this contract multiplies {by(extents)} at once, which is too much to unroll",
                contract.place,
                "Upstream makes no loops of a contract. Start from the linalg op, or tile first.",
            )


def _rename_loops(draft: Draft) -> None:
    """The conversion takes any layout, as long as the left factor has the contract's first loop."""
    layouts = (Contract(each) for each in contracts_in(draft.root))
    swapped = {c.maps: c.dims for c in layouts if len(c.iterators) == 3 and 1 in c.dims[0]}
    lines = []
    for maps, operands in swapped.items():
        renamed = (AffineMap.of_dims(3, *((1, 0, 2)[dim] for dim in dims)) for dims in operands)
        lines.append(match("%contract", [CONTRACT], f"indexing_maps = {sizes_text(maps)}"))
        lines += annotate("%contract", "indexing_maps", sizes_text(renamed))
    if lines:
        reason = (
            "The conversion wants the left factor to move with the first loop. This is the same "
            "contract with its first two loops named the other way round."
        )
        draft.add(TransformStep("Rename the contract's loops", reason, tuple(lines)))


def _fuse(loops: Sequence[str], pieces: int) -> TransformStep:
    names = [f"{loop}_part" for loop in loops] if pieces > 1 else list(loops)
    lines = steps.fuse_siblings(names)
    if pieces > 1:
        lines = [
            f"transform.foreach {commas(loops)} : {commas(['!op'] * len(loops))} {{",
            f"^bb0({commas(f'{name}: !op' for name in names)}):",
            *(f"  {line}" for line in lines),
            "}",
        ]
    reason = (
        "A tile of each op needs only the same tile of the one before it, so one warp can do them "
        "all without going to memory in between."
    )
    return TransformStep("Fuse the layer", reason, tuple(lines))


ROUTE = TensorCoreRoute
