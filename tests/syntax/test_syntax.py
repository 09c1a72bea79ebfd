"""Reading and printing."""

import os
import random
import struct

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irkit
from irkit.ir.floats import FORMATS
from tests.support import oracle, programs
from tests.support.inputs import BIAS_RELU, ROOT, SHARED, kernel, shared_chunks
from tests.support.printing import printed_afresh

EVERY_FORM = (ROOT / "tests" / "every_form.mlir").read_text()


@pytest.mark.parametrize(
    "text", [pytest.param(EVERY_FORM, id="every-form"), *shared_chunks("corpus/llvm/*.mlir")]
)
def test_the_ir_is_what_mlir_opt_reads(text):
    module = irkit.parse(text)
    assert str(module) == text
    generic = oracle.generic(text)
    assert oracle.generic(printed_afresh(module)) == generic
    assert oracle.generic(printed_afresh(irkit.parse(generic))) == generic


@pytest.mark.skipif(not SHARED.is_dir(), reason="there is no ../shared folder")
@pytest.mark.parametrize("folder", ["llvm", "iree", "buddy"])
def test_whole_files_print_back_and_are_explained(folder):
    paths = sorted((SHARED / "corpus" / folder).glob("*.mlir"))
    assert paths
    for path in paths:
        module = irkit.load(path)
        assert str(module) == path.read_text("utf-8")
        assert irkit.explain(module).verdict in repr(irkit.explain(module))


def test_ops_of_the_ten_dialects_are_typed():
    assert not irkit.parse(EVERY_FORM).to_frame()["opaque"].any()


def test_every_op_knows_its_line_and_column():
    lines = EVERY_FORM.splitlines()
    for op in irkit.parse(EVERY_FORM).to_frame().itertuples():
        assert lines[op.line - 1][op.column - 1 :].startswith((op.op, op.op.removeprefix("func.")))


OPAQUE = """\
#cfg = #foo.cfg<{m = affine_map<(d0) -> (d0)>,
                 s = "}"}>
!acc = vector<4x[8]xf32>
foo.func private @f(%b: !foo.buf<f32>, %n: index, %a: f32) -> f32 attributes {foo.pure} {
  // CHECK: scf.if %[[C:.+]] {{.*}} {
  %t = foo.load %b, offsets = [0], sizes = [%n]
      : !foo.buf<f32>{%n} -> tensor<?xf32>
  %0 = foo.loop count(%n) execute(%r = %t)[%i: index] -> (tensor<?xf32>) { foo.use %r, %i
    foo.return }
  %1 = foo.sync ins(%a : f32) { ^bb0(%x: f32): foo.yield %x : f32 } : f32
  %p:2 = foo.generic initialize { foo.yield } execute { foo.yield } -> f32, !acc
  transform.apply_patterns.foo.unroll
  %z = linalg.map { arith.addf } ins(%t, %t : tensor<?xf32>, tensor<?xf32>) outs(%t : tensor<?xf32>)
  %y = vector.splat %a : vector<4xf32>
  %c-1_i32 = arith.constant -1 : i32 loc(#l1)
  %s = "arith.addf"(%1, %p#0) : (f32, f32) -> f32
  %old = vector.extract %p#1[0] : !acc
  gpu.barrier memfence [#gpu.address_space<workgroup>]
  %m = memref.alloc() alignment = 16 : memref<8xf16, strided<[1], offset: ?>, #foo.space<lds>>
  %w = arith.constant dense_resource<__elided__> : tensor<4xf32>
  foo.return %s : f32
}
#l1 = loc("k.py":3:7)
{-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}
// -----
!acc = vector<2xf4E2M1FN>
func.func private @g(!acc)
"""


def test_unknown_ops_keep_their_text_and_give_up_their_values():
    module = irkit.parse(OPAQUE)
    assert str(module) == OPAQUE
    ops = {row.op: (row.results, row.operands, row.types) for row in module.to_frame().itertuples()}
    assert ops["foo.load"] == ("%t", "%b, %n, %n", "tensor<?xf32>")
    assert ops["foo.loop"] == ("%0", "%n, %t", "tensor<?xf32>")
    assert ops["foo.use"] == ("", "%r, %i", "")
    assert ops["foo.generic"] == ("%p#0, %p#1", "", "f32, vector<4x[8]xf32>")
    assert "transform.apply_patterns.foo.unroll" in ops


