"""`irkit diff`."""

import click

from irkit import api
from irkit.cli.delivery import html_option
from irkit.cli.terminal import FOUND_FAULT, GOOD, Terminal


@click.command()
@click.argument("before")
@click.argument("after")
@html_option
@click.pass_obj
def diff(terminal: Terminal, before: str, after: str, html: str | None) -> int:
    """Compare two files, or dumps such as passes.log@3, without the noise of renumbered values."""
    if before == after == "-":
        raise click.UsageError("only one of the two can be standard input.")
    found = api.diff(terminal.read(before), terminal.read(after))
    if html:
        terminal.write(html, found.to_html())
    terminal.show(found)
    return GOOD if found.equal else FOUND_FAULT
