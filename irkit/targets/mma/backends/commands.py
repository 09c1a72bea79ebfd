"""The mlir-opt pipelines that take the user's own file to PTX or to SPIR-V.

Both backends lower only what stands in a `gpu.module`. They pass over a plain `func.func` in
silence, so for a function that no kernel holds or calls, the pipeline puts a module around it.
"""

from irkit.diagnostics.findings import Backend
from irkit.dialects.hardware import targets_around
from irkit.dialects.vector.transfers import READ, WRITE
from irkit.ir.core import Operation
from irkit.targets.common.downstream import BackendContext, Chunk
from irkit.targets.mma.hardware import CHIPS, USUAL_CHIP

_AS_MODULE = "s/^module( @[^ ]+)?/gpu.module @kernels/"
# For SPIR-V the function must also be a kernel, which returns nothing.
# `--convert-gpu-to-spirv` takes no `index` op, nor the casts that their own pass leaves.
_INDEX_AS_ARITH = (
    r"s/= index\.(add|sub|mul|and|or|xor|shl|\w*div.|rem.|m...|shr.) (.*)/= arith.\1i \2 : index/; "
    r"s/= index\.cmp (\w+)\((.*)\)/= arith.cmpi \1, \2 : index/; "
    r"s/= index\.casts/= arith.index_cast/; s/= index\.castu/= arith.index_castui/; "
    r"s/= index\.constant (.*)/= arith.constant \1 : index/; s/= index\.bool/= arith/"
)
_AS_KERNEL = r"s/func.func [^@]*([^)]*.).*\{$/gpu.func \1 kernel {/; s/^ +return.*/gpu.return/"
_WITHOUT_TARGETS = r"s/^( *gpu.module @[^ ]+) \[.*\{$/\1 {/"
_OUTLINE = "--gpu-launch-sink-index-computations --gpu-kernel-outlining"
_PTX_VERSION = 76  # it has every instruction that the pass can lead to
_SPIRV_TARGET = (
    '--spirv-attach-target="ver=v1.6 exts=SPV_KHR_cooperative_matrix caps=Shader,'
    "CooperativeMatrixKHR,Float16,Float64,Int8,Int16,Int64,StorageBuffer16BitAccess,"
    'StorageBuffer8BitAccess,GroupNonUniformArithmetic,GroupNonUniformShuffle"'
)
# Keeps only the `spirv.module`. LLVM 22.1 always gives it the memory model GLSL450, with which
# `spirv-val` refuses cooperative matrices, and leaves out the capability of a subgroup's ids.
_SPIRV_MODULE = (
    "| sed -nE '/spirv.module/,/gpu.module/{{/gpu.module/d; "
    r"s/GLSL450 (requires [^[]*\[)/Vulkan \1VulkanMemoryModel, {}/; p}}'"
)
_SUBGROUP_IDS = "gpu.lane_id gpu.subgroup_id gpu.subgroup_size gpu.num_subgroups"


def is_in_a_kernel(op: Operation) -> bool:
    return any(each.is_a("gpu.module", "gpu.launch") for each in op.ancestors())


def wraps(context: BackendContext, op: Operation) -> bool:
    """Whether the command for `op` takes each function of its chunk for the GPU's code."""
    is_alone = not (is_in_a_kernel(op) or context.hosts.holds(op))
    return is_alone and "gpu.launch" not in context.chunk_of(op).names


def _edited(chunk: Chunk, *scripts: str) -> str:
    script = "; ".join(filter(None, scripts))
    return f"| sed -E '{script}' | mlir-opt {chunk.reading}".rstrip() if script else ""


def _outlining(chunk: Chunk) -> str:
    # The outliner copies the functions and globals of a kernel, and the host keeps the originals.
    originals = chunk.flag_for("func.call memref.global", " --symbol-dce")
    return chunk.flag_for("gpu.launch", _OUTLINE + originals)