def test_an_opaque_op_follows_a_replaced_operand_and_is_never_erased():
    text = kernel("""
        %a = read %A
        %one = arith.constant dense<1.0> : V
        %same = arith.mulf %a, %one : V
        %unused = foo.take(%same)   at "%same" : V""")
    assert '%unused = foo.take(%a)   at "%same"' in str(irkit.lower(text).result)


ERRORS = [
    ("%x = arith.addf %pad %pad : f16", "%pad :", "expected `,`"),
    ("%x = arith.addf %pad, %pdd : f16", "%pdd", "%pdd is not defined"),
    ("%x = arith.addf %pad, %i : f16", "%i", "gives it the type index"),
    ("%x = arith.addi %pad, %pad : f16", "arith", "signless integer"),
    ("%x = arith.addf %pad, %pad : f17", "f17", "not a type"),
    ("%x = arith.addf %x, %pad : f16", "%x,", "used before"),
    ("%pad = arith.constant 0.0 : f16", "arith", "already defined"),
    ("%x = arith.constant 1 : f16", "1 :", "not a literal of f16"),
    ("%x = arith.constant 300 : i8", "300", "does not fit"),
    ("%x = arith.constant dense<[1, 2]> : vector<3xi8>", "[1", "shape"),
    ("%x = ub.poison : vector<16x16xf16", "<16", "never closed"),
    ("%x = ub.poison : !tile", "!tile", "alias !tile is not defined"),
    ("%x, %y = ub.poison : f16", "ub", "1 result"),
    ("%x = vector.transfer_read %A[%i], %pad : M, V", "vector.t", "2 indices"),
    ("%x = vector.broadcast %pad : f16 to vector<4xf32>", "vector.b", "cannot turn"),
    ("%x = affine.apply affine_map<(d0) -> (d1)>(%i)", "d1", "not a dimension"),
    ("scf.for %k = %i to %i step %i { scf.yield %pad : f16 }", "scf.yield", "yields (f16)"),
    ("return %pad : f16", "return", "returns (f16)"),
    ("%x = arith.adf %pad, %pad : f16", "arith.adf", "no op `arith.adf`"),
    ("%x = vector.braodcast %pad : f16 to V", "vector.b", "no op `vector.braodcast`"),
    (
        "%x = memref.subview %A[0, 0] [8, 8] [1, 1] : M to memref<8x8xf16>",
        "memref.s",
        "strided<[16, 1]>",
    ),
    (
        "%x = memref.subview %A[9, 0] [8, 16] [1, 1] : M to memref<8x16xf16, strided<[16, 1], offset: 144>>",
        "memref.s",
        "reaches outside",
    ),
    ("%x = memref.collapse_shape %A [[0, 1]] : M into memref<255xf16>", "memref.c", "size of 255"),
    ("%x = vector.load %A[%i, %i] : M, vector<4xf32>", "vector.l", "elements"),
    ("func.call @kernel(%i) : (index) -> ()", "func.c", "does not fit @kernel"),
    (
        "%t = arith.constant true %x = scf.if %t -> f16 { } else { }",
        "scf.if",
        "must end in a `scf.yield`",
    ),
    ("cf.br ^nowhere", "cf.br", "no block ^nowhere"),
    ('foo.print "open', '"open', "never closed"),
    ("foo.deep " + "(" * 200 + ")" * 200, "(" * 72 + ")", "limit of 128"),
]


@pytest.mark.parametrize(
    ("line", "at", "message"), ERRORS, ids=[message for _, _, message in ERRORS]
)
def test_bad_input_gets_its_place_and_a_caret(line, at, message):
    text = kernel(line)
    with pytest.raises(irkit.IrkitError) as raised:
        irkit.parse(text, "k.mlir")
    error = raised.value
    assert message in error.message
    assert error.line == 2
    assert text.splitlines()[1][error.column - 1 :].startswith(at)
    assert f"k.mlir:2:{error.column}" in str(error)
    assert "^" in str(error)
    assert oracle.run(text).returncode == 1


