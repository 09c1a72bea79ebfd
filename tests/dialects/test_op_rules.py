"""The ops that rewrites create: their custom forms, and their checks against mlir-opt's."""

import pytest

import irkit
from irkit.ir import effects
from irkit.ir.registry import Effect, definition_of
from tests.support import oracle
from tests.support.printing import printed_afresh

HEAD = """func.func @f(%i: index, %b: i1, %x: f32, %v: vector<4xf32>, %m: vector<4xi1>,
    %s: vector<[4]xf32>, %t: vector<[4]x[4]xf32>, %tm: vector<[4]x[4]xi1>, %w: vector<2x4xf32>,
    %one: vector<1xf32>, %A: memref<8x16xf32>, %row: memref<16xf32>, %cell: memref<f32>,
    %apart: memref<8xf32, strided<[2]>>, %unknown: memref<8xf32, strided<[?]>>,
    %tiled: memref<8xf32, affine_map<(d0) -> (d0 mod 4)>>, %packed: memref<8xvector<4xf32>>) {
"""
FORMS = """
  %0:2 = scf.if %b -> (f32, index) { scf.yield %x, %i : f32, index } else { scf.yield %x, %i : f32, index } {tag}
  scf.if %b { vector.store %v, %row[%i] {alignment = 16} : memref<16xf32>, vector<4xf32> }
  scf.if %b { } else { }
  %1 = scf.while (%p = %x, %q = %i) : (f32, index) -> f32 { scf.condition(%b) {tag} %p : f32 } do {
  ^bb0(%r: f32):
    scf.yield %r, %i : f32, index
  } attributes {tag}
  scf.while : () -> () { scf.condition(%b) } do { scf.yield }
  %2 = scf.index_switch %i {tag} -> f32 case 3 { scf.yield %x : f32 } case -1 { scf.yield %x : f32 } default { scf.yield %x : f32 }
  %3:2 = func.call @declared(%x, %i) {tag} : (f32, index) -> (f32, index)
  %4 = affine.apply affine_map<(d0)[s0] -> (d0 * -2 + s0 mod 4)>(%i)[%i]
  %5 = affine.max affine_map<()[s0] -> (s0, 4)>()[%i] {tag}
  %6 = vector.outerproduct %s, %s : vector<[4]xf32>, vector<[4]xf32>
  %7 = vector.mask %tm { vector.outerproduct %s, %s, %t {kind = #vector.kind<mul>} : vector<[4]xf32>, vector<[4]xf32> } : vector<[4]x[4]xi1> -> vector<[4]x[4]xf32>
  %8 = vector.create_mask %i, %i : vector<[4]x[4]xi1>
  %9 = vector.constant_mask [2] : vector<4xi1>
  %10 = vector.vscale
  %11 = vector.scalable.extract %s[4] : vector<4xf32> from vector<[4]xf32>
  %12 = vector.scalable.insert %v, %s[0] : vector<4xf32> into vector<[4]xf32>
  %13 = vector.maskedload %row[%i], %m, %v {tag} : memref<16xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  %14 = arith.select %m, %v, %13 : vector<4xi1>, vector<4xf32>
  %15 = arith.select %b, %v, %13 : vector<4xf32>
  %16 = arith.cmpi ult, %i, %4 : index
  %17 = gpu.lane_id
  %18 = gpu.lane_id upper_bound 32
  %19 = gpu.subgroup_id : index
  %20 = memref.subview %A[%i, 0] [4, %i] [1, 1] : memref<8x16xf32> to memref<4x?xf32, strided<[16, 1], offset: ?>>
  %21 = memref.transpose %A (i, j) -> (j, i) : memref<8x16xf32> to memref<16x8xf32, strided<[1, 16]>>
  %22:4 = memref.extract_strided_metadata %unknown : memref<8xf32, strided<[?]>> -> memref<f32>, index, index, index
  %23 = vector.insert_strided_slice %v, %w {offsets = [1, 0], strides = [1]} : vector<4xf32> into vector<2x4xf32>
  %24 = memref.reinterpret_cast %A to offset: [0], sizes: [%i], strides: [1] : memref<8x16xf32> to memref<?xf32>
  return
}
func.func private @declared(f32 {a.b}, index) -> (f32, index {a.c = 1 : i32}) attributes {tag}
func.func nested @"a name"(%x: f32 {a.b}) -> (f32 {a.c}) { return %x : f32 }
func.func private @higher() -> ((f32) -> f32)
"""


def test_they_print_in_custom_form_from_the_ir_alone():
    generic = oracle.generic(HEAD + FORMS)
    for text in (HEAD + FORMS, generic):
        printed = printed_afresh(irkit.parse(text))
        assert printed.replace('"builtin.module"', "").count('"') == len('""')  # @"a name"
        assert oracle.generic(printed) == generic


