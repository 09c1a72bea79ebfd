"""Target amdgpu against mlir-opt 22.1, and what it tells the user."""

import json
import re

import pytest

import irkit
from irkit.targets.amdgpu import guard
from tests.support import masked_programs, oracle
from tests.support.inputs import REPORTS, assert_same_as_mlir_opt, cases, command, shared_chunks
from tests.support.masked_programs import FAT
from tests.support.printing import printed_afresh

MASKED, READS = "--amdgpu-maskedload-to-load", "--amdgpu-transfer-read-to-load"
CASES = cases("amdgpu")
each_case = pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)

LOWER_TRANSFERS = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.lower_transfer max_transfer_rank = 1
    } : !transform.any_op
    transform.yield
  }
}"""


def explain(text):
    return irkit.explain(text, "amdgpu")


def codes(findings, kind=None):
    return [finding.code for finding in findings if kind in (None, finding.kind)]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """22.1's nearest thing to the proposal: reads to masked loads, and those to plain ones."""
    library = tmp_path_factory.mktemp("transform") / "lower.mlir"
    library.write_text(LOWER_TRANSFERS)
    preload = f"--transform-preload-library=transform-library-paths={library}"
    return (preload, "--transform-interpreter", MASKED)


def assert_read_agrees(text, reference):
    """For a text with one read. The proposal has no guard, so 22.1's is made false."""
    theirs, ours = oracle.run(text, *reference), command("opt", "-", READS, stdin=text)
    verdict = explain(text).verdict
    assert (verdict == "fails") == bool(ours.exit_code)
    if verdict == "fails":
        assert theirs.returncode
    elif theirs.returncode:  # the reference also lowers reads that the proposal leaves alone
        assert verdict != "converts"
    else:
        assert (verdict == "converts") == ("arith.select" in theirs.stdout)
    if verdict == "converts":
        unguarded = re.sub(r"(%\w+ = scf.if) %\w+", r"%no = arith.constant false \1 %no", theirs.stdout)  # fmt: skip
        mine, judged = oracle.normal_forms(ours.stdout, unguarded)
        assert mine == judged
    elif verdict != "fails":
        mine, judged = oracle.normal_forms(ours.stdout, text)
        assert mine == judged


def test_every_case_is_there():
    assert len(CASES) == 30


@each_case
def test_cases_get_the_verdict_and_codes_of_their_first_line(path):
    verdict, *wanted = path.read_text().splitlines()[0].partition("expect: ")[2].split()
    report = explain(irkit.load(path))
    if verdict == "upstream-fails":
        assert report.verdict == "fails"
        assert len(codes(report.findings, "failure")) == 1
        assert "invalid-output" not in codes(report.findings)
    elif wanted in (["no-mask"], ["already-guarded"]):
        assert report.verdict == "nothing-to-convert"
        assert codes(report.findings + report.notes) == wanted
    else:
        assert (report.verdict, codes(report.findings, "blocker")) == (verdict, wanted)
    for finding in report.findings + report.notes:
        assert ("proposed pattern" in finding.message) == (finding.op == "vector.transfer_read")


@each_case
def test_cases_give_the_same_ir(path, reference):
    assert_same_as_mlir_opt(path.read_text(), MASKED)
    if "-read-" in path.name:
        assert_read_agrees(path.read_text(), reference)


@pytest.mark.parametrize(
    "text", shared_chunks("corpus/llvm/maskedload-to-load.mlir", "corpus/*/*-maskedload.mlir")
)
def test_shared_masked_loads_give_the_same_ir(text):
    assert assert_same_as_mlir_opt(text, MASKED)


@pytest.mark.parametrize("text", shared_chunks("corpus/llvm/transfer-read-to-load.mlir"))
def test_shared_reads_agree_with_the_reference(text, reference):
    assert_read_agrees(text, reference)


