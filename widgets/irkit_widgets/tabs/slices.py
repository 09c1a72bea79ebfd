"""Slices and chains: their members, why each joined, and their graphs."""

from __future__ import annotations

from irkit import api
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import short
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of, values_of
from irkit.render.graph import is_folded, svg_of
from irkit.render.html import legend_of
from irkit.render.summary import as_reported
from irkit.render.text import slice_title
from irkit.targets.common.dataflow import find_value, slice_around
from irkit.targets.common.records import Report, Slice
from irkit_widgets import messages
from irkit_widgets.bench import Bench

_MOST_ROOTS = 200


def _view(found: Slice, around: int | None) -> messages.SliceView:
    return {
        "title": slice_title(found),
        "members": [(m.line, short(m.op), m.depth, m.reason) for m in found],
        "svg": svg_of(found, around),
        "legend": legend_of(found),
        "folded": is_folded(found),
    }


def chain(bench: Bench, number: int, around: int | None = None) -> messages.SliceView:
    """`around` is the line whose neighbourhood a folded graph shows."""
    chains, matmuls = bench.report.chains, bench.report.matmuls
    if not 0 <= number < len(chains) + len(matmuls):
        raise IrkitError("that chain is gone, since the module has changed")
    if number < len(chains):
        return _view(as_reported(chains[number].slice, bench.report), around)
    place = matmuls[number - len(chains)].place
    op = next(op for op in bench.asked.module.root.walk() if op.place == place)
    return _view(slice_around(op), around)


def chains_of_matmuls(report: Report) -> dict[Place, int]:
    """One that is no root of a chain has a slice of its own. Those are numbered next."""
    roots = {root: number for number, each in enumerate(report.chains) for root in each.roots}
    numbered = enumerate(report.matmuls, len(report.chains))
    return {matmul.place: roots.get(matmul.place, number) for number, matmul in numbered}


def value_slice(
    bench: Bench, value: str, line: int, direction: str, around: int | None = None
) -> messages.SliceView:
    module, target = bench.asked.module, bench.report.target
    if direction == "chain":  # of the report at hand, which knows the options
        found = api.chain_around(find_value(module.root, value, None, line), bench.report).slice
    else:
        found = api.slice_of(module, value, direction, line=line, target=target)
    return _view(found, around)


def _value_at(op: Operation) -> Value | None:
    """The op's result, that of the `vector.mask` around it, or else what it stores."""
    around = op.parent.results if op.parent and op.results else ()
    return next((value for value in (*op.results, *around, *op.operands) if value.name), None)


def starts(bench: Bench) -> messages.SliceStarts:
    """The roots, and for each line the lines on which the values that it names are defined."""
    ops = {op.place: op for op in bench.asked.module.root.walk()}
    defined: dict[int, dict[str, int]] = {}
    for op in bench.asked.module.root.walk():
        for each in (*op.operands, *values_of(op)):
            if each.name:
                defined.setdefault(op.place.line, {})[each.name] = definer_of(each).place.line
    roots = [(n, root) for n, each in enumerate(bench.report.chains) for root in each.roots]
    roots += [(n, place) for place, n in chains_of_matmuls(bench.report).items()]
    return {
        "defined": defined,
        "roots": [
            {
                "label": f"{short(root.op)}, line {root.line}",
                "chain": number,
                "value": value.name,
                "line": definer_of(value).place.line,
            }
            for number, root in list(dict.fromkeys(roots))[:_MOST_ROOTS]
            if root in ops and (value := _value_at(ops[root])) and value.name
        ],
    }


QUESTIONS = (chain, value_slice, starts)
