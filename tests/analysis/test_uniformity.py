"""Who runs an op, held against a count over all threads in Python."""

import random

import pytest

import irkit
from tests.support import oracle
from tests.support.inputs import kernel
from tests.support.spellings import Speller, evaluate, natural

BLOCKS = [(32, 1, 1), (128, 1, 1), (32, 4, 1), (64, 2, 1), (16, 4, 1), (8, 4, 2), (96, 2, 1)]
WORK = "%a = vector.transfer_read %X[ROW, %i], %pad {in_bounds = [true, true]} : memref<4096x16xf16>, V\n%s = arith.addf %a, %a : V\nwrite %s, %C"


def program(before, row="%i", after="", attributes=""):
    text = kernel(f"{before}\n{WORK.replace('ROW', row)}\n{after}", "%X: memref<4096x16xf16>")
    return text.replace(") {\n", f") attributes {{{attributes}}} {{\n", 1) if attributes else text


def faults(text):
    return [each.code for each in irkit.explain(text).findings if each.kind == "miscompile"]


def test_a_value_or_a_branch_differs_just_where_two_lanes_disagree(seed):
    draw, speller = random.Random(seed), Speller(seed)
    x, y, z = draw.choice(BLOCKS)
    linear = "+", "x", ("*", ("+", "y", ("*", "z", y)), x)
    tree = natural(draw, ["x", "y", "z", ("//", linear, 32), ("//", "x", 32)], draw.randint(0, 2))
    speller.leaves = {axis: [f"gpu.thread_id {axis}"] for axis in "xyz"}
    value, limit = speller.spell(tree), draw.choice([None, 1, 2, 32, 40, 64])
    numbers = [
        evaluate(tree, {"x": n % x, "y": n // x % y, "z": n // x // y}) for n in range(x * y * z)
    ]
    size, before = f"gpu.known_block_size = array<i32: {x}, {y}, {z}>", "\n".join(speller.lines)
    text, code = program(before, value, attributes=size), "per-lane-operand"
    if limit:
        test = (
            f"%limit = arith.constant {limit} : index\n%t = arith.cmpi ult, {value}, %limit : index"
        )
        text, code = program(f"{before}\n{test}\nscf.if %t {{", "%i", "}", size), "divergent-branch"
        numbers = [number < limit for number in numbers]
    differs = any(len(set(numbers[n : n + 32])) > 1 for n in range(0, len(numbers), 32))
    assert faults(text) == [code] * differs, text


X = "%x = gpu.thread_id x\n%c32 = arith.constant 32 : index\n%w = arith.divui %x, %c32 : index\n"
TWO_WARPS = "gpu.known_block_size = array<i32: 64, 1, 1>"


def forall(steps, mapping):
    return program(f"scf.forall (%r) in ({steps}) {{", "%r", f"}} {{mapping = [#gpu.{mapping}]}}")


def affine_if(condition):
    return program(X + f"affine.if affine_set<(d) : ({condition})>(%x) {{", "%i", "}", TWO_WARPS)


def affine_if_result(condition):
    arms = "{ affine.yield %i : index } else { affine.yield %c32 : index }"
    branch = f"%r = affine.if affine_set<(d) : ({condition})>(%x) -> index {arms}"
    return program(X + branch, "%r", attributes=TWO_WARPS)


def counted_up_to(bound, start="%i"):
    test = f"%t = arith.cmpi slt, %u, {bound} : index\nscf.condition(%t) %u : index"
    step = "^bb0(%v: index):\n%n = arith.addi %v, %c32 : index\nscf.yield %n : index"
    loop = f"%r = scf.while (%u = {start}) : (index) -> index {{\n{test}\n}} do {{\n{step}\n}}"
    return program(X + loop, "%r")


def chosen_by(value, other="%c32"):
    arms = f"^a:\ncf.br ^c(%i : index)\n^b:\ncf.br ^c({other} : index)\n^c(%r: index):"
    test = f"%t = arith.cmpi slt, {value}, %i : index\ncf.cond_br %t, ^a, ^b\n"
    return program(X + test + arms, "%r")


def through_memory(value):
    store = f"%m = memref.alloca() : memref<index>\nmemref.store {value}, %m[] : memref<index>"
    return program(f"{X}{store}\n%r = memref.load %m[] : memref<index>", "%r")


def called(argument):
    call = f"func.call @tile(%A, %B, %C, {argument}, %pad, %X) : (M, M, M, index, f16, memref<4096x16xf16>) -> ()"
    return program("").replace("@kernel", "@tile") + kernel(X + call, "%X: memref<4096x16xf16>")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (program(X, "%w"), None),
        (program(X, "%x"), "per-lane-operand"),
        (program("%y = gpu.thread_id y", "%y"), None),
        (program("%x = gpu.thread_id x upper_bound 16\n%y = gpu.thread_id y\nmemref.store %pad, %A[%x, %i] : M", "%y"), "per-lane-operand"),
        (program("%l = gpu.lane_id", "%l"), "per-lane-operand"),
        (program(X + "%g = gpu.global_id x\n%r = arith.divui %g, %c32 : index", "%r"), None),
        (program(X + "%t = nvvm.read.ptx.sreg.tid.x : i32\n%r = arith.index_cast %t : i32 to index", "%r"), "per-lane-operand"),
        (program(X + "%r = arith.index_cast %x : index to i32\n%k = arith.constant 32 : i32\n%u, %ok = gpu.shuffle idx %r, %k, %k : i32\n%v = arith.index_cast %u : i32 to index", "%v"), None),
        (program(X + "scf.for %r = %w to %i step %c32 {", "%r", "}"), None),
        (program(X + "scf.for %r = %x to %i step %c32 {", "%i", "}"), "divergent-branch"),
        (program(X + "%e = scf.for %k = %i to %c32 step %c32 iter_args(%r = %i) -> index {", "%r", "%n = arith.addi %r, %x : index\nscf.yield %n : index\n}"), "per-lane-operand"),
        (program(X + "%e = scf.for %k = %i to %c32 step %c32 iter_args(%r = %w) -> index {", "%r", "%n = arith.addi %r, %w : index\nscf.yield %n : index\n}"), None),
        (program(X + "%t = arith.cmpi slt, %x, %i : index\ncf.cond_br %t, ^a, ^b\n^a:", "%i", "cf.br ^b\n^b:\nreturn"), "divergent-branch"),
        (program(X + "%t = arith.cmpi slt, %x, %i : index\ncf.cond_br %t, ^a, ^b\n^a:\nmemref.store %pad, %A[%i, %i] : M\ncf.br ^b\n^b:", "%i", "return"), None),
        (affine_if("15 - d >= 0"), "divergent-branch"),
        (affine_if("d == 0"), "divergent-branch"),
        (affine_if("31 - d >= 0"), None),
        (affine_if("d floordiv 32 == 1, d >= 0"), None),
        (affine_if_result("15 - d >= 0"), "per-lane-operand"),
        (affine_if_result("d - 32 >= 0"), None),
        (counted_up_to("%x"), "per-lane-operand"),
        (counted_up_to("%c32", start="%x"), "per-lane-operand"),
        (counted_up_to("%w"), None),
        (counted_up_to("%i", start="%w"), None),
        (chosen_by("%x"), "per-lane-operand"),
        (chosen_by("%x", other="%i"), None),
        (chosen_by("%w"), None),
        (through_memory("%x"), "per-lane-operand"),
        (through_memory("%w"), None),
        (program("%k = arith.constant 16 : i64\n%m = memref.alloc() : memref<i64>\n%r = memref.atomic_rmw addi %k, %m[] : (i64, memref<i64>) -> i64\n%v = arith.index_cast %r : i64 to index", "%v"), "per-lane-operand"),
        (forall(4, "warp<linear_dim_0>"), None),
        (forall(4, "block<x>"), None),
        (forall(4, "thread<y>"), None),
        (forall(64, "thread<x>"), "per-lane-operand"),
        (forall(4, "thread<linear_dim_0>"), "divergent-branch"),
        (called("%w"), None),
        (called("%x"), "per-lane-operand"),
        (program("", attributes="nvvm.reqntid = array<i32: 16, 1, 1>"), "partial-warp"),
        (program("", attributes="workgroup_size = [8 : index, 2 : index]"), "partial-warp"),
        (program("", attributes="spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 1, 1]>"), "partial-warp"),
        (program("", attributes="spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 1, 1], subgroup_size = 16>"), None),
        (program("", attributes="gpu.known_block_size = array<i32: 48, 1, 1>"), "partial-warp"),
        (program(X + "%t = arith.cmpi ult, %x, %c32 : index\nscf.if %t {", "%i", "}", "gpu.known_block_size = array<i32: 48, 1, 1>"), None),
    ],
    ids=lambda value: "" if "func" in str(value) else str(value),
)  # fmt: skip
def test_ids_loops_calls_and_attributes(text, code):
    oracle.output(text.replace("nvvm.reqntid", "other.reqntid"))  # valid only on an `llvm.func`
    assert faults(text) == ([code] if code else [])
    if "affine.if" in text or "scf." in text.replace("scf.forall", ""):
        lowered = oracle.output(text, "--lower-affine", "--convert-scf-to-cf")
        assert bool(faults(lowered)) == bool(code), lowered
