"""Each repair, on a kernel that needs it: mlir-opt converts the result, and the check passes."""

import re

import pytest

import irkit
from irkit.repair.outcome import all_repairs
from irkit.targets import TARGETS
from tests.support import backends, oracle
from tests.support.inputs import ROOT, kernel
from tests.support.kernels import (
    FULL,
    PRODUCT,
    READS,
    TURNED,
    epilogue,
    left_factor,
    looped,
    outer,
    vectorised,
)
from tests.support.repairs import FLAGS, assert_converts, in_gpu_func

MATMUL = '{indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}'


def typed(factors, total, shape=(16, 16, 16), **parts):
    return backends.matmul(shape, (factors, factors, total), **parts)


def widened(text, narrow="f16"):
    """The factors of an f32 product come from `extf`."""
    for name in "ab":
        read = re.search(rf"%{name} = (vector.transfer_read .*)(vector<\d+x\d+x)f32>", text)
        lines = f"%{name}0 = {read[1].replace('f32', narrow)}{read[2]}{narrow}>\n"
        lines += f"  %{name} = arith.extf %{name}0 : {read[2]}{narrow}> to {read[2]}f32>"
        text = text.replace(read[0], lines)
        text = text.replace(f"xf32>, %pad_{name}: f32", f"x{narrow}>, %pad_{name}: {narrow}")
    return text


def batched(size):
    shape, index = f"{size}x16x16xf16", "[%i, %i, %i]"
    access = f"{{in_bounds = [true, true, true]}} : memref<{shape}>, vector<{shape}>"
    maps = ", ".join(
        f"affine_map<(b, m, n, k) -> (b, {dims})>" for dims in ("m, k", "k, n", "m, n")
    )
    return kernel(
        f"""%x = vector.transfer_read %X{index}, %pad {access}
%y = vector.transfer_read %Y{index}, %pad {access}
%lo = arith.constant 0 : index
%hi = arith.constant 2 : index
%one = arith.constant 1 : index
%z = scf.for %k = %lo to %hi step %one iter_args(%acc = %y) -> vector<{shape}> {{
  %p = vector.contract {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "parallel", "reduction"]}} %x, %y, %acc : vector<{shape}>, vector<{shape}> into vector<{shape}>
  scf.yield %p : vector<{shape}>
}}
vector.transfer_write %z, %X{index} {{in_bounds = [true, true, true]}} : vector<{shape}>, memref<{shape}>""",
        f"%X: memref<{shape}>, %Y: memref<{shape}>",
    )


def summed_in_one_factor():
    """The sum of A @ X[r] over r, as one contract."""
    read = "%x = vector.transfer_read %X[%i, %i, %i], %pad {in_bounds = [true, true, true]} : memref<2x16x16xf16>, vector<2x16x16xf16>"
    maps = ", ".join(
        f"affine_map<(m, n, k, r) -> ({dims})>" for dims in ("m, k", "r, k, n", "m, n")
    )
    trait = f'{{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction", "reduction"]}}'
    product = f"%d = vector.contract {trait} %a, %x, %c : V, vector<2x16x16xf16> into V"
    return kernel(
        f"%a = read %A\n%c = read %C\n{read}\n{product}\nwrite %d, %C", "%X: memref<2x16x16xf16>"
    )


def repeated(reduce):
    """`reduce` makes %d of %x and %y, which are A and B with all three dimensions."""
    reads = (
        f"%{name} = vector.transfer_read %{buffer}[%i, %i], %pad {{in_bounds = [true, true, true], permutation_map = affine_map<(i, j) -> ({map})>}} : M, CUBE"
        for name, buffer, map in (("x", "A", "i, 0, j"), ("y", "B", "0, j, i"))
    )
    lines = "\n".join([*reads, "%c = read %C", reduce, "write %d, %C"])
    return kernel(lines.replace("CUBE", "vector<16x16x16xf16>"))


def in_a_loop(text):
    """The contract of `text` three times, on a carried accumulator."""
    line = re.search(r"%d = (vector.contract.*)%c( : .* into (.*))", text)
    loop = f"""%one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %d = scf.for %i = %z to %three step %one iter_args(%acc = %c) -> {line[3]} {{
    %p = {line[1]}%acc{line[2]}
    scf.yield %p : {line[3]}
  }}"""
    return text.replace(line[0], loop)


