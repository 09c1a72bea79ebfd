"""What `irkit fix` hands out is right for every launch that the IR permits, and harms no file."""

import os
import shutil
import subprocess

import numpy as np
import pytest

import irkit
from tests.support import oracle
from tests.support.backends import shell
from tests.support.builds import assert_builds
from tests.support.inputs import BIAS_RELU, EXAMPLES, REPORTS, ROOT, command

REPAIRS = ROOT / "tests" / "faults" / "repairs"


def path_of(name):
    return next(iter([*REPAIRS.glob(f"{name}.mlir"), *REPORTS.glob(f"{name}-*")]))


@pytest.mark.parametrize(
    ("name", "warps"), [("four-warps", 4), ("parallel-over-threads", 4), ("21", 8)]
)
def test_each_warp_has_scratch_of_its_own(name, warps):
    module = irkit.load(path_of(name))
    repaired = irkit.fix(module, backend="nvvm" if name == "21" else None)
    assert repaired.verdict == "converts" and "gpu.barrier" not in str(repaired.result)
    assert "room for the largest block, 32 warps" in str(repaired)
    assert irkit.check(module, repaired.result, warps=warps).verdict == "equal"


@pytest.mark.parametrize(
    ("attribute", "warps"),
    [
        ("gpu.known_block_size = array<i32: 32, 4, 1>", 4),
        ("nvvm.reqntid = array<i32: 32, 4>", 4),
        ("nvvm.maxntid = array<i32: 256>", 8),
        ("workgroup_size = [32 : index, 4 : index, 1 : index]", 4),
        ("spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [32, 2, 1]>", 2),
        (
            "translation_info = #iree_codegen.translation_info<pipeline = None workgroup_size = [32, 4, 1]>",
            4,
        ),
    ],
)
def test_an_attribute_gives_the_number_of_warps(attribute, warps):
    text = (
        path_of("four-warps").read_text().replace(">) {\n", f">) attributes {{{attribute}}} {{\n")
    )
    assert f"memref<{16 * warps}x16xf16, #gpu" in str(irkit.fix(text).result)


def test_no_barrier_stands_where_only_some_warps_arrive():
    text = path_of("barrier-in-branch").read_text()
    result = str(irkit.fix(text).result)
    assert "gpu.barrier" not in result and "nvvm.bar.warp.sync" in result
    assert irkit.check(text, result, warps=4).verdict == "equal"
    alone = text.replace("gpu.subgroup_id : index", "gpu.block_id x")
    assert "gpu.barrier" in str(irkit.fix(alone).result)


def test_the_host_gets_no_device_op(tmp_path):
    out = tmp_path / "fixed.mlir"
    assert command("fix", path_of("host-fill"), "--backend", "nvvm", "-o", out).exit_code == 0
    host = out.read_text().partition("gpu.launch")[0]
    assert "gpu.lane_id" not in host and "gpu.barrier" not in host
    assert "wmma.mma" in assert_builds(irkit.explain(irkit.load(out), backend="nvvm"))


def test_one_array_may_be_passed_twice():
    module, outputs = irkit.load(path_of("in-place-arguments")), []
    repaired = irkit.fix(module)
    for each in (module, repaired.result):
        a, b, both, d = np.random.default_rng(0).integers(0, 2, (4, 16, 16)).astype("f2")
        irkit.run(each, "k", a, b, both, both, d, 16)
        outputs.append(d)
    assert repaired.verdict == "converts" and (outputs[0] == outputs[1]).all()


def test_no_repair_makes_another_fault():
    module = irkit.load(path_of("spirv-add-ext"))
    refused = irkit.fix(module, backend="spirv")
    assert (refused.fixes, refused.repaired) == ([], False) and "spirv-signed-factors" in str(
        refused
    )
    assert irkit.fix(module, backend="nvvm").verdict == "converts"


