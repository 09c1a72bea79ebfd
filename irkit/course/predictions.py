"""Checkers for a prediction of what a pass does. A wrong one gets a pointer, not the answer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from irkit import api
from irkit.course.feedback import (
    Feedback,
    checker,
    one_of,
    right,
    said,
    ticked,
    whole_number,
    wrong,
)
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import VERDICTS
from irkit.diagnostics.words import count, listed
from irkit.dumps.log import Log
from irkit.ir.structure import definer_of
from irkit.syntax.module import Module
from irkit.targets.common.dataflow import find_value
from irkit.targets.common.layouts import Fragment, LaneLayout, Layout, TileGrid, Tiles

L = TypeVar("L", bound=Layout)
Names = str | Iterable[str]


def _names(module: Module, given: Names) -> set[str]:
    """The ops meant by a list of values, or a string of them, each as its first result."""
    text = " ".join(map(str, given)) if isinstance(given, list | tuple | set) else str(given)
    values = (find_value(module.root, name, None, None) for name in re.findall(r"[^\s,]+", text))
    definers = map(definer_of, values)  # an argument of the function has no op of its own
    return {definer.result.name for definer in definers if definer.results}


def _compared(given: set[str], expected: set[str], too_many: str, too_few: str) -> list[str]:
    problems = []
    if extra := sorted(given - expected):
        problems.append(f"Leave out {ticked(extra)}: {too_many}.")
    if missing := expected - given:
        problems.append(f"Your list lacks {count(len(missing), 'value')}. {too_few}.")
    return problems


@checker
def grade_slice(module: Module, value: str, direction: str, names: Names) -> Feedback:
    """`names` are the results of the ops in the slice. `value` itself may be left out."""
    members = {each.value: each for each in api.slice_of(module, value, direction) if each.value}
    given = _names(module, names) | _names(module, value)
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
    return right(f"The {direction} slice of `{value}` holds {count(len(members), 'value')}.")


@checker
def grade_blockers(module: Module, names: Names, target: str = "mma") -> Feedback:
    """`names` are the results of the ops that block."""
    found = [f for f in api.explain(module, target).findings if f.kind == "blocker" and not f.ahead]
    places = {finding.place for finding in found}
    expected = {op.result.name for op in module.root.walk() if op.results and op.place in places}
    innocent, pointer = "the pass has no objection there", "Go down the chain, and check each op"
    if problems := _compared(_names(module, names), expected, innocent, pointer):
        return wrong(*problems)
    return right("These are the blockers:", *map(said, found))


@checker
def grade_verdicts(
    module: Module, guesses: Mapping[str, str], target: str = "mma", backend: str | None = None
) -> Feedback:
    """`guesses` maps the name of a function to its verdict."""
    report = api.explain(module, target, backend=backend)
    verdicts = {chain.function: chain for chain in report.chains}
    mistakes, reasons = [], []
    for name, guess in guesses.items():
        chain = verdicts.get(name.removeprefix("@"))
        verdict = chain.verdict if chain else VERDICTS[0]
        if one_of(guess, VERDICTS, "a verdict") != verdict:
            mistakes.append(f"The verdict on `{name}` is not `{guess}`.")
        causes = [f for f in chain.findings if f.kind != "note"] if chain else []
        because = f", through `{causes[0].code}`" if causes and verdict != "converts" else ""
        reasons.append(f"`{name}`: {verdict}{because}.")
    return wrong(_score(mistakes, guesses), *mistakes) if mistakes else right(*reasons)


def _score(mistakes: Sequence[str], guesses: Mapping[str, object] | Sequence[object]) -> str:
    return f"You have {len(guesses) - len(mistakes)} of {len(guesses)}."


def _layout(tiles: Tiles, kind: type[L], name: str) -> L:
    """That of the value `name`, or of what is read from the buffer `name`."""
    for layout in tiles:
        read = layout.memory and not layout.memory.writes and layout.memory.name
        if isinstance(layout, kind) and name in (layout.value, read):
            return layout
    raise IrkitError(f"target {tiles.target} converts nothing that is called {name}")


@checker
def grade_roles(module: Module, guesses: Mapping[str, str]) -> Feedback:
    """`guesses` maps a buffer to the role of the fragment that is read from it."""
    tiles = api.tiles(module, target="mma")
    fragments = {name: _layout(tiles, Fragment, name) for name in guesses}
    mistakes = [
        f"What is read from `{name}` is not {guess}. Follow it to the op that takes it."
        for name, guess in guesses.items()
        if one_of(str(guess).removesuffix("Op"), "ABC", "a role") != fragments[name].role
    ]
    if mistakes:
        return wrong(_score(mistakes, guesses), *mistakes)
    return right(*(f"`{name}` gives `{each.fragment_type}`." for name, each in fragments.items()))


@checker
def grade_lead_dimensions(module: Module, guesses: Mapping[str, int]) -> Feedback:
    """`guesses` maps a buffer to the `leadDimension` of the load from it."""
    tiles, mistakes = api.tiles(module, target="mma"), []
    for name, guess in guesses.items():
        fragment = _layout(tiles, Fragment, name)
        if whole_number(guess, "a leadDimension") != fragment.lead_dimension:
            assert fragment.memory
            question = (
                f"How many elements lie between the starts of two rows of `{fragment.memory.type}`?"
            )
            mistakes.append(f"Not {guess} for `{name}`. {question}")
    if mistakes:
        return wrong(_score(mistakes, guesses), *mistakes)
    return right("It belongs to the buffer, whatever the size of the tile.")


@checker
def grade_lane(
    module: Module, value: str, element: tuple[int, int], lane: int, register: int
) -> Feedback:
    """Which lane, and which of its registers, holds `element` of the value on target nvgpu."""
    layout = _layout(api.tiles(module, target="nvgpu"), LaneLayout, value)
    where = (whole_number(lane, "a lane"), whole_number(register, "a register"))
    held = [(c.row, c.column) for c in layout.cells if (c.lane, c.register) == where]
    if not held:
        return wrong(f"The lanes are 0 to 31, and the registers 0 to {layout.registers - 1}.")
    fact = f"Register {register} of lane {lane} holds {listed(held)}"
    if tuple(element) in held:
        return right(f"{fact}.")
    (home,) = (cell for cell in layout.cells if (cell.row, cell.column) == tuple(element))
    half = ["The lane is right."] * (home.lane == lane)
    half += ["The register is right."] * (home.register == register)
    return wrong(f"{fact}, not {element}.", *half)


@checker
def grade_masks(
    module: Module,
    value: str,
    guesses: Sequence[tuple[int, int]],
    *,
    vscale: int,
    bounds: Mapping[str, int],
) -> Feedback:
    """`guesses` are the bounds of each SME tile's mask, in tile order."""
    grid = _layout(api.tiles(module, vscale, bounds=bounds), TileGrid, value)
    pairs = isinstance(guesses, list | tuple) and all(isinstance(g, list | tuple) for g in guesses)
    if not pairs:
        return wrong("Give a list with a pair `(rows, columns)` for each tile.")
    if len(guesses) != len(grid.tiles):
        sizes = (
            f"the value is {grid.shape[0]} by {grid.shape[1]}, a tile {grid.side} by {grid.side}"
        )
        return wrong(f"It is not {count(len(guesses), 'tile')}. At vscale {vscale}, {sizes}.")
    mistakes = []
    for tile, guess in zip(grid.tiles, map(tuple, guesses), strict=True):
        assert tile.mask
        if guess == tile.mask:
            continue
        if guess == tuple(min(max(int(bound), 0), grid.side) for bound in tile.mask):
            why = "that selects the right elements, but the pass does not clamp the bounds"
        else:
            why = f"it starts at row {tile.origin[0]} and column {tile.origin[1]}"
        mistakes.append(f"Tile {tile.number} does not get {guess}: {why}.")
    if mistakes:
        return wrong(_score(mistakes, guesses), *mistakes)
    active = listed(tile.active for tile in grid.tiles)
    return right(f"The masks leave {active} elements on.")


