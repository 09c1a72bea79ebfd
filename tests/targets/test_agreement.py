"""irkit against mlir-opt 22.1, on fixed inputs and on random ones."""

import re

import pytest

import irkit
from irkit.targets.mma import convert as conversion
from irkit.targets.mma import roles, transfers
from tests.support import foldable, oracle, programs
from tests.support.inputs import (
    EXAMPLES,
    FOLD_EXT,
    NVGPU,
    assert_same_as_mlir_opt,
    cases,
    command,
    kernel,
    shared_chunks,
)

ALL_CASES = [
    path for path in cases("mma", "nvgpu") if not path.name.startswith(("nvvm-", "spirv-"))
]


def flags_of(path):
    """The passes that a case names on its second line."""
    return re.findall(r"--[\w=-]+", "".join(re.findall("// flags:.*", path.read_text())))


@pytest.mark.parametrize(
    "path", [*ALL_CASES, *sorted(EXAMPLES.glob("*.mlir"))], ids=lambda path: path.stem
)
def test_own_files_give_the_same_ir(path):
    assert_same_as_mlir_opt(path.read_text(), *flags_of(path))


@pytest.mark.parametrize(
    "text",
    shared_chunks(
        "corpus/llvm/*.mlir",
        "kernels/*.mlir",
        "spec/cases/nvvm-*",
        "spec/cases/spirv-*",
        "spec/cases/fold-*",
    ),
)
def test_shared_files_give_the_same_ir(text):
    assert_same_as_mlir_opt(text)


@pytest.mark.parametrize("path", ALL_CASES, ids=lambda path: path.stem)
def test_cases_get_the_verdict_and_codes_of_their_first_line(path):
    verdict, _, detail = path.read_text().splitlines()[0].partition("expect: ")[2].partition(" ")
    target = "nvgpu" if NVGPU in flags_of(path) else "mma"
    report = irkit.explain(irkit.load(path), target, fold_ext=FOLD_EXT in flags_of(path))
    if verdict == "upstream-fails":
        assert report.verdict == ("miscompiles" if detail == "miscompile" else "fails")
        assert "invalid-output" not in {finding.code for finding in report.findings}
    else:
        assert report.verdict == verdict
        assert {f.code for f in report.findings if f.kind == "blocker"} == set(
            filter(None, detail.split(","))
        )


def test_random_programs_give_the_same_ir_and_a_true_verdict(seed):
    text = programs.program(seed)
    converted = assert_same_as_mlir_opt(text)
    report = irkit.explain(text)
    verdict = report.verdict
    assert all(chain.findings for chain in report.chains if chain.verdict == "blocked")
    assert (verdict == "fails") == (converted is None)
    if verdict == "converts":
        left = oracle.output(text, oracle.PASS, "--canonicalize")
        assert "vector.contract" not in left
        # Arithmetic on 1-D vectors is each thread's own, and stays.
        assert not re.search(r"arith\.(add|sub|mul|div)(f|i|si|ui) .*vector<\d+x\d+x", left)
        assert str(irkit.lower(text).result).count("gpu.subgroup_mma_store") == left.count(
            "gpu.subgroup_mma_store"
        )


def test_random_folds_are_those_of_mlir_opt(seed):
    text = foldable.program(seed)
    ours = command("opt", "-", oracle.PASS, stdin=text).stdout
    mine, judged = oracle.normal_forms(ours, oracle.output(text, oracle.PASS), flags=())
    assert mine == judged


def test_the_generator_reaches_every_blocker_and_layout():
    texts = [programs.program(seed) for seed in range(600)]
    reached = {finding.code for text in texts for finding in irkit.lower(text).findings}
    expected = (
        path.read_text().splitlines()[0].partition("mma; expect: blocked ")[2] for path in ALL_CASES
    )
    assert set(filter(None, ",".join(expected).split(","))) <= reached
    layouts = {
        tuple(re.findall(r"\(m, n, k\) -> \((\w), (\w)\)", line))
        for text in texts
        for line in text.splitlines()
    }
    assert {tuple(map(tuple, layout)) for layout in programs.LAYOUTS} <= layouts


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (transfers, "_bounds", lambda transfer: iter(())),
        (conversion, "is_transposing", lambda map: False),
        (conversion, "row_stride", lambda transfer: 64),
        (roles, "_role_in_contracts", lambda value: "C"),
    ],
)
def test_the_comparison_catches_a_broken_rule(monkeypatch, owner, name, broken):
    oracle.output("")
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError):
        for seed in range(300):
            assert_same_as_mlir_opt(programs.program(seed))


