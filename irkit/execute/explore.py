"""Chooses the inputs of a check: first one on which the original is defined, then changes of it."""

import math
import random
from collections.abc import Collection, Generator, Iterator, Sequence
from itertools import chain, count, zip_longest
from typing import NamedTuple

from irkit.dialects.hardware import most_threads
from irkit.execute.data import EXACT, Style
from irkit.execute.inputs import SAME, Inputs, Setting
from irkit.execute.overlap import overlapping_pairs
from irkit.execute.space import BLOCK, GRID, Knob, Space
from irkit.ir.types import shape_of, width_of

_RETRIES = 3
_MOST_PAIRS = 6
_MOST_BLOCKS = 2**12  # along one axis
_LARGEST_SIZE = 2**12
_WINDOW_ROOM = 4  # for strides and dilations

UNEQUAL, RAGGED, EMPTY = "unequal sizes", "ragged sizes", "size 0"
NEGATIVE, LARGE = "negative integers", "large integers"
BOUNDS = "both sides of bounds"
OVERLAP, BLOCKS, WARPS = "one buffer for two arguments", "several blocks", "several warps"
OVERWRITTEN_FACTOR = "a matmul that overwrites its own factor"
SPECIAL_FLOATS = "NaN, infinities and -0.0"


class Variation(NamedTuple):
    """`topic` says what it covers. It is not tried if the change that it `follows` has failed."""

    setting: Setting
    topic: str = ""
    follows: Setting | None = None


class Filling(NamedTuple):
    style: Style
    scale: float = 1.0
    focus: int | None = None


