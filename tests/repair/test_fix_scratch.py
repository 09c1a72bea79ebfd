"""Scratch memory is safe: with several warps, in a full block, and where buffers overlap."""

import numpy as np
import pytest

import irkit
from irkit.targets.mma.repairs.scratch import Scratch
from tests.support import backends
from tests.support.inputs import kernel
from tests.support.kernels import ABSOLUTE, PRODUCT, TURNED, epilogue, names, outer
from tests.support.repairs import assert_converts, in_gpu_func

FOUR_WARPS = """gpu.module @kernels {
  gpu.func @ragged(%A: memref<50x20xf16>, %B: memref<20x22xf16>, %C: memref<50x22xf16>) kernel attributes {known_block_size = array<i32: 32, 4, 1>} {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c20 = arith.constant 20 : index
    %c22 = arith.constant 22 : index
    %pad = arith.constant 0.0 : f16
    %warp = gpu.thread_id y
    %i = arith.muli %warp, %c16 : index
    scf.for %j = %c0 to %c22 step %c16 {
      %c = vector.transfer_read %C[%i, %j], %pad : memref<50x22xf16>, vector<16x16xf16>
      %d = scf.for %k = %c0 to %c20 step %c16 iter_args(%acc = %c) -> vector<16x16xf16> {
        %a = vector.transfer_read %A[%i, %k], %pad : memref<50x20xf16>, vector<16x16xf16>
        %b = vector.transfer_read %B[%k, %j], %pad : memref<20x22xf16>, vector<16x16xf16>
        %e = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]} %a, %b, %acc : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf16>
        scf.yield %e : vector<16x16xf16>
      }
      vector.transfer_write %d, %C[%i, %j] : vector<16x16xf16>, memref<50x22xf16>
    }
    gpu.return
  }
}
"""


def test_four_warps_with_their_own_ragged_tiles_reach_ptx_and_agree_with_numpy():
    repaired = irkit.fix(FOUR_WARPS, backend="nvvm")
    assert (repaired.verdict, repaired.checked) == ("converts", "equal")
    assert repaired.cost.scratch_bytes == 4 * 512  # one slot a warp, used four times
    assert backends.gets_through(str(repaired.result), "nvvm")
    a, b, c = (
        np.random.default_rng(1).integers(-3, 4, s).astype("f2")
        for s in ((50, 20), (20, 22), (50, 22))
    )
    expected = a @ b + c
    irkit.run(assert_converts(str(repaired.result)), "ragged", a, b, c)
    assert (c == expected).all()


@pytest.mark.parametrize(
    ("body", "argument"),
    [
        (PRODUCT.replace("read %A", "read %A, %m") + "write %d, %C", "%m: MASK"),
        (PRODUCT + "%e = arith.select %m, %d, %c : MASK, V\nwrite %e, %C", "%m: MASK"),
        (
            PRODUCT + "%x = vector.extract %v[1] : V from vector<2x16x16xf16>\n"
            "%e = arith.subf %d, %x : V\nwrite %e, %C",
            "%v: vector<2x16x16xf16>",
        ),
    ],
    ids=["masked read", "select", "three dimensions"],
)
def test_the_lanes_reach_into_an_argument_that_scratch_cannot_hold(body, argument):
    repaired = irkit.fix(in_gpu_func(kernel(body, argument)), backend="nvvm")
    assert (repaired.verdict, repaired.checked) == ("converts", "equal")
    assert backends.gets_through(str(repaired.result), "nvvm")
    assert "More passes" not in repr(repaired)


@pytest.mark.parametrize("fault", ["sync", "_first_row"])
def test_a_result_that_differs_is_withheld(monkeypatch, fault):
    """Without its barriers, or with one slot for all warps, staging is a race."""
    monkeypatch.setattr(Scratch, fault, lambda *_: 0)
    repaired = irkit.fix(FOUR_WARPS)
    assert (repaired.checked, repaired.repaired, repaired.fixes) == ("differs", False, [])
    assert str(repaired.result) == FOUR_WARPS


def test_a_plain_function_assumes_one_warp_and_says_so():
    one, four = irkit.fix(ABSOLUTE), irkit.fix(ABSOLUTE, warps=4)
    assert (one.cost.scratch_bytes, four.cost.scratch_bytes) == (512, 2048)
    assert "assumes one warp" in repr(one) and "// assumes one warp" in str(one.result)
    assert "gpu.barrier" not in str(four.result)  # the other warps need not come this way
    assert four.checked == "equal"


