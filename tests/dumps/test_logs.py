"""Pass logs, as the real mlir-opt writes them."""

import functools
import json
import os
import re
import tracemalloc

import pytest

import irkit
from irkit.diagnostics import limits
from irkit.syntax import parser, passlog
from tests.support import oracle
from tests.support.inputs import EXAMPLES, FOLD_EXT, command, kernel
from tests.support.repairs import in_gpu_func

PIPELINE_LOG = EXAMPLES / "pipeline.log"
FOLD = FOLD_EXT.lstrip("-")
SOUND = kernel("""
%a = read %A
%twin = read %A
%d = contract<mk,kn,mn> %a, %twin, %a
%b = read %B
%c = read %C
%e = contract<mk,kn,mn> %a, %b, %c
write %e, %C
""").replace("@kernel", "@sound")
# It converts, until the fold takes away the extensions that tell signed from unsigned.
INT8 = """
func.func @int8(%A: memref<16x16xi8>, %C: memref<16x16xi32>, %i: index, %p: i8, %q: i32) {
  %a = vector.transfer_read %A[%i, %i], %p {in_bounds = [true, true]} : memref<16x16xi8>, vector<16x16xi8>
  %c0 = arith.constant 0 : index
  %b = vector.transfer_read %A[%c0, %i], %p {in_bounds = [true, true]} : memref<16x16xi8>, vector<16x16xi8>
  %c = vector.transfer_read %C[%i, %i], %q {in_bounds = [true, true]} : memref<16x16xi32>, vector<16x16xi32>
  %x = arith.extsi %a : vector<16x16xi8> to vector<16x16xi32>
  %y = arith.extsi %b : vector<16x16xi8> to vector<16x16xi32>
  %d = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]} %x, %y, %c : vector<16x16xi32>, vector<16x16xi32> into vector<16x16xi32>
  vector.transfer_write %d, %C[%i, %i] {in_bounds = [true, true]} : vector<16x16xi32>, memref<16x16xi32>
  return
}
"""
# Outlined kernels share one name.
TWINS = """
func.func private @unused(index)
gpu.module @one { gpu.func @k() kernel { %c = arith.constant 1 : index  gpu.return } }
gpu.module @two { gpu.func @k() kernel { gpu.barrier  gpu.barrier  gpu.barrier  gpu.return } }
"""
PASSES = (
    "--pass-pipeline=builtin.module(loop-invariant-code-motion, symbol-dce, func.func(cse),"
    f"gpu.module(gpu.func(cse)), sccp, func.func({FOLD}), canonicalize,"
    "func.func(cse, convert-vector-to-gpu, canonicalize), gpu.module(cse), cse)"
)
BEFORE, AFTER = "--mlir-print-ir-before-all", "--mlir-print-ir-after-all"
WHOLE = "--mlir-print-ir-module-scope"
STYLES = {
    "after": [AFTER],
    "before": [BEFORE],
    "both": [BEFORE, AFTER],
    "after-module-scope": [AFTER, WHOLE],
    "before-module-scope": [BEFORE, WHOLE],
    "locations": [AFTER, "--mlir-print-debuginfo"],
    "generic": [AFTER, "--mlir-print-op-generic"],
    "reports": [AFTER, "--mlir-timing", "--mlir-pass-statistics"],
}


@functools.cache
def logged(*flags):
    done = oracle.run(SOUND + INT8 + TWINS, PASSES, *flags)
    assert done.returncode == 0, done.stderr
    return done.stderr + done.stdout  # as `> log 2>&1` leaves it


def true_changes():
    """For each run of a pass, its name and whether the text after it differs from that before."""
    dumps = re.findall(r"(?s)IR Dump [^\n]*\((\S+)\) //----- //\n(.*?)\n\n", logged(BEFORE, AFTER))
    return [(a[0], a[1] != b[1]) for a, b in zip(dumps[::2], dumps[1::2], strict=True)]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8", newline="\n"):
        path = tmp_path / os.fsdecode("passes é.log".encode())  # in any locale
        path.write_text(text, encoding, newline=newline)
        return path

    return save


