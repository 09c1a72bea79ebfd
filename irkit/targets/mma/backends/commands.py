"""The mlir-opt pipelines that show a later fault on the user's own file.

Both backends lower only what stands in a `gpu.module`. They pass over a plain `func.func` in
silence, so for one of those the pipeline puts a `gpu.module` around it on the way.
"""

from functools import cached_property

from irkit.diagnostics.findings import Backend
from irkit.ir.core import Operation
from irkit.targets.common.downstream import BackendContext

_TO_PTX = '--gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx76 cubin-format=isa"'
_AS_MODULE = "s/^module( @[^ ]+)?/gpu.module @kernels/"
# For SPIR-V the function must also be a kernel, which returns nothing.
_AS_KERNEL = r"; s/func.func [^@]*([^)]*.).*\{$/gpu.func \1 kernel {/; s/^ +return.*/gpu.return/"
_SPIRV_TARGET = (
    '--spirv-attach-target="ver=v1.6 exts=SPV_KHR_cooperative_matrix caps=Shader,'
    'CooperativeMatrixKHR,Float16,Float64,Int8,StorageBuffer16BitAccess,StorageBuffer8BitAccess"'
)


def _is_in(op: Operation, name: str) -> bool:
    return any(parent.name == name for parent in op.ancestors())


def target_environment(op: Operation) -> str:
    """The text of the nearest SPIR-V target environment around `op`, or ""."""
    texts = (str(a) for parent in op.ancestors() for a in parent.attrs.values())
    return next((text for text in texts if "#spirv.target_env" in text), "")


class Commands:
    def __init__(
        self, context: BackendContext, flag: str = "--convert-vector-to-gpu", before_ptx: str = ""
    ) -> None:
        self._context = context
        self._flag = flag
        self._before_ptx = before_ptx

    @cached_property
    def _names(self) -> set[str]:
        """The names of the ops that are left, and of their dialects."""
        names = {op.name for op in self._context.ops}
        return names | {name.partition(".")[0] for name in names}

    def _if(self, name: str, flag: str) -> str:
        return flag if name in self._names else ""

    def _pipeline(self, op: Operation, script: str, *flags: str) -> str:
        wrapping = f"| sed -E '{script}' | mlir-opt {self._context.reading}".rstrip()
        if _is_in(op, "gpu.module"):
            wrapping = ""
        elif op.is_a("gpu.launch") or _is_in(op, "gpu.launch"):
            wrapping = "--gpu-kernel-outlining"
        start = self._context.starting_with(self._flag)
        return " ".join(filter(None, (start, "--canonicalize", wrapping, *flags)))

    def to_nvvm(self, op: Operation, flag: str = "--convert-gpu-to-nvvm") -> Backend:
        flags = self._if("affine.for", "--lower-affine"), self._if("scf", "--convert-scf-to-cf")
        return Backend("nvvm", self._pipeline(op, _AS_MODULE, *flags, flag))

    def to_ptx(self, op: Operation) -> Backend:
        return self.to_nvvm(op, f"{self._before_ptx} {_TO_PTX}".lstrip())

    def to_spirv(self, op: Operation) -> Backend:
        has_abi = any("spirv.entry_point_abi" in parent.attrs for parent in op.ancestors())
        views = self._if("memref.subview", "--fold-memref-alias-ops")
        flags = (
            views,
            "--lower-affine" if views or "affine" in self._names else "",
            "" if target_environment(op) else _SPIRV_TARGET,
            "" if has_abi else "--test-spirv-entry-point-abi",
            "--convert-gpu-to-spirv",
        )
        return Backend("spirv", self._pipeline(op, _AS_MODULE + _AS_KERNEL, *flags))
