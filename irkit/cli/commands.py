"""The verbs. Each returns its exit status."""

from __future__ import annotations

import json
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from irkit import api
from irkit.cli.options import (
    backend_option,
    fold_option,
    notes_option,
    target_option,
    target_option_for,
)
from irkit.cli.terminal import (
    BAD_INPUT,
    FOUND_FAULT,
    GOOD,
    STATUS_OF_AGREEMENT,
    Terminal,
    status_of,
)
from irkit.diagnostics.errors import IrkitError
from irkit.rewrite.trace import Trace
from irkit.syntax.module import Module
from irkit.targets.common.records import Report, Slice

if TYPE_CHECKING:
    from irkit.execute.records import Check
    from irkit.targets.common.layouts import Tiles

R = TypeVar("R", Report, Trace, Slice, "Tiles", "Check")


# Each is in the module of its name, which is imported only if the verb is used.
_OWN_MODULES = ("code", "fix", "lab", "opt")


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_OWN_MODULES})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _OWN_MODULES:
            self.add_command(pkgutil.resolve_name(f"irkit.cli.{cmd_name}:{cmd_name}"))
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        terminal = ctx.ensure_object(Terminal)
        try:
            status = super().invoke(ctx)
        except IrkitError as error:
            terminal.complain(error)
            status = BAD_INPUT
        except MemoryError:
            status = None  # its traceback holds on to the memory until this block ends
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            terminal.complain(f"error: cannot write the output: {error.strerror}")
            status = BAD_INPUT
        if status is None:
            terminal.complain("error: out of memory; cut out the function that you want explained")
            status = BAD_INPUT
        ctx.exit(status)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="irkit-mlir")
def cli() -> None:
    """See what MLIR's matrix lowerings do to a kernel, and why they did not.

    A FILE of - is standard input. Exit status: 0 converts, nothing to convert or equal; 1
    blocked, miscompiles, fails, differs or mlir-opt disagrees; 2 bad input, bad usage or could not
    be checked.
    """


