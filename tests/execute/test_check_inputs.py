"""`check` chooses inputs that tell a kernel from a near copy, and `run` is exact."""

import re

import numpy as np
import pytest

import irkit
from irkit import examples
from tests.support import layer_forms, oracle, runner
from tests.support.inputs import NVGPU, ROOT, command

FILES = ROOT / "tests" / "faults" / "check"
PAIRS = sorted(path.name.removesuffix(".after.mlir") for path in FILES.glob("*.after.mlir"))


def outcome(module, difference):
    """All that the function leaves on the input of `difference`, or why it is undefined there."""
    arguments = list(difference.inputs.values())
    try:
        result = irkit.run(module, difference.function, *arguments, **difference.options)
    except irkit.IrkitError:
        return "undefined"
    return [np.asarray(each).tobytes() for each in (result, *arguments) if each is not None]


@pytest.mark.parametrize("name", PAIRS)
def test_a_near_copy_differs_under_every_seed_on_an_input_that_shows_it(name):
    before, after = irkit.load(FILES / f"{name}.mlir"), irkit.load(FILES / f"{name}.after.mlir")
    for seed in range(10):
        difference = irkit.check(before, after, seed=seed).difference
        assert difference, f"seed {seed}"
        assert outcome(before, difference) not in ("undefined", outcome(after, difference))
    assert irkit.check(before, before).equal and irkit.check(after, after).equal


def test_the_result_says_what_it_covered():
    source = layer_forms.layer("?", "?", "?", "memref")
    check = irkit.check(source, source)
    assert {"unequal sizes", "size 0", "NaN, infinities and -0.0"} <= set(check.covered)
    assert "covered: " in str(check)
    assert sum(trial.outcome == "skipped" for trial in check.trials) < len(check.trials) / 4


def test_without_valid_inputs_there_is_no_check_and_fix_says_so():
    never = '%never = arith.constant false\n  cf.assert %never, "no input is valid"\n  return'
    text = str(examples.load("bias_relu_f16")).replace("return", never)
    assert irkit.check(text, text).verdict == "unchecked"
    repaired = irkit.fix(text)
    assert (repaired.verdict, repaired.checked) == ("converts", "unchecked")
    for said in (str(repaired), repaired._repr_html_(), command("fix", "-", stdin=text).stderr):
        assert "could not be checked" in said
        assert not re.search(r"(?i)(?<!not be )\bchecked|computes the same", said)


def test_a_huge_matmul_is_sampled_and_a_fault_in_its_last_tile_is_found():
    text = re.sub(r"\b(?<!%c)64(?=x| :)|(?<=x)64", "4096", str(examples.load("matmul_f16")))
    check = irkit.check(text)
    assert check.equal and "the inner tiles, but for a sample" in check.not_covered
    short = text.replace("constant 4096", "constant 4080")
    assert short != text and irkit.check(text, short).verdict == "differs"


def test_an_integer_mma_sync_saturates():
    lowered = oracle.output((FILES / "mma-sync-saturates.mlir").read_text(), NVGPU)
    assert "satfinite" in oracle.output(lowered, "--convert-nvgpu-to-nvvm")
    c = np.full((16, 8), 2**31 - 1, np.int32)
    irkit.run(lowered, "k", np.ones((16, 32), np.int8), np.ones((8, 32), np.int8), c)
    assert (c == 2**31 - 1).all()


def test_a_bitcast_keeps_a_signalling_nan():
    text = (FILES / "bitcast-snan.mlir").read_text()
    given = np.full(4096, 0x7F800001, np.int32).view(np.int8)
    got = np.zeros_like(given)
    irkit.run(text, "f", given.copy(), got)
    np.testing.assert_array_equal(got, given)
    assert irkit.check(text, oracle.output(text, "--canonicalize")).equal


@pytest.mark.parametrize("name", ["fma-f64", "sitofp-bf16"])
def test_it_rounds_once_as_mlir_runner_does(name):
    text = (FILES / f"{name}.mlir").read_text().replace("@f(", "@f0(")
    (theirs,) = runner.results_of([(text, re.search(r"-> (\S+)", text)[1])])
    assert irkit.run(text, "f0").tolist() == theirs
