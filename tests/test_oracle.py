"""The comparison behind "the same IR": what it lets pass, and what it must catch."""

import re

import pytest

from tests.support import oracle
from tests.support.inputs import kernel


def storing_at(lines):
    """A kernel that stores at %x. `map<E>` applies an expression in %i (d0) and the lane (s0)."""
    constants = [f"%c{n} = arith.constant {n} : index" for n in (2, 3, 4, 8, 31)]
    steps = [
        re.sub(r"= map<(.*)>", r"= affine.apply affine_map<(d0)[s0] -> (\1)>(%i)[%lane]", line)
        + " : index" * ("arith." in line)
        for line in lines.split(";")
    ]
    head = [*constants, "%lane = gpu.lane_id", "%vscale = vector.vscale"]
    return kernel("\n".join([*head, *steps, "memref.store %pad, %A[%x, %i] : M"]), "%j: index")


def same(first, second, **options):
    mine, theirs = oracle.normal_forms(first, second, **options)
    return mine == theirs


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("%x = map<d0 + 8>", "%x = arith.addi %c8, %i"),
        ("%x = map<s0 floordiv 4>", "%x = arith.divui %lane, %c4"),
        ("%x = map<s0 * 2 - (s0 floordiv 4) * 8>", "%r = arith.remsi %lane, %c4;%x = index.mul %r, %c2"),
        ("%x = map<-d0 ceildiv 3>", "%n = map<-d0>;%x = arith.ceildivsi %n, %c3"),
        ("%x = map<d0>", "%d = map<d0 * 2>;%x = arith.subi %d, %i"),
        ("%x = arith.muli %vscale, %c8", "%h = arith.muli %vscale, %c4;%x = arith.addi %h, %h"),
        ("%x = affine.max affine_map<(d0) -> (d0 + 2, 0)>(%i)", "%y = arith.addi %i, %c2;%x = affine.max affine_map<(d0) -> (0, d0)>(%y)"),
    ],
)  # fmt: skip
def test_equal_index_arithmetic_may_be_spelled_differently(first, second):
    assert same(storing_at(first), storing_at(second))
    assert not same(storing_at(first), storing_at(second), flags=())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("%x = map<d0 + 8>", "%x = map<d0 + 9>"),
        ("%x = map<d0 + 8>", "%x = arith.addi %j, %c8"),
        ("%x = map<s0 floordiv 4>", "%x = map<s0 ceildiv 4>"),
        ("%x = map<s0>", "%x = arith.remui %lane, %c31"),
        ("%x = map<d0 floordiv 4>", "%x = arith.divsi %i, %c4"),
        ("%x = arith.remsi %i, %c4", "%x = arith.remui %i, %c4"),
        ("%x = arith.subi %i, %j", "%x = arith.subi %j, %i"),
        ("%x = arith.muli %vscale, %c4", "%x = map<4>"),
        ("%x = affine.min affine_map<(d0) -> (d0, 4096)>(%i)", "%x = map<d0>"),
    ],
)
def test_unequal_index_arithmetic_is_caught(first, second):
    assert not same(storing_at(first), storing_at(second))


CAST = "%m = memref.cast %B : M to memref<?x?xf16>"
SPLAT = "%s = vector.broadcast %pad : f16 to V"
TILE = "%t = arm_sme.get_tile : vector<[4]x[4]xf32>"
USE = '"use"(%m, %s, %t, %v) : (memref<?x?xf16>, V, vector<[4]x[4]xf32>, V) -> ()'
LOAD = "%v = vector.load %A[%i, %i] : M, V"
STORE = "memref.store %pad, %A[%i, %i] : M"


def test_only_ops_without_effects_may_move():
    def in_order(*lines):
        return kernel("\n".join([*lines, USE]))

    written = in_order(CAST, SPLAT, TILE, LOAD, STORE)
    assert same(written, in_order(LOAD, TILE, STORE, SPLAT, CAST))
    assert not same(written, in_order(CAST, SPLAT, TILE, STORE, LOAD))
    assert not same(written, in_order(CAST.replace("%B", "%C"), SPLAT, TILE, LOAD, STORE))
