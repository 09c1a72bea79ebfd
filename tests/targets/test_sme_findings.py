"""What target `sme` tells the user."""

import re

import pytest

import irkit
from tests.support import oracle
from tests.support.inputs import EXAMPLES, REPORTS, command
from tests.support.sme_inputs import PASS, ZA_STORE, case_text, codes_of, kernel


def test_every_blocker_is_reported_and_nothing_is_printed():
    text = kernel(
        """
        %v = vector.transfer_read %cube[%i, %i, %i], %pad, %mask : memref<?x?x?xf32>, BIG
        %sum = arith.addf %v, %big : BIG
        %r = affine.for %k = 0 to 4 iter_args(%acc = %sum) -> BIG {
          vector.transfer_write %acc, %A[%i, %i] INSIDE : BIG, BUF affine.yield %big : BIG
        }
        vector.transfer_write %r, %A[%i, %i] : BIG, BUF
        vector.mask %mask { vector.transfer_write %r, %A[%i, %i] : BIG, BUF } : vector<[4]x[8]xi1>""",
        "%cube: memref<?x?x?xf32>, %mask: vector<[4]x[8]xi1>",
    )
    report = irkit.explain(text, "sme")
    assert (report.verdict, [chain.verdict for chain in report.chains]) == ("blocked", ["blocked"])
    assert [(f.line, f.kind, f.code) for f in report.findings if not f.backend] == [
        (2, "blocker", "unsupported-mask"),
        (2, "blocker", "map-not-permutation"),
        (3, "blocker", "no-pattern"),
        (4, "blocker", "no-pattern"),
        (7, "miscompile", "store-loop-row-bounds"),
        (8, "note", "mask-region-broken"),
    ]
    assert report.findings[-1].ahead
    assert report.findings[-1].message.startswith("once the blockers are gone, ")
    done = command("opt", "-", PASS, stdin=text)
    assert (done.exit_code, done.stdout, done.stderr.count("blocker[")) == (1, "", 4)
    assert {step.phase for step in irkit.lower(text, "sme").steps} <= {"prepare"}


def test_chains_are_connected_groups_with_verdicts_of_their_own():
    text = kernel(
        """
        %p = vector.outerproduct %a, %b : vector<[4]xf32>, vector<[8]xf32>
        vector.transfer_write %p, %A[%i, %i] INSIDE : BIG, BUF
        %q = vector.transfer_read %A[%i, %i], %pad INSIDE : BUF, BIG
        %n = arith.negf %q : BIG
        %r = vector.outerproduct %a, %b, %n : vector<[4]xf32>, vector<[8]xf32>
        vector.transfer_write %r, %A[%i, %i] INSIDE : BIG, BUF""",
        "%a: vector<[4]xf32>, %b: vector<[8]xf32>",
    ).replace(", %big: vector<[4]x[8]xf32>", "")
    report = irkit.explain(text, "sme")
    chains = [(chain.verdict, sorted(m.line for m in chain.slice)) for chain in report.chains]
    assert chains == [("converts", [2, 3]), ("blocked", [4, 5, 6, 7])]
    assert [place.line for place in report.findings[0].path] == [6, 5]


LEFT = """
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %height = memref.dim %A, %c0 : BUF
    %left = arith.subi %height, %i : index
    %rows = arith.minsi %left, %i : index
    %vscale = vector.vscale
    %c4 = arith.constant 4 : index
    %all = arith.muli %c4, %vscale : index
"""
HAZARDS = {
    "store-loop-row-bounds": (
        """%k = vector.create_mask %ROWS, %i : vector<[4]x[8]xi1>
        vector.transfer_write %big, %A[%i, %i], %k : BIG, BUF""",
        "rows",
    ),
    "lift-bounds": (
        """%k = vector.create_mask %ROWS, %i : vector<[4]x2xi1>
        %v = vector.transfer_read %A[%i, %i], %pad, %k {in_bounds = [false, true]} : BUF, vector<[4]x2xf32>
        %t = vector.transpose %v, [1, 0] : vector<[4]x2xf32> to vector<2x[4]xf32>
        vector.print %t : vector<2x[4]xf32>""",
        "left",
    ),
    "za-store-bounds": (
        """%k = vector.create_mask %ROWS, %i : vector<[4]x2xi1>
        %t = vector.transpose %two, [1, 0] : vector<2x[4]xf32> to vector<[4]x2xf32>
        vector.transfer_write %t, %A[%c0, %i], %k {in_bounds = [false, true]} : vector<[4]x2xf32>, BUF""",
        "height",
    ),
    "static-bounds-fold": (
        """%k = vector.create_mask %ROWS : vector<[4]xi1>
        %v = vector.transfer_read %small[%c1], %pad, %k : memref<5xf32>, vector<[4]xf32>
        vector.print %v : vector<[4]xf32>""",
        "c4",
    ),
    "column-read-mask": (
        """%k = vector.create_mask %ROWS, %c1 : vector<[4]x1xi1>
        %v = vector.transfer_read %A[%i, %i], %pad, %k INSIDE : BUF, vector<[4]x1xf32>
        vector.print %v : vector<[4]x1xf32>""",
        "all",
    ),
}


@pytest.mark.parametrize("code", HAZARDS)
def test_a_mask_that_visibly_makes_up_for_a_fault_is_no_miscompile(code):
    body, safe = HAZARDS[code]
    for rows, expected in (("i", {code}), (safe, set())):
        text = kernel(
            LEFT + body.replace("ROWS", rows), "%two: vector<2x[4]xf32>, %small: memref<5xf32>"
        )
        assert codes_of(irkit.explain(text, "sme").findings) == expected


