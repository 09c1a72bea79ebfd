"""`irkit recipe`."""

import re
from collections.abc import Sequence

import click

from irkit import api
from irkit.cli.delivery import html_option
from irkit.cli.options import backend_option, chip_option, target_option
from irkit.cli.terminal import BAD_INPUT, FOUND_FAULT, GOOD, Terminal
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.words import listed
from irkit.recipes import folder

_STATUS = {"built": GOOD, "stuck": FOUND_FAULT, "unconfirmed": BAD_INPUT}


def _sizes(_context: click.Context, _option: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*[0-9]{1,9}(\s*[,x]\s*[0-9]{1,9}){2}\s*", text):
        raise click.BadParameter("give three numbers, as in 32,32,16.")
    return [int(size) for size in re.split("[,x]", text)]


@click.command()
@click.argument("file")
@target_option
@backend_option
@chip_option
@click.option(
    "-o", "output", metavar="FOLDER", help="Write the schedule, the build and the kernel."
)
@click.option("--tile", metavar="M,N,K", callback=_sizes, help="The tile of a warp, or of ZA.")
@click.option("--allow", metavar="NAME", multiple=True, help="Accept a condition, as for fix.")
@click.option("--mlir-opt", metavar="PATH", help="Use this mlir-opt, not the one on PATH.")
@html_option
@click.pass_obj
def recipe(
    terminal: Terminal,
    file: str,
    target: str,
    backend: str | None,
    chip: str | None,
    output: str | None,
    tile: list[int] | None,
    allow: Sequence[str],
    mlir_opt: str | None,
    html: str | None,
) -> int:
    """Find the upstream steps to the matrix instructions, run them, and hand them over."""
    if output in ("-", ""):
        raise IrkitError("-o takes a folder, since a recipe is several files")
    module = api.only_module(terminal.read(file), target)
    # Before the search, which takes seconds.
    if output:
        folder.check(output, module.source.name)
    if html:
        terminal.check_output(html)
    found = api.recipe(
        module, target, backend, tile=tile, chip=chip, allow=allow, mlir_opt=mlir_opt
    )
    if output and found.files:
        found.write(output)
    if html:
        terminal.write(html, found.to_html())
    terminal.show(found)
    if found.files:
        names = listed(found.files)
        said = f"Wrote {names} to {output}." if output else f"Add `-o FOLDER` to keep {names}."
        terminal.print(f"\n{printable(said)}\n")
    return _STATUS[found.verdict]
