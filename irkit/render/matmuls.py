"""A matmul in words, and its place on the way from linalg to the instruction."""

from collections import Counter
from collections.abc import Sequence

from irkit.analysis.matmuls import Stage
from irkit.diagnostics.words import count
from irkit.targets import TARGETS
from irkit.targets.common.records import Matmul, Report

STAGE_NAMES: dict[Stage, str] = {
    "linalg": "linalg",
    "loops": "loops",
    "reduction": "multiply and sum",
    "contract": "contract",
    "outer-products": "outer products",
    "matrix-ops": "matrix ops",
}
# Which verdict each fate is drawn like.
LOOKS_LIKE = {"converted": "converts", "converts": "converts", "left-behind": "blocked"}
FAULTY = ("miscompiles", "fails")


def symbol_of(matmul: Matmul, report: Report) -> str:
    """No tick for a matmul that converts into a result that is wrong."""
    return "✕" if matmul.fate == "left-behind" else "" if report.verdict in FAULTY else "✓"


def description(matmul: Matmul) -> str:
    """Such as `16x16x16, f16 into f32`, without what is not known."""
    left, right, acc = matmul.types
    factors = left if left == right else f"{left} and {right}"
    is_sized = any(size.number for size in matmul.shape)
    shape = ["x".join(map(str, matmul.shape))] if is_sized else []
    types = [factors if acc in ("?", factors) else f"{factors} into {acc}"] if left != "?" else []
    return ", ".join([*shape, *types])


def where(matmul: Matmul) -> str:
    more = f" and {count(len(matmul.places) - 1, 'more op')}" if matmul.places[1:] else ""
    function = f" in @{matmul.function}" if matmul.function else ""
    return f"{matmul.op} on line {matmul.line}{more}{function}"


def way_of(matmul: Matmul, target: str) -> list[Stage]:
    """The stages up to matrix ops. A matmul that has left that way ends it where it stands."""
    way: list[Stage] = ["linalg", "reduction", "contract"]
    way += ["outer-products"] if TARGETS[target].takes == "outer-products" else []
    if matmul.stage == "loops":
        return ["linalg", "loops"]
    return [*way, "matrix-ops" if matmul.stage in way else matmul.stage]


def some_of(part: int, matmuls: Sequence[Matmul]) -> str:
    """`the matmul`, `both matmuls`, `all 3 matmuls` or `1 of 3 matmuls`."""
    if part < len(matmuls):
        return f"{part} of {len(matmuls)} matmuls"
    return {1: "the matmul", 2: "both matmuls"}.get(part, f"all {part} matmuls")


def worst_first(report: Report) -> list[Matmul]:
    return sorted(report.matmuls, key=lambda matmul: matmul.fate != "left-behind")


def tally(fates: Counter[str]) -> str:
    """Such as `3 matmuls (2 converts, 1 left-behind)`."""
    each = ", ".join(f"{fate}: {fates[fate]}" for fate in LOOKS_LIKE if fates[fate])
    return f"{count(fates.total(), 'matmul')} ({each})" if fates else "no matmul"
