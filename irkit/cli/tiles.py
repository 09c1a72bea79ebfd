"""`irkit tiles`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from irkit import api
from irkit.cli.delivery import check_page, deliver, for_each_module, html_option
from irkit.cli.options import (
    fold_option,
    target_option_for,
)
from irkit.cli.terminal import (
    Terminal,
)
from irkit.render.tiles.svg import tiles_svg
from irkit.targets.common.layouts import Tiles


def _read_bounds(
    _context: click.Context, _option: click.Parameter, pairs: Sequence[str]
) -> dict[str, int]:
    try:
        return {name.strip(): int(number) for name, number in (pair.split("=") for pair in pairs)}
    except ValueError:
        raise click.BadParameter("give a name and a whole number, such as %m=11.") from None


@click.command()
@click.argument("file")
@click.option("--vscale", default=2, show_default=True, help="The vector length over 128 bits.")
@click.option(
    "--bound",
    "bounds",
    metavar="NAME=N",
    multiple=True,
    callback=_read_bounds,
    help="A number for a mask bound or an index that is not constant. May be repeated.",
)
@target_option_for("sme")
@fold_option
@html_option
@click.option("--svg", metavar="OUT", callback=check_page, help="Also write the pictures as SVG.")
@click.pass_obj
def tiles(
    terminal: Terminal,
    /,
    file: str,
    vscale: int,
    bounds: dict[str, int],
    html: str | None,
    svg: str | None,
    **settings: Any,
) -> int:
    """Show where each value lies: in SME tiles and ZA, in lanes, or in fragments."""

    work = partial(api.tiles, vscale=vscale, **settings)
    results = list(for_each_module(terminal, [file], work))
    found = [each for each in results if isinstance(each, Tiles)]
    # A bound may be meant for any one chunk. One that no chunk has is an error.
    stray = {name for name in bounds if not any(each.takes(name) for each in found)}
    for number, each in enumerate(results):
        if isinstance(each, Tiles):
            own = {name: bounds[name] for name in bounds if name in stray or each.takes(name)}
            results[number] = each.at(vscale, own)
    if svg and found:
        terminal.write(svg, tiles_svg(each for each in results if isinstance(each, Tiles)))
    return deliver(terminal, results, html, terminal.show, judges=False)
