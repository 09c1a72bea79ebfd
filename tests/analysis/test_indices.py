"""The analysis of index arithmetic, held against Python's integers."""

import itertools
import random
import re

import pytest

import irkit
from irkit.analysis.indices import IndexAnalysis
from tests.support import oracle
from tests.support.spellings import Speller, evaluate, natural


def signed_tree(draw):
    return "-", natural(draw, ["i", "j"], 3), natural(draw, ["i", "j"], draw.randrange(3))


def in_loops(speller, *trees):
    """The values of `trees`, where i is 0, 4, ... 20 and j is 0, 1, 2."""
    speller.open_loop("i", 6, 4)
    speller.open_loop("j", 3, 1)
    names = [speller.spell(tree) for tree in trees]
    use = f'"test.use"({", ".join(names)}) : ({", ".join("index" for _ in names)}) -> ()'
    module = irkit.parse("\n".join(["func.func @f() {", *speller.lines, use, "}\n}\nreturn\n}"]))
    return next(op for op in module.root.walk() if op.name == "test.use").operands


def test_what_is_proved_holds_in_every_iteration(seed):
    draw = random.Random(seed)
    trees = signed_tree(draw), signed_tree(draw)
    analysis = IndexAnalysis()
    form, other = map(analysis.of, in_loops(Speller(seed), *trees))
    for i, j in itertools.product(range(0, 24, 4), range(3)):
        number, bound = (evaluate(tree, {"i": i, "j": j}) for tree in trees)
        assert form.minimum() <= number <= form.maximum()
        assert number % form.divisor == 0 if form.divisor else number == 0
        assert number <= bound or not form.at_most(other)


def test_two_spellings_have_one_form(seed):
    tree, analysis = signed_tree(random.Random(seed)), IndexAnalysis()
    one, other = map(analysis.of, in_loops(Speller(seed + 1), tree, tree))
    assert one == other


@pytest.mark.parametrize(
    ("tree", "low", "high", "divisor"),
    [
        (("+", ("*", "i", 4), 16), 16, 96, 16),
        (("-", ("+", "i", ("min", 8, ("-", 21, "i"))), 21), -13, 0, 1),
        (("%", ("+", ("*", "i", 8), "j"), 32), 0, 2, 1),
        (("-", "i", ("*", ("//", "i", 8), 8)), 0, 4, 4),
    ],
)
def test_bounds_are_tight(tree, low, high, divisor):
    form = IndexAnalysis().of(in_loops(Speller(0), tree)[0])
    assert (form.maximum(), form.divisor) == (high, divisor)
    assert form.minimum() <= low


def test_the_spellings_mean_what_mlir_opt_says():
    functions, expected = [], []
    for seed in range(300):
        draw, speller = random.Random(seed), Speller(seed)
        tree, leaves = signed_tree(draw), {"i": draw.randrange(99), "j": draw.randrange(99)}
        speller.leaves = {name: [f"arith.constant {n} : index"] for name, n in leaves.items()}
        result = speller.spell(tree)
        body = "\n".join(speller.lines)
        functions.append(f"func.func @f{seed}() -> index {{\n{body}\nreturn {result} : index\n}}")
        expected.append(evaluate(tree, leaves))
    folded = oracle.output("\n".join(functions), "--affine-expand-index-ops", "--canonicalize")
    assert [int(n) for n in re.findall(r"constant (-?\d+)", folded)] == expected