TRICKY = {
    "roles-follow-use-order": """
        %x = read %A
        %b = read %B
        %c = read %C
        %d = contract<mk,kn,mn> %x, %b, %c
        %e = contract<km,nk,nm> %b, %x, %d
        write %e, %C""",
    "hoisted-constants-share-a-name": """
        scf.for %k = %i to %i step %i {
          %s = arith.constant dense<2.0> : V
          %x = arith.negf %s : V
          write %x, %A
        }
        scf.for %k = %i to %i step %i {
          %s = arith.constant dense<3.0> : V // three
          %x = read %A
          %y = arith.addf %x, %s : V
          write %y, %A
        }""",
    "generic-loop": """
        %c = read %C
        %r = "scf.for"(%i, %i, %i, %c) ({
        ^bb0(%k: index, %acc: V):
          %n = "arith.negf"(%acc) : (V) -> V
          "scf.yield"(%n) : (V) -> ()
        }) : (index, index, index, V) -> V
        write %r#0, %C""",
    "block-argument-with-one-source": """
        %a = read %A
        %n = arith.negf %a : V
        cf.br ^next(%n : V)
        ^unreachable:
        %e = math.exp %n : V
        write %e, %B
        cf.br ^next(%n : V)
        ^next(%v: V):
        write %v, %C""",
    "identical-blocks-merge": """
        %a = read %A
        %b = read %B
        %t = arith.cmpf olt, %pad, %pad : f16
        cf.cond_br %t weights([1, 2]), ^x, ^y
        ^x:
        %d = arith.addf %a, %b : V
        write %d, %C
        return
        ^y:
        %e = arith.addf %b, %b : V
        write %e, %C
        return""",
    "dead-cycle-through-a-block": """
        %a = read %A
        %n = arith.negf %a : V
        write %n, %C
        %t = arith.cmpf olt, %pad, %pad : f16
        cf.br ^again(%n : V)
        ^again(%v: V):
        %e = math.exp %v : V
        cf.cond_br %t, ^again(%e : V), ^done
        ^done:
        return""",
    "unnamed-constant-is-hoisted": """
        memref.store %pad, %A[%i, %i] : M
        affine.for %k = 0 to 4 { arith.constant 7 : i32
          %s = arith.constant 7 : i32
          vector.print %s : i32
        }""",
    "index-constant-proves-bounds": """
        %z = index.constant 0
        %a = vector.transfer_read %A[%z, %z], %pad : M, V
        %n = arith.negf %a : V
        write %n, %C""",
    "write-of-one-vector-element": """
        %a = read %A
        %n = arith.negf %a : V
        %m = memref.alloc() : memref<4xvector<16x16xf16>>
        vector.transfer_write %n, %m[%i] : V, memref<4xvector<16x16xf16>>""",
    "unnamed-loop-result": """
        %c = read %C
        scf.for %k = %i to %i step %i iter_args(%acc = %c) -> V {
          %n = arith.negf %acc : V
          write %n, %B
          scf.yield %n : V
        }""",
    "gpu-launch": """
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i) threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i) {
          %two = arith.constant dense<2.0> : V
          %a = read %A
          %y = arith.mulf %two, %a : V
          write %y, %C
          gpu.terminator
        }""",
}


@pytest.mark.parametrize("name", TRICKY)
@pytest.mark.parametrize("layout", ["as-written", "one-line", "crlf", "generic", "locations"])
def test_tricky_kernels_in_every_spelling(name, layout):
    text = kernel(TRICKY[name])
    spellings = {
        "as-written": lambda: text,
        "one-line": lambda: " ".join(re.sub("//.*", "", text).split()),
        "crlf": lambda: text.replace("\n", "\r\n"),
        "generic": lambda: oracle.output(text, "--mlir-print-op-generic"),
        "locations": lambda: oracle.output(text, "--mlir-print-debuginfo"),
    }
    assert_same_as_mlir_opt(spellings[layout]())
