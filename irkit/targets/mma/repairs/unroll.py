"""Splits a vector that is too large, or has too many dimensions, into tiles."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from irkit.diagnostics.words import listed
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.transfers import WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of
from irkit.ir.types import FloatType, VectorType, element_of
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import is_tile, only_moves, shape
from irkit.targets.common.repairs.editor import Use
from irkit.targets.common.repairs.pattern import Cost, NotRepaired, Repair, Site, Tier
from irkit.targets.mma.repairs import groups
from irkit.targets.mma.repairs.contracts import summed_dims, why_not_a_sum
from irkit.targets.mma.repairs.scratch import Scratch
from irkit.targets.mma.repairs.windows import Window, Windows, can_narrow, tiles

_MOST_PRODUCTS = 512  # of one contract


class Split(NamedTuple):
    values: dict[Value, object]  # all of one shape, and computed from each other
    tile: dict[int, int]  # the dimensions that stay, and their sizes
    depths: dict[Operation, int]  # the new k of each contract

    def k(self, contract: Operation) -> int:
        return self.depths.get(contract, groups.depth_of(contract))


def _plane(contract: Operation) -> tuple[int, int] | None:
    """The dimensions of the result to keep: the longest of the left factor, and of the right."""
    left, right, result = Contract(contract).dims
    sizes = shape(contract.result)
    own = [
        [(sizes[i], i) for i, dim in enumerate(result) if dim not in other]
        for other in (right, left)
    ]
    return (min(both := [max(each)[1] for each in own]), max(both)) if all(own) else None


class _Splitting(Repair[Split]):
    tier = Tier.CODE

    def _checked(self, start: Value, split: Split) -> Split | NotRepaired:
        count = math.prod(shape(start)) // math.prod(split.tile.values())
        for contract in groups.contracts_in(split.values):
            extents = math.prod(Contract(contract).extents)
            count = max(count, extents // (math.prod(split.tile.values()) * split.k(contract)))
            if reason := why_not_a_sum(contract):
                return NotRepaired(reason)
            if _plane(contract) != tuple(split.tile):
                return NotRepaired(
                    f"the contract on {contract.result} has other dimensions as m and n"
                )
        if count > _MOST_PRODUCTS:
            return NotRepaired(
                f"that makes {count:,} ops of one, and the limit is {_MOST_PRODUCTS}; use loops"
            )
        return split

    def condition(self, op: Operation, plan: Split) -> str:
        for contract in groups.contracts_in(plan.values):
            in_parts = plan.k(contract) < math.prod(summed_dims(contract).values())
            if in_parts and isinstance(element_of(contract.result.type), FloatType):
                return "the sum over k may be rounded after each part"
        return ""

    def rewrite(self, op: Operation, plan: Split) -> None:
        windows = Windows(self.site, plan.values, plan.depths)
        in_order = groups.in_order(plan.values)
        groups.unwrap_writes(self.site, in_order)
        exits = groups.exits(in_order)
        # In the order of the text, so that no long chain is followed by recursion.
        for value in in_order:
            for window in tiles(shape(value), plan.tile):
                windows.of(value, window)
        windows.close_loops()
        for use in exits or ([(op, 0)] if op.is_a(WRITE) else []):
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
        elif _is_divisible_write(self.site, user, parts[0]) and number == 0:
            self._write(Transfer(user), parts, windows)
        elif parts[0].shape == shape(value):  # only k is split
            edit.redirect([use], windows.of(value, parts[0]))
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
        self.edit.mark_maybe_dead(*(value for value in old if not definer_of(value).regions))


def _is_divisible_write(site: Site, op: Operation, window: Window) -> bool:
    return op.is_a(WRITE) and not mask_around(op) and can_narrow(site, Transfer(op), window)


class UnrollBatch(_Splitting):
    """Does a vector of more than two dimensions as one 2-D tile for each batch."""

    name = "unroll-batch"
    answers = ("contract-not-matmul", "write-rank")
    needs = "Each contract is a sum, with a dimension of its own in each factor"
    consent = "A floating-point contract sums over two dimensions"

    def match(self, op: Operation) -> Split | NotRepaired:
        start = groups.start_of(op)
        if not start or len(sizes := shape(start)) < (3 if op.is_a(WRITE) else 2):
            return NotRepaired()
        values = groups.group_of(start)
        longest = sorted(range(len(sizes)), key=lambda dim: (sizes[dim] > 1, dim))[-2:]
        plane = next(map(_plane, groups.contracts_in(values)), sorted(longest))
        if not plane:
            return NotRepaired("a factor has no dimension of its own, so this is no matrix product")
        split = Split(values, {dim: sizes[dim] for dim in plane}, {})
        if not values and not _is_divisible_write(self.site, op, next(tiles(sizes, split.tile))):
            return NotRepaired("a dimension that would be dropped may be out of bounds")
        return self._checked(start, split)


class Retile(_Splitting):
    """Splits tiles into those that the backend's instruction takes."""

    name = "retile"
    answers = ("nvvm-shape", "nvvm-narrow-byte-tile", "nvvm-chip", "spirv-shape")
    needs = "Each size is a multiple of the instruction's"
    consent = "The k of a floating-point contract is split"

    def is_allowed(self, op: Operation) -> bool:
        is_f32 = op.is_a(CONTRACT) and str(element_of(op.operands[0].type)) == "f32"
        return super().is_allowed(op) or (is_f32 and "widen-bf16" in self.request.allow)

    def match(self, op: Operation) -> Split | NotRepaired:
        start = groups.start_of(op)
        if not start or not is_tile(start):
            return NotRepaired()
        values, (rows, columns) = groups.group_of(start), shape(start)
        contracts = groups.contracts_in(values)
        leaders = [each.result for each in contracts] or [start]
        offered = [groups.instructions(self.site, each) for each in leaders]
        for m, n, _ in offered[0]:
            depths = [
                max(
                    (k for *tile, k in sizes if tile == [m, n] and groups.depth_of(each) % k == 0),
                    default=0,
                )
                for each, sizes in zip(contracts, offered, strict=False)
            ]
            changes = (m, n) != (rows, columns) or depths != list(map(groups.depth_of, contracts))
            if rows % m == 0 and columns % n == 0 and all(depths) and changes:
                return self._checked(
                    start, Split(values, {0: m, 1: n}, dict(zip(contracts, depths, strict=True)))
                )
        sizes = listed(("x".join(map(str, each)) for each in offered[0]), "or")
        return NotRepaired(f"{start.type} is not made of whole tiles of {sizes}" if sizes else "")
