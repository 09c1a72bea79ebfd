"""Reads off a function's text, without parsing it, how far its matmuls have come."""

import re
from collections import Counter

from irkit.analysis.matmuls.matrix_ops import IN_TEXT

MATRIX_OP = re.compile(IN_TEXT)
LINALG = r"linalg\.(?:\w*matmul|\w*mmt4d|contract|conv_|generic)|linalg_ext\.\w*attention"
# Only a function that has one of these can hold a matmul.
ANY_STAGE = (
    rf"{LINALG}|vector\.(?:contract|outerproduct|fma)|arith\.mul[fi]|math\.fma|llvm\.fmul|{IN_TEXT}"
)
_SIGNS = re.compile(
    rf"{LINALG}|vector\.(?:contract|outerproduct|fma|multi_reduction)|arith\.mulf|{IN_TEXT}"
)


def signs_in(text: str) -> Counter[str]:
    """While these stay the same, no matmul of the function has moved on."""
    return Counter(_SIGNS.findall(text))
