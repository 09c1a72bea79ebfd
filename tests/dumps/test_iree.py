"""Logs of the real iree-compile. Its assembly says what `--require` must answer."""

import json
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import irkit
from tests.support import oracle
from tests.support.inputs import command
from tests.support.layers import Layer

DEVICES = {
    "cuda": "cuda --iree-cuda-target=sm_80",
    "rocm": "hip --iree-rocm-target=gfx942",
    "vulkan": "vulkan --iree-vulkan-target=ampere",
    "sme": "local --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-triple=aarch64-linux-gnu "
    "--iree-llvmcpu-target-cpu-features=+sve,+sme --iree-llvmcpu-enable-scalable-vectorization",
}
TYPES = [
    ("f16", "f32"),
    ("f32", "f32"),
    ("i8", "i32"),
    ("bf16", "f32"),
    ("f16", "f16"),
    ("f64", "f64"),
]
INSTRUCTION = re.compile(r"\bw?mma\.(sync|mma)|v_mfma|v_wmma|[fsu]mopa")
COOPERATIVE_MULTIPLY = 4459  # SPIR-V's OpCooperativeMatrixMulAddKHR


def tool(name):
    return oracle.require(
        shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name),
        f"{name} (PyPI: iree-base-compiler)",
    )


def opcodes(binary):
    words = struct.unpack(f"<{len(binary) // 4}I", binary)
    position = 5
    while position < len(words):
        yield words[position] & 0xFFFF
        position += words[position] >> 16


def compiled(text, device, folder, *flags):
    """The log, and whether the code has a matrix instruction: None if IREE itself fails."""
    arguments = [
        tool("iree-compile"),
        "-",
        *f"--iree-hal-target-device={DEVICES[device]}".split(),
        *flags,
    ]
    arguments += [
        "--mlir-disable-threading",
        "--mlir-print-ir-after-all",
        "--mlir-print-ir-after-change",
    ]
    arguments += [f"--iree-hal-dump-executable-files-to={folder}", "-o", str(folder / "out")]
    done = subprocess.run(arguments, input=text, capture_output=True, text=True, timeout=300)
    if done.returncode:
        return done.stderr, None
    texts = (
        path.read_text() for path in folder.iterdir() if path.suffix in (".ptx", ".rocmasm", ".s")
    )
    binaries = (COOPERATIVE_MULTIPLY in opcodes(path.read_bytes()) for path in folder.glob("*.spv"))
    return done.stderr, any(map(INSTRUCTION.search, texts)) or any(binaries)


@pytest.mark.one_seed_in(67)
@pytest.mark.parametrize("device", DEVICES)
def test_require_agrees_with_the_assembly(device, seed, tmp_path):
    form = ("matmul", "batch", "transposed", "conv")[seed // len(TYPES) % 4]
    layer = Layer(form, *TYPES[seed % len(TYPES)], "tensor", 64, 64, 64)
    log, has_instruction = compiled(layer.text(), device, tmp_path)
    done = command("explain", "-", "--require", "--json", stdin=log)
    (report,) = map(json.loads, done.stdout.splitlines())
    (matmul,) = report["matmuls"]
    assert done.exit_code == (0 if has_instruction else 1)
    assert (matmul["log"]["outcome"] == "pass-failed") == (has_instruction is None)
    if has_instruction is None:
        return
    assert re.search(rf"translation_info<.{{0,60}}\b{matmul['log']['pipeline']}\b", log)
    assert ("intrinsic" in matmul["log"]) == has_instruction
    assert not has_instruction or matmul["log"]["intrinsic"] in log
    assert all("cure" not in finding and "since" not in finding for finding in report["findings"])


def test_a_log_that_ends_before_code_generation_claims_nothing(tmp_path):
    log, _ = compiled(Layer(kind="tensor").text(), "cuda", tmp_path, "--compile-to=flow")
    done = command("explain", "-", "--require", stdin=log)
    assert done.exit_code == 1 and "the log ends before" in done.stdout


def test_attention(tmp_path):
    t, dims = "tensor<2x64x64xf16>", "affine_map<(b, m, n, k, l) -> ({})>".format
    maps = ", ".join(map(dims, ("b, m, k", "b, l, k", "b, l, n", "", "b, m, n")))
    text = f"""func.func @f(%q: {t}, %k: {t}, %v: {t}) -> {t} {{
      %s = arith.constant 0.125 : f16
      %e = tensor.empty() : {t}
      %r = iree_linalg_ext.attention <{{indexing_maps = [{maps}]}}> ins(%q, %k, %v, %s : {t}, {t}, {t}, f16) outs(%e : {t}) {{
      ^bb0(%x: f32):
        iree_linalg_ext.yield %x : f32
      }} -> {t}
      return %r : {t}
    }}"""
    log, has_instruction = compiled(text, "rocm", tmp_path)
    done = command("explain", "-", "--require", stdin=log)
    assert has_instruction and done.exit_code == 0
    assert "VectorDistribute" in done.stdout and "MFMA_F32_16x16x16_F16" in done.stdout


NEWER = """func.func @f(%m: memref<64x64xf16, 3>, %g: memref<64xf32>, %i: index, %a: vector<2x1xf32>, %b: vector<1x1xf32>, %c: vector<2x2xf32>) {
  %0 = nvgpu.ldmatrix %m[%i, %i] {numTiles = 4 : i32, transpose = true} : memref<64x64xf16, 3> -> vector<4x2xf16>
  %1 = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 4], tf32Enabled} : (vector<2x1xf32>, vector<1x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
  %2 = gpu.subgroup_mma_load_matrix %m[%i, %i] {leadDimension = 64 : index, transpose} : memref<64x64xf16, 3> -> !gpu.mma_matrix<16x16xf16, "COp">
  gpu.subgroup_mma_store_matrix %2, %m[%i, %i] {leadDimension = 64 : index} : !gpu.mma_matrix<16x16xf16, "COp">, memref<64x64xf16, 3>
  %3 = vector.load %g[%i] {alignment = 16 : i64, nontemporal = true} : memref<64xf32>, vector<4xf32>
  %4 = memref.load %g[%i] {alignment = 16 : i64, nontemporal = true} : memref<64xf32>
  %5 = memref.alloc() {alignment = 64 : i64, other} : memref<4xf32>
  %6 = vector.extract_strided_slice %c {offsets = [1, 0], sizes = [1, 2], strides = [1, 1]} : vector<2x2xf32> to vector<1x2xf32>
  %7 = vector.insert_strided_slice %6, %c {offsets = [0, 0], strides = [1, 1]} : vector<1x2xf32> into vector<2x2xf32>
  return
}
"""


def test_the_spellings_of_newer_releases_are_the_same_typed_ops():
    newer = subprocess.run(
        [tool("iree-opt")], input=oracle.generic(NEWER), capture_output=True, text=True, check=True
    ).stdout
    assert oracle.run(newer).returncode == 1
    assert not irkit.parse(newer).to_frame()["opaque"].any()
    assert irkit.diff(oracle.output(NEWER), newer).equal
