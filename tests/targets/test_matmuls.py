"""The answer for each matmul, on inputs that irkit once got wrong."""

import shlex

import pytest

import irkit
from tests.support import oracle
from tests.support.inputs import CASES, EXAMPLES, ROOT, command, kernel

FAULTS = ROOT / "tests" / "faults" / "matmuls"
LEFT = "left-behind"


def explained(name, target="mma", **options):
    return irkit.explain(irkit.load(next(FAULTS.glob(f"{name}*"))), target, **options)


@pytest.mark.parametrize(
    ("name", "target", "stage", "code", "said"),
    [
        ("linalg-left-behind", "mma", "linalg", "not-vectorized", "structured.vectorize"),
        ("30", "mma", "linalg", "not-vectorized", "structured.tile_using_for"),
        ("multi-reduction", "mma", "reduction", "contract-not-formed", "reduction_to_contract"),
        ("18", "mma", "reduction", "contract-not-formed", "create_named_contraction"),
        ("sme-multiply-add", "sme", "reduction", "contract-not-formed", "`--canonicalize` or"),
        ("sme-one-tile", "sme", "contract", "contract-not-lowered", "lower_contraction"),
        ("27", "sme", "contract", "contract-not-lowered", "a chain of 4 products"),
        ("sme-fixed-contract", "sme", "contract", "not-tile-multiple", "scalable sizes"),
        ("default-bufferize", "mma", "contract", "read-inner-stride", "identity-layout-map"),
        ("conv-broadcast", "mma", "contract", "contract-not-matmul", "leading_one_dim"),
    ],
)
@pytest.mark.parametrize("with_backend", [False, True])
def test_a_matmul_left_behind_has_one_blocker(name, target, stage, code, said, with_backend):
    backend = {"mma": "nvvm", "sme": "arm-sme"}[target] if with_backend else None
    report = explained(name, target, backend=backend)
    assert [m.stage for m in report.matmuls if m.fate == LEFT] == [stage]
    # That one also has a column read that the pass miscompiles, which the same cure removes.
    assert report.verdict == ("miscompiles" if name == "sme-one-tile" else "blocked")
    (blocker,) = [finding for finding in report.findings if finding.kind == "blocker"]
    assert (blocker.code, said in blocker.help, bool(blocker.cure)) == (code, True, True)
    for misleading in (
        "End the chain",
        "row by row",
        "1-D rows",
        "Broadcast the scalar",
        "--target mma",
    ):
        assert misleading not in str(report)


def test_the_symptoms_are_notes():
    notes = explained("multi-reduction").notes
    assert {"read-rank", "unsupported-op"} <= {note.code for note in notes}


def test_an_epilogue_is_a_cause_of_its_own():
    text = (FAULTS / "multi-reduction.mlir").read_text()
    text = text.replace(
        "vector.transfer_write %5", "%e = math.erf %5 : vector<16x16xf16>\nvector.transfer_write %e"
    )
    blockers = [f.op for f in irkit.explain(text).findings if f.kind == "blocker"]
    assert blockers == ["vector.multi_reduction", "math.erf"]


def test_json_has_each_matmul_and_the_cure():
    report = explained("linalg-left-behind").to_dict()
    assert report["matmuls"][1] == {
        "function": "m_odd",
        "op": "linalg.matmul",
        "line": 28,
        "column": 3,
        "stage": "linalg",
        "fate": LEFT,
        "shape": [50, 70, 36],
        "types": ["f16", "f16", "f16"],
    }
    assert report["matmuls"][0]["fate"] == "converts"
    assert report["findings"][0]["cure"][0] == "transform.structured.tile_using_for"


def test_a_report_starts_with_its_matmuls():
    lines = str(explained("linalg-left-behind")).splitlines()
    assert lines[1].startswith("1 of 2 matmuls stays off the tensor cores")
    assert "linalg.matmul on line 28 in @m_odd: 50x70x36, f16, stage linalg" in lines[2]


def test_chains_without_a_matmul_are_not_counted_as_matmuls():
    product = "%a = read %A\n%b = read %B\n%c = read %C\n%d = contract<mk,kn,mn> %a, %b, %c\nwrite %d, %C\n"
    other = "%x = read %A\n%y = arith.addf %x, %x : V\nwrite %y, %B"
    assert "The matmul converts to the tensor cores" in str(irkit.explain(kernel(product + other)))
    assert "There is no matmul here" in str(irkit.explain(kernel(other)))


@pytest.mark.parametrize(
    ("name", "target", "obstacle"),
    [
        ("sme-accumulator", "sme", "The mask keeps it there"),
        ("linalg-left-behind", "mma", "The `memref.subview` on line 15"),
        ("linalg-left-behind", "nvgpu", "The `memref.subview` on line 15"),
        ("default-bufferize", "mma", "Keep it in registers"),
    ],
)
def test_an_accumulator_in_memory_is_noted_by_default(name, target, obstacle):
    (note,) = [f for f in explained(name, target).findings if f.code == "accumulator-in-memory"]
    assert note.kind == "note" and obstacle in note.help


