"""Kernels that mlir-opt converts and the hardware does not take, each with a twin that is sound."""

import json
import re

import pytest

import irkit
from tests.support import oracle
from tests.support.backends import matmul, shell
from tests.support.builds import SILENT, assert_builds, build, ptx_in
from tests.support.inputs import REPORTS, ROOT, assert_same_as_mlir_opt, command, kernel
from tests.support.repairs import in_gpu_func

VERDICTS = ROOT / "tests" / "faults" / "verdicts"
ALIGNED = "workgroup>> {llvm.align = 32 : i64}) kernel"


def text_of(name):
    return next(iter([*VERDICTS.glob(f"{name}.mlir"), *REPORTS.glob(f"{name}-*")])).read_text()


@pytest.fixture
def explain(tmp_path):
    """Explains a text as a file, so that the commands can be run."""

    def explained(text, *arguments, **options):
        path = tmp_path / "kernel.mlir"
        path.write_text(text)
        return irkit.explain(irkit.load(path), *arguments, **options)

    return explained


def faults(report):
    return {
        each.code
        for each in report.findings
        if each.verdict(report.backend) != "nothing-to-convert"
    }


# The input, its target and backend, whether the fault counts with no flag, and the edit to a twin.
ROWS = [
    ("host-epilogue", "mma", "nvvm", True, "chain-on-host", (r"(?s)  // The epi.*return", "return")),
    ("one-thread-block", "mma", "nvvm", True, "partial-warp", ("%sx = %c1", "%sx = %c32")),
    ("tile-per-thread", "mma", "nvvm", True, "per-lane-operand", ("muli %tx", "muli %ty")),
    ("tile-per-thread", "mma", "spirv", True, "per-lane-operand", ("muli %tx", "muli %bx")),
    ("shared-unaligned", "mma", "nvvm", False, "nvvm-shared-alignment", (r"workgroup>>\) kernel", ALIGNED)),
    ("i8-shared-stride-24", "mma", "nvvm", False, "nvvm-row-stride", ("16x24", "16x32")),
    ("shared-64k", "mma", "nvvm", False, "nvvm-shared-size", ("256x128", "192x128")),
    ("i4-addresses", "nvgpu", "nvvm", True, "nvvm-sub-byte-address", (r"(64x)?i4", lambda m: "32xi8" if m[1] else "i8")),
    ("spirv-signed-i8", "mma", "spirv", False, "spirv-signed-factors", ("extsi", "extui")),
    ("spirv-no-16bit-storage", "mma", "spirv", True, "spirv-capability", ("Float16", "Float16, StorageBuffer16BitAccess")),
    ("spirv-stride", "mma", "spirv", False, "spirv-alignment", (r"16x17|%c1\]", lambda m: "16x24" if "x" in m[0] else "%c0]")),
    ("29", "mma", None, True, "no-lowering-for-target", (r'rocdl.target<chip = "gfx1100"', 'nvvm.target<chip = "sm_90"')),
    ("14", "sme", "arm-sme", True, "sme-inner-stride", (r"\[4\]|\[\?, \?\]", lambda m: "[8]" if "4" in m[0] else "[?, 1]")),
    ("extract-wrong-chain", "mma", "nvvm", False, "nvvm-f16-min-max", ("maximumf", "mulf")),
]  # fmt: skip


@pytest.mark.parametrize(("name", "target", "backend", "counts", "code", "edit"), ROWS)
def test_a_fault_counts_and_its_twin_builds(explain, name, target, backend, counts, code, edit):
    text = text_of(name)
    report = explain(text, target, backend=backend)
    assert report.verdict in ("fails", "miscompiles") and faults(report) == {code}
    assert report.command is None and "all the way" not in str(report)
    finding = next(each for each in report.findings if each.code == code)
    if finding.command:
        is_silent = code in SILENT or code == "spirv-capability"
        assert bool(build(finding.command, backend or "nvvm")[1]) != is_silent
    assert faults(explain(text, target)) == ({code} if counts else set())
    twin = explain(re.sub(*edit, text), target, backend=backend)
    assert re.search("wmma|mma.sync|CooperativeMatrixMulAdd|fmopa", assert_builds(twin))
    assert "gets all the way" in str(twin)


@pytest.mark.parametrize("name", ["host-epilogue", "one-thread-block", "dead-opaque-user"])
def test_opt_still_does_what_the_pass_does(name):
    assert "gpu.subgroup_mma_compute" in assert_same_as_mlir_opt(text_of(name))


def test_dead_code_of_another_dialect_blocks_nothing():
    text = text_of("dead-opaque-user")
    assert irkit.explain(text).verdict == "converts"
    assert (
        irkit.explain(text.replace("  return", "vector.print %dead : f16\nreturn")).verdict
        == "blocked"
    )


