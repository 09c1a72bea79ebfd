"""The JSON that passes between Python and the views.

`make frontend` turns these, and the signatures of the questions, into TypeScript. Pairs and
triples are tuples here, and arrays there.
"""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from irkit.diagnostics.codes import Kind
from irkit.execute.records import Verdict


class Done(TypedDict):
    """The answer to an action. Every view hears of the new state apart from it."""


class Failure(TypedDict):
    """What any question may get in place of its answer. A `stale` one named an earlier state."""

    error: str
    stale: NotRequired[bool]
    line: NotRequired[int | None]
    column: NotRequired[int | None]


class DiffRow(TypedDict):
    """`sign` is "+", "-", " ", or "@" between hunks. Each part says whether it differs."""

    sign: str
    parts: list[tuple[str, bool]]


class DiffView(TypedDict):
    rows: list[DiffRow]
    removed: int
    added: int
    cut: int


class SliceView(TypedDict):
    """A member is its line, its op, its depth in the search, and why it joined."""

    title: str
    members: list[tuple[int, str, int, str]]
    svg: str
    legend: list[str]
    folded: bool


class Root(TypedDict):
    label: str
    chain: int
    value: str
    line: int


class SliceStarts(TypedDict):
    """`defined` has, for each line, the lines on which the values that it names are defined.

    A page that holds the slices of only some values lists those in `held`, with their lines.
    """

    defined: dict[int, dict[str, int]]
    held: NotRequired[list[tuple[str, int]]]
    roots: list[Root]


class RulePage(TypedDict):
    rule: str
    why: str
    hint: str


class RelatedLine(TypedDict):
    line: int
    label: str


class FindingView(TypedDict):
    kind: Kind
    symbol: str
    code: str
    line: int
    column: int
    label: str
    message: str
    help: str
    page: RulePage | None
    related: list[RelatedLine]
    path: list[int]
    path_text: str
    chain: int | None
    backend: str | None
    aside: bool
    since: str | None
    origin: str | None
    command: str | None


class MatmulView(TypedDict):
    """`way` names the stages up to matrix ops, and `stands_at` is its own among them."""

    fate: str
    symbol: str
    line: int
    where: str
    description: str
    ending: str
    way: list[str]
    stands_at: int
    chain: int


class RecipeView(TypedDict):
    """`files` are by name. There are none if no recipe was found."""

    html: str
    files: dict[str, str]


class FixRequest(TypedDict):
    allow: list[str]
    warps: int | None


class FixView(TypedDict):
    """An offer is the name of a repair, its condition, and what value it takes, if any."""

    headline: tuple[str, str]
    lines: list[str]
    notes: list[str]
    offers: list[tuple[str, str, str]]
    takes_warps: bool
    diff: DiffView | None
    asked: FixRequest


class Subject(TypedDict):
    """All that the first paint needs. A chain is its number and its title.

    `implied_backend` is the one that the file or the chip names, where the picker names none.
    """

    name: str
    text: str
    first_line: int
    taken: str
    short: dict[int, str]
    target: str
    targets: list[str]
    backend: str | None
    chip: str | None
    implied_backend: str | None
    command: str | None
    backends: list[str]
    fold_ext: bool | None
    fixable: list[int]
    verdict: str
    symbol: str
    headline: tuple[str, str]
    matmuls: list[MatmulView]
    more_matmuls: str
    recipe: str | None
    opinion: list[str]
    findings: list[FindingView]
    more: str
    notes: list[FindingView]
    chains: list[tuple[int, str]]
    first_chain: SliceView | None


class DraftError(TypedDict):
    message: str
    help: str
    line: int | None
    column: int | None


class Status(TypedDict):
    """What changes with every action. `draft` is the text as typed, unless the subject has that.

    `undo` and `redo` name the action, and `head` is the line of the magic for these pickers.
    """

    revision: int
    draft: str | None
    error: DraftError | None
    fix: FixView | None
    undo: str | None
    redo: str | None
    texts: list[str]
    changed: bool
    dump: int | None
    head: str
    python: str


