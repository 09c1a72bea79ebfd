"""Target nvgpu and the fold of extensions, against mlir-opt 22.1."""

import re

import pytest

import irkit
from tests.support import oracle, schedules, warp_programs
from tests.support.builds import SILENT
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
    assert bool(report.error) == (converted is None)
    silent = any(finding.code in SILENT and not finding.ahead for finding in report.findings)
    assert (report.verdict == "fails") == (converted is None or silent)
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


@pytest.mark.parametrize("element", ["f32", "i32", "i1"])
@pytest.mark.parametrize(
    "op",
    [
        "linalg.matmul ins(%a, %a : T, T) outs(%a : T) -> T",
        "linalg.max ins(%a, %a : T, T) outs(%a : T) -> T",
        "linalg.copy ins(%half : tensor<4x4xf16>) outs(%a : T) -> T",
        "linalg.elementwise kind=#linalg.elementwise_kind<add> ins(%a, %a : T, T) outs(%a : T) -> T",
        "linalg.transpose ins(%a : T) outs(%a : T) permutation = [1, 0]",
        "linalg.map { arith.KIND } ins(%a, %a : T, T) outs(%a : T)",
    ],
    ids=lambda op: op.split()[0],
)
def test_a_named_linalg_op_fails_the_pass_by_its_body_unless_it_is_dead(op, element):
    op = op.replace("KIND", "subf" if element == "f32" else "subi")
    for result in ("%r", "%a"):
        text = f"func.func @f(%a: T, %half: tensor<4x4xf16>) -> T {{\n%r = {op}\nreturn {result} : T\n}}"
        text = text.replace("T", f"tensor<4x4x{element}>")
        done = oracle.run(text, NVGPU)
        assert not done.returncode or "unhandled vector to mma type" in done.stderr
        assert (irkit.explain(text, "nvgpu").verdict == "fails") == bool(done.returncode)


def test_fix_says_that_it_cannot_edit_a_hidden_body():
    add = "linalg.add ins(%a, %a : memref<4xf32>, memref<4xf32>) outs(%a : memref<4xf32>)"
    text = f"func.func @f(%a: memref<4xf32>) {{\n{add}\nreturn\n}}"
    (left,) = irkit.fix(text, "nvgpu").unrepaired
    assert "`arith.addf`" in left.finding.message and "vectorise it first" in str(left.reasons)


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


@pytest.mark.parametrize(("before", "after"), [("", ""), ("gpu.module @m {", "}")])
def test_the_fold_is_advised_only_where_it_helps(before, after):
    text = f"{before}\n{(CASES / 'ok-fold-then-nvgpu.mlir').read_text()}\n{after}"
    findings = irkit.explain(text, "nvgpu").findings
    works = oracle.run(text, FOLD_EXT, NVGPU).returncode == 0
    assert works == (not before)
    assert any("--fold-ext" in finding.help for finding in findings) == works
    assert irkit.explain(schedules.cured(text, findings[0]), "nvgpu").verdict == "converts"


def product(m, n, k, factor, total):
    """One contract on tiles from workgroup memory."""
    types = {"A": (m, k, factor), "B": (n, k, factor), "C": (m, n, total)}
    tiles = {name: "vector<{}x{}x{}>".format(*type) for name, type in types.items()}
    space = "#gpu.address_space<workgroup>"
    buffers = {name: f"memref<128x128x{type[2]}, {space}>" for name, type in types.items()}
    body = "".join(
        f"%p{name} = ub.poison : {types[name][2]}\n%t{name} = vector.transfer_read %w{name}[%i, %i], "
        f"%p{name} {{in_bounds = [true, true]}} : {buffers[name]}, {tiles[name]}\n"
        for name in types
    )
    body += "%d = contract<mk,nk,mn> %tA, %tB, %tC\nvector.transfer_write %d, %wC[%i, %i] "
    body += f"{{in_bounds = [true, true]}} : {tiles['C']}, {buffers['C']}"
    text = kernel(body, ", ".join(f"%w{name}: {type}" for name, type in buffers.items()))
    return re.sub(r"%tC : .*", "%tC : {A}, {B} into {C}".format(**tiles), text)


@pytest.mark.parametrize(
    ("shape", "factor", "total"),
    [((16, 8, 16), "i4", "i32"), ((8, 8, 2), "f64", "f64"), ((12, 8, 16), "i8", "i32")],
)
def test_the_shapes_that_a_help_offers_are_those_of_the_element_type(shape, factor, total):
    text = product(*shape, factor, total)
    assert assert_same_as_mlir_opt(text, NVGPU) is None
    findings = irkit.explain(text, "nvgpu").findings
    assert {finding.code for finding in findings} == {"fragment-shape"}
    offered = re.findall(r"(\d+)x(\d+)x(\d+)", findings[0].help)
    assert offered and findings[0].help.endswith(f" for {factor}.")
    mended = "// -----\n".join(product(*each, factor, total) for each in offered)
    lowered = oracle.output(mended, "--split-input-file", NVGPU, "--convert-nvgpu-to-nvvm")
    assert lowered.count("nvvm.mma.sync") == len(offered)


def test_no_shape_is_offered_for_an_element_type_that_has_none():
    (finding,) = irkit.explain(product(16, 8, 32, "i4", "i4"), "nvgpu").findings
    assert "takes no i4 as C, of any size" in finding.help


@pytest.mark.parametrize("target", ["mma", "nvgpu"])
def test_the_padding_of_a_buffer_of_vectors_points_to_the_buffer(target):
    body = """%p = arith.constant dense<0.0> : vector<16xf16>
        %a = vector.transfer_read %R[%i], %p {in_bounds = [true]} : memref<16xvector<16xf16>>, V
        %d = contract<mk,nk,mn> %a, %a, %a
        write %d, %C"""
    report = irkit.explain(kernel(body, "%R: memref<16xvector<16xf16>>"), target)
    (finding,) = (finding for finding in report.findings if finding.code == "constant-rank")
    assert "Make %R a buffer of scalars" in finding.help


def test_the_lane_map_of_a_transposing_ldmatrix_has_its_order_of_registers():
    text = product(16, 8, 16, "f16", "f16").replace(
        "%pA {", "%pA {permutation_map = affine_map<(i, j) -> (j, i)>, "
    )
    # Lane 8r names the first row of register r, so register 1 starts in row 8 of the buffer.
    lowered = oracle.output(text, NVGPU, "--mlir-print-local-scope")
    row = re.search(r"ldmatrix %\w+\[(%\w+), .*transpose = true", lowered)[1]
    assert re.search(rf"{row} = affine.apply .*- \(s. floordiv 16\) \* 16\)", lowered)
    tiles = irkit.tiles(text, target="nvgpu")
    drawn = re.findall(r">register (\d)<", tiles.to_svg())  # row by row: the vector, then memory
    assert "".join(drawn[:8]) == "01230213"
    a = next(iter(tiles))
    starts = [(cell.column, cell.row) for cell in a.cells if cell.lane == cell.element == 0]
    assert starts == [(lane % 16, lane // 16 * 8) for lane in range(0, 32, 8)]


def test_the_fold_runs_in_a_pipeline():
    pipeline = f"builtin.module(func.func({FOLD_EXT[2:]}, convert-vector-to-gpu{{use-nvgpu}}))"
    text = (CASES / "ok-fold-then-nvgpu.mlir").read_text()
    assert "nvgpu.mma.sync" in assert_same_as_mlir_opt(text, f"--pass-pipeline={pipeline}")
