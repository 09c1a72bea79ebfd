"""A value and what came of it, arranged so that equal numbers lie in equal places."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from irkit.diagnostics.words import by, count
from irkit.execute.numbers import Array
from irkit.execute.watch import Watched

_LONGEST_NAME = 40


class Pair(NamedTuple):
    """`arrays` are by title. `relation` says how the second stands to the first."""

    arrays: dict[str, Array]
    relation: str = ""
    differs: bool = False


def _title(side: str, value: Watched, lanes: Array) -> str:
    return (
        f"{side}: {value.name[:_LONGEST_NAME]}{', a row for each lane' if lanes[1:].size else ''}"
    )


def _matrix(lanes: Array) -> Array:
    """What the first warp had. Where its lanes differ, each is a row."""
    return lanes.reshape(len(lanes), -1) if len(lanes) > 1 else lanes[0]


def _unequal(old: Array, new: Array) -> int:
    return int(np.sum((old != new) & ~(np.isnan(old) & np.isnan(new))))


def _is_splat(array: Array) -> bool:
    return bool(array.size and np.all(array == array.flat[0]))


def _joined(tiles: list[Array], shape: tuple[int, ...]) -> Array | None:
    """Tiles count along each row, then down."""
    if len(shape) != 2 or any(tile.ndim != 2 or tile.shape != tiles[0].shape for tile in tiles):
        return None
    (down, spare_rows), (across, spare_columns) = map(divmod, shape, tiles[0].shape)
    if spare_rows or spare_columns or len(tiles) != down * across:
        return None
    return np.block([tiles[row * across : (row + 1) * across] for row in range(down)])


def side_by_side(value: Watched, parts: list[Watched], time: int) -> Pair:
    """`parts` are the tiles of `value` after the lowering, or the one value that stands for it."""
    sides = {"before": [value], "after": parts}
    had = {
        side: [each.snapshots[time][0] for each in values]
        for side, values in sides.items()
        if values and all(time < len(each.snapshots) for each in values)
    }
    arrays = {
        _title(side, sides[side][-1], each[-1]): _matrix(each[-1]) for side, each in had.items()
    }
    if len(had) < 2:
        return Pair(arrays, "Only one side gets to this iteration." if parts else "", bool(parts))
    (old_title, old), (title, new) = arrays.items()
    how = ""
    if old.shape != new.shape and old.squeeze().shape == new.squeeze().shape:
        new = new.reshape(old.shape)
    elif _is_splat(old) and _is_splat(new) and not parts[1:] and old.shape != new.shape:
        title, new = f"{title}, repeated", np.full_like(old, new.flat[0])
        how = "All elements are the same, so the lowering holds only a part. "
    elif parts[1:] and (joined := _joined(list(map(_matrix, had["after"])), old.shape)) is not None:
        title, new = f"after: {parts[0].name[:_LONGEST_NAME]} and the other tiles", joined
        how = f"Its {count(len(parts), 'tile')} are drawn put together. "
    is_plain = old.shape == new.shape and not _unequal(old, new)
    if not is_plain and old.ndim == 2 and old.shape == new.T.shape and not _unequal(old, new.T):
        title, new = f"{title}, transposed", new.T
        how += "The lowering holds the transpose, which is drawn turned back. "
    arrays = {old_title: old, title: new}
    if len(had["after"][-1]) > 1 and len(had["before"][0]) == 1:
        if old.size == new.size and not _unequal(np.sort(old, None), np.sort(new, None)):
            return Pair(
                arrays, "The same numbers, spread over the lanes. Tiles shows which has which."
            )
        return Pair(arrays, "After is spread over the lanes, so the places do not match.")
    if old.shape != new.shape:
        shapes = f"{by(old.shape)} and {by(new.shape)}"
        return Pair(arrays, f"After is not all of before: the shapes are {shapes}.")
    if unequal := _unequal(old, new):
        largest = np.nanmax(np.abs(old - new), initial=0)
        return Pair(
            arrays, f"{how}{unequal} of {old.size} elements differ, by up to {largest:.3g}.", True
        )
    return Pair(arrays, f"{how}The two are equal.")
