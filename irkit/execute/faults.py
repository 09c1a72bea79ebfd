"""Why a run stops. The machine gives each the place of the op that it was running."""

from irkit.diagnostics.errors import IrkitError


class Undefined(IrkitError):
    """The program has no meaning on these inputs."""

    kind = "undefined"


class OutOfBounds(Undefined):
    kind = "out-of-bounds"


class Race(Undefined):
    kind = "race"


class Unsupported(IrkitError):
    """The program may well have a meaning, but the interpreter does not know it."""


class OverBudget(IrkitError):
    """The run needs more steps or memory than it may take."""
