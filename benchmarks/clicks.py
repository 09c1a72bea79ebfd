"""Click-to-paint of "Next step" in real JupyterLab, on a kernel of 100 ops and one of 5,000.

Run from the checkout, as `python -m benchmarks.clicks`. The time is taken in the browser, from the
click to the end of the frame that shows the new diff.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import gen
from tests.support import lab

SIZES = (100, 5000)
ROUNDS, CLICKS = 3, 15
PAUSE = 600  # milliseconds between clicks, as of someone who reads each step
ONE_CLICK = """bench => new Promise(done => {
  const next = [...bench.querySelectorAll("button")].find(it => it.textContent === "Next step");
  const changed = new MutationObserver(() => {
    changed.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  });
  changed.observe(bench.querySelector(".ir-diff"), {childList: true});
  const start = performance.now();
  next.click();
})"""


def clicks(notebook, ops):
    bench = notebook.show(f"benches[{ops}]")
    bench.get_by_role("tab", name="Steps").click()
    bench.locator(".ir-offer").first.wait_for()
    for _ in range(CLICKS):
        notebook.page.wait_for_timeout(PAUSE)
        yield bench.evaluate(ONE_CLICK)


def main():
    chromium = shutil.which("chromium") or sys.exit("needs Chromium")
    times = {ops: [] for ops in SIZES}
    with (
        tempfile.TemporaryDirectory() as folder,
        lab.server(Path(folder)) as address,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        notebook = lab.Notebook(page, Path(folder), address)
        texts = {ops: "\n".join(gen.module("chain", ops)) for ops in SIZES}
        notebook.python(f"benches = {{n: irkit.workbench(text) for n, text in {texts!r}.items()}}")
        for ops in SIZES * ROUNDS:  # by turns, so that other load falls on both alike
            times[ops] += clicks(notebook, ops)
    for ops, each in times.items():
        median, slow = statistics.median(each), statistics.quantiles(each, n=10)[-1]
        print(f"{ops:>5,} ops: median {median:.0f} ms, 9 in 10 within {slow:.0f} ms")
    small, large = map(statistics.median, times.values())
    print(f"large / small = {large / small:.2f}")


if __name__ == "__main__":
    main()
