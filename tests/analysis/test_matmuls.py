"""Matmuls in forms that the seeded pipelines do not make."""

import pytest

import irkit
from irkit.analysis.matmuls import find_matmuls
from tests.support import oracle
from tests.support.inputs import EXAMPLES
from tests.support.layers import Layer


def found(text):
    matmuls = find_matmuls(irkit.parse(text).root)
    return [(first.stage, "x".join(map(str, first.shape))) for first, *_ in matmuls]


def returning(arguments, op, type):
    return f"func.func @f({arguments}) -> {type} {{\n  %d = {op}\n  return %d : {type}\n}}"


A, B, C = (f"!spirv.coopmatrix<16x16xf16, Subgroup, Matrix{use}>" for use in ("A", "B", "Acc"))
H4, F4, TILE, ROW = "vector<4xf16>", "vector<4xf32>", "vector<[4]x[4]xf32>", "vector<[4]xf32>"
AMX, SUM = "!amx.tile<16x32xbf16>", "!amx.tile<16x16xf32>"
HALVES = f"%a: {H4}, %b: {H4}, %c: {F4}, %z: i32"
INTRINSIC = f"(%a, %b, %c, %z, %z, %z) : ({H4}, {H4}, {F4}, i32, i32, i32) -> {F4}"
XE = "vector<8x16xf16>", "vector<16x16xf16>", "vector<8x16xf32>"
VENDORS = {
    "spirv": (f"%a: {A}, %b: {B}, %c: {C}", f"spirv.KHR.CooperativeMatrixMulAdd %a, %b, %c : {A}, {B} -> {C}", C, "16x16x16"),
    "arm_sme": (f"%a: {ROW}, %b: {ROW}, %c: {TILE}", f"arm_sme.outerproduct %a, %b acc(%c) : {ROW}, {ROW}", TILE, "[4]x[4]x1"),
    "smopa": ("%a: vector<[16]xi8>, %b: vector<[16]xi8>", "arm_sme.smopa_4way %a, %b : vector<[16]xi8>, vector<[16]xi8> into vector<[4]x[4]xi32>", "vector<[4]x[4]xi32>", "[4]x[4]x4"),
    "amdgpu": (HALVES, f"amdgpu.mfma 16x16x16 %a * %b + %c blgp = none : {H4}, {H4}, {F4}", F4, "16x16x16"),
    "rocdl": (HALVES, f'"rocdl.mfma.f32.16x16x16f16"{INTRINSIC}', F4, "16x16x16"),
    "intrinsic": (HALVES, f'llvm.call_intrinsic "llvm.amdgcn.mfma.f32.16x16x16f16"{INTRINSIC}', F4, "16x16x16"),
    "amx": (f"%a: {AMX}, %b: {AMX}, %c: {SUM}", f"amx.tile_mulf %a, %b, %c : {AMX}, {AMX}, {SUM}", SUM, "16x16x32"),
    "xegpu": (f"%a: {XE[0]}, %b: {XE[1]}", f"xegpu.dpas %a, %b : {XE[0]}, {XE[1]} -> {XE[2]}", XE[2], "8x16x16"),
}  # fmt: skip


@pytest.mark.parametrize("name", VENDORS)
def test_the_matrix_ops_of_each_vendor(name):
    *parts, shape = VENDORS[name]
    text = returning(*parts)
    for form in (oracle.output(text), oracle.generic(text)):
        assert found(form) == [("matrix-ops", shape)]


def test_amx_under_its_newer_name():
    text = returning(*VENDORS["amx"][:3]).replace("amx.", "x86.amx.")
    assert found(text) == [("matrix-ops", "16x16x32")]


@pytest.mark.parametrize(
    ("name", "option", "shape"),
    [("matmul_f16", "", "16x16x16"), ("nvgpu_f16", "=use-nvgpu=true", "16x8x16")],
)
def test_nvvm_ops_after_the_real_lowering(name, option, shape):
    plain = oracle.output((EXAMPLES / f"{name}.mlir").read_text(), "--mlir-print-local-scope")
    text = plain.replace("module", "gpu.module @m", 1)
    passes = (
        "--convert-scf-to-cf",
        "--lower-affine",
        "--convert-nvgpu-to-nvvm",
        "--convert-gpu-to-nvvm",
    )
    lowered = oracle.output(text, oracle.PASS + option, "--canonicalize", *passes)
    assert "nvvm." in lowered and "subgroup_mma" not in lowered
    assert found(lowered) == [("matrix-ops", shape)]


@pytest.mark.parametrize(
    "passes",
    [
        ["--convert-linalg-to-affine-loops", "--affine-loop-tile=tile-size=8"],
        ["--convert-linalg-to-affine-loops", "--affine-loop-unroll=unroll-factor=4", "--affine-scalrep"],
        ["--convert-linalg-to-affine-loops", "--affine-loop-unroll=unroll-factor=32", "--affine-scalrep"],
        ["--convert-linalg-to-affine-loops", "--affine-loop-unroll-jam"],
        ["--convert-linalg-to-affine-loops", "--affine-super-vectorize=virtual-vector-size=8"],
        ["--convert-linalg-to-affine-loops", "--affine-loop-coalescing"],
        ["--convert-linalg-to-parallel-loops", "--gpu-map-parallel-loops", "--convert-parallel-loops-to-gpu", "--gpu-kernel-outlining"],
        ["--convert-linalg-to-loops", "--convert-scf-to-cf"],
        ["--convert-linalg-to-loops", "--convert-scf-to-cf", "--convert-to-llvm", "--canonicalize"],
    ],
    ids=lambda passes: passes[-1],
)  # fmt: skip
def test_loops_as_upstream_passes_leave_them(passes):
    text = Layer().text()
    for each in passes:
        name, _, option = each.removeprefix("--").partition("=")
        on_functions = f"--pass-pipeline=builtin.module(func.func({name}{{{option}}}))"
        text = oracle.output(text, on_functions if "unroll" in each else each)
    ((stage, _),) = found(text)
    assert stage == "loops"


def test_the_sizes_of_loops():
    text = oracle.output(Layer(m=8, n=24, k="?").text(), "--convert-linalg-to-loops")
    assert found(text) == [("loops", "8x24x?")]


def test_a_depthwise_convolution_is_no_matmul():
    a, b, c = "memref<1x9x9x8xf32>", "memref<2x2x8xf32>", "memref<1x8x8x8xf32>"
    op = f"linalg.depthwise_conv_2d_nhwc_hwc ins(%a, %b : {a}, {b}) outs(%c : {c})"
    text = f"func.func @f(%a: {a}, %b: {b}, %c: {c}) {{\n{op}\nreturn\n}}"
    assert found(text) == found(oracle.output(text, "--convert-linalg-to-loops")) == []


@pytest.mark.parametrize("operands", ["%first, %B", "%B, %A"])
def test_two_matmuls_on_the_same_matrices_stay_two(operands):
    t = "tensor<16x16xf16>"
    text = f"""func.func @f(%A: {t}, %B: {t}, %C: {t}) -> ({t}, {t}) {{
      %first = linalg.matmul ins(%A, %B : {t}, {t}) outs(%C : {t}) -> {t}
      %second = linalg.matmul ins({operands} : {t}, {t}) outs(%C : {t}) -> {t}
      return %first, %second : {t}, {t}
    }}"""
    assert len(found(text)) == 2


def test_what_a_conversion_leaves_unused_is_no_matmul():
    converted = oracle.output((EXAMPLES / "bias_relu_f16_fixed.mlir").read_text(), oracle.PASS)
    assert "vector.contract" in converted
    assert found(converted) == [("matrix-ops", "16x16x16")]
