"""`irkit explain`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import click

from irkit import api
from irkit.cli.delivery import deliver, for_each_module, html_option
from irkit.cli.options import backend_option, chip_option, fold_option, notes_option, target_option
from irkit.cli.terminal import BAD_INPUT, FOUND_FAULT, Terminal
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.findings import VERDICTS
from irkit.diagnostics.words import count, listed
from irkit.render.matmuls import tally
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.targets.common.records import Report


@dataclass
class _Totals:
    files: int = 0
    errors: list[IrkitError] = field(default_factory=list)
    verdicts: Counter[str] = field(default_factory=Counter)
    fates: Counter[str] = field(default_factory=Counter)
    empty: list[str] = field(default_factory=list)  # the files that hold no op

    def counted(self, results: Iterable[Report | IrkitError]) -> Iterator[Report | IrkitError]:
        for result in results:
            if isinstance(result, IrkitError):
                self.errors.append(result)
            else:
                self.verdicts[result.verdict] += 1
                self.fates.update(matmul.fate for matmul in result.matmuls)
            yield result

    def __str__(self) -> str:
        each = [f"{name}: {self.verdicts[name]}" for name in VERDICTS if self.verdicts[name]]
        each += [f"unreadable: {len(self.errors)}"] if self.errors else []
        modules = count(self.verdicts.total() + len(self.errors), "module")
        return f"{count(self.files, 'file')}, {modules} ({', '.join(each)}), {tally(self.fates)}."

    def unmet(self) -> str:
        """Why `--require` fails, if it does."""
        if left := self.fates["left-behind"]:
            return f"{count(left, 'matmul')} of {self.fates.total()} left behind"
        if self.empty:
            return f"{listed(self.empty)} {'are' if self.empty[1:] else 'is'} empty"
        return "" if self.fates or self.errors else "there is no matmul"


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@target_option
@fold_option
@backend_option
@chip_option
@notes_option
@click.option("--require", is_flag=True, help="Exit 1 unless there is a matmul, and each converts.")
@click.option("--verify", is_flag=True, help="Run your own mlir-opt too, and say if it agrees.")
@click.option("--mlir-opt", metavar="PATH", help="Verify with this program, not the one on PATH.")
@click.option(
    "--format",
    type=click.Choice(["text", "short", "json", "sarif"]),
    help="`short` is one line for each finding, and `sarif` one SARIF 2.1 log for all files.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each module.")
@html_option
@click.pass_obj
def explain(
    terminal: Terminal,
    /,
    files: Sequence[str],
    notes: bool,
    require: bool,
    verify: bool,
    mlir_opt: str | None,
    format: str | None,
    as_json: bool,
    html: str | None,
    **settings: Any,
) -> int:
    """Say whether each matmul reaches the matrix hardware, and if not, what to change.

    A folder stands for the .mlir files and pass logs in it.
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"--json and --format {format} ask for different output.")
    format, totals = "json" if as_json else format or "text", _Totals()

    def work(module: Module) -> Report:
        asked = module, Settings.of(**settings)
        if _is_empty(module):
            totals.empty.append(module.source.name)
        if html or verify or mlir_opt is not None or terminal.in_notebook:
            report = api.explain(*asked, verify=verify, mlir_opt=mlir_opt)
        else:
            report = api.explain_in_place(*asked)
        return replace(report, shows_notes=notes)

    def results() -> Iterator[Report | IrkitError]:
        for name in files:
            try:
                inputs = terminal.inputs_in(name)
            except IrkitError as error:
                yield error
            else:
                totals.files += len(inputs)
                yield from for_each_module(terminal, inputs, work)

    status = _print(terminal, totals.counted(results()), format, html, totals.errors)
    if totals.files > 1 and format == "text":
        terminal.print(f"\n{totals}\n")
    elif totals.files > 1 and format == "short":
        terminal.complain(totals)
    if require and (unmet := totals.unmet()):
        terminal.complain(printable(f"--require fails: {unmet}"))
        return max(status, FOUND_FAULT)
    return status


def _is_empty(module: Module) -> bool:
    return all(op.is_a("builtin.module") for op in module.root.walk())


def _print(
    terminal: Terminal,
    results: Iterable[Report | IrkitError],
    format: str,
    html: str | None,
    errors: Sequence[IrkitError],
) -> int:
    """`errors` fills as `results` is read."""
    if format == "text":
        return deliver(terminal, results, html, terminal.show)
    if format == "json":
        return deliver(
            terminal, results, html, lambda r: terminal.print(f"{json.dumps(r.to_dict())}\n")
        )
    from irkit.render import ci

    if format == "sarif":
        reports: list[Report] = []
        status = deliver(terminal, results, html, reports.append)
        terminal.print(f"{json.dumps(ci.sarif(reports, errors), indent=2)}\n")
        return status

    def readable() -> Iterator[Report]:
        for result in results:
            if isinstance(result, IrkitError):
                terminal.complain(ci.short_error(result))
            else:
                yield result

    def show(report: Report) -> None:
        terminal.print("".join(f"{line}\n" for line in ci.short_lines(report)))

    status = deliver(terminal, readable(), html, show)
    return BAD_INPUT if errors else status
