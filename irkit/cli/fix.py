"""`irkit fix`."""

from collections.abc import Sequence

import click

from irkit import api
from irkit.cli.options import backend_option, chip_option, target_option
from irkit.cli.terminal import FOUND_FAULT, Terminal, status_of


@click.command()
@click.argument("file")
@target_option
@backend_option
@chip_option
@click.option("-o", "output", metavar="OUT", default="-", help="Write the kernel here.")
@click.option("--allow", metavar="NAME", multiple=True, help="Accept the condition of this repair.")
@click.option("--only", metavar="NAME", multiple=True, help="Use no other repair than these.")
@click.option("--warps", type=int, help="The warps in a block, where the IR does not say.")
@click.option("--diff", is_flag=True, help="Give the change as a diff, in place of the kernel.")
@click.option("--no-check", is_flag=True, help="Do not compare the result with the input.")
@click.pass_obj
def fix(
    terminal: Terminal,
    file: str,
    target: str,
    backend: str | None,
    chip: str | None,
    output: str,
    allow: Sequence[str],
    only: Sequence[str],
    warps: int | None,
    diff: bool,
    no_check: bool,
) -> int:
    """Edit the kernel until it converts. The kernel goes to stdout, what was done to stderr."""
    module = terminal.read(file)
    terminal.check_output(output)
    repaired = api.fix(
        module, target, backend, chip=chip, allow=allow, only=only, warps=warps, check=not no_check
    )
    data = repaired.patch_bytes if diff else repaired.file_bytes
    terminal.deliver(repaired, output, data, with_diffs=not diff)
    return status_of(repaired.verdict) if repaired.repaired else FOUND_FAULT