def rows(*arguments, stdin=None):
    result = command(*arguments, "--json", stdin=stdin)
    assert result.exit_code in (0, 1), result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_blames_the_fold(path):
    reports = rows("explain", path)
    verdicts = {chain["function"]: chain["verdict"] for r in reports for chain in r["chains"]}
    assert verdicts == {"sound": "converts", "int8": "blocked"}
    blockers = [f for r in reports for f in r["findings"] if f["kind"] == "blocker"]
    assert {(f["code"], f["since"]["pass"], f["since"]["certain"]) for f in blockers} == {
        ("i8-signedness-unknown", FOLD, True)
    }
    return blockers


@pytest.mark.parametrize("style", STYLES)
def test_each_style_of_log_tells_which_passes_changed_the_ir(style, saved):
    path = saved(logged(*STYLES[style]))
    expected = [row for row in true_changes() for _ in range(1 + (style == "both"))]
    assert {changed for _, changed in expected} == {True, False}
    if style != "both":  # there is nothing to compare one end with
        end = -1 if BEFORE in STYLES[style] else 0
        expected[end] = (expected[end][0], None)
    assert [(row["pass"], row["changed"]) for row in rows("log", path)] == expected
    lines = path.read_text("utf-8").splitlines()
    for blocker in assert_blames_the_fold(path):
        assert (
            lines[blocker["line"] - 1][blocker["column"] - 1 :]
            .lstrip('"')
            .startswith(blocker["op"])
        )


def test_a_blocked_function_is_found_though_after_change_leaves_its_conversion_out(saved):
    path = saved(logged(AFTER, "--mlir-print-ir-after-change"))
    assert [dump.symbol for dump in irkit.load_log(path).filter("vector-to-gpu")] == ["sound"]
    assert_blames_the_fold(path)


def test_a_function_whose_kernel_was_outlined_is_not_explained_as_it_was(saved):
    launch = "gpu.launch blocks(%x, %y, %z) in (%X = %i, %Y = %i, %Z = %i) threads(%u, %v, %w) in (%U = %i, %T = %i, %W = %i)"
    body = "%a = read %A\n%d = contract<mk,kn,mn> %a, %a, %a\nwrite %d, %C"
    text = kernel(f"{launch} {{\n{body}\ngpu.terminator\n}}")
    log = irkit.load_log(saved(oracle.run(text, "--gpu-kernel-outlining", BEFORE, AFTER).stderr))
    assert [[c.function for c in irkit.explain(d).chains] for d in log.seen()] == [
        ["kernel_kernel"]
    ]


ALONE = "%a = read %A\n%b = read %B\n%c = read %C\n%d = contract<mk,kn,mn> %a, %b, %c\n%e = {} %d : V\nwrite %e, %C"
NESTED = "--pass-pipeline=builtin.module(gpu.module(gpu.func(canonicalize, convert-vector-to-gpu, canonicalize)))"


def namesakes(*epilogues):
    """Kernels of one name and signature, as outlining leaves them."""
    kernels = (in_gpu_func(kernel(ALONE.format(each))) for each in epilogues)
    return "".join(text.replace("@kernels", f"@m{n}") for n, text in enumerate(kernels))


@pytest.mark.parametrize("flags", [[AFTER], [BEFORE], [BEFORE, AFTER], [AFTER, "TREE"]], ids=str)
@pytest.mark.parametrize(
    "epilogues",
    [("math.exp", "arith.negf"), ("arith.negf", "math.exp", "arith.negf"), ("math.exp",)],
    ids=str,
)
def test_kernels_of_one_name_are_each_explained(epilogues, flags, saved, tmp_path):
    tree = tmp_path / "tree"
    flags = [f"--mlir-print-ir-tree-dir={tree}" if flag == "TREE" else flag for flag in flags]
    done = oracle.run(namesakes(*epilogues), NESTED, "--mlir-disable-threading", *flags)
    left = ["vector.contract" in each for each in done.stdout.split("gpu.module")[1:]]
    path = tree if tree.exists() else saved(done.stderr)
    assert [row["verdict"] == "blocked" for row in rows("explain", path)] == left


def test_kernels_of_one_name_may_be_interleaved_by_threads(saved):
    done = oracle.run(
        namesakes("math.exp", "arith.negf"), NESTED, "--mlir-disable-threading", AFTER
    )
    dumps = re.split(r"(?m)^(?=// -----// IR)", done.stderr)[1:]
    path = saved("".join(dumps[index] for index in (0, 3, 1, 4, 2, 5)))
    assert [row["verdict"] for row in rows("explain", path)] == ["blocked", "converts"]


