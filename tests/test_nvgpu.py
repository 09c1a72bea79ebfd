"""Target nvgpu and the fold of extensions, against mlir-opt 22.1."""

import re

import pytest

import irkit
from tests.support import oracle, warp_programs
from tests.support.inputs import (
    CASES,
    FOLD_EXT,
    NVGPU,
    assert_same_as_mlir_opt,
    kernel,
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


def explained(case, **options):
    return irkit.explain(irkit.load(CASES / f"{case}.mlir"), **options)


def codes_of(report):
    return {finding.code for finding in report.findings if finding.kind != "downstream"}


@pytest.mark.parametrize(
    ("case", "code"),
    [
        ("broadcast-read", "broadcast-row-misread"),
        ("broadcast-read-shared", "ldmatrix-broadcast"),
        ("contract-kind", "contract-kind-dropped"),
        ("element-i16", "fragment-element-type"),
        ("elementwise", "no-per-lane-form"),
        ("ldmatrix-outer-dims", "ldmatrix-outer-dimension"),
        ("ldmatrix-transposed-a", "ldmatrix-register-order"),
        ("same-value-a-and-c-f32", "fragment-role-conflict"),
        ("scalar-root", "scalar-root"),
        ("shape", "fragment-shape"),
        ("slice-2d", "slice-two-offsets"),
        ("slice-n-half", "slice-wrong-registers"),
        ("slice-not-read", "slice-source-not-read"),
        ("slice-out-of-range", "slice-past-registers"),
        ("vector-argument", "operand-without-registers"),
        ("yield-in-if", "yield-outside-loop"),
    ],
)
def test_each_fault_is_named_after_its_one_cause(case, code):
    assert codes_of(explained(f"nvgpu-{case}", target="nvgpu")) == {code}


def test_every_scalar_root_is_named_although_mlir_opt_stops_at_the_first():
    text = kernel(
        "%j = arith.addi %i, %i : index\n%k = arith.muli %j, %i : index\nmemref.store %pad, %A[%j, %k] : M"
    )
    report = irkit.explain(text, "nvgpu")
    assert [(f.code, f.line) for f in report.findings] == [("scalar-root", 2), ("scalar-root", 3)]
    assert assert_same_as_mlir_opt(text, NVGPU) is None
    assert "`index.add`" in report.findings[0].help
    assert assert_same_as_mlir_opt(
        re.sub(r"arith\.(...)i (.*) : index", r"index.\1 \2", text), NVGPU
    )


def test_a_tile_past_the_limit_is_refused_by_name():
    text = kernel("%a = read %A\n%d = contract<mk,nk,mn> %a, %a, %a\nwrite %d, %C")
    with pytest.raises(irkit.IrkitError, match="4,096 tiles a value"):
        irkit.explain(text.replace("16x16", "1024x1024"), "nvgpu")


@pytest.mark.parametrize("fold_ext", [False, True])
@pytest.mark.parametrize(
    ("case", "target", "turn"),
    [
        ("ok-fold-then-nvgpu", "nvgpu", "`fails` to `converts`"),
        ("fold-then-i8", "mma", "`converts` to `blocked`"),
    ],
)
def test_explain_says_where_the_fold_changes_the_verdict(case, target, turn, fold_ext):
    report = explained(case, target=target, fold_ext=fold_ext)
    (note,) = (finding for finding in report.findings if finding.code == "fold-changes-verdict")
    assert turn in note.message and note.op == "vector.contract"
    assert report.verdict == re.findall("`(.*?)`", turn)[fold_ext]


@pytest.mark.parametrize(
    ("before", "after", "folds"),
    [("module {", "}", True), ("module { module {", "} }", False), ("gpu.module @m {", "}", False)],
)
def test_the_fold_visits_only_functions_at_the_top_level(before, after, folds):
    text = f"{before}\n{(CASES / 'ok-fold-then-nvgpu.mlir').read_text()}\n{after}"
    assert ("arith.ext" not in assert_same_as_mlir_opt(text, FOLD_EXT)) == folds
    assert (
        "fold-not-visited" not in codes_of(irkit.explain(text, "nvgpu", fold_ext=True))
    ) == folds


def test_the_fold_runs_in_a_pipeline():
    pipeline = f"builtin.module(func.func({FOLD_EXT[2:]}, convert-vector-to-gpu{{use-nvgpu}}))"
    text = (CASES / "ok-fold-then-nvgpu.mlir").read_text()
    assert "nvgpu.mma.sync" in assert_same_as_mlir_opt(text, f"--pass-pipeline={pipeline}")
