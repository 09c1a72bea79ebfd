"""The public files beside the checkout, and the kinds of syntax that such files have."""

import pytest

import irkit
from irkit.api import TARGETS
from tests.support import corpus, oracle
from tests.support.inputs import SHARED

needs_corpus = pytest.mark.skipif(not SHARED.is_dir(), reason="there is no ../shared folder")
folders = pytest.mark.parametrize("folder", ["llvm", "iree", "buddy"])
PASSES = pytest.mark.parametrize("flag", [oracle.PASS, "--arm-sme-vector-legalization"])


def texts(folder):
    paths = sorted((SHARED / "corpus" / folder).glob("*.mlir"))
    assert paths
    return [path.read_text() for path in paths]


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