OPS = """
vector.load %apart[%i] : memref<8xf32, strided<[2]>>, vector<4xf32>
vector.load %apart[%i] : memref<8xf32, strided<[2]>>, vector<1xf32>
vector.load %apart[%i] : memref<8xf32, strided<[2]>>, vector<[1]xf32>
vector.load %unknown[%i] : memref<8xf32, strided<[?]>>, vector<4xf32>
vector.load %tiled[%i] : memref<8xf32, affine_map<(d0) -> (d0 mod 4)>>, vector<4xf32>
vector.load %row[%i] : memref<16xf32>, vector<2x4xf32>
vector.load %cell[] : memref<f32>, vector<1xf32>
vector.load %cell[] : memref<f32>, vector<f32>
vector.load %packed[%i] : memref<8xvector<4xf32>>, vector<4xf32>
vector.load %packed[%i] : memref<8xvector<4xf32>>, vector<2xf32>
vector.store %v, %apart[%i] : memref<8xf32, strided<[2]>>, vector<4xf32>
vector.store %one, %apart[%i] : memref<8xf32, strided<[2]>>, vector<1xf32>
vector.store %w, %row[%i] : memref<16xf32>, vector<2x4xf32>
vector.maskedload %apart[%i], %m, %v : memref<8xf32, strided<[2]>>, vector<4xi1>, vector<4xf32> into vector<4xf32>
vector.maskedload %cell[], %m, %v : memref<f32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
vector.maskedload %row[%i], %m, %one : memref<16xf32>, vector<4xi1>, vector<1xf32> into vector<1xf32>
vector.maskedload %row[%i], %m, %s : memref<16xf32>, vector<4xi1>, vector<[4]xf32> into vector<[4]xf32>
vector.maskedload %packed[%i], %m, %v : memref<8xvector<4xf32>>, vector<4xi1>, vector<4xf32> into vector<4xf32>
vector.maskedstore %A[%i, %i], %m, %w : memref<8x16xf32>, vector<4xi1>, vector<2x4xf32>
vector.outerproduct %v, %s : vector<4xf32>, vector<[4]xf32>
vector.outerproduct %s, %v : vector<[4]xf32>, vector<4xf32>
vector.outerproduct %s, %x : vector<[4]xf32>, f32
vector.outerproduct %s, %i : vector<[4]xf32>, index
vector.outerproduct %w, %v : vector<2x4xf32>, vector<4xf32>
vector.outerproduct %s, %s, %t {kind = #vector.kind<xor>} : vector<[4]xf32>, vector<[4]xf32>
vector.outerproduct %s, %s, %t {kind = #vector.kind<maxnumf>} : vector<[4]xf32>, vector<[4]xf32>
vector.mask %m { vector.outerproduct %s, %s : vector<[4]xf32>, vector<[4]xf32> } : vector<4xi1> -> vector<[4]x[4]xf32>
vector.mask %tm, %t { vector.outerproduct %s, %s : vector<[4]xf32>, vector<[4]xf32> } : vector<[4]x[4]xi1> -> vector<[4]x[4]xf32>
vector.mask %m, %v { vector.transfer_read %row[%i], %x : memref<16xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
vector.create_mask %i : vector<4x4xi1>
vector.constant_mask [2] : vector<[4]xi1>
vector.constant_mask [2, 0] : vector<4x4xi1>
vector.constant_mask [2, 4] : vector<4x[4]xi1>
vector.shape_cast %s : vector<[4]xf32> to vector<4xf32>
vector.shape_cast %s : vector<[4]xf32> to vector<1x[4]xf32>
vector.scalable.extract %s[2] : vector<4xf32> from vector<[4]xf32>
vector.scalable.extract %v[0] : vector<4xf32> from vector<4xf32>
vector.scalable.extract %s[0] : vector<4xf16> from vector<[4]xf32>
vector.scalable.insert %w, %s[0] : vector<2x4xf32> into vector<[4]xf32>
vector.extract %v[0] : vector<f32> from vector<4xf32>
vector.extract %v[0] : vector<1xf32> from vector<4xf32>
vector.extract %v[-1] : f32 from vector<4xf32>
vector.extract %v[-2] : f32 from vector<4xf32>
vector.insert %v, %w[2] : vector<4xf32> into vector<2x4xf32>
vector.extract_strided_slice %s {offsets = [0], sizes = [2], strides = [1]} : vector<[4]xf32> to vector<[2]xf32>
vector.extract_strided_slice %v {offsets = [0], sizes = [2], strides = [2]} : vector<4xf32> to vector<2xf32>
memref.transpose %A (i, j) -> (j, i) : memref<8x16xf32> to memref<16x8xf32>
memref.transpose %A (i, j) -> (i, j) : memref<8x16xf32> to memref<8x16xf32>
memref.transpose %tiled (i) -> (i) : memref<8xf32, affine_map<(d0) -> (d0 mod 4)>> to memref<8xf32>
memref.extract_strided_metadata %row : memref<16xf32> -> memref<f32>, index, index
memref.extract_strided_metadata %cell : memref<f32> -> memref<f32>, index
memref.extract_strided_metadata %tiled : memref<8xf32, affine_map<(d0) -> (d0 mod 4)>> -> memref<f32>, index, index, index
scf.index_switch %i case 1 { scf.yield } case 1 { scf.yield } default { scf.yield }
"""


@pytest.mark.parametrize("op", OPS.strip().splitlines())
def test_irkit_accepts_an_op_exactly_when_mlir_opt_does(op):
    text = f"{HEAD}  {op}\n  return\n}}\n"
    judged = oracle.run(text)
    if judged.returncode:
        with pytest.raises(irkit.IrkitError):
            irkit.parse(text)
    else:
        assert str(irkit.parse(text)) == text


def test_no_typed_op_is_kept_that_llvm_defines_as_erasable():
    definitions = filter(None, map(definition_of, effects._erasable()))
    assert [
        each.name for each in definitions if each.effect in (Effect.WRITE, Effect.UNKNOWN)
    ] == []
