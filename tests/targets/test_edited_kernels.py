"""Dead code, other dialects and bufferization beside a chain, held against mlir-opt."""

import pytest

import irkit
from tests.support import oracle
from tests.support.edits import edited_kernel
from tests.support.inputs import assert_same_as_mlir_opt


@pytest.mark.one_seed_in(4)
def test_an_edited_kernel_gets_the_ir_and_the_verdict_of_mlir_opt(seed):
    text = edited_kernel(seed)
    output, verdict = assert_same_as_mlir_opt(text), irkit.explain(text).verdict
    if output is None:
        assert verdict == "fails"
    elif "vector.contract" in oracle.output(text, oracle.PASS, "--canonicalize"):
        assert verdict == "blocked"
    else:  # a chain without a contract may still be blocked
        chains = irkit.explain(text).chains
        products = [each for each in chains if any(r.op == "vector.contract" for r in each.roots)]
        assert {each.verdict for each in products} == {"converts"}
