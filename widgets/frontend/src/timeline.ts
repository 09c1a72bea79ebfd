// The timeline of a pass log. Its HTML comes ready and escaped; this makes its rows open a dump.
import { h, mark, reveal } from "./dom";

/** `open(index)` shows that dump. The result lights a row, and marks those that were edited. */
export function wireTimeline(element: HTMLElement, open: (index: number) => void) {
  const rows = [...element.querySelectorAll<HTMLElement>("tr[data-dump]")];
  const box = rows[0]?.closest("div");
  let lit: HTMLElement | undefined;
  for (const row of rows) {
    const choose = () => open(Number(row.dataset.dump));
    row.tabIndex = 0;
    row.addEventListener("click", choose);
    row.addEventListener("keydown", (event) => {
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[
        event.key
      ];
      if (next instanceof HTMLElement) next.focus();
      else if (event.key === "Enter") choose();
      else return;
      event.preventDefault();
    });
  }
  element.classList.add("irkit-timeline");
  box?.after(h("small", {}, "Click a row to open that dump below."));
  const showLit = () => box && lit && reveal(box, lit);
  if (box) new ResizeObserver(showLit).observe(box); // it has no height until it is on screen

  return (current: number | null, edited: number[] = []) => {
    const before = lit;
    lit = rows.find((row) => Number(row.dataset.dump) === current);
    for (const row of rows) {
      mark(row, "current", row === lit);
      mark(row, "edited", edited.includes(Number(row.dataset.dump)));
      row.ariaCurrent = String(row === lit);
    }
    if (lit !== before) showLit();
  };
}
