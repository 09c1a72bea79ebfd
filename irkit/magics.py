"""`%%mlir` and `%irkit`: the command line's verbs, on modules in a notebook."""

import keyword
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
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
from irkit.targets.common.records import Report
from irkit_widgets.bench import Bench
from irkit_widgets.cell import Cell, marks_of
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

    def inputs_in(self, name: str) -> list[str]:
        return [name] if name in self.variables else super().inputs_in(name)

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


class _Binding:
    """A variable follows the workbench's edits, until the user binds it to something else."""

    def __init__(self, variables: dict[str, Any], name: str, bench: Bench) -> None:
        self._variables, self._name, self._bench = variables, name, bench
        self._bound = bench.asked.module

    def __call__(self, _event: str) -> None:
        module = self._bench.asked.module
        if self._variables.get(self._name) is self._bound:
            self._variables[self._name] = module
        self._bound = module


class _MlirCell(NamedTuple):
    """`running` has the whole cell and its id. `shown` has the workbench of each id and name."""

    notebook: _Notebook
    text: str
    running: ExecutionInfo | None
    shown: dict[tuple[str, str | None], Workbench]

    def workbench(self, name: str | None, report: Report) -> Workbench:
        """A cell that is run again keeps its workbench, and so its history and its steps."""
        assert report.asked
        running, cell = self.running, None
        if running and running.cell_id and Cell.holds_mlir(running.raw_cell or ""):
            cell = Cell(running.cell_id, running.raw_cell or "", report.asked.settings)
        widget = self.shown.get((cell.id, name)) if cell else None
        if widget is None or widget.comm is None:
            widget = Workbench(Bench(report))
            if name:
                widget.bench.listeners.insert(
                    0, _Binding(self.notebook.variables, name, widget.bench)
                )
        widget.follow_run(cell, report)
        if cell:
            self.shown[cell.id, name] = widget
        return widget


@click.command("%%mlir")
@click.argument("name", required=False)
@target_option
@fold_option
@backend_option
@chip_option
@notes_option
@click.option("--quiet", is_flag=True, help="Only bind NAME, and show nothing but errors.")
@click.pass_obj
def _mlir(cell: _MlirCell, /, name: str | None, notes: bool, quiet: bool, **options: Any) -> None:
    """Read the cell as MLIR, bind the module to NAME, and show the workbench."""
    notebook = cell.notebook
    if name and (not name.isidentifier() or keyword.iskeyword(name)):
        raise click.UsageError(f"{name} cannot be the name of a Python variable.")
    try:
        module = api.parse(cell.text, name or "<cell>")
        report = None if quiet else replace(api.explain(module, **options), shows_notes=notes)
    except IrkitError as error:
        notebook.complain(error)
        if name in notebook.variables:
            notebook.complain(f"{name} keeps the value that it had.")
        display({"text/plain": ""}, metadata=marks_of([error]), raw=True)
        return
    if name:
        notebook.variables[name] = module
    if report is not None:
        display(cell.workbench(name, report))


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
    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._running: ExecutionInfo | None = None
        self._shown: dict[tuple[str, str | None], Workbench] = {}
        shell.events.register("pre_run_cell", self._note_run)

    def _note_run(self, running: ExecutionInfo) -> None:
        self._running = running

    def _notebook(self) -> _Notebook:
        assert self.shell
        return _Notebook(self.shell.user_ns)

    @no_var_expand
    @cell_magic
    def mlir(self, line: str, cell: str) -> None:
        """`%%mlir [NAME] [--target T] [--fold-ext] [--backend B] [--chip C] [--all] [--quiet]`

        Bind the cell's module to NAME, and show the workbench.
        """
        _run(_mlir, "%%mlir", line, _MlirCell(self._notebook(), cell, self._running, self._shown))

    @no_var_expand
    @line_magic
    def irkit(self, line: str) -> None:
        """`%irkit VERB NAME ...`: a verb of the command line, on a variable or a file."""
        _run(cli, "%irkit", line, self._notebook())
