"""Splits a vector that is too large, or has too many dimensions, into tiles."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from irkit.diagnostics.words import listed
from irkit.dialects.vector.contract import CONTRACT, iteration_space
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.structure import carried, definer_of, values_of
from irkit.ir.types import FloatType, VectorType, element_of
from irkit.repair.coordinates import is_elementwise, is_fixed, is_tile, only_moves, shape
from irkit.repair.editor import Use, scope_of
from irkit.repair.gpu.contracts import dims_of, summed_dims, why_not_a_sum
from irkit.repair.gpu.scratch import Scratch
from irkit.repair.gpu.windows import Window, Windows, can_narrow, tiles
from irkit.repair.pattern import Declined, Repair, Tier
from irkit.repair.records import Cost
from irkit.rewrite.names import derived
from irkit.targets.common.reach import search
from irkit.targets.common.transposes import EXTENSIONS
from irkit.targets.mma.backends.nvvm import WMMA
from irkit.targets.nvgpu.backend import MMA_SYNC_SHAPES

_MOST_PRODUCTS = 512  # of one contract


class Split(NamedTuple):
    values: dict[Value, object]  # all of one shape, and computed from each other
    tile: dict[int, int]  # the dimensions that stay, and their sizes
    depths: dict[Operation, int]  # the new k of each contract


def _is_computed(value: Value) -> bool:
    op = definer_of(value)
    if mask_around(op) or not is_fixed(value):
        return False
    return op.is_a("scf.for") or bool(value.op and (op.is_a(CONTRACT) or is_elementwise(op)))


def _passed_on(user: Operation, number: int) -> Sequence[Value]:
    """What a use flows into, element for element."""
    loop = user if user.is_a("scf.for") else user.parent if user.is_a("scf.yield") else None
    if loop and loop.is_a("scf.for"):
        return carried(loop)[number - (len(user.operands) - len(loop.results))][1:]
    keeps = is_elementwise(user) or (user.is_a(CONTRACT) and number == 2)
    return user.results if keeps and not mask_around(user) else ()


def _sources(value: Value) -> Sequence[Value]:
    op = definer_of(value)
    if not op.is_a("scf.for"):
        return op.operands[2:] if op.is_a(CONTRACT) else op.operands
    position, each = next((i, each) for i, each in enumerate(carried(op)) if value in each[1:])
    return (*each, op.body.terminator.operands[position])


def _group(start: Value) -> dict[Value, object]:
    def linked(value: Value) -> Iterator[Value]:
        later = (each for use in value.uses for each in _passed_on(*use))
        return filter(_is_computed, (*_sources(value), *later))

    return dict(search([start], linked)) if _is_computed(start) else {}


def _contracts(values: Mapping[Value, object]) -> list[Operation]:
    return [op for value in values if (op := value.defined_by(CONTRACT))]


def _depth(contract: Operation) -> int:
    return [*summed_dims(contract).values()][-1]


def _plane(contract: Operation) -> tuple[int, int] | None:
    """The dimensions of the result to keep: the longest of the left factor, and of the right."""
    left, right, result = dims_of(contract)
    sizes = shape(contract.result)
    own = [
        [(sizes[i], i) for i, dim in enumerate(result) if dim not in other]
        for other in (right, left)
    ]
    return (min(both := [max(each)[1] for each in own]), max(both)) if all(own) else None


class _Splitting(Repair[Split]):
    tier = Tier.CODE

    def _checked(self, start: Value, split: Split) -> Split | Declined:
        count = math.prod(shape(start)) // math.prod(split.tile.values())
        for contract in _contracts(split.values):
            extents = math.prod(max(sizes)[0] for sizes in iteration_space(contract))
            size = math.prod(split.tile.values()) * split.depths.get(contract, _depth(contract))
            count = max(count, extents // size)
            if reason := why_not_a_sum(contract):
                return Declined(reason)
            if _plane(contract) != tuple(split.tile):
                return Declined(
                    f"the contract on {contract.result} has other dimensions as m and n"
                )
        if count > _MOST_PRODUCTS:
            return Declined(
                f"that makes {count:,} ops of one, and the limit is {_MOST_PRODUCTS}; use loops"
            )
        return split

    def condition(self, op: Operation, plan: Split) -> str:
        for contract in _contracts(plan.values):
            several = math.prod(summed_dims(contract).values()) > _depth(contract)
            if isinstance(element_of(contract.result.type), FloatType) and (
                several or plan.depths.get(contract, _depth(contract)) < _depth(contract)
            ):
                return "the sum over k may be rounded after each part"
        return ""

    def rewrite(self, op: Operation, plan: Split) -> None:
        windows = Windows(self.site, plan.values, plan.depths)
        in_order = [v for each in scope_of(op).walk() for v in values_of(each) if v in plan.values]
        exits = [
            (user, number)
            for value in in_order
            for user, number in value.ordered_uses()
            if not _passed_on(user, number)
        ]
        # In the order of the text, so that no long chain is followed by recursion.
        for value in in_order:
            for window in tiles(shape(value), plan.tile):
                windows.of(value, window)
        windows.close_loops()
        for use in exits or [(op, 0)] * op.is_a(WRITE):
            self._leave(use, plan.tile, windows)
        self._remove(in_order)

    def _leave(self, use: Use, tile: Mapping[int, int], windows: Windows) -> None:
        """Serve a use that is outside the group."""
        edit, (user, number) = self.edit, use
        value = user.operands[number]
        parts = list(tiles(shape(value), tile))
        picked = Window.whole(user.result).behind(user) if only_moves(user) else None
        if picked and (part := windows.known(value, picked)):
            edit.supersede(user.result, part)
            edit.remove(user)
        elif _is_divisible_write(user, parts[0]) and number == 0:
            self._write(Transfer(user), parts, windows)
        else:  # through scratch, in the shape that the user expects
            user = mask_around(user) or user
            with edit.at(user):
                scratch, type = Scratch(self.site, user), value.type_as(VectorType)
                buffer, start = scratch.slot(type, user)
                corner = [edit.index(each) for each in (start, *[0] * (type.rank - 1))]
                scratch.sync()
                whole = edit.write(value, buffer, corner)
                scratch.sync()
                edit.redirect([use], edit.read(type, buffer, corner, derived(value.name, "whole")))
            self.site.spent.append(Cost(copies=1))
            self._write(Transfer(whole), parts, windows)

    def _write(self, write: Transfer, parts: list[Window], windows: Windows) -> None:
        for window in parts:
            part = windows.of(write.value, window)
            with self.edit.at(write.op):
                self.edit.write(part, write.base, *windows.narrowed(write, window))
        self.edit.remove(write.op)

    def _remove(self, old: list[Value]) -> None:
        """The old values keep each other alive through their loops, so they go all at once."""
        for loop in dict.fromkeys(op for value in old if (op := value.defined_by("scf.for"))):
            self.edit.drop_results(loop, old)
        self.edit.suspect(*(value for value in old if not definer_of(value).regions))


def _is_divisible_write(op: Operation, window: Window) -> bool:
    return op.is_a(WRITE) and not mask_around(op) and can_narrow(Transfer(op), window)


def _start_of(op: Operation) -> Value | None:
    """The value that `op` writes or computes."""
    if op.is_a(WRITE):
        return op.operands[0] if is_fixed(op.operands[0]) else None
    return op.result if len(op.results) == 1 and _is_computed(op.result) else None


class UnrollBatch(_Splitting):
    """Does a vector of more than two dimensions as one 2-D tile for each batch."""

    name = "unroll-batch"
    answers = ("contract-not-matmul", "write-rank")
    needs = "Each contract is a sum, with a dimension of its own in each factor"
    consent = "A floating-point contract sums over two dimensions"

    def match(self, op: Operation) -> Split | Declined:
        start = _start_of(op)
        if not start or len(sizes := shape(start)) < (3 if op.is_a(WRITE) else 2):
            return Declined()
        values = _group(start)
        longest = sorted(range(len(sizes)), key=lambda dim: (sizes[dim] > 1, dim))[-2:]
        plane = next(map(_plane, _contracts(values)), sorted(longest))
        if not plane:
            return Declined("a factor has no dimension of its own, so this is no matrix product")
        split = Split(values, {dim: sizes[dim] for dim in plane}, {})
        if not values and not _is_divisible_write(op, next(tiles(sizes, split.tile))):
            return Declined("a dimension that would be dropped may be out of bounds")
        return self._checked(start, split)


class Retile(_Splitting):
    """Splits tiles into those that the backend's instruction takes."""

    name = "retile"
    answers = ("nvvm-shape", "nvvm-narrow-byte-tile")
    needs = "Each size is a multiple of the instruction's"
    consent = "The k of a floating-point contract is split"

    def is_allowed(self, op: Operation) -> bool:
        is_f32 = op.is_a(CONTRACT) and str(element_of(op.operands[0].type)) == "f32"
        return super().is_allowed(op) or (is_f32 and "widen-bf16" in self.request.allow)

    def match(self, op: Operation) -> Split | Declined:
        start = _start_of(op)
        if op.is_a(READ):  # the finding stands for each transfer of its type
            start = next((v for use in op.result.uses for v in _passed_on(*use)), None)
        if not start or not is_tile(start):
            return Declined()
        values, (rows, columns) = _group(start), shape(start)
        contracts = _contracts(values)
        offered = [self._instructions(each) for each in contracts] or [
            self._instructions(None, start)
        ]
        for m, n, _ in offered[0]:
            depths = [
                max(
                    (k for *tile, k in sizes if tile == [m, n] and _depth(each) % k == 0), default=0
                )
                for each, sizes in zip(contracts, offered, strict=False)
            ]
            changes = (m, n) != (rows, columns) or depths != list(map(_depth, contracts))
            if rows % m == 0 and columns % n == 0 and all(depths) and changes:
                return self._checked(
                    start, Split(values, {0: m, 1: n}, dict(zip(contracts, depths, strict=True)))
                )
        sizes = listed(("x".join(map(str, each)) for each in offered[0]), "or")
        return Declined(f"{start.type} is not made of whole tiles of {sizes}" * bool(sizes))

    def _instructions(
        self, contract: Operation | None, start: Value | None = None
    ) -> Sequence[tuple[int, int, int]]:
        table = MMA_SYNC_SHAPES if self.request.target == "nvgpu" else WMMA
        if contract is None:
            assert start
            return next(
                (sizes for (_, c), sizes in table.items() if c == str(element_of(start.type))), ()
            )
        factor = contract.operands[0]
        extension = factor.defined_by(*EXTENSIONS)
        element = str(element_of((extension.operands[0] if extension else factor).type))
        if element == "i8" and table is WMMA:
            return table["si8", "i32"][:1]  # the others crash the translation
        return sorted(
            table.get((element, str(element_of(contract.result.type))), ()),
            key=lambda s: -min(s[:2]) * s[0],
        )
