"""The search, its safety, and the doors onto it."""

import re
import shutil
import subprocess

import pytest

import irkit
from irkit.diagnostics.codes import CODES
from irkit.repair.outcome import all_repairs
from tests.support import backends, oracle
from tests.support.inputs import BIAS_RELU, MATMUL, REPORTS, SHARED, command, kernel
from tests.support.kernels import (
    ABSOLUTE,
    FULL,
    PRODUCT,
    READS,
    epilogue,
    left_factor,
    looped,
    names,
    vectorised,
)
from tests.support.repairs import (
    FLAGS,
    assert_converts,
    in_gpu_func,
    random_program,
    without_division_by_zero,
)

UNPROVED = left_factor("%a = vector.transfer_read %A[%n, %n], %pad : M, V", "%n: index")
MAYBE_NAN = epilogue("%q = arith.divf %d, %c : V\n%e = arith.maxnumf %q, %c : V")
UNFIXABLE = ABSOLUTE.replace('"reduction"]', '"reduction"], kind = #vector.kind<mul>')


def test_a_result_that_cannot_be_run_says_so():
    repaired = irkit.fix(epilogue('%e = "other.op"(%d) : (V) -> V'))
    assert (repaired.repaired, repaired.checked) == (True, "unchecked")
    assert "could not be checked" in repr(repaired)


def test_only_the_offending_edge_is_staged():
    lines = "%x = arith.mulf %d, %c : V\n%y = math.absf %x : V\n%e = contract<mk,kn,mn> %a, %b, %y"
    output = assert_converts(str(irkit.fix(epilogue(lines)).result))
    assert output.count("subgroup_mma_compute") == 2 and "subgroup_mma_elementwise  mulf" in output


def test_one_finding_is_repaired_alone():
    text = kernel(
        f"{PRODUCT}%e = math.absf %d : V\nwrite %e, %C".replace("read %A", "read %A, %m"),
        "%m: MASK",
    )
    first, second = (f for f in irkit.explain(text).findings if f.kind == "blocker")
    repaired = irkit.fix(text, finding=first)
    assert (names(repaired), repaired.repaired, repaired.verdict) == (["stage-in"], True, "blocked")
    with pytest.raises(irkit.IrkitError, match="on this module"):
        irkit.fix(repaired.result, finding=second)


def test_a_bound_is_proved_offered_or_refused():
    assert names(irkit.fix(looped(32))) == ["in-bounds"]
    overrun = irkit.fix(looped(48), allow="in-bounds")
    assert (names(overrun), overrun.offers) == (["stage-in"], [])
    assert [offer.name for offer in irkit.fix(UNPROVED).offers] == ["in-bounds"]
    allowed = irkit.fix(UNPROVED, allow="in-bounds")
    assert (names(allowed), allowed.checked) == (["in-bounds"], "assumed")


def strided(memref):
    read = f"%a = vector.transfer_read %X[%i, %i], %pad {FULL} : {memref}, V"
    return left_factor(read, f"%X: {memref}")


@pytest.mark.parametrize(
    ("text", "allow"),
    [
        (UNPROVED, "in-bounds"),
        (MAYBE_NAN, "maximum"),
        (strided("memref<?x?xf16>"), "assume-stride=4000"),
        (strided("memref<?x?xf16, strided<[?, 1]>>"), "assume-stride=72"),
        (strided("memref<16x16xf16, strided<[?, 1]>>"), "assume-stride=4096"),
    ],
    ids=["bounds", "nan", "rows", "stride", "static-rows"],
)
def test_an_allowed_repair_is_checked_where_its_condition_holds(text, allow, monkeypatch):
    repaired = irkit.fix(text, allow=allow)
    assert (repaired.verdict, repaired.checked) == ("converts", "assumed"), repaired
    repair = all_repairs()[allow.partition("=")[0]]
    sound = repair.rewrite

    def faulty(self, op, plan):
        contract = next(each for each in self.edit.root.walk() if each.is_a("vector.contract"))
        self.edit.redirect(
            [(contract, 2)],
            next(op for op in contract.block if op.results and op.result.name == "%b").result,
        )
        sound(self, op, plan)

    monkeypatch.setattr(repair, "rewrite", faulty)
    broken = irkit.fix(text, allow=allow)
    assert (broken.checked, str(broken.result)) == ("differs", text)
    assert "even where what you allowed holds" in broken.check_message