def test_a_value_must_be_defined_on_every_path():
    text = kernel("cf.cond_br %c, ^a, ^b\n^a:\n%x = read %A\ncf.br ^b\n^b:\nwrite %x, %B", "%c: i1")
    with pytest.raises(irkit.IrkitError, match="every path"):
        irkit.parse(text)


@pytest.mark.parametrize(
    ("between", "help"),
    [("", "rename one"), ("// -----// IR Dump After CSE (cse) //----- //\n", "pass log")],
)
def test_a_second_definition_is_explained(between, help):
    with pytest.raises(irkit.IrkitError, match="defines @kernel again") as raised:
        irkit.parse(kernel("") + between + kernel(""))
    assert help in raised.value.help


def test_a_path_is_not_taken_for_text():
    with pytest.raises(irkit.IrkitError, match=r"use irkit\.load"):
        irkit.explain("kernel.mlir")


def test_aliases_cannot_blow_up():
    aliases = "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(60))
    with pytest.raises(irkit.IrkitError, match="size limit"):
        irkit.parse("#a0 = 1\n" + aliases)


def mutated(text, chooser):
    for _ in range(chooser.randint(1, 3)):
        at, other = chooser.randrange(len(text)), chooser.randrange(len(text))
        piece = chooser.choice(
            [
                "",
                text[other : other + chooser.randint(1, 12)],
                chooser.choice('%#!^@"<>(){}[],:=-x0?\n'),
            ]
        )
        text = text[:at] + piece + text[at + chooser.choice([0, 1, 1, 4]) :]
    return text


@given(st.integers(0, 2**32))
def test_damaged_text_gives_a_result_or_a_located_error(number):
    chooser = random.Random(number)
    text = mutated(chooser.choice([EVERY_FORM, OPAQUE, programs.program(number % 50)]), chooser)
    try:
        module = irkit.parse(text)
    except irkit.IrkitError as error:
        assert 1 <= error.line <= text.count("\n") + 1
    else:
        assert str(module) == text
        assert irkit.explain(module).verdict == irkit.lower(module).verdict


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.replace("tiled", "tilèd").encode("latin-1"),
    "no-break-spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "colours": lambda text: text.replace("vector.", "\x1b[1mvector.\x1b[0m").encode(),
    "fence": lambda text: ("```mlir" + text[text.index("\n") :] + "```\n").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(tmp_path, way):
    path = tmp_path / os.fsdecode("mön noyau.mlir".encode())  # in any locale
    path.write_bytes(SAVED[way](BIAS_RELU.read_text()))
    (finding,) = (f for f in irkit.explain(irkit.load(path)).findings if not f.ahead)
    assert (finding.code, finding.line, finding.column) == ("read-rank", 20, 14)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"ML\xefR\x0d", "bytecode"),
        (b"; ModuleID = 'a'\n", "LLVM IR"),
        (b"\x7fELF\0\0", "not text"),
    ],
)
def test_other_formats_are_named(tmp_path, data, cause):
    (tmp_path / "input").write_bytes(data)
    with pytest.raises(irkit.IrkitError, match=cause):
        irkit.load(tmp_path / "input")


FLOATS = {
    "f16": np.float16,
    "f32": np.float32,
    "bf16": ml_dtypes.bfloat16,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}


@pytest.mark.parametrize("name", FLOATS)
@given(number=st.floats(width=32, allow_nan=False) | st.floats(-8, 8, width=32))
def test_floats_round_as_numpy_does(name, number):
    with np.errstate(over="ignore"):
        expected = float(np.array(number, np.float32).astype(FLOATS[name]))
    actual = FORMATS[name].decode(FORMATS[name].encode(number))
    assert repr(actual) == repr(expected)


@given(st.floats(allow_nan=False))
def test_doubles_keep_their_bits(number):
    assert FORMATS["f64"].encode(number) == int.from_bytes(struct.pack(">d", number))


def test_an_alias_before_an_initial_value_is_a_use():
    text = "!t = memref<2xf16>\nmemref.global @g : !t = uninitialized\n!u = !t\nmemref.global @h : !u = dense<0.0>\n"
    assert list(irkit.parse(text).to_frame()["op"]) == ["memref.global"] * 2
