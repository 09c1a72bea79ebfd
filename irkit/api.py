"""The public functions. Each imports what only it needs, so that `explain` starts quickly."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import VERDICTS, Finding
from irkit.diagnostics.words import listed
from irkit.ir.clone import clone
from irkit.ir.structure import definer_of
from irkit.reading import load as load
from irkit.reading import parse as parse
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import Pick
from irkit.rewrite.trace import EditHistory, Trace
from irkit.settings import Asked, Settings
from irkit.syntax.module import Halfway, HoldsModule, Module
from irkit.syntax.text import chunk_spans, dump_headers
from irkit.targets import TARGETS, target_of
from irkit.targets.common.dataflow import find_value, slice_from
from irkit.targets.common.matmuls import MatmulSurvey
from irkit.targets.common.records import Chain, Report, Slice
from irkit.targets.common.target import FromLog
from irkit.transforms.cleanup import clean_up

if TYPE_CHECKING:
    from irkit.dumps.diff import Diff
    from irkit.dumps.log import Log
    from irkit.execute.records import Check
    from irkit.ir.core import Value
    from irkit.recipes.records import Recipe
    from irkit.repair.records import Repaired
    from irkit.syntax.passlog import DumpStore
    from irkit.targets.common.layouts import Tiles

Input = Module | str | HoldsModule
DIRECTIONS = ("backward", "forward", "both", "chain")


def load_log(path: str | os.PathLike[str]) -> Log:
    """Index a pass log, or a folder from --mlir-print-ir-tree-dir. No dump is parsed yet."""
    from irkit.syntax.passlog import DumpStore

    if not isinstance(path, str | os.PathLike):
        raise IrkitError(f"expected the path of a pass log, not {path!r:.80}")
    return log_of(DumpStore.of_path(path))


def log_of(store: DumpStore) -> Log:
    from irkit.dumps.log import Log

    return Log.of(store, explain)


def explain(
    module: Input,
    target: str | Settings = "mma",
    fold_ext: bool = False,
    backend: str | None = None,
    *,
    chip: str | None = None,
    verify: bool = False,
    mlir_opt: str | os.PathLike[str] | None = None,
) -> Report:
    """What the target's pass does to `module`: the verdict, each chain, and every finding.

    `fold_ext` first folds extensions into contracts. With a `backend`, a fault of that later
    lowering makes the verdict `fails`. A target that the file names stands in for `backend` and
    `chip`. `verify` also runs the mlir-opt on PATH, and `mlir_opt` the one at that path; the
    report's `verification` says whether it agrees.
    """
    settings = Settings.of(target, fold_ext, backend, chip)
    target_of(settings)  # a wrong name is an error before any log is read
    module = _module(module, settings.target)
    root, source, predict = module.root, module.source, partial(_predicted, module)
    report = (
        source.explained(root, settings, predict)
        if isinstance(source, FromLog)
        else predict(settings)
    )
    settings = report.asked.settings if report.asked else settings  # a log may show other options
    chosen, report = target_of(settings), replace(report, asked=Asked(module, settings))
    if verify or mlir_opt is not None:
        from irkit.toolchain.verify import second_opinion

        if not isinstance(mlir_opt, str | os.PathLike | None):
            raise IrkitError(f"mlir_opt is the path of a program, not {mlir_opt!r:.80}")
        path = None if mlir_opt is None else os.fsdecode(mlir_opt)
        opinion = second_opinion(module, chosen, settings, path)
        report = replace(report, verification=opinion)
    blockers = [finding for finding in report.findings if finding.kind == "blocker"]
    products = {matmul.place for matmul in report.matmuls}
    has_way_on = any(f.cure for f in [f for f in blockers if f.place in products] or blockers)
    is_settled = has_way_on or any(matmul.ending for matmul in report.matmuls)
    if is_settled or (_has_answer(report) and any(map(chosen.is_candidate, root.walk()))):
        return report
    others = [
        other.name
        for other in TARGETS.values()
        if other.logged_as != chosen.logged_as  # another form of the same pass has nothing more
        and any(map(other.is_candidate, root.walk()))
    ]
    return replace(report, other_targets=tuple(others))


def _on_the_pass(module: Module, settings: Settings) -> Report:
    """What the pass does to each chain, with every symptom and without the matmuls."""
    report = target_of(settings).report(clone(module.root), settings)
    return replace(report, asked=Asked(module, settings))


def _predicted(module: Module, settings: Settings) -> Report:
    return MatmulSurvey(module.root, target_of(settings)).applied_to(_on_the_pass(module, settings))


def explain_in_place(module: Module, settings: Settings) -> Report:
    """`explain` for a caller that is done with `module`, and wants no page: it spares the copy."""
    target, root, source = target_of(settings), module.root, module.source
    # To suggest another target takes the module as written, and only a whole text reads again.
    is_whole = not root.place.offset and len(chunk_spans(source.text)) == 1
    is_plain = is_whole and not isinstance(source, FromLog)
    if is_plain and any(map(target.is_candidate, root.walk())):
        survey = MatmulSurvey(root, target)
        if _has_answer(report := survey.applied_to(target.report(root, settings))):
            return report
        module = Module.parse(source)
    return explain(module, settings)


def _has_answer(report: Report) -> bool:
    return report.verdict != "nothing-to-convert" or bool(report.findings)


def lower(module: Input, target: str | Settings = "mma", fold_ext: bool = False) -> Trace:
    """Run the target's pass step by step, then remove what it leaves dead."""
    return run_to_end(module, Settings.of(target, fold_ext))[0]