def test_an_allowed_repair_whose_condition_never_holds_is_withheld():
    far = "%n = arith.constant 4000 : i32\n%far = arith.index_cast %n : i32 to index\n%at = arith.ori %far, %j : index"
    text = left_factor(f"{far}\n%a = vector.transfer_read %A[%at, %i], %pad : M, V", "%j: index")
    repaired = irkit.fix(text, allow="in-bounds")
    assert (repaired.checked, repaired.repaired, str(repaired.result)) == ("differs", False, text)
    assert irkit.fix(text).checked == "equal"


def test_names_and_comments_stay():
    text = epilogue("// above\n%e = math.absf %d : V  // beside")
    text = "// about the file\n#unused = affine_map<() -> ()>\n// about the kernel\n" + text
    result = str(irkit.fix(text).result)
    assert set(re.findall(r"%\w+", text)) <= set(re.findall(r"%\w+", result))
    assert re.findall(r"// ab.*|// beside", result) == re.findall(r"//.*", text)
    assert "// about the kernel\nfunc.func" in result


def test_half_a_repair_that_would_miscompile_is_not_made():
    repaired = irkit.fix(UNFIXABLE)
    assert (repaired.repaired, str(repaired.result)) == (False, UNFIXABLE)
    assert [left.finding.code for left in repaired.unrepaired] == ["contract-kind-dropped"]


def test_a_function_that_cannot_be_repaired_holds_up_no_other():
    bad = UNFIXABLE.replace("@kernel", "@bad")
    repaired = irkit.fix(ABSOLUTE + bad)
    assert str(repaired.result) == str(irkit.fix(ABSOLUTE).result) + bad
    assert [left.finding.code for left in repaired.unrepaired] == ["contract-kind-dropped"]
    assert "@bad is left as it was" in repr(repaired)


def test_no_scratch_is_spent_where_nothing_would_convert():
    text = left_factor(
        f"%a = vector.transfer_read %X[%i, %i], %pad {FULL} : tensor<16x16xf16>, V",
        "%X: tensor<16x16xf16>",
    )
    text = text.replace(
        "  vector.transfer_write %d",
        "  %e = math.absf %d : vector<16x16xf16>\n  vector.transfer_write %e",
    )
    repaired = irkit.fix(text, "nvgpu")
    assert (repaired.repaired, str(repaired.result)) == (False, text)
    assert "still nothing would convert" in repr(repaired)


def test_a_chain_is_not_repaired_by_leaving_nothing_of_it():
    text = vectorised("f16", "f32", (32, 32, 4), (16, 16, 1))  # with a k of 1, no sum is left
    repaired = irkit.fix(text, backend="nvvm")
    assert (repaired.repaired, str(repaired.result)) == (False, text)
    assert [each.finding.code for each in repaired.unrepaired] == ["contract-not-formed"]


def test_what_may_keep_a_repaired_kernel_from_ptx_is_said():
    total = "%s = vector.multi_reduction <add>, %d, %pad [0, 1] : V to f16\nmemref.store %s, %C[%i, %i] : M"
    repaired = irkit.fix(in_gpu_func(kernel(PRODUCT + total)), backend="nvvm")
    assert not backends.gets_through(str(repaired.result), "nvvm")
    assert "More passes may be needed" in repr(repaired) and "multi_reduction" in repr(repaired)


def test_what_keeps_an_unchanged_kernel_from_ptx_is_said():
    aside = "%v = vector.load %A[%i, %i] : M, V\nvector.store %v, %B[%i, %i] : M, V"
    text = in_gpu_func(kernel(f"{PRODUCT}write %d, %C\n{aside}"))
    repaired = irkit.fix(text, backend="nvvm")
    assert str(repaired.result) == text and not backends.gets_through(text, "nvvm")
    assert [left.finding.code for left in repaired.unrepaired] == ["op-not-lowered"] * 2