@pytest.fixture
def seeds(request):
    return range(request.config.getoption("programs") // 10)


def test_random_loads_and_stores_give_the_same_ir_and_a_true_verdict(seeds):
    for text in map(masked_programs.loads_and_stores, seeds):
        theirs, report = oracle.run(text, MASKED), explain(text)
        assert (report.verdict == "fails") == bool(theirs.returncode), text
        assert "invalid-output" not in codes(report.findings), text
        # The comparison canonicalizes, which can itself turn an all-true mask into a bad load.
        if "true" not in text or not oracle.run(text, "--canonicalize").returncode:
            assert_same_as_mlir_opt(text, MASKED)
        if not theirs.returncode:
            left = re.findall(r"vector\.masked.*", theirs.stdout)
            guarded = [op for op in left if "load " in op and "needs_mask" in op and FAT in op]
            blocked = {finding.line for finding in report.findings if finding.kind == "blocker"}
            assert len(blocked) == len(left) - len(guarded), text


def test_random_reads_agree_with_the_reference(seeds, reference):
    for text in map(masked_programs.one_read, seeds):
        assert_read_agrees(text, reference)


def test_the_generators_reach_the_codes():
    makers = (masked_programs.loads_and_stores, masked_programs.one_read)
    reports = [explain(make(seed)) for make in makers for seed in range(100)]
    reached = {code for report in reports for code in codes(report.findings + report.notes)}
    assert reached >= {
        *("not-fat-buffer", "mask-not-uniform", "already-guarded", "no-mask", "not-rank-1"),
        *("not-minor-identity", "read-inner-stride", "read-out-of-bounds", "element-type-mismatch"),
        *("element-without-width", "layout-not-strided", "vector-outranks-memref"),
        *("access-inner-stride", "guard-keeps-mask", "guard-never-true", "root-erased"),
    }


def test_the_comparison_catches_a_wrong_guard(monkeypatch):
    oracle.output("")
    monkeypatch.setattr(guard, "WORD_BITS", 64)
    with pytest.raises(AssertionError):
        assert_same_as_mlir_opt((REPORTS / "16-amdgpu-subword-tail.mlir").read_text(), MASKED)


def load(memory="16xf16", shape="4", indices="%i", mask="%k", space=f", {FAT}", before=""):
    element = re.match(r"(?:[\d?]+x)*([^,]+)", memory)[1]
    buffer, vector = f"memref<{memory}{space}>", f"vector<{shape}x{element}>"
    return f"""func.func @f(%buf: {buffer}, %i: index, %j: index, %c: i1, %k: vector<{shape}xi1>, %old: {vector}) -> {vector} {{
  {before}
  %v = vector.maskedload %buf[{indices}], {mask}, %old : {buffer}, vector<{shape}xi1>, {vector} into {vector}
  return %v : {vector}
}}
"""


def test_the_subword_tail_is_told_that_its_masked_load_is_deliberate():
    done = command("explain", REPORTS / "16-amdgpu-subword-tail.mlir", "--target", "amdgpu")
    assert done.exit_code == 0
    for words in (
        "note[guard-keeps-mask]: this masked load stays on purpose",
        "`delta < 4 and delta mod 2 != 0`",
        "delta = size(%buf, 0) - %start",
        "delta is 1 or 3",
        "A 32-bit word holds 2 f16",
        ": converts (target amdgpu)",
    ):
        assert words in done.stdout
    assert "proposed" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"memory": "8x8xi8", "indices": "%i, %j"}, "delta = 64 - %i * 8 - %j "),
        ({"memory": "8x8xi8", "indices": "%i, %j"}, "delta is 1, 2 or 3,"),
        ({"memory": "?x8xi8", "indices": "%i, %j"}, "max(size(%buf, 0) * 8, 8) - %i * 8 - %j "),
        ({"memory": "64xi4", "shape": "32"}, "delta is 1, 2, 3 and so on"),
        ({"shape": "[4]"}, "counts 4 lanes whatever `vscale` is"),
        ({"memory": "16xf16, strided<[1], offset: 3>"}, "ignores the offset of %buf"),
        ({"memory": "8x8xf16", "shape": "2x4", "indices": "%i, %j"}, "rows of vector<2x4xf16>"),
    ],
)
def test_the_guard_is_explained_with_its_values(arguments, words):
    (finding,) = explain(load(**arguments)).findings
    assert words in finding.message


