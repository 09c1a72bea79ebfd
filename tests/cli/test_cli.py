"""The command line."""

import json
import re
import subprocess
import sys

import pytest

from irkit.targets import TARGETS
from tests.support import oracle
from tests.support.inputs import BIAS_RELU, CASES, MATMUL, ROOT, command

FAILING, MISCOMPILING = CASES / "element-bf16.mlir", CASES / "contract-kind.mlir"


@pytest.mark.parametrize(
    ("path", "status"),
    [
        (MATMUL, 0),
        (BIAS_RELU, 1),
        (FAILING, 1),
        (MISCOMPILING, 1),
        ("absent.mlir", 2),
        (ROOT / "binder", 2),
    ],
)
def test_exit_status(path, status):
    assert command("explain", path).exit_code == status


def test_every_file_is_reported_and_the_highest_status_wins():
    result = command(
        "explain", "--json", BIAS_RELU, "absent.mlir", "-", MATMUL, stdin="func.func @f("
    )
    assert result.exit_code == 2
    assert [json.loads(line)["verdict"] for line in result.stdout.splitlines()] == [
        "blocked",
        "converts",
    ]
    assert "absent.mlir" in result.stderr
    assert "<stdin>:1:13" in result.stderr


def test_json():
    report = json.loads(command("explain", "--json", BIAS_RELU).stdout)
    finding, *later = report.pop("findings")
    assert [(m["line"], m["fate"]) for m in report.pop("matmuls")] == [(17, "left-behind")]
    assert [(f["backend"], f["ahead"]) for f in later] == [("nvvm", True), ("spirv", True)]
    roots = [
        {"op": "vector.contract", "line": 17},
        {"op": "arith.addf", "line": 22},
        {"op": "arith.maximumf", "line": 23},
    ]
    assert report == {
        "schema": 1,
        "source": str(BIAS_RELU),
        "target": "mma",
        "verdict": "blocked",
        "chains": [{"function": "bias_relu_f16", "verdict": "blocked", "roots": roots}],
    }
    assert list(finding) == ["kind", "code", "op", "line", "column", "message", "help", "path"]
    assert (finding["line"], finding["column"], finding["path"][0]) == (20, 14, roots[0])


def test_each_chunk_is_a_module_with_the_lines_of_the_file():
    text = f"// only a comment\n// -----\n{MATMUL.read_text()}// -----\n{BIAS_RELU.read_text()}"
    first, second = map(
        json.loads, command("explain", "--json", "-", stdin=text).stdout.splitlines()
    )
    assert first["verdict"] == "converts"
    assert "%2 = vector.transfer_read" in text.splitlines()[second["findings"][0]["line"] - 1]


def test_all_adds_notes_and_keeps_the_status():
    result = command("explain", "--all", MATMUL)
    assert result.exit_code == 0
    assert "note[layout-already-goal]" in result.stdout
    assert "note[" not in command("explain", MATMUL).stdout


@pytest.mark.parametrize(
    "flags",
    [
        ["-convert-vector-to-gpu"],
        ["--convert-vector-to-gpu=use-nvgpu=false", "--allow-unregistered-dialect"],
        ["--pass-pipeline=builtin.module(convert-vector-to-gpu)"],
        ["--pass-pipeline=builtin.module(func.func(convert-vector-to-gpu))"],
        ["-pass-pipeline", "builtin.module(convert-vector-to-gpu{use-nvgpu=false})"],
        [oracle.PASS, oracle.PASS],
        [],
    ],
)
def test_opt_takes_flags_as_mlir_opt_does(flags):
    ours, theirs = command("opt", MATMUL, *flags).stdout, oracle.output(MATMUL.read_text(), *flags)
    mine, judged = oracle.normal_forms(ours, theirs, flags=())
    assert mine == judged


def test_a_nested_pipeline_runs_only_on_its_anchors():
    flag = "--pass-pipeline=builtin.module(gpu.module(gpu.func(convert-vector-to-gpu)))"
    for path in (MATMUL, CASES / "ok-matmul.mlir"):
        plain = path.read_text()
        on_gpu = re.sub(
            r"func\.func(.*)return(.*)",
            r"gpu.module @m { gpu.func\1gpu.return\2}",
            plain,
            flags=re.DOTALL,
        )
        for text in (plain, on_gpu):
            ours = command("opt", flag, stdin=text).stdout
            assert (
                ("subgroup_mma" in ours)
                == ("subgroup_mma" in oracle.output(text, flag))
                == (text is on_gpu)
            )