def test_a_dump_of_one_kernel_is_compared_with_its_own_namesake(saved):
    text, flags = namesakes("math.exp", "math.sqrt"), (NESTED, "--mlir-disable-threading", AFTER)
    alone = irkit.load_log(saved(oracle.run(text, *flags).stderr))
    whole = irkit.load_log(saved(oracle.run(text, *flags, WHOLE).stderr))
    assert irkit.diff(alone[3], whole[3]).equal


def test_a_command_on_one_module_says_what_it_leaves_out_of_a_log():
    fixed = command("fix", PIPELINE_LOG)
    assert "pipeline.log@6: repaired" in fixed.stderr and "dump 10 (converts)" in fixed.stderr
    compared = command("diff", PIPELINE_LOG, PIPELINE_LOG)
    assert compared.exit_code == 2 and "pipeline.log@6 or" in compared.stderr


def test_a_slice_is_looked_for_in_each_dump_that_the_conversion_saw():
    log = irkit.load_log(PIPELINE_LOG)
    assert "@int8" in str(irkit.extract(log, function="int8"))
    assert irkit.slice_of(log, "%0", function="int8").function == "int8"
    assert command("slice", PIPELINE_LOG, "--function", "int8").exit_code == 0


def test_a_selective_log_blames_no_pass_for_certain(saved):
    done = oracle.run(INT8, "--cse", FOLD_EXT, "--cse", "--mlir-print-ir-after=cse")
    (arrival,) = set(irkit.explain(irkit.load_log(saved(done.stderr))).since.values())
    assert not arrival.certain and "a pass that the log leaves out" in arrival.text


def test_the_conversion_is_not_blamed_for_a_blocker(saved):
    log = irkit.load_log(
        saved(oracle.run(kernel(ALONE.format("math.exp")), oracle.PASS, AFTER).stderr)
    )
    assert [arrival.name for arrival in irkit.explain(log).since.values()] == [None]
    assert "conversion's input\n" not in repr(log) and "does not show whether" in repr(log)


def test_a_blocker_that_was_another_op_says_so(saved):
    done = oracle.run(kernel(ALONE.format("math.tanh")), "--math-expand-ops", oracle.PASS, BEFORE)
    arrivals = irkit.explain(irkit.load_log(saved(done.stderr))).since.values()
    assert arrivals and all("then as `math.tanh`" in arrival.text for arrival in arrivals)


def test_the_output_of_a_failed_pass_is_named_as_that(saved):
    text = kernel("%a = read %A\n%c = read %C\n%d = contract<mk,kn,mn> %a, %a, %c\nwrite %d, %C")
    done = oracle.run(text, oracle.PASS, "--mlir-print-ir-after-failure")
    result = command("explain", saved(done.stderr))
    assert (
        result.exit_code == 2 and "left as it failed" in result.stderr and BEFORE in result.stderr
    )


def test_a_tree_of_dumps_is_read_in_the_order_of_the_passes(tmp_path):
    logged(AFTER, f"--mlir-print-ir-tree-dir={tmp_path}")
    found = [(dump.name, dump.changed) for dump in irkit.load_log(tmp_path)]
    # Passes on different functions may run in either order.
    assert sorted(found[1:]) == sorted(true_changes()[1:])
    assert (found[0][0], found[-1][0]) == ("loop-invariant-code-motion", "cse")
    assert_blames_the_fold(tmp_path)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-16", "\r\n"), ("utf-8-sig", "\n"), ("utf-8", "\r\n")]
)
def test_a_log_saved_on_windows_reads_the_same(encoding, newline, saved):
    text = logged(AFTER)
    clean = rows("log", saved(text)), rows("explain", saved(text))
    path = saved(text, encoding, newline)
    assert (rows("log", path), rows("explain", path)) == clean


def test_the_error_record_that_powershell_puts_in_is_skipped(saved):
    first, rest = logged(AFTER).split("\n", 1)
    noise = "At line:1 char:1\n+ mlir-opt k.mlir\n+ ~~~~\n    + CategoryInfo : NotSpecified\n \n"
    log = irkit.load_log(saved(f"mlir-opt.exe : {first}\n{noise}{rest}", "utf-16", "\r\n"))
    assert log[0].text.strip() == irkit.load_log(saved(logged(AFTER)))[0].text.strip()
    assert log[0].verdict() == "converts"


