"""The workbench shows where each matmul stands, and its slice."""

from playwright.sync_api import expect

import irkit
from tests.support.inputs import MATMUL
from tests.support.layers import Layer
from tests.support.views import tab


def test_each_matmul_has_its_place_on_the_way_and_its_slice(page, tmp_path):
    fill = "%z = arith.constant 0.0 : f16\nlinalg.fill ins(%z : f16) outs(%C : memref<32x32xf16>)\n"
    layer = Layer().text().replace("linalg.matmul", f"{fill}linalg.matmul")
    path = tmp_path / "page.html"
    path.write_text(irkit.workbench(f"{MATMUL.read_text()}// -----\n{layer}").to_html(), "utf-8")
    page.goto(path.as_uri())
    panel = tab(page.locator(".irkit"), "Explain")
    rows, nodes = panel.locator(".ir-matmul"), panel.locator("svg .node")
    expect(rows.locator(".ir-fate")).to_have_text(["✕ left-behind", "✓ converts"])
    expect(rows.locator("[aria-current]")).to_have_text(["linalg", "contract"])
    expect(panel.get_by_role("region", name="Recipe")).to_contain_text("irkit recipe FILE")
    expect(nodes).to_have_count(2)
    expect(nodes.filter(has_text="fill")).to_have_count(1)
    expect(panel.locator("svg .edge")).to_have_count(1)
    rows.nth(1).get_by_role("button").click()
    expect(nodes.filter(has_text="contract")).to_have_count(1)
