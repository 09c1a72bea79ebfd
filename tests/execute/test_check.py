"""`irkit.check`: mlir-opt's output for every case, races, what "equal" means, and its views."""

import re

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import irkit
from irkit import examples
from tests.support import oracle
from tests.support.inputs import CASES, MATMUL, NVGPU, cases, command, kernel

FLAGS = {
    "mma": oracle.PASS,
    "nvgpu": NVGPU,
    "sme": "--arm-sme-vector-legalization",
    "amdgpu": "--amdgpu-maskedload-to-load",
}
# The cases whose verdict a run cannot give, with the verdict and the reason that it gives.
UNDECIDED = {
    "sme-bug-attribute-shift": ("equal", ""),  # it changes the calling convention, and no value
    "sme-ok-call": ("unchecked", "has no body"),
    "sme-ok-types": ("unchecked", "no function with a body"),
    "ok-induction-variable-hidden": ("unchecked", "itself undefined"),
    "unsupported-op-via-induction-variable": ("unchecked", "itself undefined"),
}


def _runnable_cases():
    for path in cases(*FLAGS):
        target, expected = re.match(r"// target: (\w+); expect: (.*)", path.read_text()).groups()
        if "miscompile" in expected or expected.startswith("converts") or path.stem in UNDECIDED:
            yield pytest.param(path, target, "miscompile" in expected, id=path.stem)


@pytest.mark.parametrize(("path", "target", "miscompiles"), list(_runnable_cases()))
def test_running_mlir_opts_output_tells_sound_cases_from_miscompiled(path, target, miscompiles):
    text = path.read_text()
    listed = re.search(r"// flags: (.*)", text)
    flags = [flag for flag in listed[1].split() if "vector" in flag] if listed else []
    if path.stem.startswith("amdgpu-read"):  # mlir-opt lacks the proposed pattern
        check = irkit.check(text, target=target)
    else:
        check = irkit.check(text, oracle.output(text, *(flags or [FLAGS[target]])))
    verdict, reason = UNDECIDED.get(path.stem, ("differs" if miscompiles else "equal", ""))
    assert (check.verdict, check.equal) == (verdict, verdict == "equal"), check.reason
    assert reason in check.reason


def block(body, threads=64):
    return f"""gpu.module @m {{
  gpu.func @k(%A: memref<32x16xf16>) workgroup(%s: memref<32x16xf16, 3>) kernel attributes {{known_block_size = array<i32: {threads}, 1, 1>}} {{
    %c0 = arith.constant 0 : index
    %all = arith.constant -1 : i32
    %pad = ub.poison : f16
    %t = gpu.thread_id x
    %row = affine.apply affine_map<(t) -> (t floordiv 32 * 16)>(%t)
    %slot = affine.apply affine_map<(t) -> (t floordiv 32 * 16)>(%t)
    %v = vector.transfer_read %A[%row, %c0], %pad : memref<32x16xf16>, vector<16x16xf16>
    {body}
    gpu.return
  }}
}}"""


DIRECT = block("""%e = arith.negf %v : vector<16x16xf16>
    vector.transfer_write %e, %A[%row, %c0] : vector<16x16xf16>, memref<32x16xf16>""")
STAGED = block("""%r = affine.apply affine_map<(t, w) -> (w + t mod 32 floordiv 2)>(%t, %slot)
    %i = affine.apply affine_map<(t) -> (t floordiv 2)>(%t)
    %q = affine.apply affine_map<(t) -> (t mod 2 * 8)>(%t)
    vector.transfer_write %v, %s[%slot, %c0] : vector<16x16xf16>, memref<32x16xf16, 3>
    nvvm.bar.warp.sync %all : i32
    %x = vector.load %s[%r, %q] : memref<32x16xf16, 3>, vector<8xf16>
    %e = arith.negf %x : vector<8xf16>
    vector.store %e, %A[%i, %q] : memref<32x16xf16>, vector<8xf16>""")


def test_staging_needs_its_barrier_though_the_values_agree_without_it():
    sync = "nvvm.bar.warp.sync %all : i32"
    assert irkit.check(DIRECT, STAGED).equal
    assert irkit.check(DIRECT, STAGED.replace(sync, "gpu.barrier")).equal
    difference = irkit.check(DIRECT, STAGED.replace(sync, "")).difference
    assert (difference.kind, difference.place.line) == ("race", 15)
    assert "reads %s[0, 0], which warp 0 wrote on line 13" in difference.message


