"""What is shared, dropped or streamed to save time and memory must not show in any result."""

import json
import random

import pytest

import irkit
from irkit.ir.core import Operation
from irkit.ir.types import I32
from tests.support import oracle
from tests.support.inputs import command

READ = (
    "func.func @f{n}(%m: {memref}, %i: index, %p: f32) {{\n"
    "  %v = vector.transfer_read %m[%i, %i], %p : {memref}, vector<4xf32> loc({location})\n"
    "  return\n"
    "}}\n"
)


def reads(*memrefs):
    parts = (READ.format(n=n, memref=m, location=f'"a.py":{n}:1') for n, m in enumerate(memrefs))
    return "".join(parts)


@pytest.mark.parametrize("generic", [False, True])
def test_like_reads_keep_their_own_type_text_and_location(generic):
    memrefs = ["memref<4x8xf32>", "memref<128x16xf32>", "memref<4x8xf32>", "memref<2x?xf32, 3>"]
    memrefs += ["memref<31x?xf32, 3>", "memref<?x9xf32>"]
    text = oracle.generic(reads(*memrefs)) if generic else reads(*memrefs)
    module = irkit.parse(text)
    ops = [op for op in module.root.walk() if op.name == "vector.transfer_read"]
    assert str(module) == text
    assert [str(op.operands[0].type) for op in ops] == memrefs
    if not generic:
        assert [op.debug_location for op in ops] == [f'loc("a.py":{n}:1)' for n in range(6)]


@pytest.mark.parametrize(
    "text",
    [
        reads("memref<4x8xf32>", "memref<4x8x2xf32>"),
        reads("memref<4x8xf32>", "memref<4x8xf16>"),
        reads("memref<4x8xf32>", "memref<5x8xf32>").replace(": memref<5x8xf32>, v", ": memref<6x8xf32>, v"),
    ],
)  # fmt: skip
def test_a_sound_read_does_not_excuse_a_like_one(text):
    assert oracle.run(text).returncode == 1
    with pytest.raises(irkit.IrkitError) as raised:
        irkit.parse(text)
    assert raised.value.place.line == 6


@pytest.mark.parametrize(
    ("type", "fault"), [("vector<4xf17>", "f17"), ("memref<4xi99999>", "i99999")]
)
def test_a_fault_in_a_type_within_an_attribute_has_its_column(type, fault):
    text = f'"a.b"() {{first = 12345, name = "some", second = [{type}]}} : () -> ()'
    with pytest.raises(irkit.IrkitError) as raised:
        irkit.parse(text)
    assert raised.value.place.column == text.index(fault) + 1


def test_uses_are_the_operands_of_the_ops_that_hold_them():
    rng, using = random.Random(0), []
    values = Operation("a.source", (), [I32] * 12).results
    for _ in range(1500):
        if len(using) > rng.randrange(4):
            using.pop(rng.randrange(len(using))).drop_uses()
        else:
            using.append(Operation("a.user", rng.choices(values, k=rng.choice([1, 2, 3, 20]))))
            using[-1].add_uses()
        for value in values:
            uses = [(op, n) for op in using for n, each in enumerate(op.operands) if each is value]
            assert list(value.uses) == uses
            assert value.ordered_uses() == uses[::-1]
            assert (bool(value.uses), len(value.uses)) == (bool(uses), len(uses))
            assert value.only_user is (uses[0][0] if len(uses) == 1 else None)


ERASED = """
func.func @f(%a: vector<16x16xf16>, %m: memref<?xf32>, %i: index, %k: vector<4xi1>,
             %p: vector<4xf32>) {
  %sum = arith.addf %a, %a : vector<16x16xf16>
  %v = vector.maskedload %m[%i], %k, %p : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  return
}
"""


@pytest.mark.parametrize("name", [*irkit.examples.names(), "erased"])
def test_the_command_says_without_a_copy_what_the_function_says(name):
    text = ERASED if name == "erased" else irkit.examples.path(name).read_text()
    report = irkit.explain(irkit.parse(text, "<stdin>"))
    assert json.loads(command("explain", "-", "--json", stdin=text).stdout) == report.to_dict()
    assert name != "erased" or report.other_targets == ("amdgpu",)


def test_opt_prints_a_long_module_whole(tmp_path):
    text = "".join(f"%c{n} = arith.constant {n} : index // {n}\n" for n in range(1500))
    assert command("opt", "-", stdin=text.rstrip()).stdout == text
    command("opt", "-", "-o", str(tmp_path / "out"), stdin=text)
    assert (tmp_path / "out").read_text() == text
