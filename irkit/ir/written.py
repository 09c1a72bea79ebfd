"""How an op stood in the text, kept so that untouched text prints back as it was written."""

from typing import NamedTuple


class RegionHole(NamedTuple):
    region: int
    labelled: bool = False  # whether a custom form leaves the arguments to a block label


class ArgumentHole(NamedTuple):
    """The name of a region's argument, bound in the op's own text."""

    region: int
    argument: int


class RespelledOperand(NamedTuple):
    """An operand written another way than its value is named, such as `%r` for `%r#0`."""

    operand: int
    name: str
    text: str


# An op's text from its name on. An int is a hole for that operand's name.
Spelling = tuple[str | int | RegionHole | ArgumentHole | RespelledOperand, ...]

# A terminator that the text leaves out.
IMPLICIT: Spelling = ()


class Margin(NamedTuple):
    """What surrounds an op or a block label."""

    above: str = ""  # comments, blank lines and alias definitions
    gap: str = "\n"  # the line break and indentation
    results: str | None = None  # `%a, %b = `, if not spaced as usual
    after: str = ""  # a comment on the same line
