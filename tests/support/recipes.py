"""Judges a recipe by what its folder builds, with none of the recipe's own code."""

import re
import shutil
import subprocess

import numpy as np

import irkit
from tests.support import oracle, qemu
from tests.support.oracle import require

INSTRUCTIONS = {
    ("mma", "nvvm"): r"wmma\.mma\.sync",
    ("mma", "spirv"): "CooperativeMatrixMulAdd",
    ("nvgpu", "nvvm"): r"\smma\.sync",
    ("sme", "arm-sme"): r"[fs]mopa\s",
}


def recipe_for(layer, target="mma", backend=None, **options):
    oracle.executable()
    text = str(layer).replace(" {\n", f" {qemu.C_INTERFACE} {{\n", 1) if target == "sme" else layer
    return irkit.recipe(str(text), target, backend, **options)


def _run(*command, folder="/", given=""):
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(folder):
    """What `build.sh` prints, from another directory."""
    return _run("sh", folder / "build.sh")


def assert_accepted(output, backend, folder):
    def tool(name):
        return require(shutil.which(name), name)

    if backend == "nvvm":
        chip = re.search(r"\.target (\w+)", output)[1]
        _run(tool("ptxas"), f"-arch={chip}", "-o", "k.cubin", "-", folder=folder, given=output)
    elif backend == "spirv":
        flags = "--no-implicit-module", "--serialize-spirv", "-o", "k.spv"
        _run(tool("mlir-translate-22"), *flags, folder=folder, given=output)
        _run(tool("spirv-val"), "--target-env", "vulkan1.3", "k.spv", folder=folder)
    else:
        flags = "-triple=aarch64-linux-gnu", "-mattr=+sve,+sme", "-filetype=obj", "-o", "k.o"
        _run(tool("llvm-mc-22"), *flags, folder=folder, given=output)


def assert_agrees_with_numpy(layer, recipe, output, folder):
    """SME's assembly runs under QEMU. For a GPU, irkit's interpreter runs `kernel.mlir`."""
    arguments = layer.arguments()
    expected = layer.expected(*arguments)
    if recipe.settings.target == "sme" and (layer.types[0] != "i8" or qemu.has_smopa()):
        results = list(qemu.results(output, "layer", arguments, layer.on == "tensor", folder))
    else:
        returned = irkit.run(irkit.load(folder / "kernel.mlir"), "layer", *arguments)
        results = [returned if layer.on == "tensor" else arguments[-1]]
    # The products are sixteenths, so only an accumulator of f16 or a GELU rounds.
    tolerance = {"f16": 2e-2, "f32": 1e-5, "i32": 0}[layer.types[1]]
    for result in results:
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


def assert_works(layer, recipe, folder):
    assert recipe.built, recipe
    recipe.write(folder)
    output, settings = build(folder), recipe.settings
    assert re.search(INSTRUCTIONS[settings.target, settings.backend], output)
    assert_accepted(output, settings.backend, folder)
    assert_agrees_with_numpy(layer, recipe, output, folder)
    return output
