"""`irkit log`."""

import json
from dataclasses import replace

import click

from irkit.cli.delivery import html_option
from irkit.cli.options import target_option
from irkit.cli.terminal import GOOD, Terminal


@click.command()
@click.argument("file")
@click.option(
    "--pass", "name", default="", metavar="TEXT", help="Only passes with this in their name."
)
@click.option(
    "--function", default="", metavar="NAME", help="Only passes that ran on this function."
)
@click.option("--changed", is_flag=True, help="Only passes that changed the IR.")
@click.option("--verdicts", is_flag=True, help="Explain each dump. This parses them all.")
@target_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each dump.")
@html_option
@click.pass_obj
def log(
    terminal: Terminal,
    file: str,
    name: str,
    function: str,
    changed: bool,
    verdicts: bool,
    target: str,
    as_json: bool,
    html: str | None,
) -> int:
    """List the dumps of a pass log, or of a --mlir-print-ir-tree-dir folder.

    Other commands take a log as FILE too, and one of its dumps as FILE@INDEX.
    """
    log = terminal.log(file).filter(name, function=function, changed=changed)
    log = replace(log, target=target, shows_verdicts=verdicts)
    if html:
        terminal.write(html, log.to_html())
    if as_json:
        for row in log.rows():
            terminal.print(json.dumps(row) + "\n")
    else:
        terminal.show(log)
    return GOOD
