"""What a log shows of each matmul outranks what irkit would predict."""

import json
import re

import pytest

import irkit
from tests.support import oracle, schedules
from tests.support.inputs import EXAMPLES, ROOT, command
from tests.support.layers import Layer

LOGS = ROOT / "tests" / "faults" / "logs"
KERNEL = (LOGS / "kernel.mlir").read_text()
BEFORE, AFTER = "--mlir-print-ir-before-all", "--mlir-print-ir-after-all"
STYLES = [
    [AFTER],
    [BEFORE, AFTER],
    [AFTER, "--mlir-print-ir-module-scope"],
    [AFTER, "--mlir-print-op-generic"],
]


def logged(text, *flags):
    return oracle.run(text, *flags).stderr


def answer(log, *flags):
    done = command("explain", "-", "--json", "--require", *flags, stdin=log)
    return done.exit_code, [json.loads(line) for line in done.stdout.splitlines()]


def endings(reports):
    return [
        (m["fate"], m["log"]["outcome"], m["log"]["pass"]) for r in reports for m in r["matmuls"]
    ]


def test_the_pass_failed():
    status, (report,) = answer((LOGS / "pass-failed.log").read_text())
    assert (status, report["verdict"], report["target"]) == (1, "fails", "nvgpu")
    assert endings([report]) == [("left-behind", "pass-failed", "convert-vector-to-gpu")]


def test_a_later_pass_failed():
    status, (report,) = answer(logged(KERNEL, "--cse", oracle.PASS, "--test-pass-failure", AFTER))
    assert (status, report["verdict"], report["findings"][0]["code"]) == (1, "fails", "pass-failed")


def test_the_pass_never_ran():
    status, (report,) = answer((LOGS / "pass-never-ran.log").read_text())
    assert (status, report["verdict"]) == (1, "blocked")
    assert set(endings([report])) == {("left-behind", "pass-not-run", None)}
    (finding,) = report["findings"]
    assert finding["cure"] == [oracle.PASS]
    assert answer(logged(KERNEL, "--cse", "--canonicalize", *finding["cure"], AFTER))[0] == 0


@pytest.mark.parametrize(("flags", "certain"), [([AFTER], False), ([BEFORE, AFTER], True)])
def test_only_a_complete_log_is_certain_that_a_pass_never_ran(flags, certain):
    anchored = "--pass-pipeline=builtin.module(cse,gpu.module(convert-vector-to-gpu),symbol-dce)"
    ((matmul,),) = (report["matmuls"] for report in answer(logged(KERNEL, anchored, *flags))[1])
    assert (matmul["log"]["outcome"], matmul["log"]["certain"]) == ("pass-not-run", certain)


@pytest.mark.parametrize("style", STYLES, ids=str)
@pytest.mark.parametrize(
    ("text", "passes", "culprit"),
    [
        (KERNEL, ["--convert-vector-to-llvm", "--convert-arith-to-llvm"], "convert-vector-to-llvm"),
        (Layer().text(), ["--convert-linalg-to-loops"], "convert-linalg-to-loops"),
    ],
    ids=["contract", "linalg"],
)
def test_an_earlier_pass_took_the_matmul(text, passes, culprit, style):
    status, reports = answer(logged(text, "--cse", *passes, oracle.PASS, *style))
    assert (status, endings(reports)) == (1, [("left-behind", "lowered-earlier", culprit)])
    assert len(reports[0]["findings"]) == 1


@pytest.mark.parametrize(
    "style", [*STYLES, [BEFORE], [AFTER, "--mlir-print-ir-after-change"]], ids=str
)
def test_each_matmul_of_a_pipeline_has_its_own_ending(style):
    text = KERNEL + Layer().text("forgotten")
    pipeline = "--pass-pipeline=builtin.module(canonicalize,func.func(convert-vector-to-gpu,cse))"
    status, reports = answer(logged(text, pipeline, *style))
    fates = {m["function"]: m["fate"] for report in reports for m in report["matmuls"]}
    assert (status, fates) == (1, {"k": "converted", "forgotten": "left-behind"})


def test_two_matmuls_of_one_function_end_apart():
    layer = (
        Layer(m=16, n=16, k=16).text().split("\n")[1].replace("%C : memref<16", "%B : memref<16")
    )
    layer = layer.replace("%A, %B", "%B, %B")
    _, reports = answer(
        logged(
            KERNEL.replace("  return", f"{layer}\nreturn"),
            "--cse",
            oracle.PASS,
            "--canonicalize",
            AFTER,
        )
    )
    assert [ending[:2] for ending in endings(reports)] == [
        ("converted", "converted"),
        ("left-behind", "not-converted"),
    ]


def test_a_kernel_that_is_outlined_after_the_pass_counts_once():
    text = (ROOT / "tests" / "faults" / "matmuls" / "18-multi-reduction.mlir").read_text()
    formed = schedules.cured(text, irkit.explain(text).findings[0])
    for each, fate in ((formed, "converted"), (text, "left-behind")):
        _, reports = answer(
            logged(each, "--cse", oracle.PASS, "--gpu-kernel-outlining", "--cse", AFTER)
        )
        assert [ending[0] for ending in endings(reports)] == [fate]


