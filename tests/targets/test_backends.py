"""The rules about NVVM and SPIR-V, held against the real lowerings."""

import itertools
import json
import re
import shlex

import pytest

import irkit
from irkit.render.views import as_html, as_text
from tests.support import oracle
from tests.support.backends import (
    SPIRV_ENVIRONMENT,
    as_kernel,
    codes_of,
    explained,
    gets_through,
    matmul,
    shell,
)
from tests.support.builds import SILENT, assert_builds, build
from tests.support.inputs import BIAS_RELU, CASES, MATMUL, REPORTS, command, kernel

BACKENDS = ("nvvm", "spirv")
SUBF = REPORTS / "05-subf-to-nvvm.mlir"
HALF = ("f16", "f16", "f16")
CUBE = (16, 16, 16)


def is_silent(finding):
    if finding.code == "nvvm-memory-space":
        return "without complaint" in finding.message
    return finding.code in SILENT or "reads past its end" in finding.message


def assert_foreseen(text, backends=BACKENDS):
    """The verdict is `fails` exactly where the real lowering of the kernel fails."""
    text = text if "gpu.module" in text else as_kernel(text)
    assert all(each.kind in ("downstream", "note") for each in irkit.explain(text).findings)
    for backend in backends:
        findings = irkit.explain(text, backend=backend).findings
        loud = [f.code for f in findings if f.kind == "downstream" and not is_silent(f)]
        assert gets_through(text, backend) == (not loud), (backend, loud, text)


@pytest.mark.parametrize(
    "path", sorted([*CASES.glob("nvvm-*"), *CASES.glob("spirv-*")]), ids=lambda path: path.stem
)
def test_cases_get_the_verdict_of_their_first_line(path):
    text = path.read_text()
    expected = "converts" if "expect: converts" in text else "fails"
    report, outcomes = explained(text, path.stem.partition("-")[0])
    assert report.verdict == expected
    stops = {not is_silent(each) for each in report.findings if each.kind == "downstream"}
    assert {done.returncode != 0 for done in outcomes} == stops
    assert irkit.explain(text).verdict == (expected if "target_env" in text else "converts")


SHAPES = [CUBE, (32, 8, 16), (8, 32, 16), (16, 16, 8), (8, 8, 4), (16, 8, 16), (32, 32, 16)]
TYPES = [HALF, ("f16", "f16", "f32"), ("f32", "f32", "f32"), ("f32", "f32", "f16"), ("f64", "f64", "f64"), ("f32", "f32", "f64"), ("si8", "si8", "i32"), ("ui8", "ui8", "i32"), ("ui8", "si8", "i32")]  # fmt: skip


@pytest.mark.parametrize("types", TYPES, ids="-".join)
def test_shapes_and_element_types(types):
    for shape in SHAPES:
        assert_foreseen(matmul(shape, types), ["nvvm"])
    assert_foreseen(matmul((3, 5, 7), types), ["spirv"])


@pytest.mark.parametrize("element", ["f16", "f32", "f64", "i32"])
def test_tiles_without_a_product(element):
    add = "addi" if element == "i32" else "addf"
    text = kernel(f"%a = read %A\n%s = arith.{add} %a, %a : V\nwrite %s, %C").replace(
        "f16", element
    )
    for size in ("16x16", "8x32", "8x8", "16x8"):
        assert_foreseen(text.replace("16x16", size), ["nvvm"])


FLOAT_KINDS = ["addf", "subf", "mulf", "divf", "maximumf", "minimumf", "negf"]
LEGAL = {"f16": CUBE, "f32": (16, 16, 8), "f64": (8, 8, 4)}


@pytest.mark.parametrize(("kind", "element"), list(itertools.product(FLOAT_KINDS, LEGAL)))
def test_elementwise_kinds_on_the_result(kind, element):
    epilogue = f"%d2 = arith.{kind} %d{', %c' * (kind != 'negf')} : VC"
    assert_foreseen(matmul(LEGAL[element], [element] * 3, epilogue=epilogue))


@pytest.mark.parametrize("kind", ["addi", "subi", "muli", "divsi", "divui"])
def test_integer_kinds(kind):
    assert_foreseen(matmul(CUBE, ("si8", "si8", "i32"), epilogue=f"%d2 = arith.{kind} %d, %c : VC"))


