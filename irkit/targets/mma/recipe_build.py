"""The commands of a recipe from the conversion on, and the tools that check what they print."""

import re
import shlex
from collections.abc import Collection

from irkit.diagnostics.findings import Backend
from irkit.targets.common.recipes.pipelines import APPROXIMATE, Phase, commands_of
from irkit.targets.common.recipes.route import Command, Tools

_CONVERT = Phase(
    "--convert-vector-to-gpu",
    "Convert to matrix ops",
    "Each tile becomes a fragment, which the lanes of a warp hold together.",
)
_ON_DEVICE = Phase(
    "gpu.module @kernels",
    "Put the function on the device",
    "The backend compiles only what stands in a `gpu.module`.",
)
_TO_PTX = "Lower to PTX", "LLVM compiles the `gpu.module`, and leaves the PTX in a `gpu.binary`."
_PRINT_PTX = Command(
    "Print the PTX",
    "It is one long string, with its line breaks escaped.",
    "sed",
    (
        "-nE",
        r'/assembly = "/{s/.*assembly = "([^"]*)".*/\1/; s/\\09/\t/g; s/\\22/"/g; s/\\0A/\n/g; p;}',
    ),
)
_TO_SPIRV = "Lower to SPIR-V", "Fragments become cooperative matrices, and arguments bindings."
_PRINT_SPIRV = Phase(
    "spirv.module",
    "Print the SPIR-V module",
    "Cooperative matrices need the Vulkan memory model, which mlir-opt does not choose.",
)
_MARK_SIGNS = Command(
    "Mark the bytes as signed",
    "mlir-opt leaves out these operands, without which a GPU takes -1 for 255.",
    "sed",
    (
        "-E",
        r"/CooperativeMatrixMulAdd .*xsi8.*xsi8/s/ : /, <ASigned|BSigned|CSigned|ResultSigned> : /",
    ),
)
_INLINE_MATH = Phase(
    "--convert-math-to-llvm",
    "Lower the math ops",
    "The pipeline to PTX would make them calls of libdevice, which `ptxas` cannot resolve.",
)
_KEEP_INTRINSICS = Phase(
    "llvm.call_intrinsic",
    "Spell LLVM's intrinsics as calls",
    "PTX has these instructions, but the pipeline to it refuses their usual spelling.",
)
_AS_CALLS = (
    r"s/llvm\.intr\.(fabs|floor|ceil|sqrt|copysign|round|roundeven)\(/"
    r'llvm.call_intrinsic "llvm.\1"(/'
)
_POLYNOMIALS = "erf erfc exp expm1 log log1p log2 tanh sin cos atan atan2 asin acos cbrt"


def _with_own_passes(build: Backend, names: Collection[str], math: str = "") -> Backend:
    """A transposed tile is loaded once for each of its products, until `--cse` merges those."""
    flags = ["--canonicalize --cse"]
    if any(f"math.{name}" in names for name in _POLYNOMIALS.split()):
        flags.append(APPROXIMATE.mark)
    if math and any(name.startswith("math.") for name in names):
        flags.append(math)
    return build._replace(pipeline=build.pipeline.replace("--canonicalize", " ".join(flags), 1))


def _phases(build: Backend, title: str, reason: str) -> list[Phase]:
    """Each pass that has no phase of its own belongs to the lowering."""
    named = [_CONVERT, APPROXIMATE, _INLINE_MATH, _KEEP_INTRINSICS, _ON_DEVICE, _PRINT_SPIRV]
    own = ("--canonicalize", "--cse", *(each.mark for each in named))
    later = (word for word in shlex.split(build.pipeline) if word.startswith("--"))
    lowering = [Phase(word, title, reason) for word in later if not word.startswith(own)]
    return [*named, *lowering]


def to_ptx(build: Backend, names: Collection[str]) -> list[Command]:
    """`names` are those of the kernel's ops."""
    math = _INLINE_MATH.mark
    if any(name.startswith("math.") and name != "math.erf" for name in names):
        math += f" | sed -E '{_AS_CALLS}' | mlir-opt"
    build = _with_own_passes(build, names, math)
    return [*commands_of(build, _phases(build, *_TO_PTX)), _PRINT_PTX]


def to_spirv(build: Backend, names: Collection[str], is_signed: bool) -> list[Command]:
    build = _with_own_passes(build, names)
    return [*commands_of(build, _phases(build, *_TO_SPIRV)), *([_MARK_SIGNS] if is_signed else [])]


def assemble(ptx: str, tools: Tools) -> int:
    """Gives the bytes of registers that are spilled."""
    spilled = 0
    for module in re.split(r"(?m)^(?=\.version )", ptx)[1:]:
        chip = re.findall(r"(?m)^\.target (\w+)", module)[0]
        said = tools.run("ptxas", [f"-arch={chip}", "-v", "-o", "kernel.cubin", "-"], module)
        spilled += sum(map(int, re.findall(r"(\d+) bytes spill stores", said)))
    return spilled


def validate_spirv(text: str, tools: Tools) -> None:
    for module in re.split(r"(?m)^(?= *spirv\.module )", text)[1:]:
        flags = ["--no-implicit-module", "--serialize-spirv", "-o", "kernel.spv"]
        tools.run("mlir-translate", flags, module)
        tools.run("spirv-val", ["--target-env", "vulkan1.3", "kernel.spv"])
