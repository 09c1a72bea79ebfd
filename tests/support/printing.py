"""Printing that does not lean on the text that was read."""

from irkit.ir.clone import clone
from irkit.ir.written import IMPLICIT
from irkit.syntax.printer import print_root


def printed_afresh(module):
    """From the IR alone, as if no op still had its text."""
    root = clone(module.root)
    for op in root.walk():
        if op.definition and op.spelling != IMPLICIT:
            op.spelling = None
    return print_root(root)
