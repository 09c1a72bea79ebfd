"""A whole target in one module. Its hardware negates 64 numbers at once, one in each lane."""

from dataclasses import dataclass

import pytest
from playwright.sync_api import expect

import irkit
from irkit import targets
from irkit.diagnostics.codes import Code
from irkit.diagnostics.findings import Reason
from irkit.drawing.canvas import Box, Canvas
from irkit.ir.attributes import Number
from irkit.ir.types import I64
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.pattern import RewritePattern
from irkit.targets.common.groups import Groups
from irkit.targets.common.hardware import Hardware
from irkit.targets.common.layouts import Layout, LayoutAnalysis
from irkit.targets.common.records import Wording
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.common.subjects import Subjects
from irkit.targets.common.target import Lowering, Pass, Target
from tests.support.inputs import command
from tests.support.views import press, tab

SUBTRACTION = Code("toy-subtraction", "blocker", "not a negation", "Write `arith.negf`.")


class NegateInLanes(RewritePattern):
    """Marks a negation for the lanes."""

    roots = ("arith.negf",)

    def match(self, op):
        return Reason(SUBTRACTION, "it is marked already") if "toy.lanes" in op.attrs else 64

    def rewrite(self, op, plan, edit):
        edit.update(op, op.operands, attrs={**op.attrs, "toy.lanes": Number(plan, I64)})


class Negations(Lowering):
    def start(self):
        ops = list(filter(self.target.is_candidate, self.edit.root.walk()))
        self.builder = ReportBuilder(Groups(ops, self.target.is_candidate))
        for op in ops:
            if op.is_a("arith.subf"):
                self.builder.add(op, Reason(SUBTRACTION, "the lanes cannot subtract"))

    def negate(self):
        run_greedily(self.edit, [NegateInLanes()])

    def report(self):
        wording = Wording("the toy lanes", "marked negations", "negation")
        return self.builder.report(self.edit.root.place.source, "toy", wording)


class AddTheNegation(Repair):
    """Writes a - b as a + -b."""

    name = "add-the-negation"
    answers = (SUBTRACTION.name,)
    tier = Tier.FREE
    needs = "a subtraction"

    def match(self, op):
        return op.operands if op.is_a("arith.subf") else NotRepaired()

    def rewrite(self, op, plan):
        left, right = plan
        negated = self.edit.emit("arith.negf", [right], right.type, "%negated")
        self.edit.supersede(op.result, self.edit.binary("arith.addf", left, negated, "%sum"))


@dataclass(frozen=True, repr=False, eq=False)
class OneInEachLane(Layout):
    lanes: int

    columns = "lane"

    @classmethod
    def headline(cls, tiles, values):
        return "Spread over the lanes", "Each lane has one element."

    def describe(self):
        return [f"It fills {self.lanes} lanes."]

    def picture(self):
        canvas = Canvas()
        for lane in range(self.lanes):
            canvas.rect(Box(8 * lane, 0, 7, 7), "#cde")
        return canvas

    def records(self):
        return ((lane,) for lane in range(self.lanes))


class Toy(Target):
    name = "toy"
    hardware = Hardware(subgroup_size=64)
    passes = (Pass("toy-negate", Negations.negate),)
    lowering = Negations
    logged_as = "toynegate"
    key_ops = ("arith.negf",)

    def is_candidate(self, op):
        return op.is_a("arith.negf", "arith.subf")

    def repairs(self):
        return [AddTheNegation]

    def layouts(self, written, report, edit):
        subjects, lanes = Subjects(report.findings), self.hardware.subgroup_size
        ops = [op for op in written.walk() if op.is_a("arith.negf")]
        return LayoutAnalysis(
            lambda indices: [
                OneInEachLane(*subjects.of(op.result, op, indices), lanes) for op in ops
            ],
            "negation",
        )


KERNEL = """func.func @kernel(%a: vector<64xf32>, %b: vector<64xf32>) -> vector<64xf32> {
  %d = arith.subf %a, %b : vector<64xf32>
  return %d : vector<64xf32>
}
"""


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    monkeypatch.setattr(
        targets, "_targets", dict(targets._targets)
    )  # so that no other test sees it
    targets.register(Toy())


def test_explain():
    report = irkit.explain(KERNEL, "toy")
    assert (report.verdict, [f.code for f in report.findings]) == ("blocked", ["toy-subtraction"])
    done = command("explain", "-", "--target", "toy", stdin=KERNEL)
    assert (done.exit_code, "the lanes cannot subtract" in done.stdout) == (1, True)


def test_fix_and_lower():
    repaired = irkit.fix(KERNEL, "toy")
    assert [fix.name for fix in repaired.fixes] == ["add-the-negation"]
    assert (repaired.verdict, repaired.checked) == ("converts", "equal")
    assert (
        "arith.negf %b {toy.lanes = 64}"
        in command("opt", "-", "--toy-negate", stdin=str(repaired.result)).stdout
    )


def test_tiles():
    tiles = irkit.tiles(irkit.fix(KERNEL, "toy").result, target="toy")
    assert list(tiles.to_frame()["lane"]) == list(range(64))
    assert "It fills 64 lanes." in str(tiles)


def test_check_runs_64_lanes():
    text = """func.func @kernel(%out: memref<64xindex>) {
      %lane = gpu.lane_id
      %c32 = arith.constant 32 : index
      %half = arith.remui %lane, %c32 : index
      memref.store VALUE, %out[%lane] : memref<64xindex>
      return
    }"""
    pair = text.replace("VALUE", "%lane"), text.replace("VALUE", "%half")
    assert irkit.check(*pair, target="mma").verdict == "equal"
    assert irkit.check(*pair, target="toy").verdict == "differs"


def test_the_workbench(page, tmp_path):
    path = tmp_path / "toy.html"
    path.write_text(irkit.workbench(irkit.fix(KERNEL, "toy").result, "toy").to_html(), "utf-8")
    page.goto(path.as_uri())
    bench = page.locator(".irkit")
    expect(tab(bench, "Explain")).to_contain_text("marked negations")
    expect(tab(bench, "Tiles")).to_contain_text("It fills 64 lanes.")
    press(steps := tab(bench, "Steps"), "Next step")
    expect(steps).to_contain_text("toy.lanes")
