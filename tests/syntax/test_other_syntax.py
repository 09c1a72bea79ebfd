"""Syntax of other compilers and other LLVM releases, and corners of MLIR's own."""

import numpy as np
import pytest

import irkit
from irkit.targets import TARGETS
from tests.support import corpus, oracle
from tests.support.inputs import NVGPU, kernel


def ops_of(text):
    module = irkit.parse(text)
    assert str(module) == text
    for target in TARGETS:
        irkit.explain(module, target)
    return {row.op: row for row in module.to_frame().itertuples()}


# Each with the op to look at, and its operands.
UNKNOWN_OPS = {
    "regions-reuse-a-name": (
        "foo.split(%i) one(%x: f16) { foo.use %x } two(%x: f16) { %y = arith.negf %x : f16 }",
        ("foo.split", "%i"),
    ),
    "regions-share-arguments": (
        "foo.while(%x = %pad) cond { foo.use %x } do { %y = arith.negf %x : f16 }",
        ("foo.while", "%pad"),
    ),
    "later-region-has-its-own": (
        "foo.while(%x = %pad) { foo.use %x } do { ^bb0(%x: i8): %y = arith.addi %x, %x : i8 }",
        ("arith.addi", "%x, %x"),
    ),
    "empty-region": ("foo.parallel (%x, %y) = (0, 0) to (%i, 4) {\n}", ("foo.parallel", "%i")),
    "region-of-one-word": ("foo.each %x : f16 in %A { foo.continue }", ("foo.each", "%A")),
    "region-inside-a-list": (
        'foo.pick(%i) objects({ #foo.on<"a"> if(%d: i1) -> i1 { foo.return %d : i1 } })',
        ("foo.pick", "%i"),
    ),
    "tied-result": ("%r = foo.fill %pad : f16 -> %other as !foo.buf{%i}", ("foo.fill", "%pad, %i")),
    "declaration": ("foo.func @f(%b[%at for %n]: !foo.buf, %k: i8) -> %b", ("foo.func", "")),
    "callee-as-a-string": ('%r = foo.call "a.b"(%pad) : (f16) -> f16', ("foo.call", "%pad")),
    "flag-named-like-an-op": ("foo.use %pad {constant} : f16", ("foo.use", "%pad")),
    "table-of-branches": (
        "foo.table %i {\n default: ^next(%pad : f16)\n}\n^next(%x: f16):",
        ("foo.table", "%i, %pad"),
    ),
}


@pytest.mark.parametrize("name", UNKNOWN_OPS)
def test_an_unknown_op_gives_up_its_operands(name):
    body, (op, operands) = UNKNOWN_OPS[name]
    assert ops_of(kernel(f"{body}\nreturn"))[op].operands == operands


def test_an_undefined_operand_of_an_unknown_op_is_still_an_error():
    for line in ("foo.use %nope {flag} : f16", "foo.call @f(%nope) : (f16) -> ()"):
        with pytest.raises(irkit.IrkitError, match="%nope is not defined"):
            irkit.parse(kernel(line))


@pytest.mark.parametrize(
    "line",
    [
        "%x = vector.load %A[%i, %i] nontemporal : M, V",
        "%x = vector.load %A[%i, %i] cache(streaming) {a} : M, V",
        "%x = arith.addf %pad, %pad denormal<ieee> : f16",
        "%x = arith.index_castui %i nneg : index to i8",
        "%x = vector.broadcast %pad laneCount = [4, 4] : f16 to V",
        "%v = vector.step : vector<4xindex>\n%x:2 = affine.delinearize_index %v into (4, 8) : vector<4xindex>, vector<4xindex>",
        "%x = math.abs %pad : f16",
    ],
)
def test_a_known_op_in_another_spelling_is_opaque(line):
    text = kernel(line)
    assert oracle.run(text).returncode == 1
    assert ops_of(text)[line.rpartition("%x")[2].split()[2 if "%x:" in line else 1]].opaque


