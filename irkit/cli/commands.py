"""The verbs. Each returns its exit status."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import click

from irkit import api
from irkit.cli.opt import opt
from irkit.cli.terminal import BAD_INPUT, GOOD, Terminal, is_same_file, status_of
from irkit.diagnostics.errors import IrkitError
from irkit.render.views import Record, as_page
from irkit.syntax.module import Module
from irkit.targets.common.records import Report


class _Verbs(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        terminal = ctx.ensure_object(Terminal)
        try:
            status = super().invoke(ctx)
        except IrkitError as error:
            terminal.complain(error)
            status = BAD_INPUT
        ctx.exit(status)


@click.group(cls=_Verbs)
@click.version_option(package_name="irkit-mlir")
def cli() -> None:
    """See what MLIR's matrix lowerings do to a kernel, and why they did not.

    A FILE of - is standard input. Exit status: 0 converts or nothing to convert; 1 blocked,
    miscompiles or fails; 2 bad input or bad usage.
    """


target_option = click.option(
    "--target",
    type=click.Choice(list(api.TARGETS)),
    default="mma",
    show_default=True,
    help="The lowering.",
)
_html = click.option("--html", metavar="OUT", help="Also write the result as an HTML page.")


def _modules(terminal: Terminal, name: str) -> Iterator[Module | IrkitError]:
    """The chunks of a file, without those that hold only comments, unless all do."""
    empty, any_other = None, False
    for chunk in terminal.chunks(name):
        if isinstance(chunk, Module) and not chunk.root.body.first:
            empty = chunk
        else:
            any_other = True
            yield chunk
    if empty and not any_other:
        yield empty


def _check_output(html: str | None, files: Sequence[str]) -> None:
    if html and any(is_same_file(file, html) for file in files):
        raise click.UsageError(f"--html {html} would overwrite the input.")


def _for_each_module(
    terminal: Terminal,
    files: Sequence[str],
    html: str | None,
    work: Callable[[Module], tuple[Record, str]],
) -> int:
    """Do `work` on every module, whatever goes wrong with the others."""
    _check_output(html, files)
    status, records = GOOD, []
    for module in (module for file in files for module in _modules(terminal, file)):
        try:
            if isinstance(module, IrkitError):
                raise module
            record, verdict = work(module)
        except IrkitError as error:
            terminal.complain(error)
            status = BAD_INPUT
            continue
        status = max(status, status_of(verdict))
        records += [record] if html else []
    if html and records:
        terminal.write(html, as_page(records))
    return status


@cli.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@target_option
@click.option("--all", "notes", is_flag=True, help="Add notes: why each other pattern declined.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each module.")
@_html
@click.pass_obj
def explain(
    terminal: Terminal,
    files: Sequence[str],
    target: str,
    notes: bool,
    as_json: bool,
    html: str | None,
) -> int:
    """Say whether each chain converts, and if not, why."""

    def work(module: Module) -> tuple[Report, str]:
        report = replace(api.explain(module, target), shows_notes=notes)
        if as_json:
            terminal.print(json.dumps(report.to_dict()) + "\n")
        elif html != "-":
            terminal.show(report)
        return report, report.verdict

    return _for_each_module(terminal, files, html, work)


@cli.command()
@click.argument("file")
@target_option
@_html
@click.pass_obj
def steps(terminal: Terminal, file: str, target: str, html: str | None) -> int:
    """Show each rewrite of the lowering as a diff."""

    def work(module: Module) -> tuple[Record, str]:
        trace = api.lower(module, target)
        if html != "-":
            terminal.show(trace)
        return trace, trace.verdict

    return _for_each_module(terminal, [file], html, work)


@cli.command("slice")
@click.argument("file")
@click.argument("value", required=False)
@click.option(
    "--direction", type=click.Choice(api.DIRECTIONS), default="backward", show_default=True
)
@click.option("--function", metavar="NAME", help="The function that VALUE is in.")
@click.option("--line", type=int, help="The line that defines VALUE.")
@target_option
@_html
@click.pass_obj
def slice_command(
    terminal: Terminal, /, file: str, value: str | None, html: str | None, **choices: Any
) -> int:
    """List the ops around VALUE, such as %d. Without VALUE, list every chain of the pass."""
    _check_output(html, [file])
    module = Module.parse(terminal.read(file))
    if value:
        slices = [api.slice_of(module, value, **choices)]
    else:
        function = (choices["function"] or "").removeprefix("@")
        chains = api.explain(module, choices["target"]).chains
        slices = [chain.slice for chain in chains if function in ("", chain.function)]
    if not slices:
        terminal.complain(f"{file} has no chain; name a value to see its slice.")
    for each in slices if html != "-" else ():
        terminal.show(each)
    if html:
        terminal.write(html, as_page(slices))
    return GOOD


cli.add_command(opt)
