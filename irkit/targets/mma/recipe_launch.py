"""The steps of a recipe that turn its loops into GPU kernels, with a grid and whole warps."""

import math
import re
from collections.abc import Callable, Sequence

from irkit.analysis.aliasing import allocation_of
from irkit.diagnostics.words import by, listed
from irkit.dialects.hardware import known_size, targets_around
from irkit.dialects.scf import loop_ranges
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.ir.core import Operation
from irkit.ir.structure import function_of, innermost_first
from irkit.ir.types import VectorType, element_of
from irkit.targets.common.recipes import steps
from irkit.targets.common.recipes.layers import (
    structured_ops,
)
from irkit.targets.common.recipes.route import (
    Draft,
    NoWayError,
    Tile,
)
from irkit.targets.common.recipes.schedule import (
    MODULE,
    TransformStep,
    annotate,
    match,
    op,
    run_pass,
)
from irkit.targets.common.recipes.steps import sizes_text
from irkit.targets.common.transposes import EXTENSIONS

_SPIRV_VERSION = (
    "#spirv.vce<v1.6, [Shader, CooperativeMatrixKHR, Float16, Int8, StorageBuffer16BitAccess, "
    "StorageBuffer8BitAccess, GroupNonUniform], [SPV_KHR_cooperative_matrix]>"
)


def is_on_device(op: Operation) -> bool:
    return any(each.name in ("gpu.launch", "gpu.module") for each in op.ancestors())


def contracts_in(root: Operation) -> list[Operation]:
    contracts = (each for each in root.walk() if each.is_a(CONTRACT))
    return [each for each in contracts if isinstance(each.result.type, VectorType)]


def types_of(contract: Operation) -> tuple[str, str]:
    """Of a factor before any extension, and of the accumulator."""
    view = Contract(contract)
    narrow = cast.operands[0] if (cast := view.lhs.defined_by(*EXTENSIONS)) else view.lhs
    return str(element_of(narrow.type)), str(element_of(view.acc.type))


def block_mapping(count: int) -> str:
    """The mapping of a loop with `count` counters, of which the last moves fastest."""
    names = "xyz"[:count] if count <= 3 else [f"linear_dim_{number}" for number in range(count)]
    return sizes_text(f"#gpu.block<{name}>" for name in reversed(names))


def _trip_counts(loop: Operation) -> list[int]:
    counts = [upper for lower, upper, step in loop_ranges(loop) if (lower, step) == (0, 1)]
    static = [count for count in counts if isinstance(count, int)]
    if len(static) < len(loop_ranges(loop)):
        raise NoWayError("upstream makes a grid only of an `scf.forall` with constant bounds")
    return static


def _mapping(loop: Operation, lanes: int) -> tuple[str, ...]:
    mapping = str(loop.attrs.get("mapping", ""))
    if is_on_device(loop) or any(each.is_a("scf.forall") for each in loop.ancestors()):
        unused = ["%loop" + str(number) for number in range(len(loop_ranges(loop)))]
        return () if mapping else (op(unused, "loop.forall_to_for", "%grid"),)
    counts = _trip_counts(loop)
    lines = [] if mapping else list(annotate("%grid", "mapping", block_mapping(len(counts))))
    is_linear = "linear_dim" in mapping or (not mapping and len(counts) > 3)
    grid = f" grid_dims = [{math.prod(counts)}, 1, 1]" if is_linear else ""
    block = [lanes, 1, 1]
    for inner in loop.walk():
        units = re.findall(r"#gpu\.warp<(\w+)>", str(inner.attrs.get("mapping", "")))
        warps = dict(zip(units, _trip_counts(inner) if units else (), strict=True))
        if units and set(units) <= set("xyz"):
            block = [block[0] * warps.get("x", 1), warps.get("y", 1), warps.get("z", 1)]
        elif units:
            block[0] *= math.prod(warps.values())
        if units:
            break
    text = f"%launch block_dims = {sizes_text(block)} sync_after_distribute = false"
    return (
        *lines,
        op(["%launch"], "gpu.map_forall_to_blocks", f"%grid generate_gpu_launch{grid}"),
        op(["%launch"], "gpu.map_nested_forall_to_threads", text),
    )


def _map_loops(draft: Draft, lanes: int) -> None:
    """Outer loops become grids. Inner ones that name no threads become plain loops."""
    loops = [each for each in innermost_first(draft.root) if each.is_a("scf.forall")]
    if not loops:
        return
    names = [f"%grid{number}" for number in range(1, len(loops) + 1)]
    plans = [_mapping(loop, lanes) for loop in loops]
    lines = [match("%grid", ["scf.forall"])]
    if len(set(plans)) == 1:
        lines += plans[0]
    else:
        lines.append(op(names, "split_handle", "%grid"))
        for name, plan in zip(names, plans, strict=True):
            lines += [line.replace("%grid", name) for line in plan]
    reason = (
        f"Each tile is a block of {lanes} threads. All lanes of a warp "
        "must run a matrix instruction together."
    )
    draft.add(TransformStep("Make a grid of warps", reason, tuple(lines)))


