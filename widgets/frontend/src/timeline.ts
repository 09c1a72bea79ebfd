// The timeline of a pass log. Its HTML comes ready and escaped; this makes its rows open a dump.
import { fill, h, mark } from "./dom";

/** `open(index)` shows that dump, and gives a message if it cannot. */
export function wireTimeline(
  element: HTMLElement,
  current: number,
  open: (index: number) => Promise<string | null>,
) {
  const rows = [...element.querySelectorAll<HTMLElement>("tr[data-dump]")];
  const problem = h("pre", { role: "alert" });
  const light = (index: number) => {
    for (const row of rows) {
      mark(row, "current", Number(row.dataset.dump) === index);
      row.ariaCurrent = String(Number(row.dataset.dump) === index);
    }
  };
  async function choose(row: HTMLElement) {
    const error = await open(Number(row.dataset.dump));
    fill(problem, error);
    if (!error) light(Number(row.dataset.dump));
  }
  for (const row of rows) {
    row.tabIndex = 0;
    row.addEventListener("click", () => choose(row));
    row.addEventListener("keydown", (event) => {
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[
        event.key
      ];
      if (next instanceof HTMLElement) next.focus();
      else if (event.key === "Enter") choose(row);
      else return;
      event.preventDefault();
    });
  }
  element.classList.add("irkit-timeline");
  element.dataset.lmSuppressShortcuts = "true";
  rows[0]?.closest("div")?.after(h("small", {}, "Click a row to open that dump below."), problem);
  light(current);
}
