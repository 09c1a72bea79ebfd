"""Checkers for a prediction of what a pass does. A wrong one gets a pointer, not the answer."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from irkit import api
from irkit.course import answers
from irkit.course.feedback import Feedback, checker, right, said, ticked, wrong
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import VERDICTS
from irkit.diagnostics.words import count, listed
from irkit.dumps.log import Dump, Log
from irkit.execute.entry import functions_of
from irkit.syntax.module import Module
from irkit.targets.common.dataflow import find_value
from irkit.targets.common.layouts import Layout, Memory, Tiles
from irkit.targets.mma.view import Fragment
from irkit.targets.nvgpu.view import LaneLayout
from irkit.targets.sme.grid import TileGrid

L = TypeVar("L", bound=Layout)


def _compared(given: set[str], expected: set[str], too_many: str, too_few: str) -> list[str]:
    problems = []
    if extra := sorted(given - expected):
        problems.append(f"Leave out {ticked(extra)}: {too_many}.")
    if missing := expected - given:
        problems.append(f"Your list lacks {count(len(missing), 'value')}. {too_few}.")
    return problems


@checker
def grade_slice(module: Module, value: str, direction: str, names: object) -> Feedback:
    """`names` are the results of the ops in the slice. `value` itself may be left out."""
    members = {each.value: each for each in api.slice_of(module, value, direction) if each.value}
    given = answers.results(module, names) | answers.results(module, value)
    backward = direction == "backward"
    apart = (
        f"{value} is not computed from that" if backward else f"no path leads there from {value}"
    )
    nearest = min(
        (member for name, member in members.items() if name not in given),
        key=lambda member: member.depth,
        default=None,
    )
    pointer = f"Look for an op of which this is true: {nearest.reason}" if nearest else ""
    if nearest and nearest.reason == f"it defines {nearest.value}":
        users = find_value(module.root, nearest.value, None, None).users
        known = (user for user in users if user.results and user.result.name in given)
        user = next(known, users[0])
        pointer = f"Go through the operands of the `{user.name}` on line {user.place.line} again"
    if problems := _compared(given, set(members), apart, pointer):
        return wrong(*problems)
    others = count(len(members) - 1, "other value")
    return right(f"The {direction} slice holds `{value}` itself and {others}.")


@checker
def grade_blockers(module: Module, names: object, target: str = "mma") -> Feedback:
    """`names` are the results of the ops that block."""
    found = [f for f in api.explain(module, target).findings if f.kind == "blocker" and not f.ahead]
    places = {finding.place for finding in found}
    expected = {op.result.name for op in module.root.walk() if op.results and op.place in places}
    innocent, pointer = "the pass has no objection there", "Go down the chain, and check each op"
    if problems := _compared(answers.results(module, names), expected, innocent, pointer):
        return wrong(*problems)
    return right("These are the blockers:", *map(said, found))


@checker
def grade_verdicts(
    module: Module, guesses: object, target: str = "mma", backend: str | None = None
) -> Feedback:
    """`guesses` maps the name of each function to its verdict."""
    report = api.explain(module, target, backend=backend)
    chains = {f"@{chain.function}": chain for chain in report.chains}
    given = answers.for_each(guesses, (f"@{each.symbol}" for each in functions_of(module.root)))
    mistakes, reasons = [], []
    for name, guess in given.items():
        chain = chains.get(name)
        verdict = chain.verdict if chain else VERDICTS[0]
        if answers.one_of(guess, VERDICTS, "a verdict") != verdict:
            mistakes.append(f"The verdict on `{name}` is not `{guess}`.")
        causes = [f for f in chain.findings if f.kind != "note"] if chain else []
        because = f", through `{causes[0].code}`" if causes and verdict != "converts" else ""
        reasons.append(f"`{name}`: {verdict}{because}.")
    return _scored(mistakes, len(given), *reasons)


def _scored(mistakes: Sequence[str], asked: int, *if_right: str) -> Feedback:
    if not mistakes:
        return right(*if_right)
    return wrong(f"You have {asked - len(mistakes)} of {asked}.", *mistakes)


def _layout(tiles: Tiles, kind: type[L], value: str) -> L:
    for layout in tiles:
        if isinstance(layout, kind) and layout.value == value:
            return layout
    raise IrkitError(f"target {tiles.target} converts nothing that is called {value}")


def _loads(module: Module, guesses: object) -> list[tuple[Memory, Fragment, object]]:
    """Each fragment load with its guess, which is under the name of its buffer or of its value."""
    loads = {
        each.memory.name: (each.memory, each)
        for each in api.tiles(module, target="mma")
        if isinstance(each, Fragment) and each.memory and not each.memory.writes
    }
    buffers = {fragment.value: name for name, (_, fragment) in loads.items()}
    given = answers.for_each(guesses, loads, buffers)
    return [(*loads[name], guess) for name, guess in given.items()]


@checker
def grade_roles(module: Module, guesses: object) -> Feedback:
    """`guesses` maps each buffer to the role of the fragment that is read from it."""
    loads = _loads(module, guesses)
    mistakes = [
        f"What is read from `{memory.name}` is not {guess}. Follow it to the op that takes it."
        for memory, fragment, guess in loads
        if answers.one_of(str(guess).removesuffix("Op"), "ABC", "a role") != fragment.role
    ]
    types = (f"`{memory.name}` gives `{fragment.fragment_type}`." for memory, fragment, _ in loads)
    return _scored(mistakes, len(loads), *types)


@checker
def grade_lead_dimensions(module: Module, guesses: object) -> Feedback:
    """`guesses` maps each buffer to the `leadDimension` of the load from it."""
    loads = _loads(module, guesses)
    mistakes = [
        f"Not {guess} for `{memory.name}`. "
        f"How many elements lie between the starts of two rows of `{memory.type}`?"
        for memory, fragment, guess in loads
        if answers.whole_number(guess, "a leadDimension") != fragment.lead_dimension
    ]
    return _scored(mistakes, len(loads), "It belongs to the buffer, whatever the size of the tile.")


@checker
def grade_lane(
    module: Module, value: str, element: tuple[int, int], lane: int, register: int
) -> Feedback:
    """Which lane, and which of its registers, holds `element` of the value on target nvgpu."""
    layout = _layout(api.tiles(module, target="nvgpu"), LaneLayout, value)
    (element,) = answers.pairs([element], "a position")
    homes = {(cell.row, cell.column): cell for cell in layout.cells}
    if not (home := homes.get(element)):
        return wrong(f"`{layout.type}` has no element {element}.")
    lane, register = (
        answers.whole_number(lane, "a lane"),
        answers.whole_number(register, "a register"),
    )
    held = [(c.row, c.column) for c in layout.cells if (c.lane, c.register) == (lane, register)]
    if not held:
        return wrong(f"The lanes are 0 to 31, and the registers 0 to {layout.registers - 1}.")
    fact = f"Register {register} of lane {lane} holds {listed(held)}"
    if element in held:
        return right(f"{fact}.")
    half = ["The lane is right."] if home.lane == lane else []
    if home.register == register:
        half.append("The register is right.")
    return wrong(f"{fact}, not {element}.", *half)


@checker
def grade_masks(
    module: Module, value: str, guesses: object, *, vscale: int, bounds: Mapping[str, int]
) -> Feedback:
    """`guesses` are the bounds of each SME tile's mask, in tile order."""
    grid = _layout(api.tiles(module, vscale, bounds=bounds), TileGrid, value)
    masks = answers.pairs(guesses, "a bound")
    if len(masks) != len(grid.tiles):
        sizes = (
            f"the value is {grid.shape[0]} by {grid.shape[1]}, a tile {grid.side} by {grid.side}"
        )
        return wrong(f"It is not {count(len(masks), 'tile')}. At vscale {vscale}, {sizes}.")
    mistakes = []
    for tile, guess in zip(grid.tiles, masks, strict=True):
        assert tile.mask
        if guess == tile.mask:
            continue
        if guess == tuple(min(max(int(bound), 0), grid.side) for bound in tile.mask):
            why = "that selects the right elements, but the pass does not clamp the bounds"
        else:
            why = f"it starts at row {tile.origin[0]} and column {tile.origin[1]}"
        mistakes.append(f"Tile {tile.number} does not get {guess}: {why}.")
    active = listed(tile.active for tile in grid.tiles)
    return _scored(mistakes, len(masks), f"The masks leave {active} elements on.")


