"""`irkit explain`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from irkit import api
from irkit.cli.delivery import deliver, for_each_module, html_option
from irkit.cli.options import (
    backend_option,
    chip_option,
    fold_option,
    notes_option,
    target_option,
)
from irkit.cli.terminal import (
    Terminal,
)
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.targets.common.records import Report


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@target_option
@fold_option
@backend_option
@chip_option
@notes_option
@click.option("--verify", is_flag=True, help="Run your own mlir-opt too, and say if it agrees.")
@click.option("--mlir-opt", metavar="PATH", help="Verify with this program, not the one on PATH.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each module.")
@html_option
@click.pass_obj
def explain(
    terminal: Terminal,
    /,
    files: Sequence[str],
    notes: bool,
    verify: bool,
    mlir_opt: str | None,
    as_json: bool,
    html: str | None,
    **settings: Any,
) -> int:
    """Say whether each chain converts, and if not, why."""

    def work(module: Module) -> Report:
        asked = module, Settings.of(**settings)
        if html or verify or mlir_opt is not None or terminal.in_notebook:
            report = api.explain(*asked, verify=verify, mlir_opt=mlir_opt)
        else:
            report = api.explain_in_place(*asked)
        return replace(report, shows_notes=notes)

    def print_json(report: Report) -> None:
        terminal.print(json.dumps(report.to_dict()) + "\n")

    show = print_json if as_json else terminal.show
    return deliver(terminal, for_each_module(terminal, files, work), html, show)
