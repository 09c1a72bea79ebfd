"""linalg ops read, print and mean what they do in mlir-opt."""

import pytest

import irkit
from irkit.dialects.linalg import Structured
from irkit.dialects.linalg.named import ELEMENTWISE, NESTS, arity_of
from irkit.ir.effects import is_dead
from tests.support import oracle
from tests.support.printing import printed_afresh

HEAD = """
#a = affine_map<(m, n, k) -> (k, m)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#id = affine_map<(i, j) -> (i, j)>
#trait = {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
!T = tensor<4x4xf32>
!M = memref<4x4xf32>
func.func @f(%A: !T, %m: !M, %v: tensor<4xf32>, %s: f32, %i: index, %I: tensor<4x4xi8>, %J: tensor<4x4xi32>, %B: tensor<2x3x4xf32>, %C: tensor<3x4x2xf32>) {
"""
FORMS = """
 %0 = linalg.matmul indexing_maps = [#a, #b, #c] {foo} ins(%A, %A : !T, !T) outs(%A : !T) -> !T
 %1 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%I, %I : tensor<4x4xi8>, tensor<4x4xi8>) outs(%J : tensor<4x4xi32>) -> tensor<4x4xi32>
 %2 = linalg.contract
     indexing_maps = [#a, #b, affine_map<(m, n, k) -> (n, m)>]
     ins(%A, %A : !T, !T)
     outs(%A : !T) -> !T
 %3 = linalg.fill {a.b} ins(%s : f32) outs(%A : !T) -> !T
 %4 = linalg.transpose ins(%B : tensor<2x3x4xf32>) outs(%C : tensor<3x4x2xf32>) permutation = [1, 2, 0] {foo}
 %5 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%A : !T) dimensions = [0]
 %6 = linalg.reduce { arith.subf {fastmath = #arith.fastmath<fast>} } ins(%A : !T) outs(%v : tensor<4xf32>) dimensions = [0]
 %7 = linalg.reduce ins(%A : !T) outs(%v : tensor<4xf32>) dimensions = [1] {foo}
   (%x: f32, %y: f32) {
     %z = arith.addf %x, %y : f32
     linalg.yield %z : f32
   }
 %8 = linalg.map { math.exp } ins(%A : !T) outs(%A : !T)
 %9 = linalg.map ins(%A : !T) outs(%A : !T) (%x: f32, %o: f32) { linalg.yield %x : f32 }
 %10 = linalg.elementwise kind=#linalg.elementwise_kind<max_signed> indexing_maps = [affine_map<(i, j) -> (j)>, #id, #id] ins(%v, %A : tensor<4xf32>, !T) outs(%A : !T) -> !T
 %11:2 = linalg.generic {
     doc = "x", indexing_maps = [#id, #id],
     iterator_types = ["parallel", "parallel"]
   } outs(%A, %A : !T, !T) attrs = {foo} {
 ^bb0(%x: f32, %y: f32):
   %k = linalg.index 1 : index
   linalg.yield %y, %x : f32, f32
 } -> (!T, !T)
 linalg.generic #trait ins(%m : !M) outs(%m : !M) { ^bb0(%x: f32, %y: f32): linalg.yield %x : f32 }
 linalg.copy ins(%m : !M) outs(%m : !M)
 linalg.transpose ins(%m : !M) outs(%m : !M) permutation = [1, 0]
 %12 = tensor.pad %A nofold low[0, %i] high[1, 1] {
 ^bb0(%x: index, %y: index):
   tensor.yield %s : f32
 } {foo} : !T to tensor<5x?xf32>
 %13 = scf.forall (%x) in (4) shared_outs(%o = %A) -> !T {
   scf.forall.in_parallel {
     tensor.parallel_insert_slice %v into %o[%x, 0] [1, 4] [1, 1] : tensor<4xf32> into !T
   }
 }
 %14 = tensor.splat %s[%i] : tensor<?xf32>
 %15 = tensor.from_elements %s, %s : tensor<2xf32>
 %16 = tensor.generate %i {
 ^bb0(%x: index):
   tensor.yield %s : f32
 } : tensor<?xf32>
"""
TEXT = f"{HEAD}{FORMS}  return\n}}\n"
BEFORE_22 = ("_transpose_a", "_transpose_b")