@pytest.mark.parametrize("element", ["f16", "i8", "f32"])
def test_a_guard_on_constants_is_decided_as_mlir_opt_decides_it(element):
    texts = [
        load(f"7x{element}", indices="%at", before=f"%at = arith.constant {at} : index")
        for at in range(9)
    ]
    judged = oracle.output("// -----\n".join(texts), "--split-input-file", MASKED, "--canonicalize")
    for text, chunk in zip(texts, judged.split("// -----"), strict=True):
        report, kept = explain(text), "vector.maskedload" in chunk
        assert codes(report.findings) == ["guard-keeps-mask"] * kept
        assert codes(report.notes) == ["guard-never-true"] * (not kept)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (load("16xi0"), "element-without-width"),
        (load("16x!ptr.ptr<#ptr.generic_space>"), "element-without-width"),
        (load("16xf16, strided<[?]>"), "access-inner-stride"),
        (load("8xf16, affine_map<(d0) -> (d0 mod 4)>", "1"), "layout-not-strided"),
        (load("8xf32, affine_map<(d0) -> (d0 mod 4)>", "1"), None),  # its guard folds away
        (load("16xf16, strided<[2]>", "1"), None),
        (load("f16", "1", "", "%no", before="%no = arith.constant dense<false> : vector<1xi1>"), "vector-outranks-memref"),
        (load("16xindex", mask="%u", before="%u = vector.broadcast %c : i1 to vector<4xi1>"), None),
        (load(space=", #amdgpu<address_space<fat_raw_buffer>>"), None),
    ],
)  # fmt: skip
def test_faults_are_predicted_exactly(text, code):
    assert (assert_same_as_mlir_opt(text, MASKED) is None) == bool(code)
    failures = [(f.code, f.line) for f in explain(text).findings if f.kind == "failure"]
    assert failures == ([(code, 3)] if code else [])


def test_a_folded_cast_can_break_a_load_that_has_no_mask():
    text = """func.func @f(%any: memref<8xf16, strided<[?]>>, %i: index) -> vector<4xf16> {
      %dense = memref.cast %any : memref<8xf16, strided<[?]>> to memref<8xf16>
      %v = vector.load %dense[%i] : memref<8xf16>, vector<4xf16>
      return %v : vector<4xf16>
    }"""
    assert assert_same_as_mlir_opt(text, MASKED) is None
    (finding,) = explain(text).findings
    assert (finding.code, finding.line) == ("access-inner-stride", 3)
    assert "`memref.cast`" in finding.message


def test_a_blocked_op_is_told_what_comes_next():
    report = explain(load("16xf16, strided<[2]>", space=""))
    assert report.verdict == "blocked"
    assert codes(report.findings, "note") == ["access-inner-stride"]
    read = """func.func @f(%buf: memref<8x8xf32>, %i: index, %pad: f32, %k: vector<2x4xi1>) -> vector<2x4xf32> {
      %v = vector.transfer_read %buf[%i, %i], %pad, %k : memref<8x8xf32>, vector<2x4xf32>
      return %v : vector<2x4xf32>
    }"""
    findings = explain(read).findings
    assert codes(findings, "blocker") == ["not-fat-buffer"]
    assert codes(findings, "note") == ["read-out-of-bounds", "not-rank-1"]


KERNEL = f"""!fat = memref<?xf16, {FAT}>
func.func @copy(%in: memref<?xf16>, %out: memref<?xf16>, %i: index, %n: i64, %c: i1, %k: vector<4xi1>, %pad: f16) {{
  %buf = amdgpu.fat_raw_buffer_cast %in validBytes(%n) boundsCheck(false) resetOffset : memref<?xf16> to !fat
  %all = vector.broadcast %c : i1 to vector<4xi1>
  %a = vector.transfer_read %buf[%i], %pad, %k {{in_bounds = [true]}} : !fat, vector<4xf16> // first
  vector.maskedstore %out[%i], %all, %a : memref<?xf16>, vector<4xi1>, vector<4xf16>
  %zero = arith.constant dense<0.0> : vector<4xf16>
  %b = vector.maskedload %in[%i], %all, %zero : memref<?xf16>, vector<4xi1>, vector<4xf16> into vector<4xf16>
  %d = vector.maskedload %buf[%i], %k, %b : !fat, vector<4xi1>, vector<4xf16> into vector<4xf16>
  vector.maskedstore %out[%i], %k, %d : memref<?xf16>, vector<4xi1>, vector<4xf16>
  %unused = vector.maskedload %in[%i], %k, %zero : memref<?xf16>, vector<4xi1>, vector<4xf16> into vector<4xf16>
  return
}}
"""


