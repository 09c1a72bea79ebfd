"""Judges a repaired kernel with mlir-opt, and writes the kernels that the repairs are tried on."""

import re

import irkit
from tests.support import oracle, programs, tiled, warp_programs
from tests.support.inputs import NVGPU

FLAGS = {"mma": oracle.PASS, "nvgpu": NVGPU, "sme": "--arm-sme-vector-legalization"}
MATRIX_OP = {"mma": "gpu.subgroup_mma_compute", "nvgpu": "nvgpu.mma.sync"}


def assert_converts(text, target="mma"):
    """mlir-opt puts every contract on the matrix unit, or leaves no vector of several SME tiles."""
    output = oracle.output(text, FLAGS[target], "--canonicalize")
    assert "vector.contract" not in output, text
    assert target == "sme" or MATRIX_OP[target] in output, text
    return output


def in_gpu_func(text, threads=32):
    """The lone function of `text` as a kernel, which returns nothing."""
    block = f" attributes {{known_block_size = array<i32: {threads}, 1, 1>}}" if threads else ""
    text = re.sub(
        r"func\.func (@\w+\(.*?\))( -> .*)? \{\n", rf"gpu.func \1 kernel{block} {{\n", text
    )
    text = re.sub(r"(?m)^( +)return.*", r"\1gpu.return", text)
    if "\nmodule {" in text:
        return text.replace("\nmodule {", "\ngpu.module @kernels {")
    return text.replace("gpu.func", "gpu.module @kernels {\ngpu.func") + "}\n"


def without_division_by_zero(text):
    """A program that divides by zero on every input has no meaning to keep, so it multiplies."""
    if "arith.div" in text and "by zero" in irkit.check(text, text).reason:
        return re.sub(r"arith\.div[su]i", "arith.muli", text)
    return text


def random_program(target, seed):
    """The programs that the targets are tested on, with buffers that are quick to fill.

    As drawn, some stride through gigabytes, loop past the end of their buffers or hold an op that
    has no meaning, so that the original itself cannot be run. That op becomes a call.
    """
    if target == "sme":
        return tiled.program(seed)
    text = programs.program(seed) if target == "mma" else warp_programs.program(seed)[0]

    def resized(memref):
        rank = memref[1].count("x")
        sizes = ["?" if "?" in memref[1] else 96] * rank
        rest = re.sub(
            r"strided<\[[\d, ]*?(?=[\d?]\])", f"strided<[{outer_strides(rank)}", memref[2]
        )
        return f"memref<{''.join(f'{size}x' for size in sizes)}{rest}"

    def outer_strides(rank):
        return "".join(f"{2 * 96**power}, " for power in range(rank - 1, 0, -1))

    foreign = r'"other.op"(\(\S+\) : \(vector<(\w+)>\))'
    callees = [
        f"func.func private @other_{t}(%v: vector<{t}>) -> vector<{t}> {{\n  return %v : vector<{t}>\n}}\n"
        for t in sorted({type for _, type in re.findall(foreign, text)})
    ]
    text = re.sub(foreign, r"func.call @other_\2\1", text) + "".join(callees)
    return re.sub(r"memref<((?:[\d?]+x)+)(\w+(?:, strided<[^>]*>)?)", resized, text)