def _name_kernels(launches: Sequence[Operation]) -> TransformStep:
    handles = [f"%launch{number}" for number in range(1, len(launches) + 1)]
    lines = [match("%launches", ["gpu.launch"]), *annotate("%launches", "module", "@kernels")]
    lines.append(op(handles, "split_handle", "%launches"))
    for number, (handle, launch) in enumerate(zip(handles, launches, strict=True)):
        name = re.sub(r"\W", "_", function_of(launch), flags=re.ASCII)
        lines += annotate(handle, "function", f"@kernel_{name}_{number}")
    reason = "Otherwise each gets a module of its own and the same name."
    return TransformStep("Name the kernels", reason, tuple(lines))


def make_kernels(draft: Draft, lanes: int) -> None:
    _map_loops(draft, lanes)
    if untiled := structured_ops(draft.root):
        sizes = [
            *[1] * (untiled[0].iterators.count("parallel") - 1),
            lanes,
        ]
        tiling = f'"parallel-loop-tile-sizes" = {sizes_text(sizes)}, "no-min-max-bounds" = true'
        lines = (
            run_pass("convert-linalg-to-parallel-loops"),
            run_pass("scf-parallel-loop-tiling", tiling),
            match("%function", ["func.func"]),
            run_pass("gpu-map-parallel-loops", '"mapping-policy" = "innermost-first"', "%function"),
            run_pass("convert-parallel-loops-to-gpu"),
        )
        reason = (
            "Each thread takes one element. It goes by way of loops, since upstream tiles a "
            "linalg op with `mod` in its maps to the wrong elements."
        )
        draft.add(
            TransformStep("Spread the copy over threads", reason, lines),
            steps.clean_up("This makes the sizes of its launch constants."),
        )
    launches = [each for each in draft.root.walk() if each.is_a("gpu.launch")]
    if launches[1:]:
        draft.add(_name_kernels(launches))
    if launches:
        draft.add(
            TransformStep(
                "Sink constants into the launch",
                "Otherwise they become arguments of the kernel, and a tile that is an "
                "argument cannot be a fragment.",
                (run_pass("gpu-launch-sink-index-computations"),),
            ),
            TransformStep(
                "Outline the kernel",
                "The backend compiles only what stands in a `gpu.module`.",
                (run_pass("gpu-kernel-outlining"),),
            ),
        )
    if not all(map(is_on_device, contracts_in(draft.root))):
        draft.remark(
            "The input is tiled or vectorized without a grid, and upstream cannot add one now. "
            "The result is a function for one warp to call. Tile with `scf.forall`, or not at "
            "all, to get a kernel with a grid."
        )
    for each in draft.root.walk():
        if each.is_a("gpu.launch_func") and any(
            allocation_of(value).defined_by("memref.alloc") for value in each.operands
        ):
            draft.remark(
                f"@{function_of(each)} gets a buffer from `memref.alloc` and passes it to a "
                "kernel. Your host code must provide it in memory that the GPU can reach."
            )


def state_the_subgroup(draft: Draft, lanes: int) -> None:
    kernels = [each for each in draft.root.walk() if each.is_a("gpu.func")]
    sizes = {known_size(each, "block") for each in kernels}
    if len(sizes) != 1 or any("spirv.entry_point_abi" in each.attrs for each in kernels):
        return
    if size := sizes.pop():
        abi = (
            f"#spirv.entry_point_abi<workgroup_size = {sizes_text(size)}, subgroup_size = {lanes}>"
        )
        lines = (match("%kernel", ["gpu.func"]), *annotate("%kernel", "spirv.entry_point_abi", abi))
        reason = (
            f"SPIR-V leaves the size of a subgroup open, and the kernel counts on {lanes} lanes."
        )
        draft.add(TransformStep("State the size of a block", reason, lines))
        draft.remark(f"Create the pipeline with a required subgroup size of {lanes}.")


def state_the_device(draft: Draft, shape_for: Callable[[tuple[str, str]], Tile]) -> None:
    contracts = contracts_in(draft.root)
    if not contracts or any(map(targets_around, contracts)):
        return
    shapes = {types: shape_for(types) for types in map(types_of, contracts)}
    matrices = (
        f"#spirv.coop_matrix_props_khr<m_size = {m}, n_size = {n}, k_size = {k}, a_type = {a}, "
        f"b_type = {a}, c_type = {c}, result_type = {c}, acc_sat = false, scope = <Subgroup>>"
        for (a, c), (m, n, k) in shapes.items()
    )
    limits = f"#spirv.resource_limits<cooperative_matrix_properties_khr = {sizes_text(matrices)}>"
    environment = f"#spirv.target_env<{_SPIRV_VERSION}, {limits}>"
    reason = "SPIR-V allows any shape of matrix, and a device runs only those that it lists."
    lines = annotate(MODULE, "spirv.target_env", environment)
    draft.add(TransformStep("State what the device offers", reason, lines))
    offered = listed(f"{by(shape)} for {a} into {c}" for (a, c), shape in shapes.items())
    draft.remark(
        f"The device must offer cooperative matrices of {offered}. For other shapes, list "
        "them in the input's `spirv.target_env`."
    )
