"""Names for new values that read well and clash with nothing."""

import itertools
from collections import Counter
from collections.abc import Iterator

from irkit.ir.core import Block, Region
from irkit.ir.registry import Trait
from irkit.ir.structure import values_of


def group_of(name: str) -> str:
    return name.partition("#")[0]


def derived(name: str, suffix: str) -> str:
    """`%a` gives `%a_frag`. `%7` gives `%frag7`: a name that starts with a digit is all digits."""
    stem = name[1:].replace("#", "_")
    return f"%{stem}_{suffix}" if stem and not stem[0].isdigit() else f"%{suffix}{stem}"


def numbered(name: str, letter: str, number: int) -> str:
    """`%a` gives `%a_t0`, and `%7` gives `%v7_t0`."""
    stem = name[1:].replace("#", "_")
    return f"%{stem if stem and not stem[0].isdigit() else f'v{stem}'}_{letter}{number}"


class Names:
    """The names that each function has had at any step. None is given out twice."""

    def __init__(self) -> None:
        self._taken: dict[Region, Counter[str]] = {}
        self._numbers: dict[tuple[Region, str], Iterator[int]] = {}

    def _scope(self, block: Block) -> Region:
        region = block.region
        while region.parent.block and not region.parent.has(Trait.ISOLATED):
            region = region.parent.block.region
        if region not in self._taken:
            self._taken[region] = Counter(_names_in(region))
        return region

    def is_shared(self, name: str, block: Block) -> bool:
        """Whether another value has it too, as those of sibling regions may."""
        return self._taken[self._scope(block)][name] > 1

    def fresh(self, wish: str, block: Block) -> str:
        scope = self._scope(block)
        name = wish
        while name in self._taken[scope]:
            number = next(self._numbers.setdefault((scope, wish), itertools.count(1)))
            name = f"%v{wish[1:]}_{number}" if wish[1:2].isdigit() else f"{wish}_{number}"
        self._taken[scope][name] = 1
        return name


def _names_in(region: Region) -> Iterator[str]:
    for block in region.blocks:
        yield from (argument.name for argument in block.arguments)
        for op in block:
            for each in (op, *op.walk()):
                yield from (group_of(value.name) for value in values_of(each))