def run_to_end(
    module: Input, settings: Settings, picks: Sequence[Pick] = ()
) -> tuple[Trace, Report, Rewriter]:
    """`lower`, with a user's `picks` among its steps, and with what a session needs of the run."""
    settings = replace(settings, backend=None, chip=None)  # they change no step
    target, asked = target_of(settings), Asked(_module(module, settings.target), settings)
    report, edit = target.run(asked.module.root, settings, picks)
    if not report.error:
        clean_up(edit)
    history = EditHistory(edit.root, edit.changes)
    trace = Trace(history, asked, report.verdict, report.findings, report.error)
    return trace, report, edit


def fix(
    module: Input,
    target: str = "mma",
    backend: str | None = None,
    *,
    chip: str | None = None,
    allow: Iterable[str] | str = (),
    only: Iterable[str] | str = (),
    warps: int | None = None,
    finding: Finding | None = None,
    check: bool = True,
) -> Repaired:
    """Edit a copy of `module` until the target converts it, and `backend` takes the result.

    `allow` names the repairs whose conditions you accept, and `only` those that may be used.
    `warps` is the number of warps in a block, where the IR does not state it. With a `finding`
    of `explain` on this module, only what is wrong at its op is repaired. Without `check`, the
    result is not compared with `module`.
    """
    from irkit.repair import matmuls, outcome  # at the top they would slow every other command

    settings, module = Settings(target, backend, chip=chip), _module(module, target)
    settings = target_of(settings).settled(module.root, settings)
    request = outcome.request_of(settings, warps, allow, only)
    run = request.target.run
    if finding is not None:
        if not isinstance(finding, Finding) or finding.place.source.text != module.source.text:
            raise IrkitError(f"expected a finding of explain on this module, not {finding!r:.80}")
        request = request._replace(offset=finding.place.offset)
    repaired = outcome.repair(module, request, lambda each: run(each.root, settings)[0], check)
    return (
        repaired
        if finding
        else matmuls.with_matmuls(repaired, partial(_predicted, settings=settings))
    )


def recipe(
    module: Input,
    target: str = "mma",
    backend: str | None = None,
    *,
    tile: Sequence[int] | None = None,
    chip: str | None = None,
    allow: Iterable[str] | str = (),
    mlir_opt: str | os.PathLike[str] | None = None,
) -> Recipe:
    """Find the upstream steps that take `module` to matrix instructions, and run them.

    `backend` is the target's first unless given. `tile` is m, n and k of the tile that one warp,
    or ZA, holds. `allow` is as for `fix`. It needs the mlir-opt on PATH, or the one at `mlir_opt`.
    The result's `write` hands over the files.
    """
    from irkit.recipes.search import find_recipe

    if not isinstance(mlir_opt, str | os.PathLike | None):
        raise IrkitError(f"mlir_opt is the path of a program, not {mlir_opt!r:.80}")
    path = None if mlir_opt is None else os.fsdecode(mlir_opt)
    settings = Settings(target, backend, chip=chip)
    return find_recipe(only_module(module, target), settings, explain, tile, allow, path)


