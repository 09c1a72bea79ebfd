"""`%%mlir` and `%irkit`: the command line's verbs, on modules in a notebook."""

import keyword
import shlex
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand
from IPython.display import display

from irkit import api
from irkit.cli.commands import cli
from irkit.cli.options import backend_option, chip_option, fold_option, notes_option, target_option
from irkit.cli.terminal import Terminal
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Source
from irkit.dumps.log import Dump, Log
from irkit.render.views import Record
from irkit.repair.records import Repaired
from irkit.syntax.module import Module
from irkit.syntax.text import looks_like_path, source_of
from irkit_widgets.bench import Bench
from irkit_widgets.widget import Workbench


class _Notebook(Terminal):
    """Takes modules from the user's variables, and shows results as HTML."""

    in_notebook = True

    def __init__(self, variables: dict[str, Any]) -> None:
        super().__init__()
        self.variables = variables

    def open(self, name: str) -> Source | Log | Dump:
        value = self.variables.get(name)
        if isinstance(value, Log | Dump):
            self._inputs.append(
                value.source if isinstance(value, Log) else value.label.rpartition("@")[0]
            )
            return value
        if isinstance(value, Module):
            self._inputs.append(value.source.name)
            return value.source
        if isinstance(value, Path) or (isinstance(value, str) and looks_like_path(value)):
            return super().open(str(value))
        if isinstance(value, str):
            return source_of(value, name)
        if name == "-" or (name.isidentifier() and not Path(name).exists()):
            help = "define one with `%%mlir NAME`, or give the path of a file"
            raise IrkitError(f"there is no module called {name}", help=help)
        return super().open(name)

    def log(self, name: str) -> Log:
        value = self.variables.get(name)
        if isinstance(value, Log):
            return value.whole
        if name == "-":
            raise IrkitError("a notebook has no standard input", help="give the path of the log")
        return super().log(str(value) if isinstance(value, Path | str) else name)

    def show(self, record: Record) -> None:
        display(record)

    def show_either(self, text: str, html: str) -> None:
        display({"text/plain": click.unstyle(text), "text/html": html}, raw=True)

    def deliver(self, repaired: Repaired, name: str, data: bytes, with_diffs: bool) -> None:
        """`-o NAME` binds the repaired module to a variable."""
        if name.isidentifier() and not keyword.iskeyword(name):
            self.variables[name] = repaired.result if with_diffs else repaired.patch
        elif name != "-":
            self.write(name, data)
        display(repaired)

    def write(self, path: str, text: str | bytes) -> None:
        if path == "-" and isinstance(text, str):
            sys.stdout.write(text)
        else:
            super().write(path, text)


def _rebinding(variables: dict[str, Any], name: str, bench: Bench) -> Callable[[str], None]:
    """`name` follows the edits made in the workbench, until the user binds it to something else."""
    bound = bench.asked.module

    def follow(_what: str) -> None:
        nonlocal bound
        if variables.get(name) is bound:
            variables[name] = bound = bench.asked.module

    return follow


@click.command("%%mlir")
@click.argument("name", required=False)
@target_option
@fold_option
@backend_option
@chip_option
@notes_option
@click.option("--quiet", is_flag=True, help="Only bind NAME, and show nothing but errors.")
@click.pass_obj
def _mlir(
    context: tuple[_Notebook, str], /, name: str | None, notes: bool, quiet: bool, **options: Any
) -> None:
    """Read the cell as MLIR, bind the module to NAME, and show the workbench."""
    notebook, cell = context
    if name and (not name.isidentifier() or keyword.iskeyword(name)):
        raise click.UsageError(f"{name} cannot be the name of a Python variable.")
    try:
        module = api.parse(cell, name or "<cell>")
        if quiet:
            notebook.variables.update({name: module} if name else {})
            return
        bench = Bench(replace(api.explain(module, **options), shows_notes=notes))
        if name:
            notebook.variables[name] = module
            bench.listeners.append(_rebinding(notebook.variables, name, bench))
        display(Workbench(bench))
    except IrkitError as error:
        notebook.complain(error)
        if name in notebook.variables:
            notebook.complain(f"{name} keeps the value that it had.")


def _run(command: click.Command, name: str, line: str, context: object) -> None:
    try:
        arguments = shlex.split(line, comments=False)
    except ValueError as error:
        click.echo(f"error: {name}: {str(error).lower()}", err=True)
        return
    try:
        command.main(arguments, name, standalone_mode=False, obj=context)
    except click.ClickException as error:
        error.show()


@magics_class
class IrkitMagics(Magics):
    def _notebook(self) -> _Notebook:
        assert self.shell
        return _Notebook(self.shell.user_ns)

    @no_var_expand
    @cell_magic
    def mlir(self, line: str, cell: str) -> None:
        """`%%mlir [NAME] [--target T] [--fold-ext] [--backend B] [--chip C] [--all] [--quiet]`

        Bind the cell's module to NAME, and show the workbench.
        """
        _run(_mlir, "%%mlir", line, (self._notebook(), cell))

    @no_var_expand
    @line_magic
    def irkit(self, line: str) -> None:
        """`%irkit VERB NAME ...`: a verb of the command line, on a variable or a file."""
        _run(cli, "%irkit", line, self._notebook())