def test_chains_are_connected_groups_with_a_verdict_each():
    report = explain(KERNEL)
    chains = [(chain.verdict, [root.line for root in chain.roots]) for chain in report.chains]
    assert chains == [("converts", [5, 6]), ("blocked", [8, 9, 10])]
    assert [(f.code, f.line) for f in report.findings] == [("mask-not-uniform", 10), ("guard-keeps-mask", 9)]  # fmt: skip
    notes = [(note.code, note.line) for note in report.notes]
    assert notes == [("read-unguarded", 5), ("not-fat-buffer", 8), ("root-erased", 11)]
    assert [m.line for m in irkit.slice_of(KERNEL, "%d", "chain", target="amdgpu")] == [8, 9, 10]
    assert "proposed pattern" in repr(report) and "proposed pattern" in report.to_html()


def test_every_pattern_is_a_named_step_and_leaves_valid_ir():
    trace = irkit.lower(KERNEL, "amdgpu")
    named = [step for step in trace.steps if "Lowering" in step.pattern or "Full" in step.pattern]
    assert [(step.pattern, step.line) for step in named] == [
        ("TransferReadLowering", 5),
        ("MaskedLoadLowering", 9),
        ("FullMaskedLoadToConditionalLoad", 8),
        ("FullMaskedStoreToConditionalStore", 6),
    ]
    oracle.output("// -----\n".join(step.after for step in trace.steps), "--split-input-file")
    assert "// first" in str(trace.result)
    both = command("opt", "-", READS, MASKED, stdin=KERNEL).stdout
    assert len(set(map(tuple, oracle.normal_forms(both, str(trace.result))))) == 1


def test_each_flag_runs_its_own_half_and_a_second_run_changes_nothing():
    once = command("opt", "-", MASKED, stdin=KERNEL).stdout
    assert "vector.transfer_read" in once
    assert "scf.if" not in command("opt", "-", READS, stdin=KERNEL).stdout
    twice = command("opt", "-", MASKED, stdin=once).stdout
    assert twice.count("scf.if") == once.count("scf.if") == 3
    pipeline = f"--pass-pipeline=builtin.module(func.func({MASKED[2:]}))"
    assert_same_as_mlir_opt(KERNEL, pipeline)


def test_the_buffer_cast_is_typed():
    assert not irkit.parse(KERNEL).to_frame()["opaque"].any()
    generic = oracle.generic(KERNEL)
    for text in (KERNEL, generic):
        assert oracle.generic(printed_afresh(irkit.parse(text))) == generic
    for old, new in (("to !fat\n", "to memref<?xf16>\n"), ("resetOffset", "resetStride")):
        with pytest.raises(irkit.IrkitError, match="fat_raw_buffer_cast"):
            irkit.parse(KERNEL.replace(old, new).replace("%buf[", "%in[").replace(": !fat,", ": memref<?xf16>,"))  # fmt: skip


def test_json_names_the_target_and_the_users_op():
    done = command("explain", "-", "--target", "amdgpu", "--json", stdin=load(space=", 7"))
    report = json.loads(done.stdout)
    assert (done.exit_code, report["target"], report["verdict"]) == (1, "amdgpu", "blocked")
    assert {(f["op"], f["line"]) for f in report["findings"]} == {("vector.maskedload", 3)}


def test_a_mask_region_and_a_full_mask_on_a_read():
    read = f"vector.transfer_read %buf[%i], %pad, %k {{in_bounds = [true]}} : memref<8xf32, {FAT}>, vector<4xf32>"
    head = f"func.func @f(%buf: memref<8xf32, {FAT}>, %i: index, %pad: f32, %k: vector<4xi1>) -> vector<4xf32> {{\n"
    end = "\nreturn %v : vector<4xf32> }"
    twice = f"{head}%v = vector.mask %k {{ {read} }} : vector<4xi1> -> vector<4xf32>{end}"
    oracle.output(twice)
    assert codes(explain(twice).findings) == ["mask-region-broken"]
    full = f"{head}%all = vector.constant_mask [4] : vector<4xi1>\n%v = {read.replace('%k', '%all')}{end}"
    report = explain(full)
    assert (report.verdict, codes(report.notes)) == ("nothing-to-convert", ["no-mask"])
    assert "the mask is all true" in repr(report)