def slice_of(
    module: Input,
    value: str,
    direction: str = "backward",
    *,
    function: str | None = None,
    line: int | None = None,
    target: str = "mma",
) -> Slice:
    """The ops that `value` depends on, that depend on it, both, or the pass's chain around it.

    `function` or `line` chooses among values of the same name.
    """
    if direction not in DIRECTIONS:
        raise IrkitError(f"the direction is {listed(DIRECTIONS, 'or')}, not {direction!r}")
    module, start = _located(module, target, value, function, line)
    if direction == "chain":
        found = chain_around(start, explain(module, target)).slice
    else:
        found = slice_from(start, direction)
    return replace(found, asked=Asked(module, Settings(target)))


def _located(
    module: Input, target: str, value: str, function: str | None, line: int | None
) -> tuple[Module, Value]:
    """Of a log, the worst dump that has the value."""
    errors = []
    for each in modules_of(module, target):
        try:
            return each, find_value(each.root, str(value), function, line)
        except IrkitError as error:
            errors.append(error)
    raise errors[0]


def chain_around(start: Value, report: Report, others: Iterable[Chain] = ()) -> Chain:
    """The chain of which `start` is a root, or else the first that holds it."""
    place, chains = definer_of(start).place, [*report.chains, *others]
    rooted = (chain for chain in chains if place in chain.roots)
    holding = (chain for chain in chains if any(member.place == place for member in chain.slice))
    if chain := next(rooted, None) or next(holding, None):
        return chain
    help = "a chain starts from a vector.contract or an elementwise op whose result is used"
    raise IrkitError(f"{start} is in no chain of target {report.target}", place, help)


def extract(
    module: Input,
    value: str | None = None,
    *,
    function: str | None = None,
    line: int | None = None,
    target: str = "mma",
    backend: str | None = None,
    chip: str | None = None,
) -> Module:
    """The chain that holds `value`, or else the worst one, as a function of its own.

    It has the chain's verdict and codes, and a plain mlir-opt accepts it.
    """
    from irkit.dumps.extract import lone_faults

    settings = Settings(target, backend, chip=chip)
    if value is not None:
        module, start = _located(module, target, value, function, line)
        report = _on_the_pass(module, settings)
        return cut_out(module, report, chain_around(start, report, lone_faults(module, report)))
    name = (function or "").removeprefix("@")
    for each in modules_of(module, target):
        report = _on_the_pass(each, settings)
        chains = [
            chain
            for chain in (*report.chains, *lone_faults(each, report))
            if name in ("", chain.function)
            and (line is None or any(m.line == line for m in chain.slice))
        ]
        if chains:
            return cut_out(each, report, max(chains, key=lambda c: VERDICTS.index(c.verdict)))
    where = (f" in a function @{name}" if name else "") + (
        f" on line {line}" if line is not None else ""
    )
    raise IrkitError(f"{each.source.name} has no chain of target {target}{where}")


def cut_out(module: Module, report: Report, chain: Chain) -> Module:
    from irkit.dumps import extract

    target = TARGETS[report.target]
    settings = target.settled(
        module.root, report.asked.settings if report.asked else Settings(target.name)
    )
    flag = target.comparisons(module.root, settings)[0].flags[0]
    return extract.extract(module, report, chain, flag, lambda cut: _on_the_pass(cut, settings))


def diff(before: Input, after: Input) -> Diff:
    """How two modules or dumps differ, apart from value names, aliases, locations and layout."""
    from irkit.dumps.diff import compare

    return compare(only_module(before), only_module(after))


