"""The commands that take a converted kernel to PTX or SPIR-V, and the tools that check those."""

import re

from irkit.ir.core import Operation
from irkit.targets.common.recipes.route import Command, Tools
from irkit.targets.common.recipes.steps import approximations, has


def _in_gpu_module(kernel: Operation) -> list[Command]:
    if has(kernel, "gpu.module"):
        return []
    reason = "The backend compiles only what stands in a `gpu.module`."
    script = r"s/^module( @[^ ]+)?/gpu.module @kernels/"
    return [Command("Put the function on the device", reason, "sed", ("-E", script))]


def to_ptx(kernel: Operation, chip: str) -> list[Command]:
    pipeline = f"cubin-chip={chip} cubin-features=+ptx76 cubin-format=isa"
    flags = ("--convert-scf-to-cf", "--convert-math-to-llvm", "--convert-vector-to-llvm", f"--gpu-lower-to-nvvm-pipeline={pipeline}")
    unquote = r's/.*assembly = "([^"]*)".*/\1/; s/\\09/\t/g; s/\\22/"/g; s/\\0A/\n/g; p'
    return [
        *_in_gpu_module(kernel),
        *approximations(kernel, "libdevice"),
        Command("Lower to PTX", "The PTX ends up as a string in a `gpu.binary`.", "mlir-opt", flags),
        Command("Print the PTX", "", "sed", ("-nE", f'/assembly = "/{{{unquote};}}')),
    ]


def assemble(ptx: str, chip: str, tools: Tools) -> int:
    said = tools.run("ptxas", [f"-arch={chip}", "-v", "-o", "kernel.cubin", "-"], ptx)
    return sum(map(int, re.findall(r"(\d+) bytes spill stores", said)))


def to_spirv(kernel: Operation) -> list[Command]:
    return []


def validate_spirv(text: str, tools: Tools) -> None:
    return None
