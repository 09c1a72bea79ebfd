"""Each cure, applied by the real mlir-opt: the finding goes, and the program computes the same."""

import re

import pytest

import irkit
from irkit.catalogue.pages import page_of, pages
from irkit.targets import TARGETS
from irkit.targets.common.codes import OF_A_LOG
from irkit.targets.common.cures import names_of
from tests.support import oracle, schedules
from tests.support.inputs import EXAMPLES, ROOT, kernel
from tests.support.layers import BUFFERIZE, Layer, T, V

FAULTS = ROOT / "tests" / "faults" / "matmuls"


def fault(name):
    return next(FAULTS.glob(f"{name}*")).read_text()


def example(code):
    return str(page_of(code).examples()[0])


def through(text, *steps):
    for step in steps:
        text = schedules.apply(text, *([step] if isinstance(step, str) else step))
    return text


def finding_of(text, code, **options):
    report = irkit.explain(text, **options)
    return next((each for each in (*report.findings, *report.notes) if each.code == code), None)


PRODUCT = "%a = read %A\n%b = read %B\n%c = read %C\n%d = contract<mk,kn,mn> %a, %b, %c\n"
LAUNCH = "%one = arith.constant 1 : index\ngpu.launch blocks(%x, %y, %z) in (%X = %one, %Y = %one, %Z = %one) threads(%u, %v, %w) in (%U = %one, %T = %one, %W = %one)"
DOUBLE = """func.func private @twice(%v: {0}) -> {0} {{
  %w = {1}
  return %w : {0}
}}
"""
TILES = """func.func @kernel(%A: memref<?x?xf32>, %x: vector<[{0}]xf32>) {{
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %a = vector.transfer_read %A[%c0, %c0], %pad {{in_bounds = [true, true]}} : memref<?x?xf32>, V
  {1}
  vector.transfer_write %d, %A[%c0, %c0] {{in_bounds = [true, true]}} : V, memref<?x?xf32>
  return
}}
"""


def on_tiles(size, body, before=""):
    text = before + TILES.format(size, body)
    text = text.replace("OUTER", "vector.outerproduct %x, %x, ").replace(
        "ROWS", f"vector<[{size}]xf32>, " * 2
    )
    return re.sub(r"\bV\b", f"vector<[{size}]x[{size}]xf32>", text).replace(", \n", "\n")


def contract_of(layer, *more):
    return through(
        layer.text(),
        f"{T}vectorize",
        f"{V}transfer_permutation_patterns",
        f"{V}sink_ops",
        f"{V}reduction_to_contract",
        *more,
    )