def masked_up_to(rows):
    """Two steps of 16 rows, masked as the vectoriser does it."""
    mask = f"""%left = affine.min affine_map<(r) -> (16, {rows} - r)>(%r)
  %m = vector.create_mask %left, %step : vector<16x16xi1>
  %a = vector.transfer_read %X[%r, %lo], %pad, %m"""
    return looped(32, "[true, true]").replace("%a = vector.transfer_read %X[%r, %lo], %pad", mask)


IDENTITY = [[float(row == column) for column in range(16)] for row in range(16)]
UPDATE = "vector.outerproduct %x, %x, %acc : vector<[8]xf32>, vector<[8]xf32>"
STRIDED = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
NVVM, NVGPU, SME = {"backend": "nvvm"}, {"target": "nvgpu"}, {"target": "sme"}
BYTES_AS_ARGUMENTS = f"""func.func @kernel(%x: vector<16x16xi8>, %y: vector<16x16xi8>, %c: vector<16x16xi32>) -> vector<16x16xi32> {{
  %a = arith.extsi %x : vector<16x16xi8> to vector<16x16xi32>
  %b = arith.extsi %y : vector<16x16xi8> to vector<16x16xi32>
  %d = vector.contract {MATMUL} %a, %b, %c : vector<16x16xi32>, vector<16x16xi32> into vector<16x16xi32>
  return %d : vector<16x16xi32>
}}
"""
NUMBERED_MATVEC = """func.func @kernel(%0: vector<16x16xf16>, %1: vector<16xf16>) -> vector<16xf16> {
  %2 = vector.contract {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]} %0, %1, %1 : vector<16x16xf16>, vector<16xf16> into vector<16xf16>
  return %2 : vector<16xf16>
}
"""
# A repair, a kernel that needs it, and the options.
SPREAD = outer(
    f"""%columns = vector.broadcast %x : vector<[8]xf32> to vector<1x[8]x[8]xf32>
%rows = vector.transpose %columns, [0, 2, 1] : vector<1x[8]x[8]xf32> to vector<1x[8]x[8]xf32>
%deep = vector.create_mask %m, %n, %k : vector<[8]x[8]x1xi1>
%q = vector.mask %deep {{ vector.contract {re.sub(r"-> .(m, k|k, n).", "-> (k, m, n)", MATMUL)} %rows, %columns, %p : vector<1x[8]x[8]xf32>, vector<1x[8]x[8]xf32> into T }} : vector<[8]x[8]x1xi1> -> T
write %q""",
    ", %k: index",
)
ONE_BYTE_A_STEP = """func.func @kernel(%A: memref<7x64xi8>, %C: memref<64x64xi32>, %pad: i8) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %zeros = arith.constant dense<0> : vector<[4]x[8]xi32>
  %sum = scf.for %k = %c0 to %c7 step %c1 iter_args(%acc = %zeros) -> vector<[4]x[8]xi32> {
    %a = vector.transfer_read %A[%k, %c0], %pad {in_bounds = [true]} : memref<7x64xi8>, vector<[4]xi8>
    %b = vector.transfer_read %A[%k, %c0], %pad {in_bounds = [true]} : memref<7x64xi8>, vector<[8]xi8>
    %wide_a = arith.extsi %a : vector<[4]xi8> to vector<[4]xi32>
    %wide_b = arith.extsi %b : vector<[8]xi8> to vector<[8]xi32>
    %next = vector.outerproduct %wide_a, %wide_b, %acc : vector<[4]xi32>, vector<[8]xi32>
    scf.yield %next : vector<[4]x[8]xi32>
  }
  vector.transfer_write %sum, %C[%c0, %c0] {in_bounds = [true, true]} : vector<[4]x[8]xi32>, memref<64x64xi32>
  return
}
"""
CASES = [
    ("in-bounds", looped(32), {}),
    (
        "in-bounds",
        looped(32).replace("arith.constant 32 : index", "memref.dim %A, %lo : memref<16x16xf16>"),
        {},
    ),
    (
        "in-bounds",
        looped(32).replace(
            "for %r = %lo to %hi step %step", "parallel (%r) = (%lo) to (%hi) step (%step)"
        ),
        {},
    ),
    (
        "in-bounds",
        looped(32).replace(
            "for %r = %lo to %hi step %step", "forall (%r) = (0) to (%hi) step (16)"
        ),
        {},
    ),
    ("stage-in", looped(48), NVVM),
    ("stage-around", BYTES_AS_ARGUMENTS, {}),
    ("vector-as-matrix", NUMBERED_MATVEC, {}),
    ("drop-mask", masked_up_to(32), {}),
    ("stage-in", masked_up_to(31), {}),
    ("as-transfer", left_factor("%a = vector.load %A[%i, %i] : M, V"), NVVM),
    ("as-transfer", kernel(f"{PRODUCT}vector.store %d, %C[%i, %i] : M, V"), NVVM),
    (
        "by-rows",
        kernel(
            f"{PRODUCT}%s = vector.extract %d[3, 4] : f16 from V\nmemref.store %s, %C[%i, %i] : M"
        ),
        NVVM,
    ),
    (
        "row-epilogue",
        outer(
            "%q = arith.negf %p : T\n%s = arith.select %mask, %p, %q : MASK, T\nvector.transfer_write %s, %C[%c0, %c0] {in_bounds = [true, true]} : T, D"
        ),
        SME,
    ),
    (
        "stage-in",
        left_factor("%m = vector.create_mask %n, %n : MASK\n%a = read %A, %m", "%n: index"),
        NVGPU,
    ),
    ("stage-in", left_factor("%a = read %A, %m", "%m: MASK"), {}),
    (
        "stage-in",
        left_factor(
            f"%a = vector.transfer_read %X[%i, %i], %pad {TURNED} : memref<?x?xf16>, V",
            "%X: memref<?x?xf16>",
        ),
        {},
    ),
    (
        "assume-stride",
        left_factor(
            f"%a = vector.transfer_read %X[%i, %i], %pad {FULL} : memref<?x?xf16>, V",
            "%X: memref<?x?xf16>",
        ),
        {"allow": "assume-stride=16"},
    ),
    (
        "unwrap-mask",
        left_factor(
            "%a = vector.mask %m, %v { vector.transfer_read %A[%i, %i], %pad : M, V } : MASK -> V",
            "%m: MASK, %v: V",
        ),
        {},
    ),
    (
        "subview",
        left_factor(
            "%a = vector.transfer_read %X[%i, %j, %i], %pad {in_bounds = [true, true], permutation_map = affine_map<(i, b, j) -> (i, j)>} : memref<16x3x16xf16>, V",
            "%X: memref<16x3x16xf16>, %j: index",
        ),
        NVVM,
    ),
    (
        "read-slice",
        left_factor(
            f"%x = vector.transfer_read %X[%i, %i], %pad {FULL} : memref<32x16xf16>, vector<32x16xf16>\n%a = vector.extract_strided_slice %x {{offsets = [16], sizes = [16], strides = [1]}} : vector<32x16xf16> to V",
            "%X: memref<32x16xf16>",
        ),
        {},
    ),
    (
        "read-slice",
        left_factor(
            "%x = vector.transfer_read %X[%i, %i, %i], %pad {in_bounds = [true, true, true]} : memref<1x16x16xf16>, vector<1x16x16xf16>\n%a = vector.shape_cast %x : vector<1x16x16xf16> to V",
            "%X: memref<1x16x16xf16>",
        ),
        {},
    ),
    ("constant-to-memory", left_factor(f"%a = arith.constant dense<{IDENTITY}> : V"), NVVM),
    ("stage-around", left_factor("", "%a: V"), NVVM),
    ("stage-around", kernel(f"{PRODUCT}return %d : V", results=" -> V"), {}),
    (
        "stage-around",
        epilogue(
            "%s = vector.transfer_read %A[%i, %i], %pad : M, vector<16xf16>\n%r = vector.multi_reduction <add>, %d, %s [0] : V to vector<16xf16>\n%w = vector.broadcast %r : vector<16xf16> to V\n%e = arith.subf %d, %w : V"
        ),
        {},
    ),
    (
        "fold-broadcast",
        epilogue(
            "%row = vector.transfer_read %A[%i, %i], %pad {in_bounds = [true]} : M, vector<16xf16>\n%x = vector.broadcast %row : vector<16xf16> to V\n%e = arith.addf %d, %x : V"
        ),
        NVVM,
    ),
    (
        "split-epilogue",
        epilogue("%x = math.absf %d : V\n%y = read %C\n%e = arith.addf %x, %y : V"),
        NVVM,
    ),
    (
        "split-epilogue",
        epilogue(
            f"%x = math.absf %d : V\n%y = vector.transfer_read %C[%i, %i], %pad {TURNED} : M, V\n%e = arith.addf %x, %y : V"
        ),
        {},
    ),
    ("split-epilogue", epilogue("%e = arith.mulf %d, %d : V"), NVGPU),
    ("maximum", epilogue("%e = arith.maxnumf %d, %c fastmath<nnan> : V"), {}),
    ("sub-as-add", epilogue("%x = arith.negf %d : V\n%e = arith.subf %c, %x : V"), NVVM),
    ("restage", epilogue("%e = contract<mk,kn,mn> %d, %b, %c"), NVVM),
    ("reread", epilogue("%e = contract<mk,kn,mn> %b, %b, %d"), {}),
    (
        "reread",
        kernel(
            "%s = arith.constant dense<2.0> : V\n%b = read %B\n%d = contract<mk,kn,mn> %s, %b, %s\nwrite %d, %C"
        ),
        {},
    ),
    (
        "sink-write",
        epilogue(
            "%e = scf.if %f -> V {\n  scf.yield %d : V\n} else {\n  scf.yield %c : V\n}", "%f: i1"
        ),
        NVVM,
    ),
    (
        "carry-in-scratch",
        kernel(
            f"{READS}%e = affine.for %k = 0 to 3 iter_args(%acc = %c) -> V {{\n  %d = contract<mk,kn,mn> %a, %b, %acc\n  affine.yield %d : V\n}}\nwrite %e, %C"
        ),
        {},
    ),
    ("stage-out", kernel(f"{PRODUCT}vector.transfer_write %d, %C[%i, %i] {TURNED} : V, M"), NVVM),
    (
        "stage-out",
        kernel(
            f"{PRODUCT}vector.transfer_write %d, %X[%j, %j] : V, memref<?x?xf16>",
            "%X: memref<?x?xf16>, %j: index",
        ),
        {},
    ),
    (
        "swap-product",
        kernel(f"{PRODUCT}vector.transfer_write %d, %C[%i, %i] {TURNED} : V, M"),
        {"allow": "swap-product"},
    ),
    ("swap-operands", kernel(f"{READS}%d = contract<kn,mk,nm> %a, %b, %c\nwrite %d, %C"), {}),
    (
        "transpose-early",
        kernel(f"{READS}write %c, %B\n%d = contract<mk,nk,mn> %a, %b, %c\nwrite %d, %C"),
        {},
    ),
    (
        "unmask-contract",
        kernel(
            f"{READS}%m = vector.create_mask %x, %y, %z : vector<16x16x16xi1>\n%d = vector.mask %m {{ vector.contract {MATMUL} %a, %b, %c : V, V into V }} : vector<16x16x16xi1> -> V\nwrite %d, %C",
            "%x: index, %y: index, %z: index",
        ),
        NVVM,
    ),
    (
        "vector-as-matrix",
        kernel(
            '%a = read %A\n%x = vector.transfer_read %B[%i, %i], %pad {in_bounds = [true]} : M, vector<16xf16>\n%y = vector.contract {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]} %a, %x, %x : V, vector<16xf16> into vector<16xf16>\nvector.transfer_write %y, %C[%i, %i] {in_bounds = [true]} : vector<16xf16>, M'
        ),
        {},
    ),
    ("unroll-batch", batched(3), NVVM),
    ("unroll-batch", batched(1), {}),
    ("unroll-batch", summed_in_one_factor(), {"allow": "unroll-batch"}),
    ("retile", typed("f16", "f32", (32, 48, 16), epilogue="%d2 = arith.addf %d, %c : VC"), NVVM),
    ("retile", typed("f16", "f16", (32, 32, 16), epilogue="%d2 = math.absf %d : VC"), NVVM),
    ("retile", typed("f16", "f16", (16, 16, 32)), {**NVVM, "allow": "retile"}),
    ("retile", typed("si8", "i32", (16, 16, 32)), NVVM),
    ("retile", typed("f16", "f16", transposed_b=True), {**NVVM, **NVGPU}),
    ("pad-tile", typed("f16", "f32", (12, 20, 16), epilogue="%d2 = arith.divf %d, %c : VC"), NVVM),
    ("pad-tile", typed("f16", "f16", (16, 16, 4)), NVVM),
    ("pad-tile", in_a_loop(typed("f16", "f32", (8, 8, 8))), NVVM),
    ("pad-tile", typed("ui8", "i32", (32, 8, 16)), NVVM),
    ("pad-tile", typed("si8", "i32", (4, 20, 40)), NVVM),
    ("pad-tile", typed("f16", "f16", (16, 2, 12), transposed_b=True), {**NVVM, **NVGPU}),
    (
        "drop-repeats",
        repeated(
            f"%d = vector.contract {re.sub('[(](m, k|k, n)[)]', '(m, n, k)', MATMUL)} %x, %y, %c : CUBE, CUBE into V"
        ),
        NVVM,
    ),
    (
        "as-contract",
        repeated(
            "%p = arith.mulf %x, %y : CUBE\n%d = vector.multi_reduction <add>, %p, %c [2] : CUBE to V"
        ),
        {**NVVM, "allow": "as-contract"},
    ),
    (
        "split-epilogue",
        epilogue("%e = vector.fma %d, %c, %c : V"),
        NVVM,
    ),
    (
        "as-contract",
        kernel(
            """%a = read %A
%x = vector.transfer_read %B[%i, %i], %pad {in_bounds = [true]} : M, vector<16xf16>
%rows = vector.broadcast %x : vector<16xf16> to V
%p = arith.mulf %a, %rows : V
%y = vector.multi_reduction <add>, %p, %x [1] : V to vector<16xf16>
vector.transfer_write %y, %C[%i, %i] {in_bounds = [true]} : vector<16xf16>, M"""
        ),
        {"allow": "as-contract"},
    ),
    ("add-ext", typed("i8", "i32"), NVVM),
    ("own-ext", typed("si8", "i32", epilogue="%d2 = arith.addi %d, %a : VC"), {}),
    ("split-bytes", typed("i32", "i32"), {}),
    ("split-bytes", typed("i16", "i16"), {}),
    ("fold-ext", widened(typed("f32", "f32")), NVVM),
    ("widen-bf16", typed("bf16", "f32"), {**NVVM, "allow": "widen-bf16"}),
    (
        "affine-index",
        left_factor(
            "%j = arith.subi %i, %n : index\n%k = arith.muli %j, %n : index\n%a = vector.transfer_read %A[%k, %j], %pad {in_bounds = [true, true]} : M, V",
            "%n: index",
        ),
        NVGPU,
    ),
    (
        "box-scalar",
        epilogue(
            "%s = arith.addf %pad, %pad : f16\n%e = vector.broadcast %s : f16 to V\nwrite %d, %A"
        ),
        NVGPU,
    ),
    (
        "merge-masks",
        outer(
            f"%other = vector.create_mask %n, %m : MASK\n%both = arith.andi %mask, %other : MASK\nvector.transfer_write %p, %C[%c0, %c0], %both {FULL} : T, D"
        ),
        SME,
    ),
    ("bounds-to-mask", outer("vector.transfer_write %p, %C[%m, %n] : T, D"), SME),
    (
        "transpose-in-map",
        outer(
            "%q = vector.outerproduct %x, %y, %p : vector<[8]xf32>, vector<[8]xf32>\n%t = vector.transpose %q, [1, 0] : T to T\nwrite %t",
            ", %y: vector<[8]xf32>",
        ),
        SME,
    ),
    (
        "guard-column",
        outer(
            f"%k = vector.create_mask %m, %c1 : vector<[8]x1xi1>\n%t = vector.transfer_read %C[%c0, %n], %pad, %k {FULL} : D, vector<[8]x1xf32>\n%y = vector.shape_cast %t : vector<[8]x1xf32> to vector<[8]xf32>\n%q = vector.outerproduct %y, %x, %p : vector<[8]xf32>, vector<[8]xf32>\nwrite %q"
        ),
        SME,
    ),
    (
        "row-epilogue",
        outer(
            "%bias = vector.broadcast %x : vector<[8]xf32> to T\n%s = arith.addf %p, %bias : T\n%e = math.absf %s : T\nwrite %e"
        ),
        SME,
    ),
    (
        "row-epilogue",
        outer(
            f"%c = vector.transfer_read %C[%c0, %c0], %pad, %mask {FULL} : D, T\n%acc = arith.mulf %p, %c : T\n%q = {UPDATE}\nwrite %q"
        ),
        SME,
    ),
    (
        "pack",
        outer(
            f"vector.transfer_write %p, %X[%c0, %c0], %mask {FULL} : T, {STRIDED}",
            f", %X: {STRIDED}",
        ),
        {**SME, "backend": "arm-sme"},
    ),
    ("as-outer-product", SPREAD, {**SME, "backend": "arm-sme"}),
    ("chain-products", ONE_BYTE_A_STEP, {**SME, "backend": "arm-sme"}),
    ("make-scalable", outer("write %p", size="6"), {**SME, "allow": "make-scalable"}),
    (
        "hoist",
        outer(
            f"scf.for %k = %c0 to %m step %c1 {{\n%acc = vector.transfer_read %C[%c0, %c0], %pad, %mask {FULL} : D, T\n%q = {UPDATE}\nwrite %q\n}}"
        ),
        {**SME, "allow": "hoist"},
    ),
]


