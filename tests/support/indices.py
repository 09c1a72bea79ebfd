"""Index arithmetic as numbers: two spellings are equal if they agree at many sample points."""

import ast
import operator
import random
import re

_POINTS = 256
_WORD = 1 << 64


def _signed(number):
    return (number + _WORD // 2) % _WORD - _WORD // 2


def _truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _ceiled(a, b):
    return -(-a // b)


def _unsigned(function):
    return lambda a, b: function(a % _WORD, b % _WORD)


_BINARY = {
    name: function
    for names, function in {
        "arith.addi index.add": operator.add,
        "arith.subi index.sub": operator.sub,
        "arith.muli index.mul": operator.mul,
        "arith.divsi index.divs": _truncated,
        "arith.divui index.divu": _unsigned(operator.floordiv),
        "arith.floordivsi index.floordivs": operator.floordiv,
        "arith.ceildivsi index.ceildivs": _ceiled,
        "arith.ceildivui index.ceildivu": _unsigned(_ceiled),
        "arith.remsi index.rems": lambda a, b: a - b * _truncated(a, b),
        "arith.remui index.remu": _unsigned(operator.mod),
    }.items()
    for name in names.split()
}
# An affine expression is read as Python, with `@` standing for ceildiv: the precedences match.
_AFFINE = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.MatMult: _ceiled,
}
_CHOICES = {"affine.apply": min, "affine.min": min, "affine.max": max}


def unknown(name):
    """The samples of a value that is not arithmetic. They depend on its name alone."""
    draw = random.Random(name)
    if name.startswith("gpu.lane_id"):
        return tuple(point % 32 for point in range(_POINTS))
    if name.startswith("vector.vscale"):
        return tuple(draw.randint(1, 16) for _ in range(_POINTS))
    sizes = (1 << draw.choice((2, 4, 6, 10, 30)) for _ in range(_POINTS))
    return tuple(draw.randint(-size, size) for size in sizes)


def _each(function, *columns):
    def at(*numbers):
        try:
            return _signed(function(*numbers))
        except ZeroDivisionError:
            return 0

    return tuple(map(at, *columns))


def _affine(node, inputs):
    if isinstance(node, ast.Name):
        return inputs[node.id]
    if isinstance(node, ast.Constant):
        return (node.value,) * _POINTS
    if isinstance(node, ast.UnaryOp):
        return _each(operator.neg, _affine(node.operand, inputs))
    return _each(_AFFINE[type(node.op)], _affine(node.left, inputs), _affine(node.right, inputs))


def samples(name, text, operands):
    """The samples of the op with this generic `text`, or None if it is not index arithmetic.

    `operands` yields the samples of each operand, and is left alone for any other op.
    """
    if not text.endswith("-> index"):
        return None
    if name in ("arith.constant", "index.constant"):
        return (int(re.search(r"value = (-?\d+)", text)[1]),) * _POINTS
    if name in _BINARY:
        return _each(_BINARY[name], *operands)
    if name in _CHOICES:
        head, results = re.search(r"affine_map<(.*?) -> \((.*?)\)>", text).groups()
        inputs = dict(zip(re.findall(r"\w+", head), operands, strict=True))
        results = results.replace("floordiv", "//").replace("ceildiv", "@").replace("mod", "%")
        nodes = ast.parse(f"{results},", mode="eval").body.elts
        return tuple(map(_CHOICES[name], zip(*(_affine(n, inputs) for n in nodes), strict=True)))
    return None
