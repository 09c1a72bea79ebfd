"""Makes text from another compiler's dump readable to a plain mlir-opt."""

import re

from irkit.syntax.brackets import STRING, group_end

UPSTREAM = frozenset(
    """acc affine amdgpu amx arith arm_neon arm_sme arm_sve async bufferization builtin cf complex
    dlti emitc func gpu index irdl linalg llvm math memref ml_program mpi nvgpu nvvm omp pdl
    pdl_interp ptr quant rocdl scf shape shard smt sparse_tensor spirv tensor tosa transform ub
    vector wasmssa x86vector xegpu xevm""".split()  # noqa: SIM905
)
_NAMED = re.compile(rf"{STRING}|([#!])([A-Za-z_][\w$-]*)(?:\.[\w$.-]+|(?=<))")


def portable(text: str) -> str:
    """`text` with a string for each attribute of another dialect, and i64 for each such type."""
    pieces, done, position = [], 0, 0
    while named := _NAMED.search(text, position):
        position = named.end()
        if named[1] and named[2] not in UPSTREAM:
            if text.startswith("<", position):
                position = group_end(text, position, len(text))
            pieces += [
                text[done : named.start()],
                f'"{named[0][1:]}"' if named[1] == "#" else "i64",
            ]
            done = position
    return "".join([*pieces, text[done:]])