def test_a_log_comes_through_a_pipe():
    text = logged(AFTER)
    assert len(rows("log", "-", stdin=text)) == len(true_changes())
    assert [r["verdict"] for r in rows("explain", "-", stdin=text)] == ["converts", "blocked"]


def test_a_failed_pass_keeps_its_diagnostics_out_of_the_ir(saved):
    text = """func.func @f(%v: vector<[8]x[8]xf32>, %m: memref<?x?xf32>, %i: index) {
      %w = arith.negf %v : vector<[8]x[8]xf32>
      vector.transfer_write %w, %m[%i, %i] : vector<[8]x[8]xf32>, memref<?x?xf32>
      return
    }"""
    done = oracle.run(text, "--cse", "--arm-sme-vector-legalization", BEFORE, AFTER)
    log = irkit.load_log(saved(done.stderr))
    assert [dump.failed for dump in log] == [False, False, False, True]
    assert "error: failed to legalize" in log[3].diagnostics[0]
    assert {dump.verdict("sme") for dump in log} == {"blocked"}
    assert irkit.explain(log, "sme").past.dump == 2


def test_remarks_between_dumps_and_resources_after_them(saved):
    text = """func.func @f() -> tensor<1xf32> {
      %0 = arith.constant dense_resource<w> : tensor<1xf32>
      return %0 : tensor<1xf32>
    }
    {-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}"""
    remark = 'k.mlir:1:1: warning: odd\nfunc.func @f() {\n^\nk.mlir:1:1: note: see current operation:\n"func.func"() ({\n}) : () -> ()\n'
    log = oracle.run(text, "--canonicalize", "--symbol-dce", AFTER).stderr
    log = irkit.load_log(saved(log.replace("// -----// IR", f"{remark}// -----// IR")))
    assert [dump.diagnostics for dump in log] == [("k.mlir:1:1: warning: odd",)] * 2
    assert [dump.changed for dump in log] == [None, False]
    assert all(str(dump.module).endswith("#-}\n") for dump in log)


@pytest.mark.parametrize(
    ("header", "name", "failed"),
    [
        ("// *** IR Dump After CSE ***", "CSE", False),
        ("// -----// IR Dump After mlir::iree::TilePass Failed //----- //", "TilePass", True),
        (
            "// -----// IR Dump After CanonicalizerPass: canonicalize{top-down=true} //----- //",
            "canonicalize",
            False,
        ),
    ],
)
def test_headers_of_other_releases(header, name, failed, saved):
    (dump,) = irkit.load_log(saved(f"{header}\n{SOUND}"))
    assert (dump.name, dump.failed, dump.symbol) == (name, failed, "sound")


def test_the_example_leads_to_the_blocker_and_the_pass_that_made_it():
    log = irkit.load_log(PIPELINE_LOG)
    assert [(dump.index, dump.symbol) for dump in log.seen()] == [
        (6, "bias_relu_f16"),
        (10, "int8"),
    ]
    report = irkit.explain(log)
    blocker = report.findings[0]
    assert (report.verdict, blocker.code, blocker.line) == ("blocked", "read-rank", 375)
    assert report.since[blocker][:2] == (0, "transform-interpreter")
    result = command("explain", PIPELINE_LOG)
    assert result.exit_code == 1
    assert "dump 6 of the log" in result.stdout
    assert "transform-interpreter brought it in" in result.stdout
    assert "read-rank first shows" in log.to_html()


def test_dumps_are_filtered_and_judged():
    log = irkit.load_log(PIPELINE_LOG)
    assert [dump.index for dump in log.filter("CANON", function="@int8")] == [4, 10, 12]
    assert [row["index"] for row in rows("log", PIPELINE_LOG, "--changed")] == [1, 3, 4, 11, 12]
    verdicts = [row["verdict"] for row in rows("log", PIPELINE_LOG, "--verdicts", "--pass=cse")]
    assert verdicts == list(log.filter("cse").with_verdicts().to_frame()["verdict"])
    assert verdicts == ["blocked", "converts"]
    assert rows("explain", f"{PIPELINE_LOG}@10")[0]["verdict"] == "converts"


