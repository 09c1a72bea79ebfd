"""`irkit.run` on what surrounds the matrix ops: numbers, memory, control flow, threads, limits."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import irkit
from irkit import IrkitError, examples
from irkit.diagnostics import limits
from irkit.execute.watch import MOST_SNAPSHOTS, record_values

FAT = "#amdgpu.address_space<fat_raw_buffer>"


def function(arguments, body, results="", top=""):
    """The body starts on line 2, and has the index constants %c0 to %c4."""
    constants = " ".join(f"%c{n} = arith.constant {n} : index" for n in range(5))
    head = f"func.func @f({arguments}){results and f' -> ({results})'} {{"
    return f"{head}\n{constants.replace(' %c', chr(10) + '%c')}\n{body}\n{'' if results else 'return'}\n}}\n{top}"  # fmt: skip


def result_of(op, arguments, result, *values):
    return irkit.run(function(arguments, f"%r = {op}\nreturn %r : {result}", result), "f", *values)


@pytest.mark.parametrize(
    ("op", "type", "a", "b", "expected"),
    [
        ("arith.addi", "i8", 100, 100, -56),
        ("arith.muli", "i4", 3, 5, -1),
        ("arith.addi", "i1", True, True, False),
        ("arith.muli", "i128", 2**100, 2**27, -(2**127)),
        ("arith.divui", "i64", -2, 2, 2**63 - 1),
        ("arith.maxsi", "i1", True, False, False),
        ("arith.addf", "f16", 2048, 1, 2048),
        ("arith.addf", "bf16", 256, 3, 260),
        ("arith.addf", "tf32", 2048, 3, 2052),
        ("arith.addf", "f8E4M3FN", 16, 1, 16),
        ("arith.mulf", "f16", 300, 300, np.inf),
        ("arith.maxnumf", "f32", np.nan, 1, 1),
        ("arith.maximumf", "f32", np.nan, 1, np.nan),
        ("math.ipowi", "i32", -3, 3, -27),
    ],
)
def test_integers_wrap_and_floats_round_in_their_own_type(op, type, a, b, expected):
    got = result_of(f"{op} %a, %b : {type}", f"%a: {type}, %b: {type}", type, a, b)
    assert got == expected or (np.isnan(expected) and np.isnan(got))


def test_results_have_the_dtype_of_their_type_and_truncf_obeys_its_mode():
    def narrowed(mode):
        op = f"arith.truncf %a {mode} : vector<3xf32> to vector<3xbf16>"
        return result_of(op, "%a: vector<3xf32>", "vector<3xbf16>", [257, -257, 259])

    assert narrowed("").dtype == ml_dtypes.bfloat16
    assert narrowed("").tolist() == [256, -256, 260]
    assert narrowed("upward").tolist() == [258, -256, 260]
    assert narrowed("toward_zero").tolist() == [256, -256, 258]


@pytest.mark.parametrize(
    ("op", "shape", "expected"),
    [
        ("vector.multi_reduction <maxsi>, %a, %z [0] : vector<3x4xi32> to vector<4xi32>", "4", lambda a: a.max(0)),
        ("vector.multi_reduction <add>, %a, %z [0] : vector<3x4xi32> to vector<4xi32>", "4", lambda a: a.sum(0)),
        ("vector.extract %a[%c2] : vector<4xi32> from vector<3x4xi32>", "4", lambda a: a[2]),
        ("vector.insert %z, %a[%c1] : vector<4xi32> into vector<3x4xi32>", "3x4", lambda a: a * [[1], [0], [1]]),
    ],
)  # fmt: skip
def test_vector_ops_that_mlir_runner_does_not_lower(op, shape, expected):
    a = np.arange(12).reshape(3, 4) * 7 % 11
    got = result_of(
        op, "%a: vector<3x4xi32>, %z: vector<4xi32>", f"vector<{shape}xi32>", a, [0] * 4
    )
    assert_array_equal(got, expected(a))


def test_scans_and_batched_contractions():
    body = """%s, %t = vector.scan <add>, %a, %z {inclusive = true, reduction_dim = 2} : vector<2x3x5xi32>, vector<2x3xi32>
    %r = vector.contract {indexing_maps = [affine_map<(k, b, m) -> (b, m, k)>, affine_map<(k, b, m) -> (k, b)>, affine_map<(k, b, m) -> (b, m)>], iterator_types = ["reduction", "parallel", "parallel"]} %s, %b, %t : vector<2x3x5xi32>, vector<5x2xi32> into vector<2x3xi32>
    return %r : vector<2x3xi32>"""
    text = function("%a: vector<2x3x5xi32>, %b: vector<5x2xi32>, %z: vector<2x3xi32>", body, "vector<2x3xi32>")  # fmt: skip
    a, b = np.arange(30).reshape(2, 3, 5) % 7, np.arange(10).reshape(5, 2)
    expected = np.einsum("bmk,kb->bm", a.cumsum(2), b) + a.sum(2)
    assert_array_equal(irkit.run(text, "f", a, b, np.zeros((2, 3), int)), expected)


@pytest.mark.parametrize(
    ("op", "type", "expected"),
    [
        ("subview %A[1, 1] [2, 2] [2, 3] : M to", "2x2xi32, strided<[12, 3], offset: 7>", lambda a: a[1::2, 1::3]),
        ("subview %A[0, 2] [4, 1] [1, 1] : M to", "4xi32, strided<[6], offset: 2>", lambda a: a[:, 2]),
        ("transpose %A (i, j) -> (j, i) : M to", "6x4xi32, strided<[1, 6]>", lambda a: a.T),
        ("collapse_shape %A [[0, 1]] : M into", "24xi32", lambda a: a.ravel()),
        ("expand_shape %A [[0], [1, 2]] output_shape [4, 2, 3] : M into", "4x2x3xi32", lambda a: a.reshape(4, 2, 3)),
        ("reinterpret_cast %A to offset: [3], sizes: [4], strides: [5] : M to", "4xi32, strided<[5], offset: 3>", lambda a: a.ravel()[3:19:5]),
    ],
)  # fmt: skip
def test_views_are_numpys(op, type, expected):
    a, op = np.arange(24, dtype="i4").reshape(4, 6), op.replace(": M", ": memref<4x6xi32>")
    got = result_of(f"memref.{op} memref<{type}>", "%A: memref<4x6xi32>", f"memref<{type}>", a)
    assert_array_equal(got, expected(a))


def test_a_view_of_bytes_shares_them():
    body = """%v = memref.view %B[%c4][] : memref<12xi8> to memref<2xf32>
    memref.store %x, %v[%c1] : memref<2xf32>"""
    raw = np.zeros(12, "i1")
    irkit.run(function("%B: memref<12xi8>, %x: f32", body), "f", raw, -1.5)
    assert raw.view("f4").tolist() == [0, 0, -1.5]


def test_arguments_that_overlap_see_each_others_writes():
    body = """scf.for %i = %c0 to %c4 step %c1 {
      %x = memref.load %A[%i] : memref<4xf32>
      memref.store %x, %B[%i] : memref<4xf32>
    }"""
    data = np.arange(1, 7, dtype="f4")
    irkit.run(function("%A: memref<4xf32>, %B: memref<4xf32>", body), "f", data[:4], data[1:5])
    assert data.tolist() == [1, 1, 1, 1, 1, 6]


@pytest.mark.parametrize("index", [[-1, 0], [0, 3], [2, 0]])
def test_an_access_out_of_bounds_names_its_op_and_index(index):
    with pytest.raises(IrkitError, match="out of bounds of %A, which is 2x3") as raised:
        arguments = "%A: memref<2x3xf32>, %i: index, %j: index"
        result_of("memref.load %A[%i, %j] : memref<2x3xf32>", arguments, "f32", np.ones((2, 3), "f4"), *index)  # fmt: skip
    assert str(index) in raised.value.message and "memref.load" in str(raised.value)


def test_a_fat_buffer_gives_zeros_past_its_end():
    body = f"""%b = amdgpu.fat_raw_buffer_cast %A : memref<6xf32> to memref<6xf32, {FAT}>
    %r = vector.load %b[%c4] : memref<6xf32, {FAT}>, vector<4xf32>
    vector.store %r, %b[%c3] : memref<6xf32, {FAT}>, vector<4xf32>
    return %r : vector<4xf32>"""
    data = np.arange(8, dtype="f4")
    assert irkit.run(function("%A: memref<6xf32>", body, "vector<4xf32>"), "f", data[:6]).tolist() == [4, 5, 0, 0]  # fmt: skip
    assert data.tolist() == [0, 1, 2, 4, 5, 0, 6, 7]


def test_tensors_are_values():
    body = """%n = tensor.dim %T, %c0 : tensor<?xf32>
    %e = tensor.empty(%n) : tensor<?xf32>
    %s = tensor.extract_slice %T[%c1] [2] [2] : tensor<?xf32> to tensor<2xf32>
    %p = tensor.extract %T[%c4] : tensor<?xf32>
    %v = vector.transfer_read %s[%c0], %p : tensor<2xf32>, vector<3xf32>
    %w = vector.transfer_write %v, %T[%c0] : vector<3xf32>, tensor<?xf32>
    %u = tensor.insert_slice %s into %e[3] [2] [1] : tensor<2xf32> into tensor<?xf32>
    return %w, %T, %u : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>"""
    text = function("%T: tensor<?xf32>", body, "tensor<?xf32>, tensor<?xf32>, tensor<?xf32>")
    expected = [[1, 3, 4, 3, 4], [0, 1, 2, 3, 4], [np.nan, np.nan, np.nan, 1, 3]]
    assert_array_equal(irkit.run(text, "f", np.arange(5.0)), expected)


def test_affine_loops_globals_calls_and_branches():
    top = """memref.global constant @g : memref<4xindex> = dense<[5, 6, 7, 8]>
    func.func @double(%x: index, %c: i1) -> index {
      cf.cond_br %c, ^yes, ^end(%x : index)
    ^yes:
      %y = index.add %x, %x
      cf.br ^end(%y : index)
    ^end(%r: index):
      return %r : index
    }"""
    body = """%g = memref.get_global @g : memref<4xindex>
    affine.for %i = 0 to min affine_map<()[n] -> (n, 4)>()[%n] {
      affine.if affine_set<(i) : (i - 1 >= 0, i mod 2 == 1)>(%i) {
        %x = affine.load %g[3 - %i] : memref<4xindex>
        %c = index.cmp sgt(%i, %c2)
        %y = func.call @double(%x, %c) : (index, i1) -> index
        %r:2 = affine.delinearize_index %y into (4) : index, index
        %z = affine.linearize_index [%r#0, %r#1] by (100) : index
        affine.store %z, %A[%i] : memref<4xindex>
      }
    }"""
    out = np.zeros(4, int)
    irkit.run(function("%A: memref<4xindex>, %n: index", body, top=top), "f", out, 9)
    assert out.tolist() == [0, 103, 0, 202]


def test_each_thread_takes_its_own_way_and_has_its_own_alloca():
    body = """%t = gpu.thread_id x
    %own = memref.alloca() : memref<index>
    memref.store %c0, %own[] : memref<index>
    %r = arith.remui %t, %c3 : index
    scf.for %i = %c0 to %r step %c1 {
      %x = memref.load %own[] : memref<index>
      %y = arith.addi %x, %t : index
      memref.store %y, %own[] : memref<index>
    }
    %halvings:2 = scf.while (%n = %t, %k = %c0) : (index, index) -> (index, index) {
      %more = arith.cmpi sgt, %n, %c0 : index
      scf.condition(%more) %n, %k : index, index
    } do {
    ^bb0(%n: index, %k: index):
      %h = arith.divui %n, %c2 : index
      %l = arith.addi %k, %c1 : index
      scf.yield %h, %l : index, index
    }
    %q = scf.index_switch %r -> index case 0 { scf.yield %c4 : index } default {
      %d = arith.divui %t, %r : index
      scf.yield %d : index
    }
    %sum = memref.load %own[] : memref<index>
    return %sum, %halvings#1, %q : index, index, index"""
    got = irkit.run(function("", body, "index, index, index"), "f", warps=2)
    expected = [(t * (t % 3), t.bit_length(), t // (t % 3) if t % 3 else 4) for t in range(64)]
    assert_array_equal(np.transpose(got), expected)


REVERSE = """gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %n, %sy = %c1, %sz = %c1) workgroup(%s: memref<40xf32, 3>) {
  %v = memref.load %A[%bx, %x] : memref<2x40xf32>
  memref.store %v, %s[%x] : memref<40xf32, 3>
  gpu.barrier
  %j = affine.apply affine_map<(x) -> (39 - x)>(%x)
  %w = memref.load %s[%j] : memref<40xf32, 3>
  memref.store %w, %A[%bx, %x] : memref<2x40xf32>
  gpu.terminator
}"""


def test_a_launch_runs_every_block_and_a_missing_barrier_is_a_race():
    text, data = function("%A: memref<2x40xf32>, %n: index", REVERSE), np.arange(80, dtype="f4").reshape(2, 40)  # fmt: skip
    expected = data[:, ::-1].copy()
    irkit.run(text, "f", data, 40)
    assert_array_equal(data, expected)
    with pytest.raises(IrkitError, match=r"warp 1 reads %s\[7\], which lane 7 of warp 0 wrote on line 9"):  # fmt: skip
        irkit.run(text.replace("gpu.barrier", ""), "f", data, 40)
    some = "%few = arith.cmpi ult, %x, %c4 : index\nscf.if %few { gpu.barrier }"
    with pytest.raises(IrkitError, match="only 4 of the block's 40 threads"):
        irkit.run(text.replace("gpu.barrier", some), "f", data, 40)


def test_a_shuffle_reads_another_lane():
    body = """%t = gpu.thread_id x
    %v = arith.index_cast %t : index to i32
    %r, %valid = gpu.shuffle xor %v, %mask, %width : i32
    return %r : i32"""
    got = irkit.run(function("%mask: i32, %width: i32", body, "i32"), "f", 5, 32, warps=2)
    assert_array_equal(got, np.arange(64) ^ 5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = arith.divsi %c1, %c0 : index", "divided by zero"),
        ("%p = ub.poison : index\n%r = memref.load %A[%p] : memref<4xindex>", "index is poison"),
        ("memref.dealloc %A : memref<4xindex>\n%r = memref.load %A[%c0] : memref<4xindex>", "after it was freed"),
        ("scf.for %i = %c0 to %c4 step %c0 {}", "step of this loop is not positive"),
        ('"other.op"() : () -> ()', "cannot run `other.op`"),
        ("nvvm.bar.warp.sync %c0 : index", "cannot run `nvvm.bar.warp.sync` in this form"),
        ("%r = memref.alloc() : memref<100000x100000xf32>", "execution budget of 1,024 MiB"),
        ("%r = vector.broadcast %c0 : index to vector<100000x100000xindex>", "execution budget of 1,024 MiB"),
        ("func.call @f(%A) : (memref<4xindex>) -> ()", "execution budget"),
        ("cf.br ^again\n^again:\ncf.br ^again\n^never:", "execution budget of 5,000 steps"),
        ("%n = arith.constant 1000000000000 : index\nscf.for %i = %c0 to %n step %c1 { memref.store %i, %A[%c0] : memref<4xindex> }", "5,000 steps"),
        ("%t = arith.constant true\nscf.while : () -> () { scf.condition(%t) } do { scf.yield }", "never ends"),
    ],
)  # fmt: skip
def test_what_stops_a_run_has_a_message_and_a_place(body, message, monkeypatch):
    monkeypatch.setattr(limits, "EXECUTION_STEPS", 5000)
    with pytest.raises(IrkitError, match=message) as raised:
        irkit.run(function("%A: memref<4xindex>", body), "f", np.zeros(4, int))
    assert raised.value.line


@pytest.mark.parametrize(
    ("name", "arguments", "options", "message"),
    [
        ("g", [], {}, "no function @g"),
        ("f", [], {}, "takes 2 arguments"),
        ("f", [[0.0, 1.0], 1], {}, "its argument is a list"),
        ("f", [np.zeros(2), 1], {}, "holds float64"),
        ("f", [np.zeros(3, "f4"), 1], {}, r"has the shape \(3,\)"),
        ("f", [np.zeros(2, "f4"), 1.5], {}, "its argument is 1.5"),
        ("f", [np.zeros(2, "f4"), None], {}, "its argument is None"),
        ("f", [np.zeros(2, "f4"), 1], {"vscale": 0}, "vscale is a whole number from 1 to 16"),
        ("f", [np.zeros(2, "f4"), 1], {"warps": 33}, "warps is a whole number from 1 to 32"),
    ],
)
def test_bad_arguments_are_refused(name, arguments, options, message):
    with pytest.raises(IrkitError, match=message):
        irkit.run(function("%A: memref<2xf32>, %i: index", ""), name, *arguments, **options)


def test_a_recording_holds_each_value_per_lane_on_the_same_inputs():
    before = examples.load("nvgpu_f16")
    old = {value.name: value for value in record_values(before).values}
    new = record_values(irkit.lower(before, "nvgpu").result, before).values
    whole, (shares,) = old["%5"], [value for value in new if value.place.op == "nvgpu.mma.sync"]
    assert (whole.times, len(whole.snapshots)) == (4 * 8 * 4, MOST_SNAPSHOTS)
    assert shares.snapshots[0].shape == (1, 32, 2, 2)
    # Lane 6 holds columns 4 and 5 of rows 1 and 9.
    assert_array_equal(shares.snapshots[0][0, 6], whole.snapshots[0][0, 0, 1::8, 4:6])


def test_a_recording_leaves_given_arrays_alone_and_keeps_what_came_before_a_fault():
    body = """%v = vector.load %A[%c0] : memref<4xf32>, vector<2xf32>
    vector.store %v, %A[%c2] : memref<4xf32>, vector<2xf32>
    vector.store %v, %A[%c3] : memref<4xf32>, vector<2xf32>"""
    data = np.arange(4, dtype="f4")
    recording = record_values(irkit.parse(function("%A: memref<4xf32>", body)), arguments=[data])
    assert recording.values[0].snapshots[0].ravel().tolist() == [0, 1]
    assert "out of bounds" in recording.fault.message and data.tolist() == [0, 1, 2, 3]
