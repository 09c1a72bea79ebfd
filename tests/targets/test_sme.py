"""Target `sme` against mlir-opt 22.1."""

import functools
import itertools
import random
import re

import pytest

import irkit
from irkit.analysis.indices import IndexAnalysis
from irkit.rewrite.one_to_n import apply_all, attempt_all
from irkit.rewrite.rewriter import Rewriter
from irkit.settings import Settings
from irkit.syntax.printer import print_root
from irkit.targets import TARGETS
from irkit.targets.sme import codes, parts, rules, run
from irkit.targets.sme.miscounts import Miscounts
from tests.support import oracle, tiled
from tests.support.builds import SILENT
from tests.support.inputs import assert_same_as_mlir_opt, command, shared_chunks
from tests.support.sme_inputs import CASES, PASS, ZA_STORE, case_text, codes_of, kernel

SPLITTING = run.splitting(Miscounts([]), IndexAnalysis())
BATCHES = 10  # of random programs, which share their calls of mlir-opt


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_cases_give_the_same_ir(path):
    assert_same_as_mlir_opt(path.read_text(), PASS)


@pytest.mark.parametrize("text", shared_chunks("corpus/llvm/vector-legalization.mlir"))
def test_llvms_own_tests_give_the_same_ir(text):
    assert_same_as_mlir_opt(text, PASS)


# The code of each `sme-bug-*` case, where that is not its name.
CAUSES = {
    "column-read-f64": "column-read-element-type",
    "column-read-rank3": "column-read-rank",
    "column-read-in-mask-region": "mask-region-broken",
    "write-in-mask-region": "mask-region-broken",
    "za-store-in-mask-region": "mask-region-broken",
    "func-constant": "func-constant-stale",
    "lift-past-store": "read-moved-past-write",
    "mask-fold-rank4": "mask-fold-rank",
    "read-vector-elements": "buffer-of-vectors",
    "write-vector-elements": "buffer-of-vectors",
    "za-store-f8": "za-store-element-type",
    "za-store-index": "za-store-element-type",
}


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_cases_get_the_verdict_and_codes_of_their_first_line(path):
    first, second = path.read_text().splitlines()[:2]
    verdict, _, detail = first.partition("expect: ")[2].partition(" ")
    report = irkit.explain(irkit.load(path), "sme")
    decisive = codes_of(report.findings, "blocker", "failure", "miscompile")
    if verdict == "upstream-fails":
        name = path.stem.removeprefix("sme-bug-")
        assert report.verdict == ("miscompiles" if detail == "miscompile" else "fails")
        assert decisive == {CAUSES.get(name, name)}
    elif "mlir-opt: unchanged" in second:
        assert report.verdict == "nothing-to-convert"
        assert detail in codes_of([*report.findings, *report.notes], "note")
    else:
        if "later stage: miscompile" in path.read_text():
            verdict = "fails"  # SME has one backend, so its wrong numbers count with no flag
        assert (report.verdict, report.stops) == (verdict, verdict == "blocked")
        assert decisive == set(filter(None, detail.split(",")))
        assert set(re.findall(r"declines with ([\w-]+)", second)) <= codes_of(report.notes)


@functools.cache
def replay(seed, generate=tiled.program):
    """The program, its report, the IR that `irkit opt` prints, and the names of the steps."""
    text = generate(seed)
    report, edit = TARGETS["sme"].run(irkit.parse(text).root, Settings("sme"))
    return text, report, print_root(edit.root), {change.rule.name for change in edit.changes}


def assert_names_the_first_blocker(report, error):
    line = re.search(r":(\d+):(\d+:)? error: failed to legalize", error)[1]
    lines = {finding.line for finding in report.findings if finding.kind == "blocker"}
    assert int(line) in lines or line == "0"  # a constant that mlir-opt has moved has no line


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_programs_give_the_same_ir_and_a_true_verdict(batch, pytestconfig):
    assert_agreement(range(batch, pytestconfig.getoption("programs"), BATCHES), replay)


