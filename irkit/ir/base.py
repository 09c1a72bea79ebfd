"""The roots of the type and attribute hierarchies, which refer to each other."""


class Attribute:
    """Immutable compile-time data. `str` gives its MLIR text."""

    __slots__ = ()


class Type(Attribute):
    """The type of a value. A type can also stand where an attribute does."""

    __slots__ = ()