def test_a_kernel_without_a_block_size_gets_room_for_the_largest():
    repaired = irkit.fix(in_gpu_func(ABSOLUTE, threads=None), backend="nvvm")
    assert repaired.cost.scratch_bytes == 32 * 512
    assert backends.gets_through(str(repaired.result), "nvvm")


def test_a_launch_gives_the_block_size():
    sizes = "%one = arith.constant 1 : index\n%threads = arith.constant 96 : index\n"
    head = "gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one) threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {\n"
    repaired = irkit.fix(
        kernel(f"{sizes}{head}{PRODUCT}%e = math.absf %d : V\nwrite %e, %A\ngpu.terminator\n}}")
    )
    assert (repaired.cost.scratch_bytes, repaired.checked) == (3 * 512, "equal")
    assert_converts(str(repaired.result))


@pytest.mark.parametrize(("rows", "fits"), [(1504, True), (1505, False)])
def test_scratch_stays_within_the_memory_of_a_block(rows, fits):
    own = f"workgroup(%own: memref<{rows}x16xf16, #gpu.address_space<workgroup>>) kernel attr"
    text = in_gpu_func(ABSOLUTE, threads=64).replace("kernel attr", own)
    repaired = irkit.fix(text)
    assert repaired.repaired == fits
    assert assert_converts(str(repaired.result)) if fits else "48 KiB" in repr(repaired)


def test_a_block_of_part_of_a_warp_is_refused():
    assert "48 threads is not whole warps" in repr(irkit.fix(in_gpu_func(ABSOLUTE, threads=48)))


def test_many_blockers_share_one_slot_and_one_round():
    step = "%m{0} = read %A, %mask\n%d{1} = contract<mk,kn,mn> %m{0}, %b, %d{0}\n"
    steps = "".join(step.format(n, n + 1) for n in range(12))
    repaired = irkit.fix(
        kernel(f"%b = read %B\n%d0 = read %C\n{steps}write %d12, %C", "%mask: MASK")
    )
    assert (names(repaired), repaired.cost.scratch_bytes) == (["stage-in"] * 12, 512)


def test_a_slot_is_not_used_above_its_definition():
    text = kernel(
        f"%p = ub.poison : V\n{PRODUCT}%x = math.absf %d : V\n%e = arith.addf %x, %p : V\n%f = contract<mk,kn,mn> %a, %b, %e\nwrite %f, %C"
    )
    repaired = irkit.fix(text)
    assert repaired.verdict == "converts", repaired
    assert_converts(str(repaired.result))


def test_tiles_that_are_held_at_once_get_slots_of_their_own():
    reads = "".join(f"%x{n} = read %{buffer}\n" for n, buffer in enumerate("AB"))
    uses = "".join(
        f"%e{n} = math.copysign %d, %x{n} : V\nwrite %e{n}, %{to}\n" for n, to in enumerate("CD")
    )
    repaired = irkit.fix(kernel(f"{PRODUCT}{reads}write %d, %A\nwrite %d, %B\n{uses}", "%D: M"))
    assert (repaired.verdict, repaired.checked) == ("converts", "equal")


def test_a_slot_that_the_lanes_read_again_is_not_given_out():
    lines = "%x = func.call @same(%a) : (V) -> V\n%y = arith.maximumf %x, %b : V\n%e = arith.mulf %d, %y : V"
    tile = "vector<16x16xf16>"
    same = f"func.func @same(%v: {tile}) -> {tile} {{\n  return %v : {tile}\n}}\n"
    repaired = irkit.fix(epilogue(lines) + same, backend="nvvm")
    assert (names(repaired), repaired.checked) == (["stage-around", "split-epilogue"], "equal")


def called(attributes="attributes {known_block_size = array<i32: 128, 1, 1>}", own=""):
    """ABSOLUTE as a function that a kernel calls."""
    caller = kernel("func.call @tile(%A, %B, %C, %i, %pad) : (M, M, M, index, f16) -> ()")
    caller = caller.replace("func.func", "gpu.func").replace("return", "gpu.return")
    caller = caller.replace(") {", f") {own} kernel {attributes} {{", 1)
    return f"gpu.module @kernels {{\n{ABSOLUTE.replace('@kernel', '@tile')}{caller}}}\n"


def test_a_called_function_has_the_block_of_its_kernel():
    repaired = irkit.fix(called(), warps=8)
    assert (repaired.cost.scratch_bytes, repaired.checked) == (4 * 512, "equal")
    assert "runs with 4 warps, as the IR states, not 8" in repr(repaired)


