"""`irkit opt`: runs passes as mlir-opt does."""

from collections.abc import Callable, Sequence
from functools import partial

import click

from irkit.cli.passes import Scheduled, known_passes, split_passes
from irkit.cli.terminal import BAD_INPUT, FOUND_FAULT, GOOD, Terminal
from irkit.diagnostics.errors import IrkitError
from irkit.ir.core import Operation
from irkit.render.text import finding_text
from irkit.rewrite.rewriter import Rewriter
from irkit.settings import Settings
from irkit.syntax.printer import write_root
from irkit.syntax.text import SPLIT_MARKER


class _Opt(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        passes, rest = split_passes(args)
        remaining = super().parse_args(ctx, rest)
        ctx.params["passes"] = passes
        return remaining

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        formatter.write(
            "\n  PASS-FLAGS take one dash or two and run in order, or come as a --pass-pipeline:\n"
        )
        for each in known_passes():
            formatter.write(f"    --{each.flag}" + (f" ({each.remark})\n" if each.remark else "\n"))


@click.command(cls=_Opt, options_metavar="[OPTIONS] [PASS-FLAGS]")
@click.argument("file", default="-")
@click.option("-o", "output", metavar="OUT", default="-", help="Write the IR here.")
@click.option("--split-input-file", "split", is_flag=True, help="Take each // ----- chunk alone.")
@click.pass_obj
def opt(terminal: Terminal, file: str, output: str, split: bool, passes: list[Scheduled]) -> int:
    """Run passes as mlir-opt does, and print the IR."""
    status = GOOD
    held: list[str] = []
    write = partial(terminal.write, "-") if output == "-" else held.append
    for number, chunk in enumerate(terminal.chunks(file, split)):
        try:
            if isinstance(chunk, IrkitError):
                raise chunk
            if _run_passes(terminal, chunk.root, passes):
                _write_lines(chunk.root, write)
                continue
            status = max(status, FOUND_FAULT)
        except IrkitError as error:  # a chunk that does not parse, or a pass that meets a limit
            terminal.complain(error)
            status = BAD_INPUT
        if number:  # a chunk starts with its marker, and one that failed leaves only that
            write(f"{SPLIT_MARKER}\n")
    # As with mlir-opt, a failed run writes no file.
    if status == GOOD and output != "-":
        terminal.write(output, "".join(held))
    return status


def _write_lines(root: Operation, write: Callable[[str], None]) -> None:
    last = "\n"

    def note_and_write(part: str) -> None:
        nonlocal last
        write(last := part)

    write_root(root, note_and_write)
    if not last.endswith("\n"):
        write("\n")


def _run_passes(terminal: Terminal, root: Operation, passes: list[Scheduled]) -> bool:
    """Changes `root`, which was read for this command alone. False if a pass gives up."""
    for target, named, anchors in passes:
        settings = Settings(target.name, looks_ahead=False)
        for scope in _anchored(root, anchors):
            report = target.convert(Rewriter(scope, replayable=False), settings, [named])
            for finding in report.findings:
                if finding.kind in ("failure", "blocker" if report.stops else "miscompile"):
                    terminal.complain(finding_text(finding))
            if report.error:
                return False
    return True


def _anchored(root: Operation, anchors: Sequence[str]) -> list[Operation]:
    first = root.body.first
    scopes = [first if first and first.is_a("builtin.module") and not first.next else root]
    for anchor in anchors:
        children = (child for scope in scopes for child in scope.children())
        scopes = [child for child in children if child.regions and anchor in (child.name, "any")]
    return scopes