@pytest.mark.parametrize(("name", "text", "options"), CASES, ids=[case[0] for case in CASES])
def test_a_repair_converts_and_keeps_the_meaning(name, text, options):
    target, backend = options.get("target", "mma"), options.get("backend")
    text = in_gpu_func(text, threads=64) if backend == "nvvm" else text
    repaired = irkit.fix(text, **options)
    assert name in [fix.name for fix in repaired.fixes], repaired
    assert (repaired.repaired, repaired.verdict) == (True, "converts"), repaired
    assert repaired.checked in ("equal", *["assumed"] * ("allow" in options)), repaired
    assert irkit.fix(repaired.result, **options).diff == ""
    assert_converts(str(repaired.result), target)
    if backend == "nvvm":
        assert backends.gets_through(str(repaired.result), backend, FLAGS[target])
    if backend == "arm-sme":
        lowered = oracle.output(str(repaired.result), "--test-lower-to-arm-sme")
        assert re.search(r"arm_sme\.intr\.s?mopa", lowered)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [pytest.param(*case, id=case[0]) for case in CASES if "allow" in case[2]],
)
def test_a_repair_that_can_change_results_is_only_offered(name, text, options):
    repaired = irkit.fix(text, **{**options, "allow": ()})
    assert name not in [fix.name for fix in repaired.fixes]
    assert name in [offer.name for offer in repaired.offers if offer.condition]
    assert f"--allow {name}" in repr(repaired)


