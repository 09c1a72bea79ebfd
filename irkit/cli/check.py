"""`irkit check`."""

from functools import partial
from typing import Any

import click

from irkit import api
from irkit.cli.delivery import deliver, for_each_module, html_option
from irkit.cli.options import (
    fold_option,
    target_option,
)
from irkit.cli.terminal import (
    Terminal,
)


@click.command()
@click.argument("file")
@click.argument("after", required=False)
@target_option
@fold_option
@click.option(
    "--warps", type=int, help="Warps in a block that has no known_block_size. Default: 1."
)
@click.option("--seed", default=0, show_default=True, help="Another seed gives other inputs.")
@html_option
@click.pass_obj
def check(
    terminal: Terminal, /, file: str, after: str | None, html: str | None, **options: Any
) -> int:
    """Run FILE before and after lowering, or FILE and AFTER, and compare. Testing, not proof."""
    if after is None:
        results = for_each_module(terminal, [file], partial(api.check, **options))
        return deliver(terminal, results, html, terminal.show)
    if file == after == "-":
        raise click.UsageError("only one of FILE and AFTER can be standard input.")
    before, changed = (
        api.only_module(terminal.read(name), options["target"]) for name in (file, after)
    )
    return deliver(terminal, [api.check(before, changed, **options)], html, terminal.show)