@pytest.mark.parametrize("element", LEGAL)
def test_arithmetic_on_an_operand(element):
    again = f"%x = vector.transfer_read %B[%z, %z], %pad_a {{in_bounds = [true, true]}} : memref<64x64x{element}>, VA"
    prologues = [f"{again}\n%a2 = arith.addf %a, %x : VA"]
    if element != "f64":  # which the pass itself cannot fill
        prologues.append(f"%a2 = vector.broadcast %pad_a : {element} to VA")
    for prologue in prologues:
        assert_foreseen(matmul(LEGAL[element], [element] * 3, prologue))


@pytest.mark.parametrize("other", ["%a", "%b"])
def test_mixed_roles(other):
    after = matmul(CUBE, HALF, epilogue=f"%d2 = arith.addf %d, {other} : VC")
    assert_foreseen(after)
    assert codes_of(after) == ["nvvm-layouts-unrelated", "spirv-mixed-roles"]
    assert irkit.explain(after, backend="nvvm").verdict == "converts"
    assert_foreseen(matmul(CUBE, HALF, "%a2 = arith.addf %a, %b : VA"))
    assert_foreseen(matmul(CUBE, HALF, "%a2 = arith.addf %a, %c : VA"))


@pytest.mark.parametrize("space", [1, 3, 4, 5, "#gpu.address_space<workgroup>", "#gpu.address_space<global>"])  # fmt: skip
def test_memory_spaces(space):
    assert_foreseen(matmul(CUBE, HALF, space=f", {space}"))


@pytest.mark.parametrize("layout", ["?x64xf16", "64x64xf16, strided<[64, 1], offset: ?>", "64x64xf16, strided<[128, 1], offset: 16>"])  # fmt: skip
def test_layouts(layout):
    assert_foreseen(matmul(CUBE, HALF).replace("64x64xf16", layout))


@pytest.mark.parametrize(
    ("types", "capability"),
    [
        (HALF, "CooperativeMatrixKHR"),
        (HALF, "Float16"),
        (HALF, "StorageBuffer16BitAccess"),
        (HALF, "Int8"),
        (("si8", "si8", "i32"), "Int8"),
        (("si8", "si8", "i32"), "StorageBuffer8BitAccess"),
        (("f64", "f64", "f64"), "Float64"),
    ],
)
def test_capabilities(types, capability):
    environment = SPIRV_ENVIRONMENT.replace(f", {capability}", "")
    assert_foreseen(as_kernel(matmul(CUBE, types), environment), ["spirv"])


@pytest.mark.parametrize("query", ["subgroup_id", "num_subgroups", "subgroup_size"])
def test_subgroup_queries(query):
    text = matmul(CUBE, HALF).replace("arith.constant 0", f"gpu.{query}")
    assert_foreseen(text, ["nvvm"])


LAUNCH = "gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i) threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i) {"
IN_A_LOOP = """
    %c = read %C
    %r = scf.for %k = %i to %n step %n iter_args(%acc = %c) -> V {
      %j = affine.apply affine_map<(d0) -> (d0 * 16)>(%k)
      %v = memref.subview %big[%j, %j] [16, 16] [1, 1] : memref<64x64xf16> to memref<16x16xf16, strided<[64, 1], offset: ?>>
      %a = vector.transfer_read %v[%i, %i], %pad {in_bounds = [true, true]} : memref<16x16xf16, strided<[64, 1], offset: ?>>, V
      %s = arith.KIND %acc, %a : V
      scf.yield %s : V
    }
    write %r, %C"""
LOOPING = kernel(IN_A_LOOP, "%n: index, %big: memref<64x64xf16>")
HOMES = {
    "function": LOOPING,
    "returning": LOOPING.replace(") {\n", ") -> (index, index) {\n", 1).replace(
        "return", "return %i, %n : index, index"
    ),
    "named-module": f"module @outer attributes {{a.b}} {{\n{LOOPING}}}",
    "chunks": f"{LOOPING}// -----\n{LOOPING}",
    "bare-kernel": f"gpu.module @m {{\n{LOOPING}}}".replace("func.func", "gpu.func")
    .replace(") {\n", ") kernel {\n", 1)
    .replace("return", "gpu.return"),
    "kernel": as_kernel(LOOPING),
    "launch": kernel(
        f"{LAUNCH}{IN_A_LOOP}\ngpu.terminator\n}}", "%n: index, %big: memref<64x64xf16>"
    ),
}


