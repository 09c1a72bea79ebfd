"""Runs a report's command, and then the tool that takes its output."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from tests.support import oracle
from tests.support.backends import shell

# Where PyPI's nvidia-cuda-nvcc puts ptxas, and libdevice, which mlir-opt links for `math` ops.
CUDA = Path(sysconfig.get_path("purelib"), "nvidia", "cu13")
# The faults at which a tool stops. The others show only on the hardware.
SILENT = {
    *("nvvm-row-stride", "nvvm-tile-address", "nvvm-shared-alignment", "nvvm-memory-space"),
    *("nvvm-sub-byte-address", "nvvm-load-layout", "spirv-signed-factors", "spirv-alignment"),
    *("sme-inner-stride", "sme-row-bound-dropped"),
}


def _tool(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return oracle.require(shutil.which(name, path=path), name)


def _run(command, data):
    done = subprocess.run(command, input=data, capture_output=True, timeout=120)
    return done.stdout, done.stderr.decode(errors="replace") if done.returncode else ""


def _llvm(name):
    return _tool(name, Path(oracle.executable()).resolve().parent)


def ptx_in(output):
    texts = re.findall(r'assembly = "([^"]*)"', output)
    return [re.sub(r"\\([0-9A-F]{2})", lambda byte: chr(int(byte[1], 16)), text) for text in texts]


def _assemble(output):
    """The host's code must translate too."""
    yield _run([_llvm("mlir-translate"), "--mlir-to-llvmir"], output.encode())[1]
    for ptx in ptx_in(output) or [""]:
        chip = max(int((re.findall(r"\.target sm_(\d+)", ptx) or [75])[0]), 75)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "k.ptx").write_text(ptx)
            ptxas = [_tool("ptxas", CUDA / "bin"), f"-arch=sm_{chip}", "-O1", "-o", f"{folder}/k.o"]
            yield _run([*ptxas, f"{folder}/k.ptx"], b"")[1]


def _validate(output):
    for module in re.split(r"(?=  spirv\.module)", output)[1:] or [""]:
        serialize = [_llvm("mlir-translate"), "--no-implicit-module", "--serialize-spirv"]
        binary, error = _run(serialize, module.encode())
        yield error or _run([_tool("spirv-val"), "--target-env", "vulkan1.3", "-"], binary)[1]


def build(command, backend, then=""):
    """The command's output, and the first error of it or of the tools after it, or ""."""
    done = shell(command, CUDA_ROOT=str(CUDA))
    if done.returncode:
        return done.stdout, done.stderr or "it crashed"
    ends = {"arm-sme": "--mlir-to-llvmir", "nvvm": 'cubin-format=isa"', "spirv": "p}'"}
    if not command.endswith(ends[backend]):  # it shows a fault, and is not meant to go further
        return done.stdout, ""
    if backend == "arm-sme":
        llc = (then or "llc -mtriple=aarch64-linux-gnu -mattr=+sve,+sme").split()
        assembly, error = _run([_llvm("llc"), *llc[1:]], done.stdout.encode())
        return assembly.decode(), error
    errors = _assemble(done.stdout) if backend == "nvvm" else _validate(done.stdout)
    return done.stdout, next(filter(None, errors), "")


def assert_builds(report):
    """Returns the PTX, the SPIR-V dialect or the assembly."""
    assert report.verdict == "converts", report
    output, error = build(report.command, report.backend, report.builds[0].then)
    assert not error, f"{report.command}\n{error[:1500]}\n{report.input.text}"
    return output