TILED = (f"{T}tile_using_for", "tile_sizes [16, 16, 16]")
FORMED = (f"{T}vectorize", f"{V}transfer_permutation_patterns", f"{V}reduction_to_contract")
NVVM, NVGPU, SME = {"backend": "nvvm"}, {"target": "nvgpu"}, {"target": "sme"}
# For the cures whose condition the example on the code's page does not meet.
CASES = {
    "leading-ones": ("contract-not-matmul", lambda: fault("conv-broadcast"), {}),
    "multi-reduction": ("contract-not-formed", lambda: fault("multi-reduction"), {}),
    "report-18": ("contract-not-formed", lambda: fault("18"), {}),
    "report-19": ("no-per-lane-form", lambda: fault("19"), NVGPU),
    "report-30": ("not-vectorized", lambda: fault("30"), {}),
    "broadcast-factors": ("contract-not-formed", lambda: through(Layer().text(), TILED, f"{T}vectorize", f"{V}reduction_to_contract"), {}),
    "one-tile-contract": ("contract-not-lowered", lambda: fault("sme-one-tile"), SME),
    "masked-column": ("column-read-mask", lambda: (EXAMPLES / "sme_f32_8x8.mlir").read_text(), SME),
    "wide-contract": ("nvvm-elementwise-kind", lambda: contract_of(Layer(acc="f32", m=16, n=16, k=16)), NVVM),
    "large-f32": ("nvvm-shape", lambda: contract_of(Layer(factor="f32", acc="f32", m=16, n=16, k=16)), NVVM),
    "large-mma-sync": ("nvvm-shape", lambda: contract_of(Layer("transposed", m=16, n=16, k=16)), NVGPU | NVVM),
    "affine-loop": ("unsupported-op", lambda: kernel("%a = read %A\n%c = read %C\n%b = read %B\n%r = affine.for %k = 0 to 2 iter_args(%s = %c) -> V {\n%d = contract<mk,kn,mn> %a, %b, %s\naffine.yield %d : V\n}\nwrite %r, %C"), {}),
    "fma": ("unsupported-op", lambda: kernel(PRODUCT + "%z = arith.constant dense<2.0> : V\n%e = math.fma %d, %z, %d : V\nwrite %e, %C"), {}),
    "call": ("unsupported-op", lambda: DOUBLE.format("vector<16x16xf16>", "arith.addf %v, %v : vector<16x16xf16>") + kernel(PRODUCT + "%e = func.call @twice(%d) : (V) -> V\nwrite %e, %C"), {}),
    "one-thread": ("partial-warp", lambda: kernel(f"{LAUNCH} {{\n%c = arith.constant dense<0.0> : V\n%a = read %A\n%b = read %B\n%d = contract<mk,kn,mn> %a, %b, %c\nwrite %d, %C\ngpu.terminator\n}}"), {}),
    "sme-affine-loop": ("no-pattern", lambda: on_tiles(8, "%d = affine.for %k = 0 to 2 iter_args(%s = %a) -> V {\n%p = OUTER%s : ROWS\naffine.yield %p : V\n}"), SME),
    "sme-branch": ("no-pattern", lambda: on_tiles(8, "%n = memref.dim %A, %c0 : memref<?x?xf32>\n%odd = arith.index_cast %n : index to i1\ncf.cond_br %odd, ^more, ^next(%a : V)\n^more:\n%p = OUTER%a : ROWS\ncf.br ^next(%p : V)\n^next(%s: V):\n%d = OUTER%s : ROWS"), SME),
    "sme-call": ("sme-tile-in-signature", lambda: on_tiles(4, "%s = func.call @twice(%a) : (V) -> V\n%d = OUTER%s : ROWS", DOUBLE.format("V", "vector.transpose %v, [1, 0] : V to V")), SME),
    "subview-accumulator": ("accumulator-in-memory", lambda: through(Layer().text(), TILED, *FORMED), {}),
    "bufferized-accumulator": ("accumulator-in-memory", lambda: through(Layer(kind="tensor").text(), TILED, *FORMED, BUFFERIZE), {}),
    "plain-accumulator": ("accumulator-in-memory", lambda: through(Layer().text(), TILED, *FORMED, "--fold-memref-alias-ops"), NVGPU),
    "tensor-accumulator": ("accumulator-in-memory", lambda: through(Layer(kind="tensor").text(), TILED, *FORMED), {}),
}  # fmt: skip
for target, layers in {
    "mma": [Layer(acc="f32"), Layer(factor="i8", acc="i32", m=20, k=24), Layer("generic", "i8", "i32", "tensor", 20), Layer("batch"), Layer("conv", kind="tensor")],
    "nvgpu": [Layer("transposed", acc="f32"), Layer(factor="i8", acc="i32")],
    "sme": [Layer(factor="f32", acc="f32", m=9, k=3), Layer(acc="f32", kind="tensor", k=4), Layer(factor="i8", acc="i32", k=8), Layer("batch", "f32", "f32", "tensor", 8, 8, 4)],
}.items():  # fmt: skip
    for layer in layers:
        CASES[f"{target}-{layer.form}-{layer.factor}"] = (
            "not-vectorized",
            layer.text,
            {"target": target},
        )
# These stand elsewhere in a pipeline, and have tests of their own below.
ELSEWHERE = {"matmul-in-loops", "not-tile-multiple", "sme-product-type", "nvvm-tf32-not-enabled"}
ELSEWHERE |= {"sme-inner-stride", *(code.name for code in OF_A_LOG)}
for page in pages():
    if not page.why_not and page.name not in ELSEWHERE:
        CASES[page.name] = (page.name, lambda page=page: str(page.examples()[0]), page.options)


def has_cure(name):
    code, text, options = CASES[name]
    finding = finding_of(text(), code, **options) if name == code else None
    return name != code or bool(finding and finding.cure)


@pytest.mark.parametrize("name", filter(has_cure, CASES))
def test_the_cure_removes_the_finding_and_keeps_the_meaning(name):
    code, make, options = CASES[name]
    finding = finding_of(text := make(), code, **options)
    assert finding.cure
    cured = schedules.cured(text, finding)
    assert finding_of(cured, code, **options) is None
    assert irkit.check(text, cured, target=options.get("target", "mma")).verdict == "equal"
    # These two uncover a masked read, and a constant outside the launch.
    if finding.kind != "note" and code not in ("mask-region-broken", "partial-warp"):
        report = irkit.explain(cured, **options)
        assert report.verdict in ("converts", "nothing-to-convert"), report
        assert all(matmul.fate == "converts" for matmul in report.matmuls)


def test_each_cure_in_a_table_has_a_case():
    found = (finding_of(make(), code, **options) for code, make, options in CASES.values())
    tried = {(finding.code, finding.cure) for finding in found if finding}
    tried |= {("read-inner-stride", (BUFFERIZE,)), ("read-masked", (f"{T}pad",))}  # see below
    untried = [
        cure.codes
        for target in TARGETS.values()
        for cure in target.cures
        if not any(
            code in ELSEWHERE or (code, names_of(cure.steps)) in tried for code in cure.codes
        )
    ]
    assert untried == []


def assert_gets_there(source, cured, target="mma"):
    report = irkit.explain(cured, target)
    assert [matmul.fate for matmul in report.matmuls] == ["converts"]
    assert report.verdict in ("converts", "nothing-to-convert")
    assert irkit.check(source, cured, target=target).verdict == "equal"