@pytest.mark.parametrize("home", HOMES)
@pytest.mark.parametrize(
    ("backend", "kind", "sign"),
    [
        ("nvvm", "subf", "Stack dump"),
        ("nvvm", "maximumf", "FloatAttr does not match"),
        ("spirv", "maximumf", "failed to legalize operation 'gpu.subgroup_mma_elementwise'"),
    ],
)
def test_the_command_shows_the_fault_and_only_the_fault(tmp_path, home, backend, kind, sign):
    path = tmp_path / "it's $HOME; `x`.mlir"
    path.write_text(HOMES[home].replace("KIND", kind))
    line = irkit.explain(irkit.load(path), backend=backend).findings[0].command
    assert sign in shell(line).stderr
    path.write_text(HOMES[home].replace("KIND", "addf"))
    cured = shell(line)
    assert cured.returncode == 0, cured.stderr
    assert re.search(r"wmma\.store|spirv\.KHR\.CooperativeMatrixStore", cured.stdout)


@pytest.mark.parametrize("name", ["-x.mlir", "@x.mlir", "kernel"])
def test_the_command_names_an_odd_file_as_a_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(SUBF.read_text())
    (finding,) = irkit.explain(irkit.load(name)).findings
    assert "Stack dump" in shell(finding.command).stderr
    assert irkit.explain(SUBF.read_text()).findings[0].command.startswith("mlir-opt FILE --")


def test_a_constant_that_leaves_its_launch():
    body = "%two = arith.constant dense<2.0> : V\n%a = read %A\n%y = arith.mulf %a, %two : V\nwrite %y, %C"
    text = kernel(f"{LAUNCH}\n{body}\ngpu.terminator\n}}")
    report, (done,) = explained(text, "nvvm")
    (finding,) = report.findings
    assert (finding.code, finding.line) == ("nvvm-fragment-on-host", 3)
    assert "gpu.launch_func" in done.stderr
    outlined = oracle.output(text, *re.findall(r"--[\w-]+", finding.help))
    assert gets_through(outlined, "nvvm")
    assert codes_of(outlined, "nvvm") == []


def reading_at(column, buffer="64x64xf16", setup="", close=""):
    read = f"%a = vector.transfer_read %X[%c0, {column}], %pad {{in_bounds = [true, true]}} : memref<{buffer}>, V"
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 4, 8, 16, 48))
    body = f"{constants}\n{setup}\n{read}\n%s = arith.addf %a, %a : V\nwrite %s, %C\n{close}"
    return kernel(body, "%Y: memref<64x64xf16>" + f", %X: memref<{buffer}>" * ("%X" not in setup))


VIEW = "16x16xf16, strided<[64, 1], offset: ?>"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (reading_at("%c16"), None),
        (reading_at("%i"), None),
        (reading_at("%c0", "50x72xf16"), None),
        (reading_at("%c0", "50x70xf16"), "70 elements or 140 bytes apart"),
        (reading_at("%c8"), "starts 16 bytes"),
        (reading_at("%c0", "64x64xf16, strided<[64, 1], offset: 4>"), "starts 8 bytes"),
        (reading_at("%k", setup="scf.for %k = %c0 to %c48 step %c16 {", close="}"), None),
        (reading_at("%k", setup="scf.for %k = %c0 to %c8 step %c8 {", close="}"), None),
        (reading_at("%k", setup="scf.for %k = %c0 to %i step %c8 {", close="}"), "16 bytes into its buffer in the second iteration of line 7"),
        (reading_at("%k", setup="affine.for %k = 16 to 48 step 4 {", close="}"), "starts 40 bytes"),
        (reading_at("%x", setup="%b = gpu.block_id x\n%x = arith.muli %b, %c16 : index"), None),
        (reading_at("%x", setup="%b = gpu.block_id x\n%x = arith.muli %b, %c8 : index"), "when %b is 1"),
        (reading_at("%x", setup="%x = arith.addi %i, %c4 : index"), None),
        (reading_at("%x", setup="%x = affine.apply affine_map<(d) -> (d * 16 + 4)>(%i)"), "starts 8 bytes"),
        (reading_at("%c8", VIEW, f"%X = memref.subview %Y[%i, %c8] [16, 16] [1, 1] : memref<64x64xf16> to memref<{VIEW}>"), None),
        (reading_at("%c0", VIEW, f"%X = memref.subview %Y[%i, %c8] [16, 16] [1, 1] : memref<64x64xf16> to memref<{VIEW}>"), "starts 16 bytes"),
        (reading_at("%c0", setup="%X = memref.alloca() : memref<64x64xf16>"), "private to each thread"),
    ],
    ids=lambda value: "" if "func" in str(value) else str(value),
)  # fmt: skip
def test_what_reaches_ptx_and_is_undefined_there(text, said):
    report, outcomes = explained(text, "nvvm")
    assert [said in finding.message for finding in report.findings] == [True] * bool(said)
    assert report.verdict == ("fails" if said else "converts")
    assert all("wmma.load" in done.stdout for done in outcomes)


