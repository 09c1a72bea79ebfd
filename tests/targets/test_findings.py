"""What a report says, and where it points."""

import re

import pytest

import irkit
from tests.support import oracle
from tests.support.inputs import BIAS_RELU, CASES, REPORTS, command, kernel


def of_the_pass(report):
    """The findings without those about a later lowering."""
    return [finding for finding in report.findings if not finding.backend]


def found(text):
    return [
        (finding.code, finding.line)
        for finding in irkit.explain(text).findings
        if not finding.ahead
    ]


def test_a_finding_has_the_values_the_help_and_the_path():
    report = irkit.explain(irkit.load(BIAS_RELU))
    (finding,) = of_the_pass(report)
    assert (finding.kind, finding.code, finding.op) == (
        "blocker",
        "read-rank",
        "vector.transfer_read",
    )
    assert "vector<16xf16>" in finding.message
    assert [place.line for place in finding.path] == [17, 14, 22, 21, 20]
    assert [[root.line for root in chain.roots] for chain in report.chains] == [[17, 22, 23]]


def test_following_the_help_makes_mlir_opt_convert():
    (finding,) = of_the_pass(irkit.explain(irkit.load(BIAS_RELU)))
    vector, attribute = re.search(r"read (\S+) with `(.*)`", finding.help).groups()
    lines = BIAS_RELU.read_text().splitlines()
    lines[19:21] = [
        f"%3 = vector.transfer_read %arg2[%arg5], %0 {{in_bounds = [true, true], {attribute}}} : memref<64xf16>, {vector}"
    ]
    assert "vector." not in oracle.output("\n".join(lines), oracle.PASS, "--canonicalize")


def test_every_blocker_is_reported_even_on_one_op():
    text = kernel(
        """
        %a = vector.transfer_read %D[%i, %i], %pad, %m : memref<?x?xf16>, V
        %n = arith.negf %a : V
        %e = math.exp %n : V
        write %e, %C""",
        "%D: memref<?x?xf16>, %m: MASK",
    )
    assert found(text) == [
        ("read-masked", 2),
        ("read-out-of-bounds", 2),
        ("read-dynamic-stride", 2),
        ("unsupported-op", 4),
    ]
    assert "row stride is dynamic in memref<?x?xf16>" in irkit.explain(text).findings[2].message


def test_a_mask_is_one_cause_with_its_maker_and_the_transpose_that_it_holds_back():
    text = kernel("""
        %m = vector.create_mask %i, %i : MASK
        %a = read %A
        %b = read %B, %m
        %d = contract<mk,nk,mn> %a, %b, %a
        write %d, %C""")
    assert found(text) == [("read-masked", 4)]
    consequences = [
        note.line for note in irkit.explain(text).notes if note.code == "unsupported-op"
    ]
    assert consequences == [2, 5]


@pytest.mark.parametrize(
    ("case", "op"),
    [
        ("masked-contract", "vector.mask"),
        ("unsupported-op-affine-for", "affine.for"),
        ("operand-unmapped", "vector.contract"),
    ],
)
def test_one_cause_gives_one_finding(case, op):
    assert [
        finding.op for finding in irkit.explain(irkit.load(CASES / f"{case}.mlir")).findings
    ] == [op]


def test_a_blocker_that_two_chains_share_is_reported_once():
    text = kernel("""
        %a = vector.transfer_read %A[%i, %i], %pad {in_bounds = [true, false]} : M, V
        %x = arith.negf %a : V
        %y = arith.addf %a, %a : V
        write %x, %B
        write %y, %C""")
    report = irkit.explain(text)
    assert [chain.verdict for chain in report.chains] == ["blocked", "blocked"]
    assert found(text) == [("read-out-of-bounds", 2)]
    assert report.chains[0].findings == report.chains[1].findings == of_the_pass(report)


def test_a_transpose_that_preparation_made_points_at_the_contract():
    text = kernel(
        "%a = read %A\n%n = arith.negf %a : V\n%d = contract<mk,nk,mn> %a, %n, %a\nwrite %d, %C"
    )
    (finding,) = irkit.explain(text).findings
    assert (finding.code, finding.op, finding.line) == ("unsupported-op", "vector.contract", 4)
    assert "`vector.transpose` of %n" in finding.message


def test_a_read_that_preparation_made_points_at_the_users_read():
    text = kernel(
        "%a = read %A\n%b = vector.transfer_read %D[%i, %i], %pad {in_bounds = [true, true]} : memref<?x?xf16>, V\n%d = contract<mk,nk,mn> %a, %b, %a\nwrite %d, %C",
        "%D: memref<?x?xf16>",
    )
    assert found(text) == [("read-dynamic-stride", 3)]