def test_two_warps_must_not_share_a_slot():
    shared = re.sub(r"%slot = .*", "%slot = arith.constant 0 : index", STAGED)
    difference = irkit.check(DIRECT, shared).difference
    assert difference.kind == "race" and "its own part" in difference.help
    assert irkit.check(shared, DIRECT).verdict == "unchecked"


def test_scratch_memory_for_one_warp_is_a_race_with_two_or_without_barriers():
    before, after = examples.load("ragged_f16"), examples.load("ragged_f16_fixed")
    assert irkit.check(before, after).equal
    assert irkit.check(before, after, warps=2).difference.kind == "race"
    assert irkit.check(before, str(after).replace("gpu.barrier", "")).difference.kind == "race"
    assert irkit.check(after, warps=2).equal  # the lowering adds no race of its own


def storing(*lines):
    """A kernel that writes %r, which `lines` compute from %a and %b."""
    return kernel("\n".join(["%a = read %A", "%b = read %B", *lines, " write %r, %C"]))


ZERO = "%z = arith.constant dense<0.0> : V"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (["%r = ub.poison : V"], ["%r = arith.addf %a, %b : V"], "equal"),
        (["%r = arith.addf %a, %b : V"], ["%r = ub.poison : V"], "differs"),
        ([ZERO, "%r = arith.divf %z, %z : V"], ["%r = arith.constant dense<0xFE01> : V"], "equal"),
        (["%r = arith.negf %a : V"], [ZERO, "%r = arith.subf %z, %a : V"], "differs"),
        (["%r = arith.negf %a fastmath<nsz> : V"], [ZERO, "%r = arith.subf %z, %a : V"], "equal"),
        # One unit in the last place is a difference where no sum is rounded.
        (["%r = arith.constant dense<1.0> : V"], ["%r = arith.constant dense<1.001> : V"], "differs"),
        (["%r = arith.addf %a, %b : V"], ['%r = "other.op"(%a) : (V) -> V'], "unchecked"),
    ],
)  # fmt: skip
def test_what_equal_means(before, after, verdict):
    assert irkit.check(storing(*before), storing(*after)).verdict == verdict


def test_a_sum_may_be_rounded_in_another_order_and_the_check_says_so():
    start = [ZERO, "%e = math.exp %a : V"]
    before = storing(*start, "%r = contract<mk,kn,mn> %e, %b, %e")
    after = storing(*start, "%p = contract<mk,kn,mn> %e, %b, %z", "%r = arith.addf %p, %e : V")
    check = irkit.check(before, after)
    assert check.equal and "close" in set(check.to_frame().outcome)
    assert "rounded differently" in repr(check)
    assert not irkit.check(before, after.replace("addf", "subf")).equal


def test_a_new_access_out_of_bounds_differs_though_nothing_uses_it():
    read = "%c = arith.constant 16 : index\n%x = memref.load %A[%c, %i] : M"
    difference = irkit.check(storing("%r = read %A"), storing(read, "%r = read %A")).difference
    assert (difference.kind, difference.place.op) == ("out-of-bounds", "memref.load")


def test_a_write_between_the_rows_of_a_large_strided_buffer_is_seen():
    memory = "memref<64x64xf16, strided<[100000, 1]>>"
    text = f"""func.func @f(%A: {memory}, %x: f16) {{
      %c0 = arith.constant 0 : index
      %m = gpu.subgroup_mma_load_matrix %A[%c0, %c0] {{leadDimension = 100000 : index}} : {memory} -> !gpu.mma_matrix<16x16xf16, "COp">
      gpu.subgroup_mma_store_matrix %m, %A[%c0, %c0] {{leadDimension = 100000 : index }} : !gpu.mma_matrix<16x16xf16, "COp">, {memory}
      return
    }}"""
    assert irkit.check(text, text).equal
    wrong = irkit.check(text, text.replace("100000 : index }", "100 : index }"))
    assert "the memory around %A" in wrong.reason