@pytest.mark.parametrize(
    "flag",
    ["--canonicalize", "--convert-vector-to-gpu=bogus", "--pass-pipeline=builtin.module(cse)"],
)
def test_opt_refuses_other_passes(flag):
    result = command("opt", MATMUL, flag)
    assert result.exit_code == 2
    assert "pipe the output into mlir-opt" in result.stderr


def test_a_failing_chunk_is_left_empty_and_the_rest_goes_on():
    text = "// -----\n".join(path.read_text() for path in (MATMUL, FAILING, MATMUL))
    result = command("opt", "-", "--split-input-file", oracle.PASS, stdin=text)
    assert result.exit_code == 1
    assert ["subgroup_mma" in chunk for chunk in result.stdout.split("// -----\n")] == [
        True,
        False,
        True,
    ]
    assert "fragment-element-type" in result.stderr


def test_opt_warns_of_a_miscompile_and_still_prints():
    result = command("opt", MISCOMPILING, oracle.PASS)
    assert result.exit_code == 0
    assert "subgroup_mma_compute" in result.stdout
    assert "contract-kind-dropped" in result.stderr


def test_no_command_loses_its_input(tmp_path):
    path = tmp_path / "k.mlir"
    path.write_text(FAILING.read_text())
    assert command("opt", path, oracle.PASS, "-o", path).exit_code == 1
    assert command("explain", path, "--html", path).exit_code == 2
    assert command("explain", "--html", path, MATMUL).exit_code == 2
    chunks = f"{MATMUL.read_text()}// -----\n{FAILING.read_text()}"
    assert (
        command("opt", "--split-input-file", oracle.PASS, "-o", path, stdin=chunks).exit_code == 1
    )
    assert path.read_text() == FAILING.read_text()


def test_a_page_can_be_written_again_and_shows_bad_inputs_too(tmp_path):
    page = tmp_path / "page"
    assert command("explain", MATMUL, "--html", page).exit_code == 0
    assert command("explain", MATMUL, "absent.mlir", "--html", page).exit_code == 2
    assert "cannot read absent.mlir" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (BIAS_RELU, "read-rank"),
        (MISCOMPILING, "contract-kind-dropped"),
        (FAILING, "fragment-element-type"),
    ],
)
def test_steps_say_why_a_kernel_does_not_convert(path, code):
    result = command("steps", path)
    assert result.exit_code == 1
    assert f"[{code}]" in result.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["explain", "~nobody-of-that-name/k.mlir"],
        ["slice", MATMUL, "--function", "absent"],
        ["slice", MATMUL, "--direction", "forward"],
        ["opt", MATMUL, "--pass-pipeline=func.func(convert-vector-to-gpu)"],
    ],
)
def test_bad_usage(arguments):
    result = command(*arguments)
    assert result.exit_code == 2
    assert "rror" in result.stderr


def test_opt_writes_a_file(tmp_path):
    assert command("opt", MATMUL, oracle.PASS, "-o", tmp_path / "out.mlir").stdout == ""
    assert "subgroup_mma" in (tmp_path / "out.mlir").read_text()
    assert command("opt", MATMUL, "-o", tmp_path / "no" / "folder").exit_code == 2


def test_slice_and_steps():
    assert "Forward slice of %a" in command("slice", MATMUL, "%a", "--direction", "forward").stdout
    assert "[blocker: read-rank]" in command("slice", BIAS_RELU).stdout
    assert command("slice", MATMUL, "%absent").exit_code == 2
    assert re.search(
        r"ConvertContract.*\n.*\n@@.*\n.*\n\+ +%d_frag = gpu", command("steps", MATMUL).stdout
    )


def test_control_characters_do_not_reach_the_terminal():
    text = (
        BIAS_RELU.read_text()
        .replace("vector<16xf16>\n", "vector<16xf16> //\x1b]0;\n", 1)
        .replace("        %2", "%2")
    )
    assert "\x1b" not in command("explain", "-", stdin=text).stdout


@pytest.mark.parametrize("verb", [["explain"], ["opt", oracle.PASS]])
def test_a_cold_start_needs_no_tools_and_no_heavy_libraries(tmp_path, verb):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "irkit", *verb, MATMUL],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env={"PATH": "", "PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "ascii"},
        timeout=120,
    )
    assert done.returncode == 0
    assert not re.search(
        r"\| +(numpy|pandas|ml_dtypes|IPython|pygraphviz|irkit.catalogue)\b", done.stderr
    )


def test_the_flags_offer_every_backend_and_opt_names_every_pass():
    assert "--backend [nvvm|spirv|rocdl|xevm|arm-sme]" in command("explain", "--help").stdout
    shown = command("opt", "--help").stdout
    assert [
        f for target in TARGETS.values() for f in target.passes if f"--{f.flag}" not in shown
    ] == []
