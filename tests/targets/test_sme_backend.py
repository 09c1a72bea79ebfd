"""The rules about `--test-lower-to-arm-sme`, held against that pipeline."""

import re
import shlex

import pytest

import irkit
from tests.support import oracle, tile_kernels
from tests.support.backends import explained, shell
from tests.support.builds import SILENT
from tests.support.inputs import CASES, REPORTS, command

TO_LLVM_IR = (
    "mlir-opt --test-lower-to-arm-sme --convert-vector-to-llvm=enable-arm-sve --test-lower-to-llvm"
    " | mlir-translate --mlir-to-llvmir"
)


def tiles(body, rows=4, columns=8, element="f32"):
    """V, K and M are the vector, its mask and a buffer; `op %v` adds an outer product to %v."""
    head = "func.func @f(%A: M, %B: M, %m: index, %n: index, %x: X, %y: Y, %pad: E, %t: i1) {"
    start = "%z = arith.constant 0 : index;%k = vector.create_mask %m, %n : K"
    text = ";".join([head, start, body, "return", "}"]).replace(";", "\n")
    text = re.sub(r"= read (%\w+)", r"= vector.transfer_read \1[%z, %z], %pad IN : M, V", text)
    text = re.sub(
        r"\bwrite (%\w+), (%\w+)", r"vector.transfer_write \1, \2[%z, %z] IN : V, M", text
    )
    text = re.sub(r"= op (%\w+)", r"= vector.outerproduct %x, %y, \1 : X, Y", text)
    names = {
        "IN": "{in_bounds = [true, true]}",
        "M": f"memref<?x?x{element}>",
        "V": f"vector<[{rows}]x[{columns}]x{element}>",
        "K": f"vector<[{rows}]x[{columns}]xi1>",
        "X": f"vector<[{rows}]x{element}>",
        "Y": f"vector<[{columns}]x{element}>",
        "E": element,
    }
    return re.sub(rf"(?<![%\w])({'|'.join(names)})\b", lambda name: names[name[1]], text)


def foreseen(text):
    """The downstream codes, once they are shown to agree with the real pipeline."""
    report, outcomes = explained(text, "arm-sme", target="sme")
    codes = {finding.code for finding in report.findings if finding.kind == "downstream"}
    real = shell(f"echo {shlex.quote(text)} | {TO_LLVM_IR}")
    assert bool(real.returncode) == bool(codes - set(SILENT)), (codes, real.stderr[:300])
    assert any(done.returncode for done in outcomes) == bool(real.returncode)
    assert (report.verdict == "fails") == bool(codes)
    return {code.removeprefix("sme-") for code in codes}


@pytest.mark.parametrize("path", sorted(CASES.glob("sme-later-*")), ids=lambda path: path.stem)
def test_cases_convert_and_go_wrong_later(path):
    text = path.read_text()
    (code,) = foreseen(text)
    assert irkit.explain(text, "sme").verdict == (
        "fails" if f"sme-{code}" in SILENT else "converts"
    )
    assert (f"sme-{code}" in SILENT) == ("later stage: miscompile" in text)


COPY = "%v = read %A;write %v, %B"
UPDATE = "%v = read %A;%u = op %v;write %u, %B"
MASKED = "%v = read %A;vector.transfer_write %v, %B[%z, %z], %k IN : V, M"
UNBOUNDED = "%v = read %A;vector.transfer_write %v, %B[%z, %z] {in_bounds = [true, false]} : V, M"
SPLAT = "%v = arith.constant dense<{}> : V;%u = op %v;write %u, %B"


def widened(products):
    lines = ["%v0 = read %A"]
    for i in range(products):
        lines += [
            f"%c{i} = arith.constant {i} : index",
            f"%r{i} = vector.load %N[%c{i}, %z] : memref<?x?xi8>, vector<[4]xi8>",
            f"%e{i} = arith.extsi %r{i} : vector<[4]xi8> to X",
            f"%v{i + 1} = vector.outerproduct %e{i}, %e{i}, %v{i} : X, X",
        ]
    text = tiles(";".join([*lines, f"write %v{products}, %B"]), 4, 4, "i32")
    return text.replace("%t: i1", "%N: memref<?x?xi8>")