def test_random_signatures_lose_the_results_that_they_lose_in_mlir_opt(pytestconfig):
    seeds = range(max(pytestconfig.getoption("programs") // 4, 60))
    replayed = functools.partial(replay, generate=tiled.signatures)
    assert_agreement(seeds, replayed)
    found = codes_of(finding for seed in seeds for finding in replayed(seed)[1].findings)
    assert found == {"results-overwritten", "results-overwritten-invalid"}


def assert_agreement(seeds, replay):
    converted = {}
    for seed in seeds:
        text, report, mine, _ = replay(seed)
        theirs = oracle.run(text, PASS)
        assert bool(report.error) == bool(theirs.returncode), seed
        is_lost_later = any(f.code in SILENT for f in report.findings) or any(
            matmul.fate == "left-behind" for matmul in report.matmuls
        )
        is_bad = bool(theirs.returncode) or is_lost_later
        assert (report.verdict in ("blocked", "fails")) == is_bad, seed
        assert all(chain.findings for chain in report.chains if chain.verdict != "converts"), seed
        if report.stops and report.verdict == "blocked":
            assert_names_the_first_blocker(report, theirs.stderr)
        elif not report.error:
            converted[seed] = (mine, theirs.stdout)
    oracle.output("// -----\n".join(replay(seed)[0] for seed in seeds), "--split-input-file")
    forms = oracle.normal_forms(*itertools.chain(*converted.values()))
    for number, seed in enumerate(converted):
        assert forms[2 * number] == forms[2 * number + 1], seed


def test_the_generator_reaches_every_pattern_and_blocker():
    _, reports, _, steps = zip(*map(replay, range(150)), strict=True)
    patterns = {pattern.rule.name for pattern in (*run.preparing(None, None), *SPLITTING)}
    assert patterns <= set().union(*steps)
    blockers = {code.name for code in vars(codes).values() if getattr(code, "kind", 0) == "blocker"}
    blockers.remove("contract-not-lowered")  # it is about a matmul, and not about the pass
    assert blockers <= codes_of(finding for report in reports for finding in report.findings)


@pytest.mark.parametrize(
    ("owner", "name", "broken", "case"),
    [
        (rules, "is_identity", lambda map: True, "sme-ok-read-transposed-nonsquare"),
        (parts, "from_tile", lambda edit, start, value, wish: value, "sme-ok-write-store-loop"),
        (parts, "tile_mask", lambda *arguments: None, "sme-ok-outerproduct-masked"),
    ],
)
def test_the_comparison_catches_a_broken_rule(monkeypatch, owner, name, broken, case):
    text = case_text(case)
    oracle.output(text)
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError):
        assert_same_as_mlir_opt(text, PASS)


def with_types(template, *rows):
    return [template.format(*row.split()) for row in rows]


TRICKY = {
    "attributes-of-widened-ops": "func.func private @g(BIG {a.b}, i8) -> BIG\n".replace(
        "BIG", "vector<[4]x[8]xf32>"
    )
    + kernel(
        """
        %r = func.call @g(%big, %b) {x, no_inline} : (BIG, i8) -> BIG // a call
        %s = scf.if %c -> BIG { scf.yield {y} %r : BIG } else { scf.yield %big : BIG } {k}
        %w = scf.while (%a = %s) : (BIG) -> BIG {
          // first
          scf.condition(%c) {q} %a : BIG
        } do {
        ^bb0(%z: BIG):
          scf.yield %z : BIG
        } attributes {w}
        %y:3 = scf.for unsigned %k = %i to %i step %i iter_args(%n = %i, %q = %w, %m = %i) -> (index, BIG, index) {
          func.call @g(%q, %b) : (BIG, i8) -> BIG
          scf.yield %k, %q, %n : index, BIG, index
        } {f}
        return {r} %y#1, %y, %y#2 : BIG, index, index""",
        "%b: i8",
        " -> (BIG, index, index)",
    ),
    "branch-that-folds-away": kernel("""
        cf.br ^next(%big : BIG)
        ^next(%v: BIG):
        vector.transfer_write %v, %A[%i, %i] INSIDE : BIG, BUF"""),
    "use-in-an-earlier-block": kernel("""
        cf.br ^last
        ^middle:
        vector.transfer_write %v, %A[%i, %i] INSIDE : BIG, BUF
        return
        ^last:
        %v = vector.transfer_read %A[%i, %i], %pad INSIDE : BUF, BIG
        cf.br ^middle"""),
    "splat-through-shape-ops": kernel("""
        %one = arith.constant 1.0 : f32
        %b = vector.broadcast %one : f32 to vector<[8]x[4]xf32>
        %t = vector.transpose %b, [1, 0] : vector<[8]x[4]xf32> to BIG
        %s = arith.addf %t, %t : BIG
        vector.transfer_write %s, %A[%i, %i] INSIDE : BIG, BUF"""),
    "wide-and-signed-constants": kernel(
        """
        %q = arith.constant dense<1.5> : vector<[2]x[1]xf128>
        %h = arith.constant dense<-3> : vector<[1]x[3]xi128>
        return %q, %h, %s : vector<[2]x[1]xf128>, vector<[1]x[3]xi128>, vector<[4]x[8]xsi32>""",
        "%s: vector<[4]x[8]xsi32>",
        " -> (vector<[2]x[1]xf128>, vector<[1]x[3]xi128>, vector<[4]x[8]xsi32>)",
    ),
    "rows-from-a-buffer-of-vectors": kernel(
        """
        %v = vector.transfer_read %rows[%i], %row : memref<?xvector<[4]xf32>>, vector<[8]x[4]xf32>
        return %v : vector<[8]x[4]xf32>""",
        "%rows: memref<?xvector<[4]xf32>>, %row: vector<[4]xf32>",
        " -> vector<[8]x[4]xf32>",
    ),
    "lift-with-a-zero-stride": kernel(
        """
        %v = vector.transfer_read %B[%i, %i], %pad : memref<9x9xf32, strided<[0, 1], offset: 3>, 3>, vector<[4]x2xf32>
        %t = vector.transpose %v, [1, 0] : vector<[4]x2xf32> to vector<2x[4]xf32>
        vector.transfer_write %t, %A[%i, %i] : vector<2x[4]xf32>, BUF""",
        "%B: memref<9x9xf32, strided<[0, 1], offset: 3>, 3>",
    ),
    "index-ops-prove-bounds": kernel(
        """
        %two = index.constant 2
        %n = arith.constant 6 : i32
        %six = index.castu %n : i32 to index
        %q = index.ceildivs %six, %two
        %less = index.cmp slt(%q, %six)
        %row = arith.select %less, %q, %i : index
        %col = index.mul %i, %q
        %zero = index.sub %q, %q
        %none = index.mul %zero, %col
        %yes = index.bool.constant true
        %size = index.sizeof
        %j = arith.select %yes, %none, %size : index
        vector.transfer_write %big, %B[%row, %j] : BIG, memref<512x512xf32>""",
        "%B: memref<512x512xf32>",
    ),
}


@pytest.mark.parametrize("name", TRICKY)
@pytest.mark.parametrize("layout", ["as-written", "one-line", "generic", "locations"])
def test_tricky_kernels_in_every_spelling(name, layout):
    text = TRICKY[name]
    spellings = {
        "as-written": lambda: text,
        "one-line": lambda: " ".join(re.sub("//.*", "", text).split()),
        "generic": lambda: oracle.output(text, "--mlir-print-op-generic"),
        "locations": lambda: oracle.output(text, "--mlir-print-debuginfo"),
    }
    assert assert_same_as_mlir_opt(spellings[layout](), PASS)


def test_index_folds_are_those_of_mlir_opt():
    names = "add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu"
    ops = [f"index.{name} %a, %b" for name in f"{names} shl shrs shru and or xor".split()]
    ops += [f"index.cmp {predicate}(%a, %b)" for predicate in ("eq", "slt", "uge")]
    body = "".join(
        f"%r{n} = {op}\nvector.print %r{n} : {'i1' if 'cmp' in op else 'index'}\n"
        for n, op in enumerate(ops)
    )
    numbers = [f"index.constant {number}" for number in (0, 1, 7, -3, 33, 2**32 + 2)]
    pairs = itertools.product([*numbers, "index.sizeof"], repeat=2)
    text = "".join(
        f"func.func @f{n}() {{\n%a = {a}\n%b = {b}\n{body}return\n}}\n"
        for n, (a, b) in enumerate(pairs)
    )
    ours = command("opt", "-", PASS, stdin=text).stdout
    mine, judged = oracle.normal_forms(ours, oracle.output(text, PASS), flags=())
    assert mine == judged


EDGES = [
    *with_types(
        """func.func @f(%A: memref<?x?x{1}>, %p: {1}, %i: index) -> vector<[{0}]x1x{1}> {{
          %v = vector.transfer_read %A[%i, %i], %p : memref<?x?x{1}>, vector<[{0}]x1x{1}>
          return %v : vector<[{0}]x1x{1}>
        }}""",
        *("4 i1", "4 f8E5M2", "4 tf32", "2 i25", "2 index", "1 i64"),
    ),
    *with_types(
        ZA_STORE,
        *("1 4 index", "2 4 i1", "1 4 i256", "2 4 i256", "2 4 f128", "3 4 si32", "6 6 f32"),
    ),
    *with_types(
        "func.func private @f(vector<[4]x[8]xf32>, {0}, {1} {{llvm.{2}}})",
        *("f32 i8 signext", "i32 i8 signext", "i32 !llvm.ptr noalias", "index !llvm.ptr noalias"),
    ),
    """gpu.module @m { gpu.func @f(%v: vector<[4]x[8]xf32>, %A: memref<?x?xf32>, %i: index) {
      vector.transfer_write %v, %A[%i, %i] : vector<[4]x[8]xf32>, memref<?x?xf32>
      gpu.return
    } }""",
    kernel('"some.op"(%big) : (BIG) -> ()'),
    kernel("%v = builtin.unrealized_conversion_cast %i : index to BIG\nvector.print %v : BIG"),
]


@pytest.mark.parametrize("text", EDGES, ids=range(len(EDGES)))
def test_odd_types_fail_exactly_where_mlir_opt_does(text):
    assert_same_as_mlir_opt(text, PASS)


@pytest.mark.parametrize("name", ["sme-ok-scf-while", "sme-ok-call", "sme-ok-spill"])
def test_the_splitting_steps_may_come_in_any_order(name):
    text = case_text(name)
    texts = [oracle.output(text, PASS)]
    for seed in range(4):
        edit = Rewriter(irkit.parse(text).root)
        attempts = attempt_all(filter(run.must_split, edit.root.walk()), SPLITTING)
        random.Random(seed).shuffle(attempts)
        apply_all(attempts, SPLITTING, edit)
        texts.append(print_root(edit.root))
        assert "unrealized" not in texts[-1]
    judged, *mine = oracle.normal_forms(*texts)
    assert mine == [judged] * 4


def test_steps_replay_from_the_input_to_a_result_that_means_the_same():
    text = TRICKY["attributes-of-widened-ops"] + case_text("sme-ok-za-store")
    trace = irkit.lower(text, "sme")
    after = [step.after for step in trace.steps]
    assert trace.steps[0].before == text
    assert [step.after for step in trace.steps] == after
    assert "// a call" in after[-1]
    mine, judged = oracle.normal_forms(str(trace.result), oracle.output(text, PASS))
    assert mine == judged