@checker
def grade_spills(module: Module, guess: int) -> Feedback:
    """How many SME tiles find no room in ZA."""
    tiles = api.tiles(module)
    if (guess := answers.whole_number(guess, "the number of spills")) != tiles.spills:
        side = "fewer" if tiles.spills < guess else "more"
        return wrong(f"It is {side}. How many tiles are live together, and how many fit in ZA?")
    live = max((za.most_live for za in tiles.za), default=0)
    return right(f"{count(live, 'tile')} are live together, and ZA has room for {live - guess}.")


@checker
def grade_dump(log: Log, function: str, guess: int | Dump) -> Feedback:
    """The index of the dump that the conversion saw of `function`."""
    index = guess.index if isinstance(guess, Dump) else answers.whole_number(guess, "an index")
    name = function.removeprefix("@")
    if not 0 <= index < len(log):
        return wrong(f"The log has the dumps 0 to {len(log) - 1}.")
    dump = log[index]
    subject = f"`@{dump.symbol}`" if dump.symbol else "the whole module"
    what = f"Dump {index} is {subject} {dump.when} `{dump.name}`"
    if any(seen.index == index and (seen.symbol or name) == name for seen in log.seen()):
        return right(f"{what}, and its verdict is `{dump.verdict()}`.")
    return wrong(
        f"{what}.", f"You want the last form of `@{name}` before the conversion ran on it."
    )