@pytest.mark.parametrize(
    "name", ["command-wraps-host", "23", "stride-48-bytes", "wmma-layout-mismatch"]
)
def test_the_command_builds_the_file(explain, name):
    report = explain(text_of(name), backend=None if name == "23" else "nvvm")
    assert re.search("wmma.mma|CooperativeMatrixMulAdd", assert_builds(report))
    assert report.to_dict()["command"] == report.command and report.command in str(report)
    assert "gets all the way" in str(report)


def test_a_file_that_names_its_target_gets_no_word_of_the_others():
    report = irkit.explain(text_of("23"))
    assert (report.backend, report.findings) == ("spirv", [])


def test_each_module_is_judged_by_its_own_target():
    kernel = text_of("spirv-signed-i8").partition("gpu.module @m {")[2].rpartition("}")[0]
    spirv = "#spirv.target_env<#spirv.vce<v1.6, [Shader, Int8, StorageBuffer8BitAccess, CooperativeMatrixKHR], [SPV_KHR_cooperative_matrix]>, #spirv.resource_limits<>>"
    text = (
        f'gpu.module @a [#nvvm.target<chip = "sm_80">] {{{kernel}gpu.module @b [{spirv}] {{{kernel}'
    )
    report = irkit.explain(text)
    assert [chain.verdict for chain in report.chains] == ["converts", "fails"]
    assert [each.code for each in report.findings] == ["spirv-signed-factors"]


def test_what_the_isa_does_not_promise_is_a_note(explain):
    def notes(text):
        report = explain(text, backend="nvvm")
        assert report.verdict == "converts"
        return [
            f.message for f in (*report.findings, *report.notes) if f.code == "nvvm-outside-isa"
        ]

    assert "48 bytes apart" in notes(text_of("stride-48-bytes"))[0]
    assert not notes(text_of("stride-48-bytes").replace("16x24", "16x32"))
    assert "harmless from sm_75 on" in notes(text_of("wmma-layout-mismatch"))[0]
    assert "are 0 elements apart" in notes(str(irkit.fix(text_of("bias-stride-zero")).result))[0]
    assert faults(explain(text_of("wmma-layout-mismatch"), chip="sm_70")) == {"nvvm-load-layout"}


@pytest.mark.parametrize("chip", ["sm_60", "sm_70", "sm_72", "sm_75", "sm_80", "sm_90a", "sm_120"])
@pytest.mark.parametrize(
    ("target", "shape", "types"),
    [
        ("mma", (32, 8, 16), ("f16", "f16", "f32")),
        ("mma", (16, 16, 16), ("si8", "si8", "i32")),
        ("mma", (16, 16, 8), ("f32", "f32", "f32")),
        ("nvgpu", (16, 8, 8), ("f16", "f16", "f16")),
        ("nvgpu", (16, 8, 16), ("f16", "f16", "f16")),
    ],
    ids=str,
)
def test_a_chip_has_the_instructions_that_llvm_gives_it(explain, chip, target, shape, types):
    kernel = in_gpu_func(matmul(shape, types, transposed_b=target == "nvgpu"))
    named = kernel.replace("@kernels", f'@kernels [#nvvm.target<chip = "{chip}">]')
    for report in (explain(kernel, target, chip=chip), explain(named, target)):
        explain(report.input.text, target)  # the file that the command reads
        line = report.command or next(f.command for f in report.findings if f.code == "nvvm-chip")
        done = shell(line)
        assert (done.returncode == 0) == (report.verdict == "converts"), done.stderr[:300]
        assert all(f".target {chip}" in ptx for ptx in ptx_in(done.stdout))


def test_a_flag_outranks_the_target_in_the_file(explain):
    text = text_of("29")
    assert ".target sm_86" in assert_builds(explain(text, chip="sm_86"))
    assert_builds(explain(text, backend="spirv"))
    for flags, said in (
        (["--chip", "sm_81; ls"], "there is no chip"),
        (["--chip", "sm_80", "--backend", "spirv"], "is a chip of backend nvvm"),
        (["--chip", "sm_80", "--target", "sme"], "has no chips"),
    ):
        done = command("explain", "-", *flags, stdin=text)
        assert done.exit_code == 2 and said in done.stderr


def test_f32_is_said_to_be_tf32_and_its_repair_waits(explain):
    text = text_of("f32-is-tf32")
    waiting = irkit.fix(text, backend="nvvm")
    assert (str(waiting.result), waiting.repaired) == (text, False)
    assert [offer.name for offer in waiting.offers] == ["tf32"] and "--allow tf32" in str(waiting)
    report = explain(str(irkit.fix(text, backend="nvvm", allow="tf32").result), backend="nvvm")
    assert ".tf32" in assert_builds(report) and "NVVM multiplies f32 as tf32" in str(report)
    assert "tf32" in str(irkit.fix(text))
    assert "tf32" not in str(irkit.fix(text, backend="spirv"))