TO_CONTRACT = "transform.apply_patterns.vector.reduction_to_contract"


@pytest.mark.parametrize("target", ["mma", "nvgpu"])
@pytest.mark.parametrize(
    "arguments",
    [
        ("f16", "f32"),
        ("f16", "f32", ("?", "?", "?")),
        ("i8", "i32", (13, 13, 13), (8, 8, 8)),
        ("f16", "f32", (2, 20, 16, 16), (1, 16, 16, 16), TO_CONTRACT),
    ],
    ids=["ragged", "dynamic", "small-tiles", "batch"],
)
def test_what_the_vectoriser_makes_of_a_matmul_reaches_ptx(arguments, target):
    repaired = irkit.fix(in_gpu_func(vectorised(*arguments)), target, "nvvm")
    assert (repaired.repaired, repaired.checked) == (True, "equal"), repaired
    assert_converts(str(repaired.result), target)
    assert backends.gets_through(str(repaired.result), "nvvm", FLAGS[target])


def test_a_sum_over_a_batch_reaches_ptx_through_a_write_in_a_mask():
    text = re.sub(
        r"vector.transfer_write .*",
        r"%m = vector.create_mask %i, %i : vector<16x16xi1>\n  vector.mask %m { \g<0> } : vector<16x16xi1>",
        summed_in_one_factor(),
    )
    repaired = irkit.fix(in_gpu_func(text), backend="nvvm", allow="unroll-batch")
    assert (repaired.repaired, repaired.checked) == (True, "equal"), repaired
    assert backends.gets_through(str(repaired.result), "nvvm")


def test_every_repair_has_a_case():
    assert {case[0] for case in CASES} == set(all_repairs())


def test_the_manual_lists_each_repair_as_it_is_declared():
    manual = (ROOT / "docs" / "fix.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| `([a-z0-9-]+)` \| (?:mma|nvgpu|sme).*", manual)
    assert sorted(rows) == sorted(all_repairs())
    for name, repair in all_repairs().items():
        targets = [t.name for t in TARGETS.values() if name in [r.name for r in t.repairs()]]
        cells = (", ".join(targets), repair.rule().summary, repair.needs, repair.consent)
        assert f"| `{name}` | {' | '.join(cells)} |" in manual