def test_arithmetic_on_rows_is_left_alone():
    row = "%r = vector.transfer_read %A[%i, %i], %pad : M, vector<16xf16>\n%s = arith.addf %r, %r : vector<16xf16>\nvector.transfer_write %s, %B[%i, %i] : vector<16xf16>, M"
    text = kernel(f"{PRODUCT}write %d, %C\n{row}")
    repaired = irkit.fix(text)
    assert (repaired.repaired, str(repaired.result)) == (True, text)
    assert repaired.verdict == irkit.explain(text).verdict == "converts"


def test_repairs_answer_real_codes():
    for target in ("mma", "nvgpu", "sme"):
        irkit.explain(MATMUL.read_text(), target)
    assert {code for repair in all_repairs().values() for code in repair.answers} <= set(CODES)


def test_the_command_prints_the_kernel_and_reports_on_stderr():
    done = command("fix", BIAS_RELU)
    assert (
        done.exit_code == 0 and "1. fold-broadcast" in done.stderr and "cost: none" in done.stderr
    )
    assert_converts(done.stdout)
    again = command("fix", "-", stdin=done.stdout)
    assert (again.exit_code, again.stdout) == (0, done.stdout)
    assert command("fix", MATMUL).stdout == MATMUL.read_text()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [ABSOLUTE, ABSOLUTE.rstrip()], ids=["ended", "unended"])
def test_the_diff_is_a_patch(tmp_path, monkeypatch, text, newline):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "kernel.mlir"
    path.write_text(text, newline=newline)
    diff = command("fix", path.name, "--diff").stdout_bytes
    assert path.read_text() == text
    git = oracle.require(shutil.which("git"), "git")
    apply = [git, "-c", "core.autocrlf=false", "apply", "-p0", "--whitespace=nowarn"]
    subprocess.run(apply, input=diff, check=True, capture_output=True, timeout=60)
    assert path.read_bytes().decode() == str(irkit.fix(text).result).replace("\n", newline)


def test_the_input_is_never_written(tmp_path):
    path, link, out = (tmp_path / name for name in ("kernel.mlir", "link.mlir", "out.mlir"))
    path.write_text(ABSOLUTE)
    link.symlink_to(path)
    assert [command("fix", path, "-o", to).exit_code for to in (path, link, out)] == [2, 2, 0]
    assert path.read_text() == ABSOLUTE
    assert_converts(out.read_text())


def test_only_narrows_and_what_is_left_is_exit_1():
    text = kernel(f"{READS}%d = contract<kn,mk,mn> %a, %b, %c\n%e = math.absf %d : V\nwrite %e, %C")
    done = command("fix", "-", "--only", "swap-operands", stdin=text)
    assert done.exit_code == 1 and "--only leaves it out" in done.stderr
    assert [f.code for f in irkit.explain(done.stdout).findings if f.kind == "blocker"] == [
        "unsupported-op"
    ]
    assert command("fix", "-", stdin=UNFIXABLE).exit_code == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--allow nothing", "there is no repair 'nothing'"),
        ("--only in-bounds,", "there is no repair ''"),
        ("--allow assume-stride", "needs the row stride"),
        ("--allow maximum=1", "takes no value"),
        ("--warps 33", "1 to 32 warps"),
        ("--target sme --backend nvvm", "has no backend"),
    ],
)
def test_bad_usage(flags, message):
    done = command("fix", BIAS_RELU, *flags.split())
    assert (done.exit_code, done.stdout) == (2, "") and message in done.stderr


def test_views():
    repaired = irkit.fix(irkit.parse(epilogue("%e = math.absf %d : V // <img src=x>"), "<b>"))
    html = repaired._repr_html_()
    assert "<ins" in html and "512 bytes" in html and "<img src=x" not in html
    (row,) = repaired.to_frame().itertuples()
    assert (row.name, row.line, row.scratch_bytes, row.copies, row.barriers) == (
        "split-epilogue",
        6,
        512,
        2,
        3,
    )