def test_bytes_need_only_the_alignment_of_a_lanes_share():
    text = matmul(CUBE, ("si8", "si8", "i32")).replace("%A[%z, %z]", "%A[%z, %x]")
    for column, expected in ((16, []), (4, ["nvvm-tile-address"])):
        moved = text.replace("  %z =", f"  %x = arith.constant {column} : index\n  %z =")
        assert codes_of(moved, "nvvm") == expected


def test_what_the_pass_leaves_dead_is_no_fault():
    text = kernel("%a = read %A\n%s = arith.subf %a, %v : V\nwrite %s, %C", "%v: V")
    findings = irkit.explain(text.replace("16x16", "5x7")).findings
    assert [finding.code for finding in findings] == ["operand-unmapped"]


def test_an_op_outside_the_rules_is_owned_up_to():
    other = "%v = vector.transfer_read %B[%i, %i], %pad : M, vector<8xf16>\nvector.store %v, %A[%i, %i] : M, vector<8xf16>"
    text = kernel(f"%a = read %A\n%s = arith.addf %a, %a : V\nwrite %s, %C\n{other}")
    assert codes_of(text) == []
    unknown = text.replace("  return", '  "other.op"() : () -> ()\n  return')
    for backend in BACKENDS:
        shown = as_text(irkit.explain(unknown, backend=backend))
        assert "note[op-not-followed]" in shown and "all the way" not in shown
    # The command has passes that take the transfer to PTX. There are none for SPIR-V.
    assert not gets_through(as_kernel(text), "nvvm")
    report = irkit.explain(text, backend="nvvm")
    assert "needs-vector-passes" in [note.code for note in report.notes]
    assert shell(report.command.replace("FILE", f"<(echo {shlex.quote(text)})")).returncode == 0
    report, (done,) = explained(text, "spirv")
    assert {each.code for each in report.findings} == {"op-not-lowered"} and done.returncode


@pytest.mark.parametrize(
    "op",
    [
        *(f"vector.extract %v[{at}] : f16 from V" for at in ("%i, %i", "%i, 1", "1, %i", "1, 2")),
        *(f"vector.insert %pad, %v[{at}] : f16 into V" for at in ("%i, 1", "1, %i")),
        "vector.extract %v[%i] : vector<16xf16> from V",
        "vector.extract %row[%i] : f16 from vector<16xf16>",
        "vector.load %B[%i, %i] : M, V",
        "vector.load %B[%i, %i] : M, vector<16xf16>",
        "vector.maskedload %B[%i, %i], %m, %v : M, MASK, V into V",
        "vector.broadcast %row : vector<16xf16> to V",
        "vector.broadcast %pad : f16 to V",
        "vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]} : V to vector<2x16xf16>",
        "vector.insert_strided_slice %row, %v {offsets = [1, 0], strides = [1]} : vector<16xf16> into V",
    ],
)
def test_a_plain_vector_op_fails_just_where_it_stops_short_of_ptx(tmp_path, op):
    types = {"%v": "V", "%row": "vector<16xf16>", "%m": "MASK"}
    arguments = ", ".join(f"{name}: {type}" for name, type in types.items())
    chain = f"%a = read %A\n%s = arith.addf %a, %a : V\nwrite %s, %C\n%x = {op}"
    module = irkit.parse(kernel(chain, arguments))
    (type,) = (str(each.result.type) for each in module.root.walk() if each.place.line == 5)
    keep = f"memref.store %x, %out[] : memref<{type}>"
    text = as_kernel(kernel(f"{chain}\n{keep}", f"{arguments}, %out: memref<{type}>"))
    path = tmp_path / "kernel.mlir"
    path.write_text(text)
    report = irkit.explain(irkit.load(path), backend="nvvm")
    if report.findings:
        (finding,) = report.findings
        assert finding.code == "op-not-lowered" and build(finding.command, "nvvm")[1]
    else:
        assert_builds(report)