class CellRun(TypedDict):
    """A `%%mlir` cell, as it was run."""

    id: str
    source: str


class Mark(TypedDict):
    """What to underline in a cell, for as long as the line reads `text`."""

    line: int
    column: int
    length: int
    text: str
    kind: str
    message: str
    help: str


class Text(TypedDict):
    text: str


class OutlineEntry(TypedDict):
    first: int
    last: int
    phase: str
    chore: bool
    title: str
    detail: str
    chosen: bool
    warning: str


class OutlinePage(TypedDict):
    entries: list[OutlineEntry]
    before: int
    after: int | None


class StepView(TypedDict):
    """Before the first step there is no `mirrors`, `line` or `diff`."""

    position: int
    total: int
    plan: int
    page: int
    has_choices: bool
    warnings: list[str]
    title: str
    detail: str
    note: NotRequired[str]
    mirrors: NotRequired[str]
    line: NotRequired[int]
    diff: NotRequired[DiffView]


class ModuleState(TypedDict):
    """By line, an op is the user's line and its state. A candidate is its pattern and line."""

    first: int
    total: int
    centre: int
    lines: list[str]
    short: dict[int, str]
    ops: dict[int, tuple[int, str]]
    halfway: bool
    candidates: list[tuple[str, int]]
    more: bool


class DeclinedPattern(TypedDict):
    pattern: str
    code: str | None
    message: str


class WhyNot(TypedDict):
    declined: list[DeclinedPattern]


class LayoutPart(TypedDict):
    """A tile or a lane. `row` is its row in the table."""

    row: NotRequired[int | None]
    lines: list[int]
    says: str


class ZaView(TypedDict):
    title: str
    detail: str
    warning: str
    svg: str


class LayoutView(TypedDict):
    """The first row of `table` is its header."""

    title: str
    detail: str
    warnings: list[str]
    lines: list[int]
    svg: str
    table: list[Sequence[str]]
    parts: dict[str, LayoutPart]
    za: ZaView | None


class TilesView(TypedDict):
    headline: tuple[str, str]
    notes: list[str]
    scales: bool
    symbols: dict[str, int]
    choices: list[str]
    number: int
    layout: LayoutView | None


class TableView(TypedDict):
    columns: list[str]
    rows: list[list[str | int | bool | None]]


class Picture(TypedDict):
    name: str
    svg: str


class CheckView(TypedDict):
    """A fact is its label and its text, and a run its function and its vscale."""

    verdict: Verdict
    headline: tuple[str, str]
    facts: list[tuple[str, str]]
    difference: Picture | None
    runs: Sequence[tuple[str | None, int]]


class HeatView(TypedDict):
    """A run that computes no vector has no `before`, `after`, `time` or `computed`.

    `failed`: the run is on the input on which the check failed.
    """

    befores: list[str]
    afters: list[str]
    inputs: str
    failed: bool
    faults: list[str]
    times: int
    pictures: list[str]
    before: NotRequired[int]
    after: NotRequired[int | None]
    time: NotRequired[int]
    computed: NotRequired[int]
    relation: NotRequired[str]


class Timeline(TypedDict):
    """`edited` are the dumps whose text the user has changed."""

    html: str
    edited: list[int]


class Request(TypedDict):
    """From a view to the kernel. One widget may have several views.

    `revision` names the state that it was meant for.
    """

    view: str
    number: int
    revision: int
    question: str
    arguments: dict[str, Any]


class Reply(TypedDict):
    """`revision` is that of the state after the request."""

    view: str
    number: int
    revision: int
    answer: Any


class SessionMoved(TypedDict):
    """To every view. `moved_by` is None where Python has moved it."""

    moved_by: str | None


class Start(TypedDict, total=False):
    """What a view shows first."""

    tab: str
    value: str
    line: int
    direction: str
    vscale: int
    bounds: dict[str, int]


class SavedPage(TypedDict):
    """A key of `questions` ends in its arguments, as JSON with sorted keys, and gives an answer."""

    subject: Subject
    status: Status
    start: Start
    questions: dict[str, int]
    answers: list[Any]