@pytest.mark.parametrize("path", sorted(REPAIRS.glob("*.mlir")), ids=lambda path: path.stem)
def test_fix_exits_as_explain_of_its_output_does(path):
    fixed = command("fix", path)
    assert fixed.exit_code == command("explain", "-", stdin=fixed.stdout).exit_code
    assert fixed.exit_code == (path.stem == "exit-0-while-blocked")


def test_no_command_writes_over_an_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log, kernel = (EXAMPLES / "pipeline.log").read_bytes(), BIAS_RELU.read_bytes()
    (tmp_path / "p.log").write_bytes(log)
    (tmp_path / "k.mlir").write_bytes(kernel)
    (tmp_path / "page.html").write_text("<!doctype html>")
    os.link("k.mlir", "hard.mlir")
    (tmp_path / "soft.mlir").symlink_to("k.mlir")
    for arguments in (
        ("fix", "p.log@1", "-o", "p.log"),
        ("fix", "k.mlir", "--diff", "-o", tmp_path / "k.mlir"),
        ("fix", "k.mlir", "-o", "hard.mlir"),
        ("fix", "soft.mlir", "-o", f"../{tmp_path.name}/k.mlir"),
        ("opt", "k.mlir", "--convert-vector-to-gpu", "-o", "soft.mlir"),
        ("opt", "p.log@0", "-o", "p.log"),
        ("explain", "k.mlir", "page.html", "--html", "page.html"),
    ):
        done = command(*arguments)
        assert done.exit_code == 2 and "is an input, so it is kept" in done.stderr, arguments
    assert shell("irkit fix - -o k.mlir < k.mlir", tmp_path).returncode == 2
    assert ((tmp_path / "p.log").read_bytes(), (tmp_path / "k.mlir").read_bytes()) == (log, kernel)


@pytest.mark.parametrize(
    ("name", "content", "is_kept"),
    [
        ("logo.svg", "<svg></svg>", True),
        ("README.md", '<p align="center">', True),
        ("notes.html", "my notes", True),
        ("old", "\ufeff<!-- saved -->\n<!DOCTYPE html>", False),
        ("empty.html", "", False),
    ],
)
def test_html_replaces_only_a_page(tmp_path, name, content, is_kept):
    path = tmp_path / name
    path.write_text(content, "utf-8")
    assert (command("explain", BIAS_RELU, "--html", path).exit_code == 2) == is_kept
    assert (path.read_text("utf-8") == content) == is_kept
    assert command("explain", BIAS_RELU, "--html", path).exit_code == (2 if is_kept else 1)


TEXT = BIAS_RELU.read_text("utf-8")
SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "mixed": TEXT.replace("\n", "\r\n", 5).encode(),
    "latin-1": TEXT.replace(">\n", "> // caf\xe9\n").encode("latin-1"),
    "utf-16": TEXT.encode("utf-16"),
    "no-break-spaces": TEXT.replace("  %c", "\xa0 %c").encode(),
    "markdown": f"It does not convert:\n\n```mlir\n{TEXT}```\n\nWhy?".encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_bytes_that_fix_does_not_change_come_back(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    before, path = SAVED[form], tmp_path / "k.mlir"
    path.write_bytes(before)
    assert command("fix", "k.mlir", "-o", "out.mlir").exit_code == 0
    after = (tmp_path / "out.mlir").read_bytes()
    assert irkit.diff(irkit.load("out.mlir"), irkit.fix(TEXT).result).equal
    lost = set(before.split(b"\n")) - set(after.split(b"\n"))
    assert len(lost) == len(set(TEXT.split("\n")) - set(str(irkit.fix(TEXT).result).split("\n")))
    assert command("fix", "out.mlir").stdout_bytes == after
    git = [oracle.require(shutil.which("git"), "git"), "-c", "core.autocrlf=false", "apply", "-p0"]
    diff = command("fix", "k.mlir", "--diff").stdout_bytes
    subprocess.run([*git, "--whitespace=nowarn"], input=diff, check=True, timeout=60)
    assert path.read_bytes() == after