class Explorer:
    """`explore` gives inputs. For each it is told which arguments the original wrote, or None if
    the original is undefined on it.
    """

    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed
        self._random = random.Random(f"{seed} {space.vscale}")
        self._numbers = count()
        self.has_plans = True  # until each edge that the program suggests has been tried
        self.has_choices = bool(self._setting(1, 0, 0) or space.floats or space.launch_limits)
        self.topics: dict[str, None] = {}  # that it means to cover
        self.topics_of_last: list[str] = []
        self.mixtures = 0

    def _setting(self, size: int, start: int, length: int, other: int = 0) -> Setting:
        space = self._space
        return {
            **dict.fromkeys(space.starts, start),
            **dict.fromkeys(space.lengths, length),
            **{knob: min(size, most) for knob, most in space.sizes.items()},
            **{knob: options[other] for knob, options in space.choices.items()},
        }

    def _sized(self, sizes: Sequence[int]) -> Setting:
        """One of `sizes` for each axis that is free to have any."""
        space, setting = self._space, {}
        pairs = list(zip(space.axes, sizes, strict=True))
        room = _WINDOW_ROOM * sum(axis.static or size for axis, size in pairs if not axis.is_window)
        for axis, size in pairs:
            most = min(space.sizes[knob] for knob in axis.knobs if knob in space.sizes)
            size = max(room, size, *space.static) if axis.is_window else size
            setting.update(dict.fromkeys(axis.knobs, axis.static or min(size, most)))
        return setting

    def _unequal(self, unit: int) -> list[int]:
        """Multiples of `unit`, as far as possible another for each axis."""
        axes = len(self._space.axes)
        factors = [2] if axes == 1 else [1 + number % 4 for number in range(axes)]
        return [unit * factor for factor in self._random.sample(factors, axes)]

    def _ragged(self, sizes: Sequence[int]) -> Setting:
        """A little less than each, so that the last tile is cut at another place on each axis."""
        tile = self._space.tile
        cuts = self._random.sample(range(1, max(tile, len(sizes) + 1)), len(sizes))
        return self._sized([max(size - cut, 1) for size, cut in zip(sizes, cuts, strict=True)])

    def _first_guesses(self, unequal: Sequence[int]) -> Iterator[Setting]:
        """Whole tiles, up to more than any constant reaches."""
        space, tile = self._space, self._space.tile
        far = -(-max([tile, *space.constants, *space.static]) // tile) * tile
        sizes = [*([tile] if space.vscale > 1 else []), 2 * tile, *space.static[-1:], far + tile]
        if any(len(axis.knobs) > 1 or axis.static or axis.is_window for axis in space.axes):
            if space.vscale > 1:  # it may get only one input, so that should have an edge
                yield self._setting(tile, 0, tile - 1) | self._ragged(
                    [min(n, 2 * tile) for n in unequal]
                )
            yield self._setting(tile, 0, tile) | self._sized(unequal)
            yield self._setting(tile, 0, tile) | self._sized(
                [n * space.step // tile for n in unequal]
            )
            yield self._setting(tile, 0, tile) | self._sized([1] * len(unequal))
        for start, length, other in ((0, tile, 0), (0, 1, 1), (1, 1, 0), (0, 0, 1)):
            for size in (*sizes, 4 * far):
                yield self._setting(size, start, length, other)

    def _size_changes(self, base: Setting, unequal: Sequence[int]) -> Iterator[Variation]:
        space, tile = self._space, self._space.tile
        if not space.axes:
            return
        now = [max(base[knob] for knob in axis.knobs if knob in space.sizes) for axis in space.axes]
        unit = space.step if all(size % space.step == 0 for size in now) else tile
        order = sorted(unequal)
        flipped = [order[-1 - order.index(size)] for size in unequal]
        ragged = self._ragged(flipped)
        yield Variation(ragged, RAGGED)
        if len(space.axes) > 1:
            yield Variation(self._sized([size * unit // tile for size in flipped]), UNEQUAL)
        yield Variation(self._ragged([2 * tile] * len(now)), RAGGED, ragged)
        for number in range(len(now)):
            yield Variation(self._sized([*now[:number], 0, *now[number + 1 :]]), EMPTY)
        if len(set(now)) == 1 and len(now) > 1:
            yield Variation(self._sized([size + max(now) for size in unequal]), UNEQUAL)
        yield Variation(
            self._sized([self._random.randint(1, tile - 1) for _ in now]), RAGGED, ragged
        )
        yield Variation(self._sized([1] * len(now)), RAGGED, ragged)
        yield Variation(self._sized([2 * space.step + size for size in flipped]))
        for number, axis in enumerate(space.axes):
            marks = [int(n) for knob in axis.knobs for n in space.landmarks.splits[knob]]
            for mark in (n for n in dict.fromkeys(marks) if 0 < n < _LARGEST_SIZE):
                for size in dict.fromkeys([mark, (mark // unit + 1) * unit, mark + 1, mark - 1]):
                    sized = self._sized([*now[:number], size, *now[number + 1 :]])
                    yield Variation(sized, BOUNDS, ragged if size % unit else None)
        for knob in (k for axis in space.axes if axis.knobs[1:] for k in axis.knobs):
            if knob in space.sizes:  # the inference may have joined too much
                yield Variation({knob: min(base[knob] + unit, space.sizes[knob])})

    def _mask_changes(self) -> Iterator[Variation]:
        """Ragged lengths first, then short and tight ones."""
        space, tile = self._space, self._space.tile
        if space.lengths or space.choices:
            ragged = self._setting(tile + 3, 0, tile - 1, 1)
            yield Variation({k: n for k, n in ragged.items() if k not in space.starts})
            yield Variation(
                {k: n for k, n in ragged.items() if k not in (*space.starts, *space.sizes)}
            )
        if space.lengths or space.starts:
            short = {k: self._random.randint(1, max(tile // 2 - 1, 1)) for k in space.lengths}
            yield Variation(short | {knob: 1 + n % 3 for n, knob in enumerate(space.starts)})
        if space.lengths:
            # A mask that ends where its buffer does, so that one element more is out of bounds.
            yield Variation(self._setting(tile - 1, 0, tile - 1, 1))
            yield Variation(dict.fromkeys(space.lengths, -1), NEGATIVE)

    def _integer_changes(self, knob: Knob, base: Setting) -> Iterator[Variation]:
        space, type = self._space, self._space.type_of(knob)
        for number in space.data.around(space.landmarks.splits[knob], type):
            yield Variation({knob: number}, BOUNDS)
        yield Variation({knob: -1}, NEGATIVE)
        for end in map(int, space.landmarks.ends[knob]):
            inward = 1 if end <= base[knob] else -1
            for number in (end, end + inward):
                yield Variation({knob: number}, BOUNDS)
            yield Variation({knob: end - inward}, BOUNDS)
        yield Variation({knob: -self._random.randrange(3, 4 * space.tile, 2)}, NEGATIVE, {knob: -1})
        # An index stays far from 64 bits, where affine arithmetic has no meaning.
        half = 2 ** (width_of(type) - 1) if str(type) != "index" else 2**32 + 2
        some = {knob: min(max([_LARGEST_SIZE, *space.static]) + 1, half - 2)}
        if knob not in space.loop_bounds:
            yield Variation(some, LARGE)
            yield Variation({knob: half - 1}, LARGE, some)
            yield Variation({knob: -half}, LARGE, {knob: -1})
            yield Variation({knob: self._random.randrange(half // 2, half)}, LARGE, some)

    def _float_changes(self, knob: Knob) -> Iterator[Variation]:
        data, type = self._space.data, self._space.type_of(knob)
        for number in data.around(self._space.landmarks.splits[knob], type):
            yield Variation({knob: number}, BOUNDS)
        for number in (*data.specials(type), 1.0, -1.0):
            yield Variation({knob: number})

    def _launch_changes(self) -> Iterator[Variation]:
        """Two along each axis, then as many as the buffers have room for, then some in between."""
        space, marks = self._space, self._space.landmarks
        options: dict[Knob, list[int]] = {}
        for (kind, axis), limit in space.launch_limits.items():
            unit = space.lanes if (kind, axis) == (BLOCK, 0) else 1
            ids: dict[Knob, float] = {
                ("gpu.block_id" if kind == GRID else "gpu.thread_id", axis): 1
            }
            if unit > 1:
                ids["gpu.subgroup_id", 0] = unit
            if kind == GRID:
                ids["gpu.global_id", axis] = 1 / (space.lanes if axis == 0 else 1)
            ends = [(n + 1) * size for id, size in ids.items() for n in marks.ends[id] if n > 0]
            splits = [(n + 2) * size for id, size in ids.items() for n in marks.splits[id] if n > 0]
            most = (
                _MOST_BLOCKS
                if kind == GRID
                else most_threads(space.function) // (space.lanes // unit)
            )
            most = min(limit or most, most) // unit
            last = min([most, *(-(-end // unit) for end in ends)]) if ends or kind == BLOCK else 5
            counts = [2, last, *(-(-n // unit) for n in splits), 4, 3]
            options[kind, axis] = [
                unit * int(n) for n in dict.fromkeys(min(n, most) for n in counts) if n > 1
            ]
        for knob, sizes in options.items():
            topic = BLOCKS if knob[0] == GRID else WARPS
            yield from (Variation({knob: size}, topic) for size in sizes[:1])
        several = {knob: sizes[0] for knob, sizes in options.items() if sizes}
        if len(several) > 1:
            yield Variation(several)
        for knob, sizes in options.items():
            topic = BLOCKS if knob[0] == GRID else WARPS
            yield from (Variation({knob: size}, topic, {knob: sizes[0]}) for size in sizes[1:])

    def _overlap_changes(self, base: Setting, written: Collection[int]) -> Iterator[Variation]:
        space = self._space
        tried, left_out = (
            [pair for pair in pairs if not {*pair}.isdisjoint(written)]
            for pairs in overlapping_pairs(space.function)
        )
        if left_out:
            self.topics[OVERWRITTEN_FACTOR] = None
        largest = max((base[knob] for knob in space.sizes), default=0)
        square = self._sized([largest] * len(space.axes))
        for first, second in self._random.sample(tried, min(len(tried), _MOST_PAIRS)):
            dims = range(len(shape_of(space.parameters[first].type)))
            sizes = {(second, d): square[first, d] for d in dims if (first, d) in square}
            yield Variation(square | sizes | {(SAME, second): first}, OVERLAP)

    def _edge(self, knob: Knob, base: Setting) -> float:
        space, choose = self._space, self._random.choice
        tile = choose([space.tile, *space.tiles])
        if knob in space.choices:
            return choose(space.choices[knob])
        if knob in space.floats:
            marks = space.data.around(space.landmarks.splits[knob], space.type_of(knob))
            return choose([*marks, 0.0, 1.0, -2.0])
        if knob in space.sizes:
            sizes = [1, tile - 1, tile, tile + 1, tile + 3, 2 * tile - 1, base[knob] + 5]
            return min(max(choose(sizes), 1), space.sizes[knob])
        if (marks := space.landmarks.splits[knob]) and self._random.random() < 0.5:
            return choose(space.data.around(marks, space.type_of(knob)))
        size = choose([*space.static, *(base[each] for each in space.sizes)] or [tile])
        if knob in space.starts:
            return max(choose([1, 2, 3, tile, size - tile, size - tile + 1, size - 3, size - 1]), 0)
        inside = self._random.randint(1, tile)
        edges = [-1, 0, 1, tile // 2, tile // 2 + 1, tile - 1, tile + 1, 2 * tile + 1, size]
        return choose([*edges, *[inside] * 4, choose([tile, *space.constants])])

    def _mixture(self, base: Setting, worked: Sequence[Setting]) -> Setting:
        """Random edges, on top of sizes and a launch that have worked."""
        space, chance = self._space, self._random.random
        setting = {k: n for each in self._random.choices(worked, k=2) for k, n in each.items()}
        blocks = [knob for knob in setting if knob[0] == BLOCK]  # two might make too many threads
        setting = {k: n for k, n in setting.items() if k[0] != SAME and k not in blocks[1:]}
        lone = [axis.knobs[0] for axis in space.axes if not axis.knobs[1:] and not axis.static]
        knobs = (*lone, *space.starts, *space.lengths, *space.floats, *space.choices)
        return setting | {knob: self._edge(knob, base) for knob in knobs if chance() < 0.6}

    def _planned_fillings(self) -> list[Filling]:
        space = self._space
        styles = (Style.PRECISE, Style.SPECIAL, Style.EDGES, Style.WIDE, Style.SPARSE)
        fillings = [Filling(style) for style in styles]
        # A product of two factors comes near a constant if each is near its root.
        marks = {abs(n) for n in (*space.data.floats, *space.data.integers) if n}
        far = sorted((n for n in marks if not 1 / 8 <= n <= 8), key=lambda n: -abs(math.log(n)))
        scales = [*(n**power for n in far[:3] for power in (0.5, 1)), 2.0**6]
        fillings[4:4] = [Filling(Style.PRECISE, scale) for scale in scales]
        shaped = [n for n, each in enumerate(space.parameters) if shape_of(each.type)]
        if marks and shaped[1:]:
            fillings += [Filling(Style.EDGES, focus=number) for number in shaped[::-1][:4]]
        fillings.append(Filling(Style.FRACTIONS))
        first = 2 * (space.vscale // 2)  # so that a few inputs at each vscale cover them all
        return fillings[first:] + fillings[:first]

    def _random_fillings(self) -> Iterator[Filling]:
        while True:
            style = self._random.choice([Style.SMALL, *Style])
            yield Filling(style, 2.0 ** self._random.choice([0, 0, -12, 12, -60, 60]))

    def _topic_of(self, filling: Filling) -> str:
        space = self._space
        has_floats = space.has_float_data and not space.data.rules.finite
        if not (space.has_float_data or space.has_integer_data or space.floats):
            return ""
        return {
            Style.PRECISE: "full precision" if space.has_float_data or space.floats else "",
            Style.WIDE: "the types' whole range",
            Style.SPECIAL: SPECIAL_FLOATS if has_floats else "",
            Style.EDGES: BOUNDS if space.data.floats or space.data.integers else "",
        }.get(filling.style, "")

    def _inputs(self, setting: Setting, filling: Filling, topic: str = "") -> Inputs:
        sizes = {setting[axis.knobs[0]] for axis in self._space.axes}
        topics = [topic, UNEQUAL if len(sizes - {0}) > 1 else ""]
        self.topics_of_last = list(filter(None, [self._topic_of(filling), *topics]))
        return Inputs(self._space, setting, self._seed, next(self._numbers), *filling)

    def explore(self) -> Generator[Inputs, Collection[int] | None, None]:
        """It ends only if it finds no input on which the original is defined."""
        unequal = self._unequal(self._space.tile)
        guesses = self._first_guesses(unequal)
        distinct = list({frozenset(each.items()): each for each in guesses}.values())
        attempts = [(guess, Style.SMALL) for guess in distinct]
        attempts[1:1] = [(distinct[0], Style.SPARSE)] if self._space.has_integer_data else []
        attempts += [(distinct[0], style) for style in EXACT[1:]]
        for number in range(2 * len(distinct) if self.has_choices else 0):
            edges = {knob: self._edge(knob, distinct[0]) for knob in distinct[0]}
            attempts.append((edges, EXACT[number % len(EXACT)]))
        for base, style in attempts:
            if (written := (yield self._inputs(base, Filling(style)))) is not None:
                yield from self._variations(
                    base, Filling(style), self._plans(base, unequal, written)
                )

    def _plans(
        self, base: Setting, unequal: list[int], written: Collection[int]
    ) -> list[Variation]:
        """The kinds of change take turns, so that a check that must stop early has met each."""
        space = self._space
        kinds = [
            self._launch_changes(),
            self._size_changes(base, unequal),
            self._mask_changes(),
            self._overlap_changes(base, written),
            *(self._integer_changes(knob, base) for knob in (*space.starts, *space.lengths)),
            *map(self._float_changes, space.floats),
        ]
        plans, seen = [], {str(base)}
        for change in filter(None, chain.from_iterable(zip_longest(*kinds))):
            if (key := str(base | change.setting)) not in seen:
                seen.add(key)
                plans.append(change)
        return plans

    def _variations(
        self, base: Setting, safe: Filling, plans: list[Variation]
    ) -> Generator[Inputs, Collection[int] | None, None]:
        space, planned = self._space, self._planned_fillings()
        topics = [*map(self._topic_of, planned), *(change.topic for change in plans)]
        self.topics.update(dict.fromkeys(filter(None, topics)))
        failed: list[Setting] = []
        worked: list[Setting] = [{}]
        spare = self._random_fillings()
        while plans or planned:
            change = plans.pop(0) if plans else Variation({})
            if change.follows in failed:
                continue
            # A rare value could hide behind another, and little data meets few of them.
            is_gentle = change.topic in (EMPTY, OVERLAP, BOUNDS, NEGATIVE, LARGE) or not planned
            is_gentle |= any(knob in space.floats for knob in change.setting)
            filling = safe if is_gentle else planned[0]
            setting = base | change.setting
            is_defined = (yield self._inputs(setting, filling, change.topic)) is not None
            if not is_gentle and (is_defined or not change.setting):
                planned.pop(0)
            elif not is_gentle and space.has_integer_data:  # the data may be to blame
                is_defined = (yield self._inputs(setting, safe, change.topic)) is not None
                del planned[:is_defined]
            (worked if is_defined else failed).append(change.setting)
            if is_gentle and planned and plans and len(worked) % 2:
                plans.insert(0, Variation({}))
        self.has_plans = False
        for filling in spare:
            mixture = self._mixture(base, worked)
            self.mixtures += 1
            for _ in range(_RETRIES):
                if (yield self._inputs(base | mixture, filling)) is not None:
                    break
                kept = self._random.sample(list(mixture.items()), len(mixture) // 2)
                mixture, filling = {k: n for k, n in kept if k not in space.sizes}, safe
