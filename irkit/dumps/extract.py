"""Cuts one chain out of a module, as the smallest of a few functions that share its fate."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

from irkit.analysis.reachability import search
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import SOUND_VERDICTS, Finding, worst
from irkit.diagnostics.places import Source
from irkit.diagnostics.words import commas
from irkit.dumps.cutout import Cutout, travels
from irkit.ir.core import Block, Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of, function_of
from irkit.ir.types import VectorType
from irkit.syntax.module import Module
from irkit.targets.common.records import Chain, Member, Report, Slice

# Which ops come along with a chain's own. More do if its fate needs them, as when a mask folds for
# what computes it. Fewer do if those are in another chain.
_CONSTANTS, _VECTORS, _ALL_INPUTS, _ALL_USERS = range(4)
_REACHES = (_VECTORS, _ALL_INPUTS, _ALL_USERS, _CONSTANTS)


def _is_scope(op: Operation) -> bool:
    return op.block is None or bool(op.symbol) or op.has(Trait.ISOLATED)


def _is_vector(value: Value) -> bool:
    return isinstance(value.type, VectorType)


def _needs(op: Operation, reach: int) -> Iterator[Operation]:
    for value in op.operands if travels(op) or not op.regions else filter(_is_vector, op.operands):
        definer = definer_of(value)
        if _is_scope(definer):
            continue
        wanted = value.op and (reach > _VECTORS or definer.has(Trait.CONSTANT))
        is_vector = reach >= _VECTORS and _is_vector(value)
        if (is_vector and value.op) or ((is_vector or wanted) and travels(definer)):
            yield definer
    if op.regions and travels(op):
        yield from (block.terminator for block in op.blocks())
        yield from op.body if op.is_a("vector.mask") else ()
    parent = op.parent
    if parent and travels(parent) and (op.next is None or parent.is_a("vector.mask")):
        yield parent
    for value in filter(_is_vector, op.results) if reach == _ALL_USERS else ():
        yield from value.users


def _blocks_around(op: Operation) -> list[Block]:
    """Outermost first, within the op's function."""
    blocks: list[Block] = []
    while op.block and not (blocks and _is_scope(op)):
        blocks.append(op.block)
        op = op.block.region.parent
    return blocks[::-1]


def _closed(seeds: Iterable[Operation], reach: int) -> tuple[list[Block], dict[Operation, object]]:
    """The innermost block that holds all that `seeds` need, or else a function's, and those ops."""
    ops = list(seeds)
    while True:
        kept: dict[Operation, object] = dict(search(ops, lambda op: _needs(op, reach)))
        # Constants move to wherever the rest is, so that they drag no loop in.
        placed = [op for op in kept if not op.has(Trait.CONSTANT)] or list(kept)
        paths = {tuple(_blocks_around(op)) for op in placed}
        first = next(iter(paths))
        shared = len(list(takewhile(lambda step: len(set(step)) == 1, zip(*paths, strict=False))))
        blocks = [first[shared - 1]] if shared else list(first[0].region.blocks)
        around = [block.region.parent for path in paths for block in path[shared or 1 :]]
        around += [block.terminator for block in blocks if blocks[1:]]
        if all(op in kept for op in around):
            return blocks, kept
        ops = [*kept, *around]


def _codes(findings: Iterable[Finding], backend: str | None, deciding: bool) -> set[str]:
    return {f.code for f in findings if f.verdict(backend) not in SOUND_VERDICTS or not deciding}


def lone_faults(module: Module, report: Report) -> Iterator[Chain]:
    """Each op that spoils the verdict outside all chains, as if it were a chain."""
    faults = [
        finding
        for finding in report.findings
        if finding.verdict(report.backend) not in SOUND_VERDICTS
    ]
    held = {member.place for chain in report.chains for member in chain.slice} if faults else ()
    lone = {finding.place: finding for finding in faults if finding.place not in held}
    for op in module.root.walk() if lone else ():
        if finding := lone.pop(op.place, None):
            member = Member(op.name, op.place, "", finding.message, 0, None, findings=(finding,))
            slice = Slice("", "chain", function_of(op), [member], [])
            yield Chain(
                slice.function, finding.verdict(report.backend), [op.place], partial(replace, slice)
            )


def _candidates(module: Module, chain: Chain, calls: bool) -> Iterator[tuple[str, bool]]:
    """Ever larger texts, each with whether it has an op of an unregistered dialect."""
    places = {member.place for member in chain.slice}
    for finding in chain.findings:
        places.update([finding.place, *(related.place for related in finding.related)])
    found = [op for op in module.root.walk() if op.place in places]
    seeds = [op for op in found if not _is_scope(op)]
    name = chain.function or "chain"
    for reach in _REACHES if seeds else ():
        cutout = Cutout(*_closed(seeds, reach), calls)
        yield cutout.text(name), cutout.needs_flag
    function = next(op for op in (found[0], *found[0].ancestors()) if _is_scope(op))
    cutout = Cutout(list(function.blocks()), dict.fromkeys([*function.walk(), function]), calls)
    is_plain = function.is_a("func.func")
    yield cutout.whole_text(function) if is_plain else cutout.text(name), cutout.needs_flag


def extract(
    module: Module, report: Report, chain: Chain, flag: str, explain: Callable[[Module], Report]
) -> Module:
    """`flag` is the pass, for the RUN line."""
    places = {member.place for member in chain.slice}
    # What preparation does wrong to one of the chain's ops travels with it.
    beside = [f for f in report.findings if f.place in places and not f.path]
    findings = [*chain.findings, *beside]
    verdict = worst([chain.verdict, *(finding.verdict(report.backend) for finding in beside)])
    codes = _codes(findings, report.backend, deciding=True)
    says = f"// {verdict}" + (f" with backend {report.backend}" if report.backend else "")
    says += f": {commas(sorted(codes))}\n" if codes else "\n"
    for calls in (True, False):
        fair: Module | None = None  # one whose notes differ
        for text, needs_flag in _candidates(module, chain, calls):
            flags = f"--allow-unregistered-dialect {flag}" if needs_flag else flag
            run = f"// RUN: mlir-opt %s {flags}\n"
            try:
                cut = Module.parse(Source(run + says + text, "<extract>"))
                there = explain(cut)
            except IrkitError:
                continue
            if (there.verdict, _codes(there.findings, report.backend, deciding=True)) == (
                verdict,
                codes,
            ):
                if _codes(there.findings, report.backend, deciding=False) >= _codes(
                    findings, report.backend, deciding=False
                ):
                    return cut
                fair = fair or cut
        if fair:
            return fair
    raise IrkitError(
        "irkit finds no function that keeps the verdict and the codes of this chain",
        chain.roots[0],
        "its fate depends on code around it; attach the whole module to the report",
    )