def test_code_that_no_input_reaches_is_named():
    text = kernel("%no = arith.constant false\nscf.if %no {\n%a = read %A\n write %a, %C\n}")
    assert any("line 4" in note for note in irkit.check(text, text).notes)


def test_a_difference_can_be_replayed_and_names_its_step():
    trace = irkit.lower(irkit.load(CASES / "sme-bug-column-read-mask.mlir"), "sme")
    difference = irkit.check(trace).difference
    for module, wanted in (
        (trace.original, difference.expected),
        (trace.result, difference.actual),
    ):
        inputs = difference.inputs
        irkit.run(module, difference.function, *inputs.values(), vscale=difference.vscale)
        assert inputs[difference.output.name][difference.index] == wanted
    assert difference.expected != difference.actual
    assert difference.index == tuple(np.argwhere(difference.output.wrong)[0])
    assert irkit.check(trace.original, difference.step.before).equal
    assert not irkit.check(trace.original, difference.step.after).equal


def test_inputs_cover_each_vscale_and_ragged_sizes_and_follow_the_seed():
    module = examples.load("masked_tiles_f32")
    first, again, other = (irkit.check(module, target="sme", seed=n).to_frame() for n in (0, 0, 1))
    counted = first[first.outcome == "equal"]
    assert set(counted.vscale) == {1, 2, 4}
    assert counted.inputs.str.contains("%m = 7").any()
    assert first.equals(again) and not first.equals(other)


def test_the_command_exits_by_verdict(tmp_path):
    page, wrong = tmp_path / "check.html", CASES / "contract-kind.mlir"
    sound, faulty = command("check", MATMUL), command("check", wrong, "--html", page)
    assert (sound.exit_code, faulty.exit_code) == (0, 1)
    assert "testing, not proof" in sound.stdout
    assert "%C[0, 0] should be" in faulty.stdout and "first wrong step" in faulty.stdout
    assert "data:image/svg+xml" in page.read_text("utf-8")
    assert command("check", MATMUL, "-", stdin=command("opt", MATMUL, oracle.PASS).stdout).exit_code == 0  # fmt: skip
    for unchecked in ([MATMUL, wrong], [CASES / "element-bf16.mlir"]):
        done = command("check", *unchecked)
        assert done.exit_code == 2 and "could not be checked" in done.stdout
    assert command("check", MATMUL, "--warps", 0).exit_code == 2


def test_the_magic_shows_a_check_and_escapes_its_text():
    shell = InteractiveShell()
    shell.run_line_magic("load_ext", "irkit")
    shell.user_ns["k"] = (
        (CASES / "contract-kind.mlir").read_text().replace("@kernel", '@"<script>"')
    )
    with capture_output() as captured:
        shell.run_line_magic("irkit", "check k")
    html = irkit.check(shell.user_ns["k"])._repr_html_()
    assert "differs" in captured.stdout + str([output.data for output in captured.outputs])
    assert "&lt;script&gt;" in html and "<script>" not in html


def test_coarse_rounding_elsewhere_buys_no_tolerance():
    text = "func.func @k(%v: vector<4xf32>) -> vector<4xf32> {{\n{}\nreturn %r : vector<4xf32>\n}}"
    rounds = (
        "%c = arith.constant dense<[16.0, 1.0]> : vector<2xf8E4M3FN>\n"
        "%s = vector.reduction <add>, %c : vector<2xf8E4M3FN> into f8E4M3FN\n"
    )
    add, sub = (f"%r = arith.{op} %v, %v : vector<4xf32>" for op in ("addf", "subf"))
    assert irkit.check(text.format(add), text.format(rounds + sub)).verdict == "differs"


def test_freeing_an_argument_is_a_difference():
    assert irkit.check(kernel(""), kernel("memref.dealloc %A : M")).verdict == "differs"


def test_a_global_of_another_size_is_not_called_equal():
    text = """memref.global @g : memref<8xf32> = dense<0.0>
        func.func @k(%x: f32) {
          %i = arith.constant 1 : index
          %g = memref.get_global @g : memref<8xf32>
          memref.store %x, %g[%i] : memref<8xf32>
          return
        }"""
    assert irkit.check(text, text.replace("8x", "9x")).verdict == "unchecked"
