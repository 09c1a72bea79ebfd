"""`irkit fix`."""

from collections.abc import Sequence
from pathlib import Path

import click

from irkit import api
from irkit.cli.options import backend_option, target_option
from irkit.cli.terminal import FOUND_FAULT, GOOD, Terminal
from irkit.diagnostics.errors import IrkitError


def _is_same_file(one: str, other: str) -> bool:
    try:
        return "-" not in (one, other) and Path(one).expanduser().samefile(Path(other).expanduser())
    except (OSError, RuntimeError, ValueError):  # one of them does not exist
        return False


@click.command()
@click.argument("file")
@target_option
@backend_option
@click.option("-o", "output", metavar="OUT", default="-", help="Write the kernel here.")
@click.option("--allow", metavar="NAME", multiple=True, help="Accept the condition of this repair.")
@click.option("--only", metavar="NAME", multiple=True, help="Use no other repair than these.")
@click.option("--warps", type=int, help="The warps in a block, where the IR does not say.")
@click.option("--diff", is_flag=True, help="Give the change as a diff, in place of the kernel.")
@click.pass_obj
def fix(
    terminal: Terminal,
    file: str,
    target: str,
    backend: str | None,
    output: str,
    allow: Sequence[str],
    only: Sequence[str],
    warps: int | None,
    diff: bool,
) -> int:
    """Edit the kernel until it converts. The kernel goes to stdout, what was done to stderr."""
    if _is_same_file(file, output):
        raise IrkitError(
            f"-o {output} is the input, which fix never changes", help="name a new file"
        )
    repaired = api.fix(terminal.read(file), target, backend, allow=allow, only=only, warps=warps)
    text = repaired.patch if diff else str(repaired.result)
    terminal.deliver(repaired, output, text, with_diffs=not diff)
    return GOOD if repaired.repaired else FOUND_FAULT