def test_a_log_without_the_conversion_gives_the_last_dump_with_a_contract(saved):
    done = oracle.run(SOUND, "--cse", "--canonicalize", "--convert-vector-to-llvm", AFTER)
    (dump,) = irkit.load_log(saved(done.stderr)).seen()
    assert dump.name == "canonicalize"
    assert "has no dump of the pass" in dump.taken


def test_a_log_without_any_contract_gives_the_last_dump_with_transfers(saved):
    text = kernel("%a = read %A\n%s = arith.addf %a, %a : V\nwrite %s, %C")
    passes = ("--cse", "--convert-vector-to-scf", "--canonicalize", "--convert-vector-to-llvm")
    log = irkit.load_log(saved(oracle.run(text, *passes, AFTER).stderr))
    assert [dump.name for dump in log.seen()] == ["canonicalize"]


def test_a_log_that_is_cut_off_keeps_its_earlier_dumps(saved):
    path = saved("".join(PIPELINE_LOG.read_text().splitlines(keepends=True)[:400]))
    assert [(row["cut_off"], row["changed"]) for row in rows("log", path)[-2:]] == [
        (False, False),
        (True, None),
    ]
    assert "is cut off" in command("explain", f"{path}@7").stderr
    assert "blocked" in [report["verdict"] for report in rows("explain", path)]
    assert "cut off in dump 7" in command("explain", path).stdout
    assert rows("log", path, "--function", "bias_relu_f16")[-1]["cut_off"]


def test_bad_requests_name_their_cause(saved, monkeypatch):
    assert "--mlir-print-ir-after-all" in command("log", saved(SOUND)).stderr
    assert "dumps 0 to 12" in command("explain", f"{PIPELINE_LOG}@13").stderr
    with pytest.raises(irkit.IrkitError, match=r"irkit\.load_log"):
        irkit.load(PIPELINE_LOG)
    monkeypatch.setattr(limits, "LOG_BYTES", 1000)
    for result in (command("log", PIPELINE_LOG), command("log", "-", stdin=logged(AFTER))):
        assert (result.exit_code, "GiB for a log" in result.stderr) == (2, True)


def test_a_log_may_be_larger_than_a_module(monkeypatch):
    monkeypatch.setattr(limits, "MODULE_BYTES", 8000)
    assert [report["verdict"] for report in rows("explain", PIPELINE_LOG)] == [
        "blocked",
        "converts",
    ]


def test_listing_parses_nothing_and_holds_no_dump_whole(saved, monkeypatch):
    line = '  %0 = "a.b"() {text = "' + "x" * 200 + '"} : () -> index\n'
    dumps = (f"func.func @f() {{\n{line * 5000}  a.end {n // 2}\n}}\n" for n in range(3))
    path = saved("".join(f"// -----// IR Dump After P (p) //----- //\n{dump}\n" for dump in dumps))
    monkeypatch.delattr(parser, "_Parser")
    monkeypatch.setattr(passlog, "_BLOCK", 2**14)
    rows("log", path)  # what is imported on first use does not count
    tracemalloc.start()
    listed = rows("log", path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [row["changed"] for row in listed] == [None, False, True]
    assert peak < len(line) * 5000


def test_names_in_a_log_stay_text(saved):
    hostile = "<img src=x onerror=alert(1)>"
    log = irkit.load_log(
        saved(f"error: {hostile}\n// -----// IR Dump After {hostile} //----- //\n{SOUND}")
    )
    assert log.to_html().count("&lt;img") >= 2
    assert "<img src=x" not in log.to_html() + irkit.explain(log).to_html()


def test_a_blocker_is_traced_through_a_long_history_in_few_parses(saved, monkeypatch):
    def dump(number):
        op = "math.exp" if number >= 137 else "arith.negf"
        body = f"%n = arith.constant {number} : index\n%a = read %A\n%e = {op} %a : V\n%s = arith.addf %e, %a : V\nwrite %s, %C"
        return f"// -----// IR Dump After P (p{number}) //----- //\n{kernel(body)}\n"

    log = irkit.load_log(saved("".join(map(dump, range(1000)))))
    parses, real = [], parser._Parser
    monkeypatch.setattr(parser, "_Parser", lambda *given: parses.append(1) or real(*given))
    assert [arrival.name for arrival in irkit.explain(log).since.values()] == ["p137"]
    assert len(parses) < 100
