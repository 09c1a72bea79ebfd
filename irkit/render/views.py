"""Which view belongs to which record. Graphviz, Pygments and pandas load on first use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from click import unstyle

from irkit.diagnostics.errors import IrkitError
from irkit.execute.records import Check
from irkit.recipes.records import Recipe
from irkit.render import checks, recipes, repairs, text
from irkit.render.tiles import text as tile_text
from irkit.repair.records import Repaired
from irkit.rewrite.trace import Step, Trace
from irkit.syntax.module import Module
from irkit.targets.common.layouts import Layout, Tiles
from irkit.targets.common.records import Chain, Report, Slice

if TYPE_CHECKING:
    from pandas import DataFrame

    from irkit.render.dumps import DumpRecord

Record: TypeAlias = "Module | Report | Chain | Slice | Trace | Step | Tiles | Layout | _Later"
_Later: TypeAlias = "Check | Repaired | Recipe | DumpRecord"


def text_parts(record: Record) -> Iterator[str]:
    """Paragraphs for a terminal, in colour."""
    match record:
        case Module():
            yield str(record)
        case Report():
            yield text.report_text(record)
        case Chain():
            yield text.chain_text(record)
        case Slice():
            yield text.slice_text(record)
        case Step():
            yield text.step_text(record)
        case Trace():
            yield from text.trace_parts(record)
        case Tiles():
            yield from tile_text.tiles_parts(record)
        case Layout():
            yield tile_text.layout_text(record)
        case Repaired():
            yield from repairs.repaired_parts(record)
        case Recipe():
            yield from recipes.recipe_parts(record)
        case Check():
            yield checks.check_text(record)
        case _:
            from irkit.render import dumps

            yield from dumps.text_parts(record)


def as_text(record: Record) -> str:
    if isinstance(record, Trace):  # a notebook asks for this beside the HTML, so it must be cheap
        return text.trace_outline(record)
    if isinstance(record, Sequence):
        from irkit.render import timeline

        return unstyle(timeline.log_outline(record))
    return unstyle("\n\n".join(text_parts(record)))


def as_html(record: Record | IrkitError) -> str:
    from irkit.render import html, recipes_html, repairs_html
    from irkit.render.tiles import html as tile_html

    match record:
        case IrkitError():
            return html.error_html(record)
        case Module():
            return html.module_html(record)
        case Report():
            return html.report_html(record)
        case Chain():
            return html.chain_html(record)
        case Slice():
            return html.slice_html(record)
        case Step():
            return html.step_html(record)
        case Trace():
            return html.trace_html(record)
        case Tiles():
            return tile_html.tiles_html(record)
        case Layout():
            return tile_html.layout_html(record)
        case Repaired():
            return repairs_html.repaired_html(record)
        case Recipe():
            return recipes_html.recipe_html(record)
        case Check():
            return checks.check_html(record)
        case _:
            from irkit.render import dumps

            return dumps.as_html(record)


def as_svg(record: Tiles | Layout) -> str:
    from irkit.render.tiles import svg

    return svg.tiles_svg([record]) if isinstance(record, Tiles) else svg.layout_svg(record)


def as_frame(record: Record) -> DataFrame:
    from irkit.render import frames

    match record:
        case Module():
            return frames.ops_frame(record)
        case Report():
            return frames.findings_frame(record.shown)
        case Chain():
            return frames.slice_frame(record.slice)
        case Slice():
            return frames.slice_frame(record)
        case Step():
            return frames.steps_frame([record])
        case Trace():
            return frames.steps_frame(record.steps)
        case Tiles():
            return frames.layouts_frame(record.layouts)
        case Layout():
            return frames.layouts_frame([record])
        case Repaired():
            return frames.fixes_frame(record.fixes)
        case Recipe():
            return frames.recipe_frame(record.steps)
        case Check():
            return frames.trials_frame(record.trials)
        case _:
            from irkit.render import dumps

            return dumps.as_frame(record)
