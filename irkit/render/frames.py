"""Records as pandas tables."""

from collections.abc import Iterable, Mapping, Sequence

from pandas import DataFrame

from irkit.diagnostics.findings import Finding
from irkit.diagnostics.words import commas
from irkit.execute.records import Trial
from irkit.ir.structure import function_of
from irkit.ir.written import IMPLICIT
from irkit.recipes.records import RecipeStep
from irkit.render.summary import path_text
from irkit.repair.records import Fix
from irkit.rewrite.trace import Step
from irkit.syntax.module import Module
from irkit.targets.common.layouts import Layout
from irkit.targets.common.records import Slice


def _frame(columns: str, rows: Iterable[Sequence[object]]) -> DataFrame:
    return DataFrame(list(rows), columns=columns.split())


def ops_frame(module: Module) -> DataFrame:
    return _frame(
        "line column function op results operands types opaque",
        (
            (
                op.place.line,
                op.place.column,
                function_of(op),
                op.name,
                commas(filter(None, (result.name for result in op.results))),
                commas(op.operands),
                commas(result.type for result in op.results),
                op.definition is None,
            )
            for op in module.root.walk()
            if op.spelling != IMPLICIT
        ),
    )


def findings_frame(findings: Iterable[Finding]) -> DataFrame:
    return _frame(
        "kind code op line column message help path backend command ahead origin cure",
        (
            (
                *(f.kind, f.code, f.op, f.line, f.column, f.message, f.help, path_text(f)),
                *(f.backend or "", f.command or "", f.ahead, str(f.origin or "")),
                commas(f.cure),
            )
            for f in findings
        ),
    )


def recipe_frame(steps: Iterable[RecipeStep]) -> DataFrame:
    return _frame(
        "kind title reason code stages",
        ((step.kind, step.title, step.reason, step.code, commas(step.stages)) for step in steps),
    )


def slice_frame(slice: Slice) -> DataFrame:
    return _frame(
        "line column op value root role depth reason codes",
        (
            (
                m.line,
                m.column,
                m.op,
                m.value,
                m.root,
                m.role,
                m.depth,
                m.reason,
                commas(f.code for f in m.findings),
            )
            for m in slice
        ),
    )


def steps_frame(steps: Iterable[Step]) -> DataFrame:
    return _frame(
        "step phase pattern op line summary mirrors",
        ((s.number, s.phase, s.pattern, s.op, s.line, s.summary, s.mirrors) for s in steps),
    )


def layouts_frame(layouts: Sequence[Layout]) -> DataFrame:
    columns = "function line op value type " + (layouts[0].columns if layouts else "")
    rows = [
        (each.function, each.line, each.op, each.value, each.type, *row)
        for each in layouts
        for row in each.records()
    ]
    # Without this, a column of numbers with a gap in it would turn into floats.
    return DataFrame(rows, columns=columns.split(), dtype=object).convert_dtypes()


def rows_frame(rows: Iterable[Mapping[str, object]]) -> DataFrame:
    return DataFrame(list(rows)).drop(columns="schema", errors="ignore")


def trials_frame(trials: Iterable[Trial]) -> DataFrame:
    return _frame(" ".join(Trial._fields), trials)


def fixes_frame(fixes: Iterable[Fix]) -> DataFrame:
    return _frame(
        "name code line scratch_bytes copies barriers condition diff",
        ((fix.name, fix.code, fix.line, *fix.cost, fix.condition, fix.diff) for fix in fixes),
    )