@checker
def grade_spills(module: Module, guess: int) -> Feedback:
    """How many SME tiles find no room in ZA."""
    tiles = api.tiles(module)
    if whole_number(guess, "the number of spills") != tiles.spills:
        side = "fewer" if tiles.spills < guess else "more"
        return wrong(f"It is {side}. How many tiles are live together, and how many fit in ZA?")
    live = max((len(moment.held) for za in tiles.za for moment in za.moments), default=0)
    return right(f"{count(live, 'tile')} are live together, and ZA has room for {live - guess}.")


@checker
def grade_dump(log: Log, function: str, guess: int) -> Feedback:
    """The index of the dump that the conversion saw of `function`."""
    index, name = whole_number(guess, "an index"), function.removeprefix("@")
    if not 0 <= index < len(log):
        return wrong(f"The log has the dumps 0 to {len(log) - 1}.")
    dump = log[index]
    subject = f"`@{dump.symbol}`" if dump.symbol else "the whole module"
    what = f"Dump {index} is {subject} {dump.when} `{dump.name}`"
    if any(seen.index == index and seen.symbol == name for seen in log.seen()):
        return right(f"{what}, and its verdict is `{dump.verdict()}`.")
    return wrong(
        f"{what}.", f"You want the last form of `@{name}` before the conversion ran on it."
    )
