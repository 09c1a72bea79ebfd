"""The interpreter against outside truth: NumPy, mlir-runner, mlir-opt's lane code, and qemu."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import irkit
from irkit import examples
from tests.support import computations, oracle, runner
from tests.support.inputs import CASES, NVGPU, SHARED

WORKGROUP = ", #gpu.address_space<workgroup>"
DTYPES = {"f16": "f2", "f32": "f4", "f64": "f8", "i4": "i1", "i8": "i1", "i32": "i4"}


def matrices(*shapes, dtype="f2", largest=3):
    generator = np.random.default_rng(5)
    return [generator.integers(-largest, largest + 1, shape).astype(dtype) for shape in shapes]


def product(a, b, c):
    return c + a.astype("f8") @ b.astype("f8")


def function_in(module):
    return re.search(r"func\.func @(\w+)", str(module))[1]


@pytest.mark.parametrize("lowered", [False, True])
@pytest.mark.parametrize(
    ("name", "target", "sizes"),
    [
        ("matmul_f16", "mma", (64, 64, 64)),
        ("tile32_f16", "mma", (64, 64, 64)),
        ("tile32_f16_fixed", "mma", (64, 64, 64)),
        ("ragged_f16", "mma", (50, 40, 70)),
        ("ragged_f16_fixed", "mma", (50, 40, 70)),
        ("int8", "mma", (64, 64, 64)),
        ("nvgpu_f16", "nvgpu", (64, 64, 64)),
        ("sme_f32_8x8", "sme", (32, 5, 19)),
    ],
)
def test_kernels_compute_numpys_product(name, target, sizes, lowered):
    (m, k, n), module = sizes, examples.load(name)
    dtype = {"int8": "i1", "sme_f32_8x8": "f4"}.get(name, "f2")
    a, b, c = matrices((m, k), (k, n), (m, n), dtype=dtype, largest=127 if name == "int8" else 3)
    c = c.astype("i4") if name == "int8" else c
    expected = product(a, b, c)
    irkit.run(irkit.lower(module, target).result if lowered else module, function_in(module), a, b, c, vscale=2)  # fmt: skip
    np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize("vscale", [1, 2, 4, 16])
def test_a_scalable_kernel_is_right_at_every_vscale(vscale):
    a, b, c = matrices((37, 3), (3, 21), (37, 21), dtype="f4")
    expected, module = np.maximum(product(a, b, c), 0), examples.load("sme_f32_relu")
    assert irkit.run(module, function_in(module), a, b, c, vscale=vscale) is c
    np.testing.assert_array_equal(c, expected)


@pytest.mark.skipif(not SHARED.is_dir(), reason="there is no ../shared folder")
def test_four_warps_with_scratch_memory_compute_numpys_product():
    text = (SHARED / "spec/repairs/ragged-four-warps.fixed.mlir").read_text("utf-8")
    for version in (text, oracle.output(text, oracle.PASS)):
        a, b, c = matrices((50, 40), (40, 70), (50, 70))
        expected = product(a, b, c)
        irkit.run(version, "k", a, b, c)
        np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize("space", ["", WORKGROUP])
@pytest.mark.parametrize(
    ("m", "k", "factor", "total", "b_is_transposed"),
    [
        (16, 16, "f16", "f16", False),
        (16, 16, "f16", "f32", True),
        (16, 8, "f16", "f32", False),
        (16, 8, "f32", "f32", False),
        (16, 4, "f32", "f32", False),
        (8, 4, "f64", "f64", False),
        (8, 16, "i8", "i32", False),
        (16, 32, "i8", "i32", False),
        (16, 64, "i4", "i32", False),
    ],
)
def test_mlir_opts_lane_code_computes_numpys_product(m, k, factor, total, b_is_transposed, space):
    space = "" if factor == "f64" else space  # ldmatrix has no f64
    shapes = [(m, k), (k, 8) if b_is_transposed else (8, k), (m, 8)]
    types = [f"{r}x{c}x{e}" for (r, c), e in zip(shapes, (factor, factor, total), strict=True)]
    A, B, C = (f"memref<{type}{where}>" for type, where in zip(types, (space, space, ""), strict=True))  # fmt: skip
    a, b, c = (f"vector<{type}>" for type in types)
    maps = f"affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> ({'k, n' if b_is_transposed else 'n, k'})>, affine_map<(m, n, k) -> (m, n)>"  # fmt: skip
    text = f"""func.func @kernel(%A: {A}, %B: {B}, %C: {C}) {{
      %0 = arith.constant 0 : index
      %p = ub.poison : {factor}
      %q = ub.poison : {total}
      %a = vector.transfer_read %A[%0, %0], %p : {A}, {a}
      %b = vector.transfer_read %B[%0, %0], %p : {B}, {b}
      %c = vector.transfer_read %C[%0, %0], %q : {C}, {c}
      %d = vector.contract {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}} %a, %b, %c : {a}, {b} into {c}
      vector.transfer_write %d, %C[%0, %0] : {c}, {C}
      return
    }}"""
    lowered = oracle.output(text, NVGPU, "--canonicalize")
    assert "mma.sync" in lowered and "vector.contract" not in lowered
    assert ("ldmatrix" in lowered) == bool(space)
    x, y, z = matrices(*shapes, dtype=DTYPES[factor], largest=7)
    z = z.astype(DTYPES[total])
    expected = product(x, y if b_is_transposed else y.T, z)
    irkit.run(lowered, "kernel", x, y, z)
    np.testing.assert_array_equal(z, expected)


def test_random_vector_programs_give_what_mlir_runner_gives(request):
    seeds = range(request.config.getoption("programs") // 3)
    functions = [computations.function(seed) for seed in seeds]
    theirs = runner.results_of(functions)
    ours = [irkit.run(text, f"f{seed}").tolist() for seed, (text, _) in enumerate(functions)]
    assert [seed for seed, a, b in zip(seeds, ours, theirs, strict=True) if a != b] == []


QEMU = SHARED / "tools" / "run_qemu.sh"
SME_KERNEL = """func.func @kernel(%src: memref<?x?xf32>, %dst: memref<?x?xf32>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %pad = arith.constant 0.0 : f32
  %k = vector.create_mask %m, %n : vector<[8]x[8]xi1>
  BODY
  return
}"""
TILE, BOUNDS = "vector<[8]x[8]xf32>", "in_bounds = [true, true]"
SME_BODIES = [
    f"""%v = vector.transfer_read %src[%c3, %c0], %pad, %k {{{BOUNDS}}} : memref<?x?xf32>, {TILE}
    vector.transfer_write %v, %dst[%c0, %c3] {{{BOUNDS}, permutation_map = affine_map<(i, j) -> (j, i)>}} : {TILE}, memref<?x?xf32>""",
    f"""%a = vector.transfer_read %src[%c0, %c3], %pad {{in_bounds = [true]}} : memref<?x?xf32>, vector<[8]xf32>
    %b = vector.transfer_read %src[%c3, %c0], %pad {{in_bounds = [true]}} : memref<?x?xf32>, vector<[8]xf32>
    %c = vector.transfer_read %src[%c0, %c0], %pad {{{BOUNDS}}} : memref<?x?xf32>, {TILE}
    %v = vector.mask %k {{ vector.outerproduct %a, %b, %c : vector<[8]xf32>, vector<[8]xf32> }} : vector<[8]x[8]xi1> -> {TILE}
    vector.transfer_write %v, %dst[%c0, %c0] {{{BOUNDS}}} : {TILE}, memref<?x?xf32>""",
    f"""%v = vector.transfer_read %src[%c0, %c0], %pad {{{BOUNDS}}} : memref<?x?xf32>, vector<2x[8]xf32>
    %t = vector.transpose %v, [1, 0] : vector<2x[8]xf32> to vector<[8]x2xf32>
    vector.transfer_write %t, %dst[%c3, %c0] {{{BOUNDS}}} : vector<[8]x2xf32>, memref<?x?xf32>""",
]
# The legalized IR of these is wrong but defined, so the processor must be wrong in the same way.
SME_FAULTS = ["sme-bug-column-read-map", "sme-bug-column-read-mask", "sme-bug-lift-past-store"]


@pytest.mark.skipif(
    not (QEMU.exists() and shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-gcc")),
    reason="needs ../shared/tools/run_qemu.sh, qemu-user and gcc-aarch64-linux-gnu",
)
@pytest.mark.parametrize(
    "text",
    [SME_KERNEL.replace("BODY", body) for body in SME_BODIES]
    + [(CASES / f"{name}.mlir").read_text() for name in SME_FAULTS],
    ids=["masked-transpose", "outer-product", "transpose-through-za", *SME_FAULTS],
)
def test_legalized_sme_code_gives_what_qemu_gives(text, tmp_path):
    (tmp_path / "k.mlir").write_text(text)
    done = subprocess.run(
        ["bash", QEMU, tmp_path / "k.mlir", "3", "13"],
        capture_output=True,
        text=True,
        timeout=300,
        env={**os.environ, "LLVM_BIN": str(runner.LLVM / "bin"), "VSCALES": "1 2 4"},
    )
    assert done.returncode == 0, done.stderr
    legalized = irkit.parse(oracle.output(text, "--arm-sme-vector-legalization"))
    for vscale, cells in zip((1, 2, 4), re.split(r"vscale \d+\n", done.stdout)[1:], strict=True):
        source = np.add.outer(1000 * np.arange(160), np.arange(160) + 1).astype("f4")
        ours, theirs = np.full((2, 160, 160), -1, "f4")
        for row, column, value in map(str.split, cells.splitlines()):
            theirs[int(row), int(column)] = float(value)
        irkit.run(legalized, "kernel", source, ours, 3, 13, vscale=vscale)
        assert (theirs != -1).any()
        np.testing.assert_array_equal(ours, theirs)