def test_a_guess_about_an_opaque_op_says_so():
    (finding,) = of_the_pass(
        irkit.explain(kernel("%a = read %A\n%n = arith.negf %a : V\n%u = foo.peek %n : V"))
    )
    assert "guesses" in finding.message


def test_a_loop_that_starts_from_an_argument_names_it_once():
    text = kernel(
        """
        %r = scf.for %k = %i to %i step %i iter_args(%x = %v) -> V {
          %n = arith.negf %x : V
          scf.yield %n : V
        }
        %m = arith.negf %r : V
        write %m, %C""",
        "%v: V",
    )
    (finding,) = irkit.explain(text).findings
    assert "%x starts from %v, which is an argument of @kernel" in finding.message


def test_a_lost_loop_result_counts_wherever_it_is_seen():
    text = kernel(
        """
        %c = read %C
        %r = scf.for %k = %i to %i step %i iter_args(%x = %c) -> V {
          %n = arith.negf %x : V
          scf.yield %n : V
        }
        %e = arith.addf %r, %v : V
        %t = vector.transfer_write %e, %T[%i, %i] {in_bounds = [true, true]} : V, tensor<16x16xf16>
        return %t : tensor<16x16xf16>""",
        "%v: V, %T: tensor<16x16xf16>",
        " -> tensor<16x16xf16>",
    )
    assert found(text) == [("operand-unmapped", 7), ("loop-value-lost", 7)]


def test_an_f64_splat_fails_although_an_f64_read_converts():
    body = "%n = arith.negf %a : V\nwrite %n, %C"
    splat, read = (
        kernel(f"%a = {source}\n{body}").replace("f16", "f64")
        for source in ("vector.broadcast %pad : f16 to V", "read %A")
    )
    assert "read the value from a buffer" in irkit.explain(splat).findings[0].help
    assert [oracle.run(text, oracle.PASS).returncode for text in (splat, read)] == [1, 0]


def test_bounds_from_an_opaque_constant_say_that_they_are_a_guess():
    text = kernel("""
        %z = llvm.mlir.constant(0 : i64) : i64
        %j = arith.index_cast %z : i64 to index
        %a = vector.transfer_read %A[%j, %j], %pad : M, V
        %n = arith.negf %a : V
        write %n, %C""")
    (finding,) = of_the_pass(irkit.explain(text))
    assert "does not know `llvm.mlir.constant`" in finding.message


def test_a_dead_chain_is_nothing_to_convert_and_says_why():
    report = irkit.explain(kernel("%a = read %A\n%d = contract<mk,kn,mn> %a, %a, %a"))
    assert (report.verdict, report.chains) == ("nothing-to-convert", [])
    assert "has no effect on any result" in repr(report)


def test_scalar_arithmetic_forms_no_chain():
    report = irkit.explain(
        kernel("%j = arith.addi %i, %i : index\nmemref.store %pad, %A[%j, %j] : M")
    )
    assert report.verdict == "nothing-to-convert"


@pytest.mark.parametrize(
    ("between", "verdict"),
    [
        ("write %z, %A", "miscompiles"),
        ("write %z, %B", "converts"),
        ("%k = func.call @g(%A) : (M) -> i1", "miscompiles"),
        ("%k = foo.copy %B, %A : M to M", "miscompiles"),
        ("foo.copy %A, %B : M to M", "converts"),
    ],
)
def test_a_moved_read_is_wrong_only_past_a_write_to_its_buffer(between, verdict):
    text = kernel(
        f"%a = read %A\n{between}\n%t = vector.transpose %a, [1, 0] : V to V\n%n = arith.negf %t : V\nwrite %n, %C",
        "%z: V",
    )
    assert irkit.explain(text).verdict == verdict


@pytest.mark.parametrize(
    ("name", "target", "words"),
    [
        ("01-erf-epilogue", "mma", ["`math.erf`", "drops the whole chain", "workgroup memory"]),
        ("03-bf16-fragments", "mma", ["no fragments of bf16", "f16, f32, f64, si8, ui8 and i32"]),
        ("04-transposed-store", "mma", ["the map is", "through memory", "release after 22"]),
        ("09-nvgpu-bf16", "nvgpu", ["not for bf16", "next stage", "--convert-nvgpu-to-nvvm"]),
    ],
)
def test_reported_situations_get_their_message(name, target, words):
    shown = command("explain", REPORTS / f"{name}.mlir", "--target", target)
    assert shown.exit_code == 1
    assert [each for each in words if each not in " ".join(shown.stdout.split())] == []


def test_a_chain_miscompiles_also_through_an_op_that_preparation_replaced():
    text = kernel("""
        %a = read %A
        %b = read %B
        %c = read %C
        write %c, %B
        %d = contract<mk,nk,mn> %a, %b, %c
        write %d, %C""")
    assert [chain.verdict for chain in irkit.explain(text).chains] == ["miscompiles"]