@pytest.mark.parametrize(("taken", "fits"), [(47104, True), (47105, False)])
def test_the_memory_of_a_caller_and_of_a_launch_counts(taken, fits):
    own = f"workgroup(%own: memref<{taken}xi8, #gpu.address_space<workgroup>>)"
    launch = kernel(f"""%one = arith.constant 1 : index
%all = arith.constant 128 : index
%size = arith.constant {taken} : i32
gpu.launch_func @kernels::@kernel blocks in (%one, %one, %one) threads in (%all, %one, %one) dynamic_shared_memory_size %size args(%A : M, %B : M, %C : M, %i : index, %pad : f16)""")
    launched = f"module attributes {{gpu.container_module}} {{\n{called('')}{launch.replace('@kernel(', '@host(')}}}"
    assert [irkit.fix(text).repaired for text in (called(own=own), launched)] == [fits, fits]


@pytest.mark.parametrize(
    ("unit", "warps"), [("block", 1), ("warp", 3), ("warpgroup", 12), ("thread", 0)]
)
def test_a_forall_says_how_many_warps_work_at_once(unit, warps):
    body = f"{PRODUCT}%e = math.absf %d : V\nwrite %e, %C"
    repaired = irkit.fix(
        kernel(f"scf.forall (%w) in (3) {{\n{body}\n}} {{mapping = [#gpu.{unit}<x>]}}")
    )
    assert (repaired.repaired, repaired.cost.scratch_bytes) == (bool(warps), warps * 512)


def test_each_step_of_a_parallel_loop_has_its_own_stack():
    step = "%q = arith.negf %p : T\n%r = vector.outerproduct %x, %x, %q : vector<[8]xf32>, vector<[8]xf32>\nwrite %r"
    result = str(
        irkit.fix(
            outer(f"scf.parallel (%k) = (%c0) to (%m) step (%c1) {{\n{step}\n}}"), "sme"
        ).result
    )
    assert result.index("scf.parallel") < result.index("memref.alloca")
    assert_converts(result, "sme")


def read_before_a_write(buffer, arguments):
    """`buffer` makes %X, which is read before %C is written, and used afterwards."""
    lines = f"{buffer}\n%x = vector.transfer_read %X[%i, %i], %pad {TURNED} : M, V\nwrite %d, %C\n%e = math.copysign %d, %x : V"
    return epilogue(lines, arguments)


@pytest.mark.parametrize(
    "choice",
    [
        "%X = arith.select %q, %C, %A : M",
        "%X = scf.if %q -> M {\nscf.yield %C : M\n} else {\nscf.yield %A : M\n}",
    ],
    ids=["select", "branch"],
)
def test_a_read_stays_before_a_write_to_a_buffer_that_it_may_be(choice):
    # The check never tries this number, so only the repair's own analysis can get it right.
    rare = "%k = arith.constant 98765 : index\n%q = arith.cmpi eq, %n, %k : index\n"
    text = read_before_a_write(rare + choice, "%n: index")
    repaired, outputs = irkit.fix(text), []
    assert repaired.verdict == "converts"
    for module in (text, repaired.result):
        a, b, c = np.random.default_rng(0).integers(-3, 4, (3, 16, 16)).astype("f2")
        irkit.run(module, "kernel", a, b, c, 0, 0.0, 98765)
        outputs.append(c)
    assert (outputs[0] == outputs[1]).all()


def test_arguments_may_overlap_unless_the_ir_says_otherwise():
    text = read_before_a_write("", "%X: M")
    repaired, outputs = irkit.fix(text), []
    for module in (text, repaired.result):
        a, b, c = np.random.default_rng(0).integers(-3, 4, (3, 16, 16)).astype("f2")
        irkit.run(module, "kernel", a, b, c, 0, 0.0, c)
        outputs.append(c)
    assert repaired.verdict == "converts" and (outputs[0] == outputs[1]).all()
    apart = irkit.fix(read_before_a_write("", "%X: M {llvm.noalias}"))
    assert apart.verdict == "converts" and apart.cost.copies < repaired.cost.copies
    caller = kernel("func.call @tile(%A, %B, %C, %i, %pad, %C) : (M, M, M, index, f16, M) -> ()")
    repaired = irkit.fix(text.replace("@kernel", "@tile") + caller)
    assert (repaired.verdict, repaired.checked) == ("converts", "equal")