class Commands:
    def __init__(
        self, context: BackendContext, flag: str = "--convert-vector-to-gpu", first: str = ""
    ) -> None:
        """`first` lowers the ops that `flag` makes, if the pipeline to PTX does not do it well."""
        self._context = context
        self._start = f"{context.through(flag)} --canonicalize"
        self._first = first

    def chip_of(self, op: Operation) -> str:
        """As in mlir-opt, an `#nvvm.target` without a chip stands for sm_50."""
        named = self._context.named(op, "nvvm")
        own = (named.field("chip") or "sm_50") if named else USUAL_CHIP
        return self._context.settings.chip or own

    def keeps_targets(self, op: Operation) -> bool:
        """Whether the targets that the file names are the ones to build for."""
        return all(
            each.backend == "nvvm" and (each.field("chip") or "sm_50") == self.chip_of(op)
            for each in targets_around(op)
        )

    def _towards_nvvm(self, op: Operation, *last: str) -> Backend:
        chunk = self._context.chunk_of(op)
        wrapping = _AS_MODULE if wraps(self._context, op) else ""
        return chunk.backend(
            "nvvm",
            self._start,
            chunk.flag_for("linalg", "--convert-linalg-to-loops"),
            chunk.flag_for("vector.mask", "--lower-vector-mask"),
            chunk.flag_for("vector.multi_reduction", "--lower-vector-multi-reduction"),
            _edited(chunk, wrapping, "" if self.keeps_targets(op) else _WITHOUT_TARGETS),
            _outlining(chunk),
            chunk.flag_for(f"{READ} {WRITE}", "--convert-vector-to-scf=full-unroll"),
            chunk.flag_for("affine linalg", "--lower-affine"),
            chunk.flag_for("scf affine.for", "--convert-scf-to-cf"),
            *last,
        )

    def to_nvvm(self, op: Operation) -> Backend:
        return self._towards_nvvm(op, "--convert-gpu-to-nvvm")

    def to_rocdl(self, op: Operation) -> Backend:
        return self._towards_nvvm(op, "--convert-gpu-to-rocdl")._replace(name="rocdl")

    def to_ptx(self, op: Operation, then: str = "") -> Backend:
        chip = self.chip_of(op)
        version = max(CHIPS.get(chip, 0), _PTX_VERSION)
        # A chip that LLVM does not know is the user's own text, which must not reach a shell.
        options = f"cubin-chip={chip if chip in CHIPS else USUAL_CHIP} cubin-features=+ptx{version}"
        vectors = self._context.chunk_of(op).flag_for("vector nvgpu", "--convert-vector-to-llvm")
        pipeline = f'--gpu-lower-to-nvvm-pipeline="{options} cubin-format=isa"'
        return self._towards_nvvm(op, self._first, vectors, pipeline, then)

    def to_spirv(self, op: Operation) -> Backend:
        context = self._context
        chunk, named = context.chunk_of(op), context.named(op, "spirv")
        wrapping = (_AS_MODULE, _AS_KERNEL) if wraps(context, op) else ()
        size = context.blocks_of(op).size() or (32, 1, 1)
        views = "memref.subview memref.expand_shape memref.collapse_shape"
        others = [d for d in ("math", "ub") if d in chunk.names]
        return chunk.backend(
            "spirv",
            self._start,
            chunk.flag_for("linalg", "--convert-linalg-to-loops"),
            chunk.flag_for("scf.forall", "--scf-forall-to-for"),
            chunk.flag_for(views, "--fold-memref-alias-ops"),
            _edited(
                chunk,
                *wrapping,
                chunk.flag_for("index", _INDEX_AS_ARITH),
                "" if named or not targets_around(op) else _WITHOUT_TARGETS,
            ),
            _outlining(chunk),
            chunk.flag_for(f"affine linalg {views}", "--lower-affine"),
            chunk.flag_for(
                "arith.ceildivsi arith.ceildivui arith.floordivsi affine index", "--arith-expand"
            ),
            "" if named else _SPIRV_TARGET,
            "--test-spirv-entry-point-abi=workgroup-size={},{},{}".format(*size),
            *(f"--convert-{dialect}-to-spirv" for dialect in others),
            "--convert-gpu-to-spirv",
            "--reconcile-unrealized-casts" if others else "",
            "--spirv-lower-abi-attrs --spirv-update-vce",
            _SPIRV_MODULE.format(chunk.flag_for(_SUBGROUP_IDS, "GroupNonUniform, ")),
        )
