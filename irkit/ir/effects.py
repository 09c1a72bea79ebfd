"""Which ops must stay, and which are dead."""

from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Trait


def effect_of(op: Operation) -> Effect:
    if op.definition is None:
        return Effect.UNKNOWN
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
    """Whether `op` matters even if nothing uses it. An opaque op always might."""
    return op.has(Trait.TERMINATOR) or _must_run(op)


def is_dead(op: Operation) -> bool:
    return not any(result.uses for result in op.results) and not must_stay(op)