def test_the_magic_binds_the_result():
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    shell.run_line_magic("load_ext", "irkit")
    shell.user_ns["blocked"] = irkit.parse(ABSOLUTE)
    shell.run_line_magic("irkit", "fix blocked -o mended")
    assert irkit.explain(shell.user_ns["mended"]).verdict == "converts"
    InteractiveShell.clear_instance()


def examples():
    """The kernels beside the checkout, and the reports. A fixed twin is no input.

    Reports 18, 27 and 30 need upstream steps, and have recipes.
    """
    folders = (REPORTS, SHARED / "kernels", SHARED / "spec" / "repairs")
    paths = (path for folder in folders for path in sorted(folder.glob("*.mlir")))
    return [
        pytest.param(p, id=p.stem)
        for p in paths
        if not re.search(r"\.fixed|amdgpu|^(18|27|30)-", p.name)
    ]


@pytest.mark.parametrize("path", examples())
def test_examples(path):
    target = next((name for name in ("sme", "nvgpu") if name in path.name), "mma")
    text, backend = path.read_text(), "arm-sme" if target == "sme" else "nvvm"
    if ".target" in text:  # these go on to other backends; see test_hardware.py
        text = re.sub(r" \[#rocdl.*\]|, #spirv.storage_class<\w+>", "", text)
    if target != "sme" and "gpu.func" not in text:
        text = in_gpu_func(text)
    if target == "nvgpu" and "bf16" in text:
        backend = None  # f32 needs `tf32Enabled`, which only a later pass can set
    repaired = irkit.fix(text, target, backend, allow=("widen-bf16", "make-scalable", "hoist"))
    assert repaired.repaired and repaired.checked in ("", "equal", "assumed"), repaired
    result = str(repaired.result)
    assert_converts(result, target)
    if backend == "nvvm":
        assert backends.gets_through(result, backend, FLAGS[target])
    elif backend:
        assert "arm_sme.intr" in oracle.output(result, "--test-lower-to-arm-sme")


# What shows that mlir-opt converted something. SME's legalization either succeeds or stops.
CONVERTED = {"mma": "gpu.subgroup_mma_", "nvgpu": "gpu.lane_id", "sme": "func.func"}


# The share that must be repaired without --allow, and which part of --programs is drawn.
@pytest.mark.parametrize(
    ("target", "share", "part"), [("mma", 0.9, 20), ("nvgpu", 0.7, 40), ("sme", 0.5, 20)]
)
def test_random_programs(target, share, part, request):
    least = 40 if target == "sme" else 0  # only a fifth of those are broken, too few for a share
    seeds = range(max(least, request.config.getoption("programs") // part))
    texts = (random_program(target, seed) for seed in seeds)
    texts = (text for text in texts if target != "nvgpu" or "xi4>" not in text)  # always misread
    broken = [t for t in texts if irkit.explain(t, target).verdict in ("blocked", "fails")]
    outcomes = [irkit.fix(without_division_by_zero(text), target) for text in broken]
    outcomes = [each for each in outcomes if "has no matrix form" not in str(each)]
    changed = [each for each in outcomes if each.checked]
    undefined = [each for each in changed if each.checked != "equal"]
    assert target != "mma" or undefined == []
    for each in undefined:  # the only excuse is an original that cannot be run itself
        assert irkit.check(each.original, each.original).verdict == each.checked == "unchecked"
    results = [str(each.result) for each in outcomes if each.repaired]
    assert all(irkit.fix(result, target).diff == "" for result in results)
    output = oracle.output(
        "\n// -----\n".join(results), "--split-input-file", FLAGS[target], "--canonicalize"
    )
    assert "vector.contract" not in output
    converted = [CONVERTED[target] in part for part in output.split("// -----")]
    pairs = zip(results, converted, strict=True)
    assert all(has for result, has in pairs if "vector.contract" in result)
    print(f"{target}: of {len(outcomes)}, {len(results)} are repaired and {sum(converted)} convert")
    print(f"{len(changed) - len(undefined)} of the {len(changed)} changed ones are equal")
    assert len(results) >= share * len(outcomes)