def test_options_in_a_header_choose_the_form_of_the_pass():
    status, (report,) = answer((LOGS / "options-in-header.log").read_text())
    assert (status, report["verdict"], report["target"]) == (0, "converts", "nvgpu")
    assert endings([report]) == [("converted", "converted", "convert-vector-to-gpu")]
    before = (LOGS / "options-in-header.log").read_text().rpartition("// -----// IR Dump After")[0]
    assert [(r["target"], r["verdict"]) for r in answer(before)[1]] == [("nvgpu", "converts")]


def test_a_conversion_outranks_a_predicted_blocker():
    first, rest = logged(KERNEL, "--cse", oracle.PASS, AFTER).split("IR Dump After Convert")
    log = f"{first.replace('arith.addf', 'math.powf')}IR Dump After Convert{rest}"
    assert irkit.explain(first.replace("arith.addf", "math.powf")).verdict == "blocked"
    status, (report,) = answer(log)
    assert (status, report["verdict"], report["findings"]) == (0, "converts", [])


@pytest.mark.parametrize("target", ["sme", "mma"])
def test_an_sme_pipeline(target):
    layer = Layer(factor="f32", acc="f32").text()
    text = schedules.cured(layer, irkit.explain(layer, "sme").findings[0])
    status, reports = answer(
        logged(text, "--test-lower-to-arm-sme", BEFORE, AFTER), "--target", target
    )
    assert (status, endings(reports)) == (
        0,
        [("converted", "converted", "convert-vector-to-arm-sme")],
    )


@pytest.mark.parametrize(
    "flag", ["--mlir-print-ir-before=convert-vector-to-gpu", "--mlir-print-ir-after=cse"]
)
def test_a_log_that_shows_no_ending_leaves_the_prediction(flag):
    status, (report,) = answer(logged(KERNEL, "--cse", oracle.PASS, flag))
    assert (status, report["matmuls"][0]["fate"], "log" in report["matmuls"][0]) == (
        0,
        "converts",
        False,
    )


def test_a_dump_that_is_named_stands_for_itself():
    assert command("explain", f"{LOGS / 'pass-never-ran.log'}@1", "--require").exit_code == 0


def test_a_log_of_chosen_passes_is_not_certain():
    (report,) = answer((LOGS / "chosen-passes.log").read_text())[1]
    assert report["findings"][0]["since"] == {"dump": 1, "pass": "canonicalize", "certain": False}


def test_both_sides_of_a_pass_make_it_certain():
    text = (
        KERNEL.replace("arith.addf %d, %d", "arith.ceildivsi %d, %d")
        .replace("f16", "i32")
        .replace("0.0", "0")
    )
    text = text.replace("arith.ceildivsi", "arith.maxsi")
    (report,) = answer(logged(text, "--convert-vector-to-scf", oracle.PASS, BEFORE, AFTER))[1]
    since = {
        (f["since"]["pass"], f["since"]["certain"])
        for f in report["findings"]
        if f["kind"] == "blocker" and f["since"]["dump"]
    }
    assert since == {("convert-vector-to-scf", True)}


PREFIXES = {
    "github": lambda n: f"2026-03-04T10:11:{n % 60:02}.{n:07}Z ",
    "jenkins": lambda n: f"[10:11:{n % 60:02}] ",
    "quote": lambda n: "> ",
    "quote-twice": lambda n: "> > ",
    "diff": lambda n: "+",
    "cat-n": lambda n: f"{n:6}\t",
    "grep-n": lambda n: f"{n}:",
    "numbers": lambda n: f"{n:4} | ",
    "docker": lambda n: f"#12 {n / 7:.3f} ",
    "both": lambda n: "2026-03-04 10:11:12 > ",
    "indent": lambda n: "    ",
    "tab": lambda n: "\t",
}


@pytest.mark.parametrize("name", ["pipeline.log", "bias_relu_f16.mlir"])
@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_on_each_line_changes_nothing(prefix, name):
    text = (EXAMPLES / name).read_text()
    lines = (f"{PREFIXES[prefix](n)}{line}".rstrip() for n, line in enumerate(text.splitlines(), 1))

    def without_places(each):
        return re.sub(
            r'"column": \d+|"command": ".*?[^\\]"',
            "",
            command("explain", "-", "--json", stdin=each).stdout,
        )

    assert without_places("\n".join(lines) + "\n") == without_places(text) != ""


def test_the_log_with_timestamps():
    (report,) = answer((LOGS / "timestamps.log").read_text())[1]
    assert report["findings"][0]["since"]["pass"] == "math-uplift-to-fma"


@pytest.mark.parametrize(
    "start", ["Why is this slow?\n", "diff --git a/k b/k\n--- /dev/null\n+++ b/k\n@@ -0,0 +1 @@\n"]
)
def test_a_prefix_on_only_some_lines_is_named(start):
    mark = "+" if start.startswith("diff") else "> "
    done = command(
        "explain", "-", stdin=start + "".join(mark + line for line in KERNEL.splitlines(True))
    )
    assert done.exit_code == 2 and "only some lines start with" in done.stderr


def test_a_header_in_a_comment_makes_no_log():
    checks = "// CHECK: // -----// IR Dump After CSE (cse) //----- //\n" * 2
    assert "dump" not in answer(checks + KERNEL)[1][0]


@pytest.mark.parametrize("name", ["llvm", "cpp", "text", ""])
def test_a_fence_of_another_name(name):
    text = (LOGS / "two-fences.md").read_text().replace("```llvm", f"```{name}")
    for each in (text, f"Run:\n```sh\nmlir-opt k.mlir\n```\n{text.partition('with')[0]}"):
        assert answer(each)[0] == 0
