"""`irkit steps`."""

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
@target_option
@fold_option
@html_option
@click.pass_obj
def steps(terminal: Terminal, /, file: str, html: str | None, **settings: Any) -> int:
    """Show each rewrite of the lowering as a diff."""
    traces = for_each_module(terminal, [file], partial(api.lower, **settings))
    return deliver(terminal, traces, html, terminal.show)
