"""The scalar arithmetic that a named linalg op has in a body which its text leaves out."""

import re

from irkit.ir.core import Operation
from irkit.ir.types import FloatType, IndexType, IntegerType, element_of, width_of
from irkit.syntax.brackets import without_comments
from irkit.targets.mma.roles import ELEMENTWISE

# By the op's name: the first op of the pass's set in its body, on floats and on integers.
_BODIES: dict[str, tuple[str | None, str | None]] = {
    r"\w*(matmul|matvec|vecmat|mmt4d|conv_\dd\w*)|dot|contract|mul|square": ("mulf", "muli"),
    r"add|pooling_\w+_sum": ("addf", "addi"),
    r"sub": ("subf", "subi"),
    r"div": ("divf", "divsi"),
    r"div_unsigned": (None, "divui"),
    r"reciprocal": ("divf", None),
    r"negf": ("negf", None),
    r"max|pooling_\w+_max(_unsigned)?": ("maximumf", None),
    r"min|pooling_\w+_min(_unsigned)?": ("minimumf", None),
    r"fill_rng_2d": ("addi", "addi"),
}
_KIND = re.compile(r"elementwise_kind\s*<\s*(\w+)")
_SHORT_BODY = re.compile(r"\s*\{\s*(arith\.\w+)")


def _root_in(op: Operation) -> str | None:
    name = op.name.removeprefix("linalg.")
    text = without_comments("".join(p for p in (op.spelling or ())[1:] if isinstance(p, str)))
    if name in ("map", "reduce"):
        return found[1] if (found := _SHORT_BODY.match(text)) and found[1] in ELEMENTWISE else None
    if name == "elementwise" and (kind := _KIND.search(text)):
        name = kind[1]
    source, output = element_of(op.operands[0].type), element_of(op.operands[-1].type)
    bodies = (body for names, body in _BODIES.items() if re.fullmatch(names, name))
    on_floats, on_integers = next(bodies, (None, None))
    root = None
    if isinstance(output, FloatType):
        widens = isinstance(source, FloatType) and width_of(source) < width_of(output)
        root = "extf" if name == "copy" and widens else on_floats
    elif isinstance(output, IntegerType | IndexType) and width_of(output) != 1:
        root = on_integers  # on i1 the body has `andi` and `ori` instead
    return root and f"arith.{root}"


def hidden_roots(root: Operation) -> dict[Operation, str]:
    """Each such op that outlives the preparation, with the name of a root in its body."""
    named = [op for op in root.walk() if op.name.startswith("linalg.") and op.operands]
    dead: set[Operation] = set()
    for op in reversed(named):
        users = (user for result in op.results for user in result.users)
        if op.results and all(user in dead for user in users):
            dead.add(op)
    alive = (op for op in named if not op.regions and op not in dead)
    return {op: name for op in alive if (name := _root_in(op))}