@pytest.mark.parametrize(
    "line",
    [
        "%x = arith.addf pad, %pad : f16",
        "%x = vector.broadcast %pad : f16 too V",
        "%x = vector.transfer_read %A[%i, %i], %pad, mask : M, V",
        "%x = arith.addi %i, %i fastmath<fast> : index",
        "%x = scf.for %k = %i to %i step %i iter_arg(%a = %i) -> index { scf.yield %a : index }",
        "return x",
    ],
)
def test_a_damaged_op_is_not_taken_for_another_spelling(line):
    with pytest.raises(irkit.IrkitError) as raised:
        irkit.parse(kernel(line))
    assert raised.value.line == 2


def test_old_layouts_and_elided_constants():
    old = "%O: memref<4x4xf16, offset: ?, strides: [8, 1]>"
    body = """%x = memref.cast %O : memref<4x4xf16, strided<[8, 1], offset: ?>> to memref<*xf16>
%w = arith.constant opaque<"elided", "0xDEADBEEF"> : tensor<64xf32>"""
    assert ops_of(kernel(body, old))["arith.constant"].types == "tensor<64xf32>"


def contract(kept, type):
    return f"""func.func @f(%a: vector<2x3xf32>, %b: vector<3x4xf32>, %c: {type}) -> {type} {{
  %d = vector.contract {{indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> ({kept})>],
    iterator_types = ["{"parallel" if kept else "reduction"}", "reduction", "reduction"]}} %a, %b, %c : vector<2x3xf32>, vector<3x4xf32> into {type}
  return %d : {type}
}}"""


VALID = {
    "graph-region": """"foo.graph"() ({
      %a = arith.addi %b, %b : i32
      %b = arith.addi %a, %a : i32
      "foo.use"(%a) : (i32) -> ()
    }) : () -> ()""",
    "unreachable-block": kernel("return\n^dead:\n%x = arith.addi %x, %i : index\ncf.br ^dead"),
    "reduction-of-one-operand": contract("m", "vector<2xf32>"),
    "reduction-to-rank-zero": contract("", "vector<f32>"),
    "comma-before-fastmath": kernel(
        "%x = vector.reduction <add>, %v, fastmath<reassoc> : vector<4xf16> into f16",
        "%v: vector<4xf16>",
    ),
    "name-that-an-earlier-region-had": kernel(
        """scf.for %k = %i to %i step %i {
  %x = arith.addi %k, %i : index
  vector.print %x : index
}
%x = arith.constant 3 : index
vector.print %x : index"""
    ),
    "largest-size": f"func.func private @f(tensor<{2**63 - 1}xf32>)",
}


@pytest.mark.parametrize("flag", [oracle.PASS, NVGPU, "--arm-sme-vector-legalization"])
def test_corners_of_valid_ir_give_the_same_ir(flag):
    chunks = list(VALID.values())
    assert corpus.accepted(chunks) == chunks
    assert all(map(ops_of, chunks))
    assert corpus.disagreements(chunks, flag) == []


def test_a_reduction_of_one_operand_runs():
    a, b = np.arange(6, dtype="f4").reshape(2, 3), np.arange(12, dtype="f4").reshape(3, 4)
    result = irkit.run(VALID["reduction-of-one-operand"], "f", a, b, np.ones(2, "f4"))
    assert np.array_equal(result, np.einsum("mk,kn->m", a, b) + 1)


def test_weights_that_are_kept_as_text_still_run():
    weights = np.arange(140_000, dtype="<f4")
    type = f"tensor<{weights.size}xf32>"
    text = f"""func.func @f(%i: index) -> f32 {{
      %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : {type}
      %x = tensor.extract %w[%i] : {type}
      return %x : f32
    }}"""
    assert irkit.run(text, "f", 77) == weights[77]


@pytest.mark.parametrize(
    ("text", "chunks"),
    [
        ("module {\nF\n// -----\nmodule { // }\n// -----\n}\n}\n// -----\nF", 2),
        ("F\n//--- second.mlir\nF", 2),
        ("F\n//--- not a marker\n", 1),
    ],
)
def test_which_lines_split_a_file(text, chunks):
    assert len(irkit.parse(text.replace("F", kernel(""))).root.regions) == chunks