@pytest.mark.parametrize("element", ["f16", "bf16", "f64", "f32"])
def test_an_optional_feature_is_named_just_where_llc_needs_it(explain, element):
    text = text_of("sme-f16-feature").replace("f16", element)
    text = text.replace("[16]", {"f64": "[4]", "f32": "[8]"}.get(element, "[16]"))
    report = explain(text, "sme", backend="arm-sme")
    assert "mopa" in assert_builds(report)
    is_named = [each.code for each in report.findings] == ["sme-optional-feature"]
    assert bool(build(report.command, "arm-sme")[1]) == is_named == (element != "f32")


def test_a_bound_is_read_however_it_is_spelled():
    assert irkit.explain(text_of("sme-bound-as-affine"), "sme").verdict == "converts"


def test_the_extract_is_the_chain_with_the_backends_fault():
    done = command("slice", VERDICTS / "extract-wrong-chain.mlir", "--extract", "--backend", "nvvm")
    assert "arith.maximumf" in done.stdout and "vector.contract" not in done.stdout
    assert faults(irkit.explain(done.stdout, backend="nvvm")) == {"nvvm-f16-min-max"}
    oracle.output(done.stdout)


def test_nothing_to_convert_has_no_command_and_no_promise():
    for target, backend in (("mma", "nvvm"), ("mma", "spirv"), ("sme", "arm-sme")):
        flags = "--target", target, "--backend", backend
        empty = "func.func @f() {\n  return\n}\n"
        assert "all the way" not in command("explain", "-", *flags, stdin=empty).stdout
        assert "command" not in json.loads(
            command("explain", "-", "--json", *flags, stdin=empty).stdout
        )


@pytest.mark.parametrize("form", ["utf-16", "utf-8-sig", "fenced", "chunks"])
def test_the_command_reads_the_file_as_irkit_does(tmp_path, form):
    text, path = text_of("stride-48-bytes"), tmp_path / "kernel.mlir"
    forms = {
        "fenced": f"See:\n```mlir\n{text}```\n",
        "chunks": f"{text_of('host-epilogue')}// -----\n{text}",
    }
    path.write_text(forms.get(form, text), form if "utf" in form else "utf-8")
    reports = command("explain", path, "--backend", "nvvm", "--json").stdout.splitlines()
    output, error = build(json.loads(reports[-1])["command"], "nvvm")
    assert "wmma.mma" in output and not error


def test_the_command_for_spirv_takes_each_op_of_the_index_dialect(tmp_path):
    names = "add sub mul and or xor shl divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu shrs shru"
    lines = ["%u = index.constant 3", "%a = read %A", "%b = read %B", "%c = read %C"]
    lines += ["%d = contract<mk,kn,mn> %a, %b, %c", "write %d, %C"]
    for name in names.split():
        lines += [f"%{name} = index.{name} %i, %u", f"memref.store %pad, %A[%{name}, %u] : M"]
    lines += ["%less = index.cmp ult(%i, %u)", "%n = index.casts %i : index to i32"]
    lines += ["%w = index.castu %n : i32 to index", "%s = arith.select %less, %w, %u : index"]
    (path := tmp_path / "k.mlir").write_text(
        kernel("\n".join([*lines, "memref.store %pad, %B[%s, %u] : M"]))
    )
    assert_builds(irkit.explain(irkit.load(path), backend="spirv"))


@pytest.mark.parametrize("amount", [1, 16])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%e = scf.for %u = %c0 to %c4 step %c1 iter_args(%j = %c0) -> index {", "%n = arith.addi %j, %by : index\nscf.yield %n : index\n}"),
        ("%e = affine.for %u = 0 to 4 iter_args(%j = %c0) -> index {", "%n = arith.addi %by, %j : index\naffine.yield %n : index\n}"),
        ("%j = arith.select %q, %c0, %by : index", ""),
        ("%j = scf.if %q -> index { scf.yield %by : index } else { scf.yield %c0 : index }", ""),
    ],
)  # fmt: skip
def test_an_address_is_followed_through_carried_values_and_choices(before, after, amount):
    numbers = {"c0": 0, "c1": 1, "c4": 4, "by": amount}
    constants = "".join(f"%{name} = arith.constant {n} : index\n" for name, n in numbers.items())
    read = "%a = vector.transfer_read %X[%c0, %j], %pad {in_bounds = [true, true]} : memref<16x256xf16>, V"
    body = f"{constants}{before}\n{read}\n%s = arith.addf %a, %a : V\nwrite %s, %C\n{after}"
    report = irkit.explain(kernel(body, "%X: memref<16x256xf16>, %q: i1"), backend="nvvm")
    assert [f.code for f in report.findings] == (["nvvm-tile-address"] if amount == 1 else [])
