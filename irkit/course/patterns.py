"""The checker for a pattern that the reader has written."""

from collections.abc import Sequence

from irkit import api
from irkit.course.feedback import Feedback, checker, right, unanswered, wrong
from irkit.course.programs import departure, objection
from irkit.diagnostics.errors import IrkitError
from irkit.session.patterns import Pattern
from irkit.session.session import Session
from irkit.syntax.module import Module

_MOST_STEPS = 20


def _name(pattern: Pattern | type[Pattern]) -> str:
    return (pattern if isinstance(pattern, type) else type(pattern)).__name__


def _rewritten(module: Module, pattern: Pattern | type[Pattern]) -> Session:
    """The session after the pattern has been applied wherever it matches."""
    session = Session(module, patterns=[pattern])
    for _ in range(_MOST_STEPS):
        own = [each for each in session.candidates() if each.pattern == _name(pattern)]
        if not own:
            return session
        session.apply(own[0])
    message = f"the pattern still matches after {_MOST_STEPS} steps"
    raise IrkitError(message, help="it must not match the ops that it builds")


@checker
def grade_pattern(
    pattern: Pattern | type[Pattern],
    repairs: Module,
    keeps: Module | Sequence[Module] = (),
    backend: str | None = None,
) -> Feedback:
    """The pattern must make `repairs` convert, and change the meaning of no kernel."""
    others = [keeps] if isinstance(keeps, Module) else keeps
    try:
        sessions = [_rewritten(module, pattern) for module in (repairs, *others)]
    except IrkitError as error:
        if isinstance(error.__cause__, NotImplementedError):
            return unanswered("Write the pattern's methods, and run the cell again.")
        raise
    if not sessions[0].position:
        ops = (op for op in repairs.root.walk() if op.name in pattern.roots)
        answers = (declined for op in ops for declined in sessions[0].why_not(op))
        reasons = [f"Line {a.line}: {a.message}." for a in answers if a.pattern == _name(pattern)]
        return wrong(f"It matches nothing in `{repairs.source.name}`.", *reasons)
    for session in sessions:
        if session.position and not (check := api.check(session.original, session.module)):
            return wrong(f"It has rewritten `{session.original.source.name}`.", departure(check))
    if objections := objection(sessions[0].module, "mma", backend):
        return wrong("The meaning is kept, which is half of the task.", *objections)
    return right(f"`{repairs.source.name}` now converts, and `check` finds no difference anywhere.")