SME_TILED = [(f"{T}tile_using_for", "tile_sizes [[4], [4], 1]"), (f"{T}vectorize", "vector_sizes [[4], [4], 1]")]  # fmt: skip
F32, I8 = (
    Layer(factor="f32", acc="f32", m=9, n=8, k=4),
    Layer(factor="i8", acc="i32", m=9, n=8, k=8),
)
SME_FORMED = [f"{V}lower_masked_transfers", f"{V}transfer_permutation_patterns", f"{V}sink_ops", f"{V}reduction_to_contract"]  # fmt: skip
SME_LOWERED = [f"{V}rank_reducing_subview_patterns", f"{V}lower_contraction", "--canonicalize"]


@pytest.mark.parametrize(
    ("target", "code", "layer", "kept", "wrong"),
    [
        ("mma", "matmul-in-loops", Layer(), [], ["--convert-linalg-to-loops"]),
        ("sme", "matmul-in-loops", F32, [], ["--convert-linalg-to-affine-loops"]),
        ("sme", "not-tile-multiple", F32._replace(m=8), [], [(f"{T}tile_using_for", "tile_sizes [4, 4, 1]"), *FORMED]),
        ("sme", "sme-product-type", I8, [], [*SME_TILED, *SME_FORMED, *SME_LOWERED]),
        ("sme", "contract-not-formed", F32, SME_TILED, ["--canonicalize"]),
        ("mma", "contract-not-formed", Layer(), [TILED, f"{T}vectorize"], ["--lower-vector-multi-reduction"]),
        ("sme", "sme-inner-stride", F32._replace(kind="tensor"), [*SME_TILED, *SME_FORMED], ["--one-shot-bufferize=bufferize-function-boundaries", *SME_LOWERED]),
        ("mma", "read-inner-stride", Layer(kind="tensor"), [TILED, *FORMED], ["--one-shot-bufferize=bufferize-function-boundaries"]),
    ],
)  # fmt: skip
def test_a_cure_in_place_of_the_steps_that_went_wrong(target, code, layer, kept, wrong):
    start = through(layer.text(), *kept)
    finding = finding_of(through(start, *wrong), code, target=target)
    rest = wrong[1:] if code == "sme-inner-stride" else []  # the steps after the wrong one
    assert_gets_there(layer.text(), through(schedules.cured(start, finding), *rest), target)


def test_padding_comes_before_vectorization():
    source = Layer(kind="tensor", m=20).text()
    tiled = through(source, TILED)
    masked = (f"{T}vectorize", "vector_sizes [16, 16, 16]"), f"{V}lower_masked_transfers"
    finding = finding_of(through(tiled, *masked, *FORMED[1:], BUFFERIZE), "read-masked")
    sizes = "pad_to_multiple_of [16] {padding_dimensions = [0], padding_values = [0.0 : f16, 0.0 : f16, 0.0 : f16]}"
    assert_gets_there(source, through(tiled, (*finding.cure, sizes), *FORMED, BUFFERIZE))


def test_a_masked_accumulator_is_hoisted_before_bufferization():
    source = F32._replace(kind="tensor").text()
    formed = through(source, *SME_TILED, *SME_FORMED)
    stuck = through(formed, BUFFERIZE, *SME_LOWERED)
    finding = finding_of(stuck, "accumulator-in-memory", target="sme")
    assert "The mask keeps it there" in finding.help
    cured = through(schedules.cured(formed, finding), BUFFERIZE, *SME_LOWERED)
    assert finding_of(cured, "accumulator-in-memory", target="sme") is None
    assert_gets_there(source, cured, "sme")


def test_the_factors_of_report_27_are_folded_in_as_the_contract_is_made():
    finding = finding_of(fault("27"), "contract-not-lowered", target="sme")
    assert "tile k by 4" in finding.help
    tiled = [(name, sizes.replace(", 1]", ", 4]")) for name, sizes in SME_TILED]
    start = through(I8.text(), *tiled, *SME_FORMED[:2])
    cured = schedules.cured(start, finding)
    assert_gets_there(I8.text(), cured, "sme")
    assert "arm_sme.intr.smopa" in oracle.output(cured, "--test-lower-to-arm-sme")


def test_tf32_is_enabled_after_the_pass():
    text = example("nvvm-tf32-not-enabled")
    finding = finding_of(text, "nvvm-tf32-not-enabled", **NVGPU, **NVVM)
    converted = oracle.output(text, f"{oracle.PASS}=use-nvgpu=true")
    assert "nvvm.mma.sync" not in oracle.run(converted, "--convert-nvgpu-to-nvvm").stdout
    cured = schedules.cured(converted, finding)
    assert "nvvm.mma.sync" in oracle.output(cured, "--convert-nvgpu-to-nvvm")
    assert irkit.check(converted, cured, target="nvgpu").verdict == "equal"