@pytest.mark.parametrize(("row", "verdict"), [(4, "miscompiles"), (64, "converts")])
def test_a_read_forwarded_past_a_scalable_write(row, verdict):
    text = kernel(
        f"""
        %c0 = arith.constant 0 : index
        %row = arith.constant {row} : index
        %x = vector.transfer_write %big, %t[%c0, %c0] INSIDE : BIG, tensor<?x?xf32>
        %y = vector.transfer_write %other, %x[%row, %c0] INSIDE : BIG, tensor<?x?xf32>
        %r = vector.transfer_read %y[%c0, %c0], %pad INSIDE : tensor<?x?xf32>, BIG
        return %r : BIG""",
        "%other: BIG, %t: tensor<?x?xf32>",
        " -> BIG",
    )
    assert "transfer_write" not in oracle.output(text, PASS)
    report = irkit.explain(text, "sme")
    assert report.verdict == verdict
    assert codes_of(report.findings) <= {"scalable-overlap-fold"}


@pytest.mark.parametrize(
    ("at", "expected"), [("%c4, %c0", {"read-moved-past-write"}), ("%c0, %c4", set())]
)
def test_a_lifted_read_passes_a_write_that_overlaps_at_a_larger_vscale(at, expected):
    text = kernel(
        f"""
        %c0 = arith.constant 0 : index
        %c4 = arith.constant 4 : index
        %v = vector.transfer_read %A[%c0, %c0], %pad INSIDE : BUF, vector<[4]x2xf32>
        vector.transfer_write %w, %A[{at}] INSIDE : vector<[4]x2xf32>, BUF
        %t = vector.transpose %v, [1, 0] : vector<[4]x2xf32> to vector<2x[4]xf32>
        vector.print %t : vector<2x[4]xf32>""",
        "%w: vector<[4]x2xf32>",
    )
    assert codes_of(irkit.explain(text, "sme").findings) == expected


def test_a_value_may_have_4096_tiles_and_no_more():
    declaration = "func.func private @f(vector<[256]x[{}]xf32>)"
    done = command("opt", "-", PASS, stdin=declaration.format(256))
    assert done.stdout.count("vector<[4]x[4]xf32>") == 4096
    for text in (declaration.format(260), ZA_STORE.format(2, 40000, "f32")):
        chunks = f"{text}\n// -----\n{declaration.format(4)}"
        done = command("opt", "-", PASS, "--split-input-file", stdin=chunks)
        assert (done.exit_code, done.stdout.count("vector<[4]x[4]xf32>")) == (2, 64)
        assert "limit of 4,096 tiles" in done.stderr


def test_fixed_size_tiles_are_told_to_be_scalable():
    done = command("explain", REPORTS / "11-sme-fixed-size-tiles.mlir", "--target", "sme")
    assert "blocker[not-tile-multiple]: vector<4x4xf32> has a fixed size" in done.stdout
    assert "SME needs both dimensions scalable: [4]x[4] for f32" in done.stdout
    assert "amdgpu" not in done.stdout


def test_a_masked_column_read_is_told_that_it_loses_its_mask():
    report = irkit.explain(irkit.load(REPORTS / "13-sme-masked-column-read.mlir"), "sme")
    (finding,) = report.findings
    assert (report.verdict, finding.code, finding.line) == ("miscompiles", "column-read-mask", 7)
    assert "drops the mask %mask, and reads past it" in finding.message
    assert re.search("Transpose .* beforehand.* or pad", finding.help)


@pytest.mark.parametrize("name", ["sme-ok-call", "sme-ok-column-read", "sme-bug-lift-tensor"])
def test_the_default_target_points_to_sme(name):
    assert irkit.explain(case_text(name)).other_targets == ("sme",)


@pytest.mark.parametrize(("target", "verdict"), [("mma", "blocked"), ("nvgpu", "fails")])
def test_arithmetic_on_scalable_vectors_does_not_hide_that_a_kernel_is_for_sme(target, verdict):
    done = command("explain", EXAMPLES / "sme_f32_relu.mlir", "--target", target)
    assert f"{verdict} (target {target})" in done.stdout
    assert f"not seem meant for {target}: try `--target sme`." in done.stdout
    assert irkit.explain(irkit.load(EXAMPLES / "ragged_f16.mlir"), target).other_targets == ()


def test_an_outer_product_of_fixed_size_points_to_sme_and_is_said_to_stay_off_it():
    path = REPORTS / "11-sme-fixed-size-tiles.mlir"
    assert irkit.explain(irkit.load(path)).other_targets[0] == "sme"
    summary = "The matmul stays off SME. See line 7."
    assert summary in command("explain", path, "--target", "sme").stdout
    assert "arm_sme" not in oracle.output(path.read_text(), "--test-lower-to-arm-sme")


def test_a_kernel_of_single_tiles_is_left_to_the_next_pass():
    text = (REPORTS / "11-sme-fixed-size-tiles.mlir").read_text().replace("4x", "[4]x")
    done = command("explain", "-", "--target", "sme", stdin=text)
    assert "The matmul converts to SME." in done.stdout and "nothing to split" in done.stdout
    assert "arm_sme.intr.mopa" in oracle.output(text, "--test-lower-to-arm-sme")


def test_a_kernel_whose_vectors_are_all_dead_says_so():
    text = kernel("%v = vector.transfer_read %A[%i, %i], %pad : BUF, BIG")
    report = irkit.explain(text.replace(", %big: vector<[4]x[8]xf32>", ""), "sme")
    assert (report.verdict, [note.line for note in report.erased]) == ("nothing-to-convert", [2])