def test_no_note_where_each_step_has_an_accumulator_of_its_own():
    text = (
        (FAULTS / "default-bufferize.mlir")
        .read_text()
        .replace("%arg2[%arg3, %arg4]", "%arg2[%arg3, %arg5]")
    )
    for each in (text, (EXAMPLES / "matmul_f16.mlir").read_text()):
        assert "accumulator-in-memory" not in {f.code for f in irkit.explain(each).findings}


def test_the_fold_of_extensions_is_named_as_a_pipeline_has_it():
    report = explained("19", "nvgpu")
    (failure,) = (finding for finding in report.findings if finding.kind != "note")
    assert "fold_type_extensions_into_contract" in failure.help and "--test-" not in str(report)


def test_the_repair_of_a_shared_read_says_that_cse_undoes_it():
    fixed = command("fix", next(FAULTS.glob("20*")), "--backend", "spirv")
    assert fixed.exit_code == 0 and "`--cse` would merge the reads again" in fixed.stderr


@pytest.mark.parametrize("name", ["30", "multi-reduction"])
def test_fix_does_not_pass_a_matmul_that_no_edit_brings_back(name):
    fixed = command("fix", next(FAULTS.glob(f"{name}*")))
    assert fixed.exit_code == 1 and "1 finding left" in fixed.stderr
    assert "reduction_to_contract" in fixed.stderr


def test_a_costly_repair_names_the_cure():
    assert "identity-layout-map" in command("fix", FAULTS / "default-bufferize.mlir").stderr


def test_a_newer_mma_sync_is_typed():
    report = explained("newer-mma-sync")
    (matmul,) = report.matmuls
    assert (matmul.fate, matmul.to_dict()["shape"]) == ("converted", [16, 8, 16])
    assert "op-opaque" not in {note.code for note in report.notes}


def test_amx_is_not_modelled():
    refused = command("explain", next(FAULTS.glob("28*")), "--target", "amx")
    assert refused.exit_code == 2 and "does not model the lowering to amx" in refused.stderr
    with pytest.raises(irkit.IrkitError, match="does not model"):
        explained("28", "amx")


def test_types_without_an_instruction_get_no_cure():
    text = (FAULTS / "30-linalg-on-tensors.mlir").read_text().replace("xf16", "xbf16")
    (finding,) = irkit.explain(text).findings
    assert not finding.cure and "no instruction for bf16" in finding.help


TOSA = """
func.func @main(%a: tensor<2x48x64xf16>, %b: tensor<2x64x80xf16>) -> tensor<2x48x80xf16> {
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
  %0 = tosa.matmul %a, %b, %z, %z
    : (tensor<2x48x64xf16>, tensor<2x64x80xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<2x48x80xf16>
  return %0 : tensor<2x48x80xf16>
}"""


@pytest.mark.parametrize("target", ["mma", "nvgpu", "sme", "amdgpu"])
@pytest.mark.parametrize("name", ["tosa.matmul", "stablehlo.dot_general", "torch.aten.bmm"])
def test_a_matmul_of_a_front_end_is_left_behind(name, target):
    report = irkit.explain(TOSA.replace("tosa.matmul", name), target)
    assert (report.verdict, [m.fate for m in report.matmuls]) == ("blocked", [LEFT])


def test_the_passes_that_are_named_for_tosa_lead_to_linalg():
    help = irkit.explain(TOSA).findings[0].help
    assert irkit.recipe(TOSA).obstacle.help == help
    lowered = oracle.output(TOSA, *shlex.split(help.split("`")[1]))
    assert irkit.explain(lowered).findings[0].cure[0] == "transform.structured.tile_using_for"


def test_the_picture_marks_the_cause_and_not_its_symptoms():
    html = explained("multi-reduction")._repr_html_()
    assert "the sum of a matmul" in html
    assert not any(each in html for each in ("not a 2-D vector", "no MMA form", "Elsewhere", "[C]"))


def test_the_html_has_the_command_and_no_tick_beside_a_fault():
    sound = irkit.explain(irkit.load(EXAMPLES / "matmul_f16.mlir"), backend="nvvm")._repr_html_()
    assert "--gpu-lower-to-nvvm-pipeline" in sound and "✓ converts" in sound
    faulty = irkit.explain(irkit.load(CASES / "nvvm-subf.mlir"), backend="nvvm")
    assert faulty.verdict == "fails" and "✓" not in faulty._repr_html_()


def test_a_single_sme_tile_is_not_told_to_use_the_backend_that_it_has():
    text = """func.func @f(%a: vector<[4]xf32>, %C: memref<?x?xf32>, %i: index, %pad: f32) {
      %c = vector.transfer_read %C[%i, %i], %pad {in_bounds = [true, true]} : memref<?x?xf32>, vector<[4]x[4]xf32>
      %d = vector.outerproduct %a, %a, %c : vector<[4]xf32>, vector<[4]xf32>
      vector.transfer_write %d, %C[%i, %i] {in_bounds = [true, true]} : vector<[4]x[4]xf32>, memref<?x?xf32>
      return
    }"""
    assert "`--backend arm-sme` checks" in str(irkit.explain(text, "sme"))
    assert "--backend" not in str(irkit.explain(text, "sme", backend="arm-sme"))
    unknown = text.replace("return", '"other.op"() : () -> ()\nreturn')
    said = str(irkit.explain(unknown, "sme", backend="arm-sme"))
    assert "cannot tell" in said and "no fault" not in said
