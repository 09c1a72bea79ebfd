"""`irkit slice`."""

import click

from irkit import api
from irkit.cli.delivery import deliver, html_option
from irkit.cli.options import backend_option, chip_option, target_option
from irkit.cli.terminal import GOOD, Terminal
from irkit.diagnostics.errors import IrkitError


@click.command()
@click.argument("file")
@click.argument("value", required=False)
@click.option("--direction", type=click.Choice(api.DIRECTIONS), help="Default: backward.")
@click.option("--function", metavar="NAME", help="The function that VALUE is in.")
@click.option("--line", type=int, help="The line that defines VALUE.")
@click.option(
    "--extract", is_flag=True, help="Print the chain of VALUE, or the worst, as a function."
)
@target_option
@backend_option
@chip_option
@html_option
@click.pass_obj
def slice(
    terminal: Terminal,
    file: str,
    value: str | None,
    direction: str | None,
    function: str | None,
    line: int | None,
    extract: bool,
    target: str,
    backend: str | None,
    chip: str | None,
    html: str | None,
) -> int:
    """List the ops around VALUE, such as %d. Without VALUE, list every chain of the pass."""
    if extract:
        if direction not in (None, "chain"):
            raise click.UsageError("--extract takes a whole chain, and no other --direction.")
        cut = api.extract(
            terminal.read(file),
            value,
            function=function,
            line=line,
            target=target,
            backend=backend,
            chip=chip,
        )
        if html:
            terminal.write(html, cut.to_html())
        terminal.write("-", str(cut))
        return GOOD
    if not value and (direction not in (None, "chain") or line is not None):
        raise click.UsageError("--direction and --line need a VALUE.")
    module = terminal.read(file)  # all chunks at once: VALUE may be in any
    if value:
        found = api.slice_of(
            module, value, direction or "backward", function=function, line=line, target=target
        )
        return deliver(terminal, [found], html, terminal.show)
    name = (function or "").removeprefix("@")
    reports = (
        api.explain(each, target, backend=backend, chip=chip)
        for each in api.modules_of(module, target)
    )
    chains = [chain for each in reports for chain in each.chains if name in ("", chain.function)]
    if name and not chains:
        raise IrkitError(f"{file} has no chain in a function @{name}")
    if not chains:
        terminal.complain(f"{file} has no chain; name a value to see its slice.")
    return deliver(terminal, [chain.slice for chain in chains], html, terminal.show)
