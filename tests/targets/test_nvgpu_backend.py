"""The rules about `mma.sync` and `ldmatrix`, held against the real lowering to PTX."""

import itertools
import re

import pytest

import irkit
from tests.support import oracle
from tests.support.backends import (
    as_kernel,
    codes_of,
    explained,
    gets_through,
    matmul,
)
from tests.support.builds import SILENT
from tests.support.inputs import REPORTS

HALF = ("f16", "f16", "f16")
NVGPU = "--convert-vector-to-gpu=use-nvgpu=true"
WORKGROUP = ", #gpu.address_space<workgroup>"


@pytest.mark.parametrize(
    ("operand", "accumulator", "depths"),
    [
        ("f16", "f16", (8, 16, 32)),
        ("f16", "f32", (8, 16)),
        ("f16", "f64", (16,)),
        ("i8", "i32", (16, 32, 64)),
        ("i4", "i32", (32, 64)),
        ("f32", "f32", (4, 8)),
        ("f64", "f64", (4, 8)),
    ],
)
def test_mma_sync_shapes_and_types(operand, accumulator, depths):
    for m, k in itertools.product((8, 16), depths):
        types = (operand, operand, accumulator)
        text = as_kernel(matmul((m, 8, k), types, space=WORKGROUP * (m == 16), transposed_b=True))
        assert irkit.explain(text, "nvgpu").verdict == "converts"
        found = codes_of(text, "nvvm", target="nvgpu")
        assert gets_through(text, "nvvm", NVGPU) == SILENT.issuperset(found), (m, k, found)


@pytest.mark.parametrize("shape", [(16, 8, 4), (16, 8, 8), (8, 8, 8)])
def test_the_help_on_tf32_leaves_only_the_shape(shape):
    text = matmul(shape, ["f32"] * 3, transposed_b=True)
    report, (done,) = explained(text, "nvvm", target="nvgpu")
    *others, finding = report.findings
    assert finding.code == "nvvm-tf32-not-enabled" and done.returncode
    enabled = oracle.output(text, NVGPU, re.search(r"`(--test.*)`", finding.help)[1])
    assert gets_through(enabled.replace("module", "gpu.module @m", 1), "nvvm", NVGPU) == (
        not others
    )


def test_ldmatrix_has_limits_of_its_own():
    copy = "%x = vector.transfer_read %A[%z, %z], %pad_a {in_bounds = [true, true]} : BUFFER, vector<32x16xf16>\n"
    copy += "%y = vector.extract_strided_slice %x {offsets = [0, 0], sizes = [16, 8], strides = [1, 1]} : vector<32x16xf16> to VC"
    sound = matmul((16, 8, 16), HALF, space=WORKGROUP, transposed_b=True)
    sliced = matmul((16, 8, 16), HALF, copy, space=WORKGROUP, transposed_b=True)
    sliced = sliced.replace("BUFFER", f"memref<64x64xf16{WORKGROUP}>").replace(
        "%b, %c :", "%b, %y :"
    )
    report, (done,) = explained(sliced, "nvvm", target="nvgpu")
    assert "nvvm-ldmatrix-blocks" in [finding.code for finding in report.findings]
    assert "expected num attribute to be 1, 2 or 4" in done.stderr
    moved = sound.replace("%A[%z, %z]", "%A[%z, %x]").replace(
        "  %z =", "%x = arith.constant N : index %z ="
    )
    for text, expected in (
        (moved.replace(" N ", " 8 "), set()),
        (moved.replace(" N ", " 4 "), {"nvvm-tile-address"}),
        (sound.replace("64x64", "64x70"), {"nvvm-row-stride"}),
    ):
        assert set(codes_of(text, target="nvgpu")) == expected


def test_report_09_is_right_about_the_second_stage():
    first = irkit.explain(irkit.load(REPORTS / "09-nvgpu-bf16.mlir"), "nvgpu", backend="nvvm")
    assert "--convert-nvgpu-to-nvvm" in first.findings[0].message
    by_hand = """func.func @f(%a: vector<4x2xbf16>, %b: vector<2x2xbf16>, %c: C) -> C {
      %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 16]} : (vector<4x2xbf16>, vector<2x2xbf16>, C) -> C
      return %d : C
    }""".replace(" C", " vector<2x2xf32>")
    report, (done,) = explained(by_hand, "nvvm", target="nvgpu")
    assert "cannot multiply bf16 by bf16" in report.findings[0].message
    assert done.returncode and "failed to deduce operand PTX types" in done.stderr
