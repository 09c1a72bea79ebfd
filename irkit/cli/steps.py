"""`irkit steps`."""

from __future__ import annotations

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
def steps(terminal: Terminal, file: str, target: str, fold_ext: bool, html: str | None) -> int:
    """Show each rewrite of the lowering as a diff."""
    traces = for_each_module(terminal, [file], lambda module: api.lower(module, target, fold_ext))
    return deliver(terminal, traces, html, terminal.show)
