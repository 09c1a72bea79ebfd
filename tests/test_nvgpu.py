"""Target nvgpu and the fold of extensions, against mlir-opt 22.1."""

import pytest

import irkit
from tests.support import oracle, warp_programs
from tests.support.inputs import (
    FOLD_EXT,
    NVGPU,
    assert_same_as_mlir_opt,
    shared_chunks,
)


@pytest.mark.parametrize(
    "flags", [[NVGPU], [FOLD_EXT], [FOLD_EXT, NVGPU]], ids=["nvgpu", "fold", "both"]
)
@pytest.mark.parametrize(
    "text",
    shared_chunks("corpus/llvm/*mma-sync.mlir", "corpus/llvm/fold-arith-extf*", "kernels/nvgpu*"),
)
def test_shared_files_give_the_same_ir(text, flags):
    assert_same_as_mlir_opt(text, *flags)


def test_random_programs_give_the_same_ir_and_a_true_verdict(seed):
    text, folds = warp_programs.program(seed)
    flags = [FOLD_EXT] * folds + [NVGPU]
    converted = assert_same_as_mlir_opt(text, *flags)
    report = irkit.explain(text, "nvgpu", fold_ext=folds)
    assert (report.verdict == "fails") == (converted is None)
    assert "invalid-output" not in {finding.code for finding in report.findings}
    if report.verdict == "converts":
        assert "vector.contract" not in oracle.output(text, *flags, "--canonicalize")
        assert "vector.contract" not in str(irkit.lower(text, "nvgpu", fold_ext=folds).result)
