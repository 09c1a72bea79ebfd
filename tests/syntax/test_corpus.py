"""The public files beside the checkout, and the kinds of syntax that such files have."""

import pytest

import irkit
from irkit.ir.registry import definition_of
from irkit.targets import TARGETS
from tests.support import corpus, oracle
from tests.support.inputs import SHARED, kernel

needs_corpus = pytest.mark.skipif(not SHARED.is_dir(), reason="there is no ../shared folder")
folders = pytest.mark.parametrize("folder", ["llvm", "iree", "buddy"])
PASSES = pytest.mark.parametrize("flag", [oracle.PASS, "--arm-sme-vector-legalization"])


def texts(folder):
    paths = sorted((SHARED / "corpus" / folder).glob("*.mlir"))
    assert paths
    return [path.read_text("utf-8") for path in paths]


@needs_corpus
@folders
def test_each_file_prints_back_and_each_chain_can_be_cut_out(folder):
    cuts = []
    for text in texts(folder):
        assert str(irkit.parse(text)) == text
        cuts += [cut for target in TARGETS for cut in corpus.extracts(text, target)]
    assert cuts
    assert corpus.refused(cuts) == []


@needs_corpus
@folders
@PASSES
def test_each_chunk_that_mlir_opt_accepts_gives_the_same_ir(folder, flag):
    chunks = corpus.accepted([chunk for text in texts(folder) for chunk in corpus.chunks_of(text)])
    assert chunks
    assert corpus.disagreements(chunks, flag) == []


TENSORS = "%T: tensor<16x16xf16>, %D: tensor<?x?xf16>"
ODD = {
    "attributes-on-arith": kernel(
        "%a = read %A\n%s = arith.addf %a, %a {stage = 1} : V\nwrite %s, %C"
    ),
    "kind-in-full": kernel(
        "%a = read %A\n%s = vector.multi_reduction #vector.kind<add>, %a, %pad [0, 1] : V to f16"
    ),
    "contract-with-three-types": kernel("%a = read %A\n%d = contract<mk,kn,mn> %a, %a, %a").replace(
        " into", ", f16 into"
    ),
    "contract-drops-a-unit-batch": """func.func @f(%a: vector<1x4xf32>, %c: vector<4xf32>, %b: vector<1x4x4xf32>) -> vector<4xf32> {
      %d = vector.contract {indexing_maps = [affine_map<(b, n, k) -> (b, k)>, affine_map<(b, n, k) -> (b, n, k)>, affine_map<(b, n, k) -> (n)>],
        iterator_types = ["parallel", "parallel", "reduction"]} %a, %b, %c : vector<1x4xf32>, vector<1x4x4xf32> into vector<4xf32>
      return %d : vector<4xf32>
    }""",
    "arguments-named-by-a-label": "func.func @f(f32) -> f32 {\n^bb0(%x: f32):\n  return %x : f32\n}",
    "string-in-an-unknown-op": """pdl.pattern : benefit(1) {
      %v = pdl.operand
      %op = pdl.operation "a.b"(%v : !pdl.value)
      pdl.rewrite %op with "other"(%v : !pdl.value)
    }""",
    "successor-before-a-colon": """llvm.func @g()
    llvm.func @f() attributes {personality = @g} {
      llvm.invoke @g() to ^ok unwind ^bad : () -> ()
    ^ok:
      llvm.return
    ^bad:
      %0 = llvm.landingpad cleanup : i32
      llvm.return
    }""",
    "dynamic-extract-of-an-extract": """func.func @f(%v: vector<2x4xf32>, %i: index) -> f32 {
      %row = vector.extract %v[%i] : vector<4xf32> from vector<2x4xf32>
      %x = vector.extract %row[1] : f32 from vector<4xf32>
      return %x : f32
    }""",
    "dead-tensor-user": kernel(
        """%a = read %A
%s = arith.addf %a, %a : V
write %s, %C
%t = vector.transfer_write %s, %D[%i, %i] : V, tensor<?x?xf16>
%u = tensor.extract_slice %t[0, 0] [4, 4] [1, 1] : tensor<?x?xf16> to tensor<4x4xf16>""",
        TENSORS,
    ),
    "read-through-a-tensor-cast": kernel(
        """%c0 = arith.constant 0 : index
%t = tensor.cast %T : tensor<16x16xf16> to tensor<?x?xf16>
%a = vector.transfer_read %t[%c0, %c0], %pad : tensor<?x?xf16>, V
%s = arith.addf %a, %a : V
write %s, %C""",
        TENSORS,
    ),
    "bounds-from-a-tensor-size": kernel(
        """%c0 = arith.constant 0 : index
%n = tensor.dim %T, %c0 : tensor<16x16xf16>
%c16 = arith.constant 16 : index
%row = arith.subi %n, %c16 : index
%a = vector.transfer_read %A[%row, %c0], %pad : M, V
%s = arith.addf %a, %a : V
write %s, %C""",
        TENSORS,
    ),
}


@PASSES
def test_odd_but_valid_ir_gives_the_same_ir(flag):
    chunks = list(ODD.values())
    assert corpus.accepted(chunks) == chunks
    assert corpus.disagreements(chunks, flag) == []


def test_the_comparison_notices_a_wrong_result(monkeypatch):
    monkeypatch.setattr(definition_of("tensor.dim"), "folders", [])
    assert len(corpus.disagreements([ODD["bounds-from-a-tensor-size"]], oracle.PASS)) == 1