def test_report_05_says_to_add_the_negated_constant():
    text = SUBF.read_text()
    (finding,) = irkit.explain(text).findings
    assert (finding.op, finding.backend) == ("arith.subf", "nvvm")
    assert "works for SPIR-V but not NVVM" in finding.message
    assert "negated constant" in finding.help and "-0.5" in finding.help
    followed = text.replace("arith.subf", "arith.addf").replace("<0.5>", "<-0.5>")
    for kernel_text in (text, followed):
        assert_foreseen(as_kernel(oracle.output(kernel_text, "--mlir-print-local-scope")[9:-3]))
    assert codes_of(followed) == []


def test_report_10_blames_the_compiler():
    report, (done,) = explained((REPORTS / "10-f16-relu-to-nvvm.mlir").read_text(), "nvvm")
    (finding,) = report.findings
    assert (finding.code, finding.op) == ("nvvm-f16-min-max", "arith.maximumf")
    assert "upstream bug, not a fault of your IR" in finding.message
    assert "Accumulate in f32" in finding.help and "outside the chain" in finding.help
    assert "FloatAttr does not match" in done.stderr


def test_a_blocked_chain_gets_the_faults_that_lie_ahead():
    report = irkit.explain(irkit.load(BIAS_RELU), backend="nvvm")
    assert report.verdict == "blocked"
    assert [(f.code, f.ahead) for f in report.findings][1:] == [("nvvm-f16-min-max", True)]
    assert "see it then: mlir-opt" in as_text(report) and "lies ahead" in as_html(report)
    assert list(report.to_frame()["ahead"]) == [False, True]


def test_folding_extensions_is_part_of_the_command():
    wide = "%a2 = arith.extf %a : VA to vector<16x16xf32>\n%b2 = arith.extf %b : VA to vector<16x16xf32>"
    text = matmul(CUBE, ("f16", "f16", "f32"), wide, "%d2 = arith.negf %d : VC")
    text = text.replace(
        "%b, %c : vector<16x16xf16>, vector<16x16xf16>",
        "%b2, %c : vector<16x16xf32>, vector<16x16xf32>",
    )
    faults = [f.op for f in irkit.explain(text).findings if f.kind == "downstream"]
    assert faults == ["arith.extf", "arith.negf"]  # the other extension has the same cure
    (finding,) = irkit.explain(text, fold_ext=True).findings
    cured = text.replace("negf %d", "addf %d, %c")
    assert shell(finding.command.replace("FILE", f"<(echo {shlex.quote(cured)})")).returncode == 0


def test_only_the_backend_asked_for_counts():
    relu = REPORTS / "10-f16-relu-to-nvvm.mlir"
    unasked = command("explain", relu)
    assert unasked.exit_code == 0
    assert "[nvvm-f16-min-max]" in unasked.stdout and "[spirv-elementwise-kind]" in unasked.stdout
    assert "-->" not in unasked.stdout and "mlir-opt " + str(relu) not in unasked.stdout
    asked = command("explain", relu, "--backend", "spirv")
    assert asked.exit_code == 1
    assert "see it: mlir-opt " in asked.stdout and "nvvm" not in asked.stdout.replace(relu.name, "")
    for path, backend, end in ((SUBF, "spirv", "SPIR-V"), (MATMUL, "nvvm", "PTX")):
        sound = command("explain", path, "--backend", backend)
        assert sound.exit_code == 0 and f"gets all the way to {end}" in sound.stdout


def test_a_backend_of_another_target_is_refused():
    with pytest.raises(irkit.IrkitError, match=r"(?s)mma has no backend 'ptx'.*nvvm, spirv"):
        irkit.explain(MATMUL.read_text(), backend="ptx")
    refused = command("explain", MATMUL, "--target", "nvgpu", "--backend", "spirv")
    assert refused.exit_code == 2 and "spirv follows target mma" in refused.stderr


def test_every_view_has_the_backend_and_the_command():
    report = irkit.explain(irkit.load(SUBF), backend="nvvm")
    (finding,) = report.findings
    data = json.loads(command("explain", SUBF, "--backend", "nvvm", "--json").stdout)
    assert (data["verdict"], data["chains"][0]["verdict"]) == ("fails", "fails")
    for row in (data["findings"][0], report.to_frame().iloc[0]):
        assert (row["kind"], row["backend"]) == ("downstream", "nvvm")
        assert row["command"] == finding.command
    assert finding.command in as_text(report)
    assert "--convert-gpu-to-nvvm" in as_html(report)
    assert "If you go on to nvvm" in as_html(irkit.explain(irkit.load(SUBF)))
