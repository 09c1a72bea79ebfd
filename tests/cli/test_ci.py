"""`explain` in a team's CI: `--require`, folders, totals and formats."""

import json
import re
import shutil

import pytest

from tests.support import oracle
from tests.support.inputs import BIAS_RELU, EXAMPLES, MATMUL, command, kernel
from tests.support.layers import Layer

ELEMENTWISE = kernel("%a = read %A\n%s = arith.addf %a, %a : V\nwrite %s, %C")


@pytest.mark.parametrize(
    ("text", "plain", "required"),
    [
        (MATMUL.read_text(), 0, 0),
        (f"{ELEMENTWISE}// -----\n{MATMUL.read_text()}", 0, 0),
        (ELEMENTWISE, 0, 1),
        ("", 0, 1),
        ("// only a comment\n", 0, 1),
        (Layer().text(), 1, 1),
        (f"{MATMUL.read_text()}// -----\n{Layer().text()}", 1, 1),
        ("func.func @f(", 2, 2),
    ],
    ids=range(8),
)
def test_require(text, plain, required):
    assert command("explain", "-", stdin=text).exit_code == plain
    assert command("explain", "-", "--require", stdin=text).exit_code == required


def test_require_takes_what_is_converted_already():
    converted = oracle.output(MATMUL.read_text(), oracle.PASS)
    assert command("explain", "-", "--require", stdin=converted).exit_code == 0


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "deep" / "er").mkdir(parents=True)
    shutil.copy(MATMUL, tmp_path / "deep" / "er" / "a matmul.mlir")
    (tmp_path / "helper.mlir").write_text(ELEMENTWISE)
    (tmp_path / "notes.txt").write_text("no IR")
    (tmp_path / "build.log").write_text("no dumps")
    (tmp_path / "loop").symlink_to(tmp_path)
    return tmp_path


def test_a_folder_ends_with_totals(folder):
    assert command("explain", folder, "--require").exit_code == 0
    shutil.copy(EXAMPLES / "pipeline.log", folder)
    (folder / "broken.mlir").write_text("func.func @f(")
    done = command("explain", folder)
    assert done.exit_code == 2
    assert done.stdout.splitlines()[-1] == (
        "4 files, 5 modules (converts: 3, blocked: 1, unreadable: 1), "
        "3 matmuls (converted: 1, converts: 1, left-behind: 1)."
    )


def test_an_empty_file_among_others_fails_require(folder):
    (folder / "crashed.mlir").write_text("")
    done = command("explain", folder, "--require")
    assert done.exit_code == 1 and "crashed.mlir is empty" in done.stderr


def test_a_tree_of_dumps_in_a_folder_is_one_log(folder):
    flags = (
        "--cse",
        oracle.PASS,
        "--mlir-print-ir-after-all",
        f"--mlir-print-ir-tree-dir={folder / 'tree'}",
    )
    oracle.output(MATMUL.read_text(), *flags)
    reports = map(json.loads, command("explain", folder, "--json").stdout.splitlines())
    assert [m["fate"] for report in reports for m in report["matmuls"]] == ["converts", "converted"]


def test_a_folder_without_ir(tmp_path):
    done = command("explain", tmp_path)
    assert done.exit_code == 2 and "no .mlir file" in done.stderr


def test_short_lines():
    done = command("explain", BIAS_RELU, MATMUL, "-", "--format", "short", stdin="func.func @f(")
    lines = done.stdout.splitlines()
    assert re.fullmatch(
        rf"{re.escape(str(BIAS_RELU))}:20:14: blocker: the read .* \[read-rank\]", lines[0]
    )
    assert all(re.fullmatch(r".+:\d+:\d+: \w+: .+ \[[\w-]+\]", line) for line in lines)
    assert done.exit_code == 2 and done.stderr.startswith("<stdin>:1:13: error: ")


def test_sarif(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a #1.mlir").write_text(Layer().text())
    done = command("explain", "a #1.mlir", BIAS_RELU, "absent.mlir", "--format", "sarif")
    log = json.loads(done.stdout)
    (run,) = log["runs"]
    assert (done.exit_code, log["version"]) == (2, "2.1.0")
    assert [result["level"] for result in run["results"]] == [
        "error",
        "error",
        "warning",
        "warning",
    ]
    assert {result["ruleId"] for result in run["results"]} == {
        rule["id"] for rule in run["tool"]["driver"]["rules"]
    }
    first, second = (result["locations"][0]["physicalLocation"] for result in run["results"][:2])
    assert first == {
        "artifactLocation": {"uri": "a%20%231.mlir"},
        "region": {"startLine": 2, "startColumn": 3, "endColumn": 16},
    }
    assert second["artifactLocation"]["uri"] == BIAS_RELU.as_uri()
    assert "transform.structured.vectorize" in run["results"][0]["properties"]["cure"]
    assert not run["invocations"][0]["executionSuccessful"]


def test_two_formats_at_once():
    assert command("explain", MATMUL, "--json", "--format", "sarif").exit_code == 2