KERNELS = {
    "update": (tiles(UPDATE), None),
    "one-tile": (tiles(UPDATE, 4, 4), None),
    "bf16": (tiles(UPDATE, 8, 8, "bf16"), None),
    "i8": (tiles(UPDATE, 16, 16, "i8"), "product-type"),
    "four-widened": (widened(4), None),
    "three-widened": (widened(3), "product-type"),
    "f128": (tiles(COPY, 1, 2, "f128"), "op-not-lowered"),
    "rows-check-bounds": (tiles(UNBOUNDED), None),
    "a-tile-does-not": (tiles(UNBOUNDED, 4, 4), "tile-out-of-bounds"),
    "mask-16": (tiles(MASKED, 16, 4), None),
    "mask-12": (tiles(MASKED, 4, 12), "mask-not-power-of-two"),
    "mask-20": (tiles(MASKED, 20, 4), None),
    "joined-masks": (tiles(f"%j = vector.create_mask %n, %m : K;%l = arith.andi %j, %k : K;{MASKED.replace('%k', '%l')}", 4, 4), "op-not-lowered"),
    "used-before": (tiles("%v = read %A;write %v, %B;%u = op %v;write %u, %A"), None),
    "used-after": (tiles(f"{UPDATE};write %v, %A", 4, 4), "tile-copy-needed"),
    "zero": (tiles(SPLAT.format(0.0)), None),
    "one": (tiles(SPLAT.format(1.0)), "tile-copy-needed"),
    "addf": (tiles("%v = read %A;%w = arith.addf %v, %v : V;write %w, %B", 4, 4), "op-not-lowered"),
    "choice": (tiles("%v = read %A;%w = read %B;%r = scf.if %t -> V {;scf.yield %v : V;} else {;scf.yield %w : V;};write %r, %B"), "op-not-lowered"),
    "memory-space": (tiles(COPY).replace("?xf32>", "?xf32, 3>"), "op-not-lowered"),
    "splat-by-rows": (tiles("%v = arith.constant dense<1.0> : V;write %v, %B").replace("?xf32>", "?xf32, 3>"), None),
    "argument": (tiles("write %v, %B").replace("%t: i1", "%v: vector<[4]x[8]xf32>"), "tile-in-signature"),
}  # fmt: skip


@pytest.mark.parametrize("name", KERNELS)
def test_each_rule_and_its_near_miss(name):
    text, code = KERNELS[name]
    assert foreseen(text) == {code} - {None}


@pytest.mark.parametrize("number", range(8))
def test_random_kernels(number):
    foreseen(tile_kernels.program(number))


@pytest.mark.parametrize("bound", [3, 4, 6])
def test_a_row_bound_is_lost_exactly_where_it_is_reported(bound):
    body = f"%c = arith.constant {bound} : index;%j = vector.create_mask %c, %n : K"
    text = tiles(f"{body};{MASKED.replace('%k', '%j')}")
    left = oracle.output(text, "--arm-sme-vector-legalization", "--canonicalize")
    assert foreseen(text) == (set() if "vector<[4]x[8]xi1>" in left else {"row-bound-dropped"})


def test_a_blocked_kernel_hears_of_what_lies_ahead():
    text = tiles(
        "%v = vector.transfer_read %A[%z, %z], %pad : M, V;%w = arith.addf %v, %v : V;write %w, %B"
    )
    report = irkit.explain(text, "sme", backend="arm-sme")
    assert report.verdict == "blocked"
    found = [(finding.code, finding.ahead) for finding in report.findings]
    assert found == [("no-pattern", False), ("sme-tile-out-of-bounds", True)]


def test_report_14_says_to_bufferize_with_identity_layouts():
    path = REPORTS / "14-sme-unknown-inner-stride.mlir"
    shown = command("explain", path, "--target", "sme")
    assert shown.exit_code == 1
    assert (
        "%c has an unknown inner stride" in shown.stdout and "identity-layout-map" in shown.stdout
    )
    report, (done,) = explained(path.read_text(), "arm-sme", target="sme")
    assert report.verdict == "fails" and "arm_sme.intr.ld1w.horiz" in done.stdout
    assert foreseen(path.read_text().replace(", strided<[?, ?], offset: ?>", "")) == set()


def test_report_15_says_to_hoist_the_read_and_the_write():
    path = REPORTS / "15-sme-accumulator-in-loop.mlir"
    shown = command("explain", path, "--target", "sme", "--backend", "arm-sme")
    assert shown.exit_code == 0 and "gets all the way" in shown.stdout
    for words in (
        "note[accumulator-in-memory]",
        "whole accumulator",
        "hoist_redundant_vector_transfers",
    ):
        assert words in command("explain", path, "--target", "sme").stdout
    text = path.read_text()
    for moving in (
        text.replace("%c[%c0, %c0]", "%c[%k, %c0]"),
        text.replace("%sum, %c[", "%sum, %b["),
    ):
        assert irkit.explain(moving, "sme").findings == []
