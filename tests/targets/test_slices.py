"""Slices from a value, and the pass's chains."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import irkit
from irkit.analysis.reachability import components
from tests.support.inputs import BIAS_RELU, MATMUL, kernel


def lines(*arguments, **choices):
    return sorted(
        {member.line for member in irkit.slice_of(irkit.load(MATMUL), *arguments, **choices)}
    )


def test_backward_from_a_read_leaves_out_what_the_loop_carries():
    assert lines("%a") == [6, 7, 8, 9, 10, 13, 14]


def test_backward_from_a_loop_result_goes_through_its_yield():
    assert lines("%sum") == [6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17]


def test_forward_goes_out_of_the_loop_to_the_write():
    assert lines("%a", "forward") == [13, 14, 16, 17, 19]


def test_both_is_the_union():
    assert lines("%b", "both") == sorted({*lines("%b"), *lines("%b", "forward")})


def test_forward_from_a_function_argument():
    assert lines("%B", "forward") == [5, 13, 15, 16, 17, 19]


@pytest.mark.parametrize("value", ["%8", "%5", "%2", "8"])
def test_the_chain_is_the_same_from_any_of_its_values(value):
    chain = irkit.slice_of(irkit.load(BIAS_RELU), value, "chain")
    assert sorted(member.line for member in chain) == [8, *range(14, 19), *range(20, 25)]
    assert {member.line: member.role for member in chain if member.line in (8, 15, 16)} == {
        8: "C",
        15: "A",
        16: "B",
    }


def test_an_elementwise_chain_needs_no_contract():
    report = irkit.explain(kernel("%a = read %A\n%n = arith.negf %a : V\nwrite %n, %C"))
    assert report.verdict == "converts"
    assert [member.op for member in report.chains[0].slice] == [
        "arith.negf",
        "vector.transfer_read",
        "vector.transfer_write",
    ]


def test_a_name_in_two_functions_must_be_narrowed():
    text = kernel("%a = read %A") + kernel("%a = read %B").replace("@kernel", "@other")
    with pytest.raises(irkit.IrkitError, match=r"line 2 .* line 6"):
        irkit.slice_of(text, "%a")
    assert irkit.slice_of(text, "%a", function="other").members[0].line == 6
    assert irkit.slice_of(text, "%a", line=2).function == "kernel"


@pytest.mark.parametrize(
    ("value", "direction", "message"),
    [
        ("%summ", "backward", "did you mean %sum"),
        ("%c0", "chain", "no chain"),
        ("%a", "up", "direction"),
    ],
)
def test_bad_requests(value, direction, message):
    with pytest.raises(irkit.IrkitError, match=message):
        lines(value, direction)


def calls_to_explain(size):
    steps = "".join(
        f"%k{n} = arith.constant dense<{n + 2}.0> : vector<8x8xf32>\n%v{n + 1} = arith.addf %v{n}, %k{n} : vector<8x8xf32>\n"
        for n in range(size)
    )
    module = irkit.parse(
        kernel(
            f"%v0 = vector.broadcast %s : f32 to vector<8x8xf32>\n{steps}vector.print %v{size} : vector<8x8xf32>",
            "%s: f32",
        )
    )
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        assert len(irkit.explain(module).chains[0].slice) == 2 * size + 2
    finally:
        sys.setprofile(None)
    return calls


def test_work_grows_linearly_and_needs_no_recursion():
    assert calls_to_explain(1500) < 5.5 * calls_to_explain(300)


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=20))
def test_components_are_the_nodes_that_reach_each_other(edges):
    reaches = {(node, node) for node in range(8)} | set(edges)
    for middle in range(8):
        reaches |= {(a, d) for a, b in reaches for c, d in reaches if b == c == middle}
    leaders = components(
        range(8),
        lambda node: [b for a, b in edges if a == node],
        lambda node: [a for a, b in edges if b == node],
    )
    for a in range(8):
        for b in range(8):
            assert (leaders[a] == leaders[b]) == ({(a, b), (b, a)} <= reaches)
