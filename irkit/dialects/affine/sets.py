"""The condition of an `affine.if`."""

import re

from irkit.ir.affine import AffineMap
from irkit.ir.attributes import OpaqueAttribute
from irkit.ir.core import Operation
from irkit.syntax.brackets import TextError
from irkit.syntax.literals import Literals

_SET = re.compile(r"affine_set<(.*?):\((.*)\)>")
_CONSTRAINT = re.compile(r"(.+)(>=|<=|==)(.+)")


def constraints_of(branch: Operation) -> tuple[AffineMap, list[str]] | None:
    """A map of differences, and how each must compare with 0. None if irkit cannot read it."""
    whole = _SET.fullmatch(branch.attr("condition", OpaqueAttribute).key)
    parts = [_CONSTRAINT.fullmatch(part) for part in whole[2].split(",")] if whole else []
    found = [part for part in parts if part]
    differences = ", ".join(f"({part[1]}) - ({part[3]})" for part in found)
    spaced = re.sub("(floordiv|ceildiv|mod|-)", r" \1 ", differences)
    try:
        map = whole and Literals().attribute(f"affine_map<{whole[1]} -> ({spaced})>")
    except TextError:
        return None
    if not isinstance(map, AffineMap) or len(found) != len(parts):
        return None
    fits = len(branch.operands) == map.dims + map.symbols
    return (map, [part[2] for part in found]) if fits else None
