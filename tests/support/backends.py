"""Runs the later lowerings for real, and writes the kernels to try on them."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import irkit
from tests.support import oracle

PTX = '--gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx76 cubin-format=isa"'
SPIRV_ENVIRONMENT = (
    "#spirv.target_env<#spirv.vce<v1.6, [Shader, CooperativeMatrixKHR, Float16, Float64, Int8, "
    "StorageBuffer16BitAccess, StorageBuffer8BitAccess], [SPV_KHR_cooperative_matrix]>, "
    "#spirv.resource_limits<>>"
)


def shell(command, folder=".", **variables):
    """Run `command` as a user would, with release 22's tools on PATH."""
    tools = Path(oracle.executable()).resolve().parent
    environment = {
        **os.environ,
        **variables,
        "PATH": os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "LLVM_DISABLE_SYMBOLIZATION": "1",
    }
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def explained(text, backend, **options):
    """The report on `text` as a file, and the outcome of each finding's command."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "my kernel's.mlir")
        path.write_text(text, "utf-8")
        report = irkit.explain(irkit.load(path), backend=backend, **options)
        commands = dict.fromkeys(f.command for f in report.findings if f.kind == "downstream")
        return report, [shell(command) for command in commands]


def as_kernel(text, environment=SPIRV_ENVIRONMENT):
    """A lone `func.func` as the kernel of a `gpu.module`, ready for both backends."""
    abi = "spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [32, 1, 1]>"
    text = re.sub(r"func\.func (.*) \{", rf"gpu.func \1 kernel attributes {{{abi}}} {{", text)
    text = text.replace("  return\n", "  gpu.return\n")
    return f"module attributes {{spirv.target_env = {environment}}} {{ gpu.module @m {{ {text}}} }}"


def gets_through(text, backend, flag=oracle.PASS):
    """Whether mlir-opt takes the `gpu.module` in `text` all the way."""
    later = {"nvvm": f"--convert-scf-to-cf {PTX}", "spirv": "--convert-gpu-to-spirv"}[backend]
    if "nvgpu" in flag:
        later = f"--convert-nvgpu-to-nvvm --convert-vector-to-llvm {later}"
    done = oracle.run(text, *shlex.split(f"{flag} --canonicalize {later}"))
    return done.returncode == 0


def matmul(shape, types, prologue="", epilogue="", space="", transposed_b=False):
    """C += A * B on buffers of 64 x 64. `types` are those of A, B and C; si8 and ui8 are extended.

    `prologue` makes %a2 of %a, and `epilogue` makes %d2 of %d. In those, VA and VC are the types.
    """
    m, n, k = shape
    sizes = {"a": f"{m}x{k}", "b": f"{n}x{k}" if transposed_b else f"{k}x{n}", "c": f"{m}x{n}"}
    lines, arguments, vectors, buffers = ["%z = arith.constant 0 : index"], [], {}, {}
    for (name, size), type in zip(sizes.items(), types, strict=True):
        stored = type[1:] if type in ("si8", "ui8") else type
        buffers[name] = f"memref<64x64x{stored}{space}>"
        vectors[name] = read = f"vector<{size}x{stored}>"
        arguments += [f"%{name.upper()}: {buffers[name]}", f"%pad_{name}: {stored}"]
        lines.append(
            f"%{name}{'0' * (stored != type)} = vector.transfer_read %{name.upper()}[%z, %z], "
            f"%pad_{name} {{in_bounds = [true, true]}} : {buffers[name]}, {read}"
        )
        if stored != type:
            vectors[name] = f"vector<{size}xi32>"
            lines.append(f"%{name} = arith.ext{type[:2]} %{name}0 : {read} to {vectors[name]}")
    dims = ("m, k", "n, k" if transposed_b else "k, n", "m, n")
    maps = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in dims)
    lines += [
        prologue,
        f'%d = vector.contract {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}} '
        f"%a{'2' * ('%a2' in prologue)}, %b, %c : VA, {vectors['b']} into VC",
        epilogue,
        f"vector.transfer_write %d{'2' * bool(epilogue)}, %C[%z, %z] {{in_bounds = [true, true]}} : VC, {buffers['c']}",
    ]
    body = "\n  ".join(filter(None, lines)).replace("VA", vectors["a"]).replace("VC", vectors["c"])
    return f"func.func @kernel({', '.join(arguments)}) {{\n  {body}\n  return\n}}\n"


def codes_of(text, backend=None, **options):
    findings = irkit.explain(text, backend=backend, **options).findings
    return [finding.code for finding in findings if finding.backend]
