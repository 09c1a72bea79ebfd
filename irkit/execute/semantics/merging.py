"""Joins the values of threads that went different ways."""

from dataclasses import replace
from typing import Any

import numpy as np

from irkit.execute.faults import Unsupported
from irkit.execute.memory import View
from irkit.execute.values import Index, Lanes, chosen


def merged(condition: Index, if_true: Any, if_false: Any) -> Any:
    if isinstance(condition, int):
        return if_true if condition else if_false
    if if_true is if_false:
        return if_true
    if isinstance(if_true, Lanes) and if_true.shape == if_false.shape:
        return chosen(condition, if_true, if_false)
    if not isinstance(if_true, View) or if_true.buffer is not if_false.buffer:
        raise Unsupported("irkit cannot run code in which threads choose different buffers")

    def pick(one: Any, other: Any) -> Any:
        if isinstance(one, tuple):
            return tuple(map(pick, one, other))
        return np.where(condition, one, other)

    names = ("offset", "sizes", "strides", "origin")
    fields = {name: pick(getattr(if_true, name), getattr(if_false, name)) for name in names}
    return replace(if_true, reach=pick(if_true.bounds, if_false.bounds), **fields)
