"""Index expressions as trees, and the many ways in which MLIR can spell one.

A tree is a number, the name of a leaf, or `(operator, left, right)`. The right side of `*`, `//`
and `%` is a positive number, and the left side of the last two is never negative.
"""

import itertools
import operator
import random

_MEANING = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": min,
    "max": max,
}
_OPS = {
    "+": "arith.addi index.add",
    "-": "arith.subi index.sub",
    "*": "arith.muli index.mul",
    "//": "arith.divui arith.divsi arith.floordivsi index.divu index.divs index.floordivs",
    "%": "arith.remui arith.remsi index.remu index.rems",
    "min": "arith.minsi index.mins",
    "max": "arith.maxsi index.maxs",
}
_BIT_OPS = {
    "*": "arith.shli index.shl",
    "//": "arith.shrui arith.shrsi index.shru index.shrs",
    "%": "arith.andi index.and",
}
_AFFINE = {"//": "floordiv", "%": "mod"}


def natural(draw, leaves, depth):
    """A tree that is never negative if no leaf is."""
    if depth == 0:
        return draw.choice(leaves)
    left = natural(draw, leaves, depth - 1)
    kind = draw.choice(["+", "+", "*", "*", "*", "//", "%", "min", "max"])
    if kind in _BIT_OPS:
        return kind, left, draw.choice([2, 3, 4, 8, 16, 16, 32])
    other = natural(draw, leaves, draw.randrange(depth))
    return kind, left, draw.choice([other, other, 1, 8, 16, 48])


def evaluate(tree, leaves):
    if isinstance(tree, tuple):
        return _MEANING[tree[0]](evaluate(tree[1], leaves), evaluate(tree[2], leaves))
    return leaves.get(tree, tree)


class Speller:
    """Writes `lines`. Seed 0 is the plain way: `arith`, `scf.for`, and ops that ask for ids."""

    def __init__(self, seed):
        self.random = random.Random(seed) if seed else None
        self.lines, self.numbers = [], itertools.count()
        self.leaves = {}  # each with the ways to get it: a value, or the text of an op

    def pick(self, options):
        return self.random.choice(options) if self.random else options[0]

    def emit(self, text):
        name = f"%x{next(self.numbers)}"
        self.lines.append(f"{name} = {text}")
        return name

    def spell(self, tree):
        if isinstance(tree, int):
            return self.emit(
                self.pick(["arith.constant {} : index", "index.constant {}"]).format(tree)
            )
        if isinstance(tree, str):
            way = self.pick(self.leaves[tree])
            return way if way.startswith("%") else self.emit(way)
        kind, left, right = tree
        ways = [self._plain, self._affine]
        if kind in _BIT_OPS and right.bit_count() == 1:
            ways.append(self._bits)
        if kind in _AFFINE:
            ways.append(self._delinearized)
        if kind in ("min", "max"):
            ways.append(self._selected)
        if kind == "*" or (kind == "+" and isinstance(left, tuple) and left[0] == "*"):
            ways.append(self._linearized)
        return self.pick(ways)(kind, left, right)

    def _binary(self, names, left, right):
        name = self.pick(names.split())
        type = " : index" if name.startswith("arith") else ""
        return self.emit(f"{name} {self.spell(left)}, {self.spell(right)}{type}")

    def _plain(self, kind, left, right):
        return self._binary(_OPS[kind], left, right)

    def _bits(self, kind, left, right):
        return self._binary(
            _BIT_OPS[kind], left, right - 1 if kind == "%" else right.bit_length() - 1
        )

    def _affine(self, kind, left, right):
        operands = [self.spell(each) for each in (left, right) if not isinstance(each, int)]
        dims = [f"d{number}" for number in range(len(operands))]
        left, right = (
            left if isinstance(left, int) else dims[0],
            right if isinstance(right, int) else dims[-1],
        )
        op, results = "apply", f"{left} {_AFFINE.get(kind, kind)} {right}"
        if kind in ("min", "max"):
            op, results = kind, f"{left}, {right}"
        return self.emit(
            f"affine.{op} affine_map<({', '.join(dims)}) -> ({results})>({', '.join(operands)})"
        )

    def _selected(self, kind, left, right):
        pair = f"{self.spell(left)}, {self.spell(right)}"
        test = self.emit(f"arith.cmpi {'slt' if kind == 'min' else 'sgt'}, {pair} : index")
        return self.emit(f"arith.select {test}, {pair} : index")

    def _linearized(self, kind, left, right):
        (_, outer, size), inner = (("*", left, right), 0) if kind == "*" else (left, right)
        return self.emit(
            f"affine.linearize_index [{self.spell(outer)}, {self.spell(inner)}] by ({size}) : index"
        )

    def _delinearized(self, kind, left, right):
        whole, name = self.spell(left), f"%x{next(self.numbers)}"
        self.lines.append(
            f"{name}:2 = affine.delinearize_index {whole} into ({right}) : index, index"
        )
        return f"{name}#{0 if kind == '//' else 1}"

    def open_loop(self, leaf, count, step):
        """A loop in which `leaf` takes 0, `step` and so on, `count` times."""
        is_scaled = self.pick([False, False, True])
        own, name = 1 if is_scaled else step, f"%{leaf}"
        lower, upper, stride = map(self.spell, (0, count * own, own))
        heads = [
            f"scf.for {name} = {lower} to {upper} step {stride} {{",
            f"affine.for {name} = 0 to {count * own} step {own} {{",
            f"scf.parallel ({name}) = ({lower}) to ({upper}) step ({stride}) {{",
            f"scf.forall ({name}) = (0) to ({count * own}) step ({own}) {{",
        ]
        self.lines.append(self.pick(heads))
        self.leaves[leaf] = [name]
        if is_scaled:
            self.leaves[leaf] = [self.spell(("*", leaf, step))]