def every_named_op(source, result):
    """One function for each op, on dynamic sizes."""
    ranks = {n: [len(a.split()) for a in nest.accesses.split(",")] for n, nest in NESTS.items()}
    if source == result == "f32":
        ranks |= {name: [2] * (arity_of(name) + 1) for name in ELEMENTWISE if "_" not in name}
    for name, (*inputs, output) in ranks.items():
        if name.endswith(BEFORE_22) or (name.endswith("_unsigned") and source[0] == "f"):
            continue
        types = [f"memref<{'?x' * rank}{source}>" if rank else "i32" for rank in inputs]
        types[0] = "memref<?x?xi1>" if name == "select" else types[0]
        out = f"memref<{'?x' * output}{result}>"
        windows = sum(len(i) == 2 for i in NESTS[name].accesses.replace(",", " ").split()) if name in NESTS else 0  # fmt: skip
        steps = ""
        if windows and len(name) > len("conv_2d"):
            strides, dilations = [2, 3, 4][:windows], [5, 6, 7][:windows]
            steps = f"{{\nstrides = dense<{strides}> : tensor<{windows}xi64>, dilations = dense<{dilations}> : tensor<{windows}xi64>}}"
        names = [f"%a{n}" for n in range(len(types))]
        yield f"""func.func @{name}({", ".join(map(": ".join, zip(names, types, strict=True)))}, %o: {out}) {{
          linalg.{name} {steps} ins({", ".join(names)} : {", ".join(types)}) outs(%o : {out})
          return }}"""


def meanings(text):
    def spelled(value, body):
        if not value.op:
            return body.arguments.index(value)
        return value.op.name, value.type, [spelled(each, body) for each in value.op.operands]

    for view in filter(None, map(Structured.of, irkit.parse(text).root.walk())):
        body = view.body
        yields = [spelled(value, body) for value in body.terminator.operands]
        yield view.op.parent.symbol, len(view.inputs), [m.body for m in view.maps], view.iterators, yields  # fmt: skip


@pytest.mark.parametrize("types", ["f32 f32", "f16 f32", "i8 i32"])
def test_a_named_op_has_the_maps_and_the_body_that_mlir_opt_gives_it(types):
    text = "\n".join(every_named_op(*types.split()))
    ours = list(meanings(text))
    assert len(ours) > 40
    assert ours == list(meanings(oracle.generic(text)))
    theirs = meanings(oracle.output(text, "--linalg-generalize-named-ops"))
    assert [each[:4] for each in ours] == [each[:4] for each in theirs]


def test_every_form_is_typed_and_prints_back():
    generic = oracle.generic(TEXT)
    for text in (TEXT, oracle.output(TEXT), generic):
        module = irkit.parse(text)
        assert str(module) == text
        assert all(op.definition for op in module.root.walk())
        assert list(meanings(text))[:7] == list(meanings(generic))[:7]
        assert oracle.generic(printed_afresh(module)) == generic


def test_an_unused_op_is_dead_on_tensors_but_not_on_memrefs():
    (function,) = irkit.parse(TEXT).root.children()
    kept = [op.name for op in function.body if not is_dead(op)]
    assert kept == ["linalg.generic", "linalg.copy", "linalg.transpose", "func.return"]


WRONG = """
linalg.matmul ins(%A : !T) outs(%A : !T) -> !T
linalg.matmul ins(%A, %v : !T, tensor<4xf32>) outs(%A : !T) -> !T
linalg.matmul ins(%A, %A : !T) outs(%A : !T) -> !T
linalg.matmul ins(%A, %A : !T, !T) outs(%A : !T) -> tensor<4xf32>
linalg.contract ins(%A, %A : !T, !T) outs(%A : !T) -> !T
linalg.copy ins(%B : tensor<2x3x4xf32>) outs(%C : tensor<3x4x2xf32>) -> tensor<3x4x2xf32>
linalg.transpose ins(%A : !T) outs(%A : !T) permutation = [1, 2]
linalg.broadcast ins(%v : tensor<4xf32>) outs(%A : !T)
linalg.generic #trait outs(%m : !M) { ^bb0(%x: f32): linalg.yield %x : f32 }
linalg.generic #trait ins(%m : !M) outs(%m : !M) { ^bb0(%x: f32): linalg.yield %x : f32 }
linalg.generic #trait ins(%m : !M) outs(%m : !M) { ^bb0(%x: f32, %y: f32): linalg.yield %i : index }
linalg.index 0 : index
"""


@pytest.mark.parametrize("op", WRONG.strip().splitlines())
def test_irkit_refuses_what_mlir_opt_refuses(op):
    text = f"{HEAD}  {op}\n  return\n}}\n"
    assert oracle.run(text).returncode
    with pytest.raises(irkit.IrkitError):
        irkit.parse(text)