def tiles(
    module: Input,
    vscale: int = 2,
    *,
    target: str | Settings = "sme",
    bounds: Mapping[str, int] | None = None,
    fold_ext: bool = False,
) -> Tiles:
    """Where the elements of each value lie: in SME tiles and ZA, in lanes, or in fragments.

    `bounds` gives numbers for mask bounds and indices that are not constant: `{"%m": 11}`.
    """
    settings = replace(Settings.of(target, fold_ext), backend=None)
    module = _module(module, settings.target)
    found, others = _analyze_layouts(module, settings), []
    for other in TARGETS.values() if not found.layouts else ():
        if other.name != settings.target and any(map(other.is_candidate, module.root.walk())):
            with suppress(IrkitError):  # a limit of a target that was not asked for
                others += (
                    [other.name] if _analyze_layouts(module, Settings(other.name)).layouts else []
                )
    asked = Asked(module, settings)
    return replace(found, other_targets=tuple(others), asked=asked).at(vscale, bounds)


def run(
    module: Module | str,
    function: str,
    *arguments: Any,
    vscale: int = 1,
    warps: int | None = None,
    subgroup_size: int = 32,
    block: tuple[int, int, int] | None = None,
    grid: tuple[int, int, int] | None = None,
) -> Any:
    """Run a function on NumPy arrays and numbers. Memrefs change in place.

    Gives its result, a tuple of several, or None. `warps` is the size of a block that has no
    `known_block_size`, and `subgroup_size` the lanes of a warp. `block` gives that size in threads
    instead, and `grid` the blocks. Raises IrkitError where the program is undefined or cannot be
    run.
    """
    from irkit.execute import arrays, threads  # loads NumPy

    launch = threads.Launch(warps, subgroup_size, block, grid)
    return arrays.run(_module(module).root, function, arguments, vscale, launch)


def check(
    before: Module | str | Trace,
    after: Module | str | Trace | None = None,
    *,
    target: str | Settings = "mma",
    fold_ext: bool = False,
    warps: int | None = None,
    seed: int = 0,
) -> Check:
    """Run both on the same seeded inputs, and compare results and memory. It is testing, not proof.

    Without `after`, `before` is lowered for `target`. Given what `lower` returns, or nothing, as
    `after`, a difference also names the step that brought it in.
    """
    from irkit.execute import checking, threads  # loads NumPy

    if isinstance(before, Trace):
        before, after = before.original, before if after is None else after
    before = _module(before)
    settings = after.asked.settings if isinstance(after, Trace) else Settings.of(target, fold_ext)
    after = lower(before, settings) if after is None else after
    launch = threads.Launch(warps, target_of(settings).hardware.subgroup_size)
    return checking.check(
        before, after if isinstance(after, Trace) else _module(after), launch, seed
    )


def _analyze_layouts(module: Module, settings: Settings) -> Tiles:
    from irkit.targets.common.layouts import Tiles

    target = target_of(settings)
    report, edit = target.run(module.root, settings)
    analysis = target.layouts(module.root, report, edit)
    return Tiles(report.input, target.name, report.verdict, analysis, 1)


def _module(module: Input, target: str = "mma") -> Module:
    if isinstance(module, HoldsModule):
        return module.as_module(target)
    if isinstance(module, Halfway):
        return parse(str(module), "<halfway>")
    if isinstance(module, str) and dump_headers(module)[1:]:
        from irkit.syntax.passlog import DumpStore

        stream = io.BytesIO(module.encode(errors="replace"))
        return log_of(DumpStore.of_stream(stream, "<text>")).as_module(target)
    return module if isinstance(module, Module) else parse(module)


def modules_of(module: Input, target: str) -> Iterator[Module]:
    """Of a log, each dump that the conversion saw, the worst first."""
    return module.as_modules(target) if isinstance(module, HoldsModule) else iter([_module(module)])


def only_module(module: Input, target: str = "mma") -> Module:
    """For a comparison, in which a log must not stand for just a part of itself."""
    first, *others = modules_of(module, target)
    labels = [each.source.label for each in (first, *others) if isinstance(each.source, FromLog)]
    if others:
        raise IrkitError(
            f"{first.source.name} has its functions in several dumps, so it is not one module",
            help=f"name a dump, such as {listed(labels, 'or')}",
        )
    return first
