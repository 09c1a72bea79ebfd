"""Which ops must stay, and which are dead."""

import re
from functools import cache
from pathlib import Path

from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Trait


@cache
def _erasable() -> frozenset[str]:
    """Upstream ops that at most read or allocate. `scripts/erasable_ops.py` writes the list."""
    text = Path(__file__).with_name("erasable_ops.txt").read_text(encoding="utf-8")
    dialects = (paragraph.split(":") for paragraph in text.split("\n\n"))
    return frozenset(f"{dialect}.{name}" for dialect, names in dialects for name in names.split())


def _guessed_effect(op: Operation) -> Effect:
    if op.name == "llvm.load":  # its effects depend on its keywords
        is_erasable = not re.search("volatile|atomic|ordering", f"{op.spelling}{op.attrs}")
    else:
        is_erasable = op.name in _erasable()
    return Effect.READ if is_erasable and op.results else Effect.UNKNOWN


def effect_of(op: Operation) -> Effect:
    if op.definition is None:
        return _guessed_effect(op)
    effect = op.definition.effect
    return effect if isinstance(effect, Effect) else effect(op)


def _must_run(op: Operation) -> bool:
    effect = effect_of(op)
    if effect is not Effect.NESTED:
        return effect in (Effect.WRITE, Effect.UNKNOWN)
    for block in op.blocks():
        # Backwards, because a long body usually ends in its store.
        inner = block.last
        while inner:
            if _must_run(inner):
                return True
            inner = inner.previous
    return False


def must_stay(op: Operation) -> bool:
    """Whether `op` matters even if nothing uses it. An op of an unknown dialect might."""
    return op.has(Trait.TERMINATOR) or _must_run(op)


def is_dead(op: Operation) -> bool:
    return not any(result.uses for result in op.results) and not must_stay(op)