def _check_page(_context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    """`--html *.mlir` must not turn the first kernel into a page."""
    kind = str(option.name)
    if name == "-":
        raise click.BadParameter("give the name of a file.")
    with suppress(OSError, RuntimeError):  # writing will report these
        if name and (path := Path(name).expanduser()).is_file():
            with path.open("rb") as file:
                if file.read(256).lstrip()[:1] not in (b"", b"<") and path.suffix != f".{kind}":
                    raise click.BadParameter(
                        f"{name} exists and is not {kind.upper()}, so it is kept."
                    )
    return name


_html = click.option(
    "--html", metavar="OUT", callback=_check_page, help="Also write the result as an HTML page."
)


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


def _each(
    terminal: Terminal, files: Sequence[str], work: Callable[[Module], R]
) -> Iterator[R | IrkitError]:
    """Do `work` on every module, whatever goes wrong with the others."""
    for file in files:
        for module in _modules(terminal, file):
            try:
                yield module if isinstance(module, IrkitError) else work(module)
            except IrkitError as error:
                yield error


def _deliver(
    terminal: Terminal,
    results: Iterable[R | IrkitError],
    html: str | None,
    show: Callable[[R], None],
    judges: bool = True,
) -> int:
    if html:  # first, so that a closed pipe does not cost the page
        from irkit.render.views import as_page

        results = list(results)
        terminal.write(html, as_page(results))
    status = GOOD
    for result in results:
        if isinstance(result, IrkitError):
            terminal.complain(result)
            status = BAD_INPUT
        else:
            show(result)
            if judges and not isinstance(result, Slice):
                status = max(status, status_of(result.verdict))
            if isinstance(result, Report) and result.verification:
                status = max(status, STATUS_OF_AGREEMENT[result.verification.agrees])
    return status


@cli.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@target_option
@fold_option
@backend_option
@notes_option
@click.option("--verify", is_flag=True, help="Run your own mlir-opt too, and say if it agrees.")
@click.option("--mlir-opt", metavar="PATH", help="Verify with this program, not the one on PATH.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each module.")
@_html
@click.pass_obj
def explain(
    terminal: Terminal,
    files: Sequence[str],
    target: str,
    fold_ext: bool,
    backend: str | None,
    notes: bool,
    verify: bool,
    mlir_opt: str | None,
    as_json: bool,
    html: str | None,
) -> int:
    """Say whether each chain converts, and if not, why."""

    def work(module: Module) -> Report:
        report = api.explain(module, target, fold_ext, backend, verify=verify, mlir_opt=mlir_opt)
        return replace(report, shows_notes=notes)

    def print_json(report: Report) -> None:
        terminal.print(json.dumps(report.to_dict()) + "\n")

    show = print_json if as_json else terminal.show
    return _deliver(terminal, _each(terminal, files, work), html, show)


@cli.command()
@click.argument("file")
@target_option
@fold_option
@_html
@click.pass_obj
def steps(terminal: Terminal, file: str, target: str, fold_ext: bool, html: str | None) -> int:
    """Show each rewrite of the lowering as a diff."""
    traces = _each(terminal, [file], lambda module: api.lower(module, target, fold_ext))
    return _deliver(terminal, traces, html, terminal.show)


@cli.command("slice")
@click.argument("file")
@click.argument("value", required=False)
@click.option("--direction", type=click.Choice(api.DIRECTIONS), help="Default: backward.")
@click.option("--function", metavar="NAME", help="The function that VALUE is in.")
@click.option("--line", type=int, help="The line that defines VALUE.")
@click.option(
    "--extract", is_flag=True, help="Print the chain of VALUE, or the worst, as a function."
)
@target_option
@_html
@click.pass_obj
def slice_command(
    terminal: Terminal,
    file: str,
    value: str | None,
    direction: str | None,
    function: str | None,
    line: int | None,
    extract: bool,
    target: str,
    html: str | None,
) -> int:
    """List the ops around VALUE, such as %d. Without VALUE, list every chain of the pass."""
    if extract:
        if direction not in (None, "chain"):
            raise click.UsageError("--extract takes a whole chain, and no other --direction.")
        module = Module.parse(terminal.read(file))
        cut = api.extract(module, value, function=function, line=line, target=target)
        if html:
            terminal.write(html, cut.to_html())
        terminal.write("-", str(cut))
        return GOOD
    if not value and (direction not in (None, "chain") or line is not None):
        raise click.UsageError("--direction and --line need a VALUE.")
    module = Module.parse(terminal.read(file))  # all chunks at once: VALUE may be in any
    if value:
        found = api.slice_of(
            module, value, direction or "backward", function=function, line=line, target=target
        )
        return _deliver(terminal, [found], html, terminal.show)
    name = (function or "").removeprefix("@")
    chains = [chain for chain in api.explain(module, target).chains if name in ("", chain.function)]
    if name and not chains:
        raise IrkitError(f"{file} has no chain in a function @{name}")
    if not chains:
        terminal.complain(f"{file} has no chain; name a value to see its slice.")
    return _deliver(terminal, [chain.slice for chain in chains], html, terminal.show)


def _read_bounds(
    _context: click.Context, _option: click.Parameter, pairs: Sequence[str]
) -> dict[str, int]:
    try:
        return {name.strip(): int(number) for name, number in (pair.split("=") for pair in pairs)}
    except ValueError:
        raise click.BadParameter("give a name and a whole number, such as %m=11.") from None


@cli.command()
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
@_html
@click.option("--svg", metavar="OUT", callback=_check_page, help="Also write the pictures as SVG.")
@click.pass_obj
def tiles(
    terminal: Terminal,
    file: str,
    vscale: int,
    bounds: dict[str, int],
    target: str,
    fold_ext: bool,
    html: str | None,
    svg: str | None,
) -> int:
    """Show where each value lies: in SME tiles and ZA, in lanes, or in fragments."""
    from irkit.render.tiles.pictures import tiles_svg
    from irkit.targets.common.layouts import Tiles

    work = partial(api.tiles, vscale=vscale, target=target, fold_ext=fold_ext)
    results = list(_each(terminal, [file], work))
    found = [each for each in results if isinstance(each, Tiles)]
    # A bound may be meant for any one chunk. One that no chunk has is an error.
    stray = {name for name in bounds if not any(each.takes(name) for each in found)}
    for number, each in enumerate(results):
        if isinstance(each, Tiles):
            own = {name: bounds[name] for name in bounds if name in stray or each.takes(name)}
            results[number] = each.at(vscale, own)
    if svg and found:
        terminal.write(svg, tiles_svg(each for each in results if isinstance(each, Tiles)))
    return _deliver(terminal, results, html, terminal.show, judges=False)


@cli.command()
@click.argument("before")
@click.argument("after")
@_html
@click.pass_obj
def diff(terminal: Terminal, before: str, after: str, html: str | None) -> int:
    """Compare two files, or dumps such as passes.log@3, without the noise of renumbered values."""
    if before == after == "-":
        raise click.UsageError("only one of the two can be standard input.")
    found = api.diff(*(Module.parse(terminal.read(name)) for name in (before, after)))
    if html:
        terminal.write(html, found.to_html())
    terminal.show(found)
    return GOOD if found.equal else FOUND_FAULT


@cli.command("log")
@click.argument("file")
@click.option(
    "--pass", "name", default="", metavar="TEXT", help="Only passes with this in their name."
)
@click.option(
    "--function", default="", metavar="NAME", help="Only passes that ran on this function."
)
@click.option("--changed", is_flag=True, help="Only passes that changed the IR.")
@click.option("--verdicts", is_flag=True, help="Explain each dump. This parses them all.")
@target_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each dump.")
@_html
@click.pass_obj
def log_command(
    terminal: Terminal,
    file: str,
    name: str,
    function: str,
    changed: bool,
    verdicts: bool,
    target: str,
    as_json: bool,
    html: str | None,
) -> int:
    """List the dumps of a pass log, or of a --mlir-print-ir-tree-dir folder.

    Other commands take a log as FILE too, and one of its dumps as FILE@INDEX.
    """
    log = terminal.log(file).filter(name, function=function, changed=changed)
    log = replace(log, target=target, shows_verdicts=verdicts)
    if html:
        terminal.write(html, log.to_html())
    if as_json:
        for row in log.rows():
            terminal.print(json.dumps(row) + "\n")
    else:
        terminal.show(log)
    return GOOD


@cli.command()
@click.argument("file")
@click.argument("after", required=False)
@target_option
@fold_option
@click.option(
    "--warps", type=int, help="Warps in a block that has no known_block_size. Default: 1."
)
@click.option("--seed", default=0, show_default=True, help="Another seed gives other inputs.")
@_html
@click.pass_obj
def check(
    terminal: Terminal, /, file: str, after: str | None, html: str | None, **options: Any
) -> int:
    """Run FILE before and after lowering, or FILE and AFTER, and compare. Testing, not proof."""
    if after is None:
        results = _each(terminal, [file], partial(api.check, **options))
        return _deliver(terminal, results, html, terminal.show)
    if file == after == "-":
        raise click.UsageError("only one of FILE and AFTER can be standard input.")
    before, changed = (Module.parse(terminal.read(name)) for name in (file, after))
    return _deliver(terminal, [api.check(before, changed, **options)], html, terminal.show)
