// Keeps a `%%mlir` cell's text equal to the workbench's, unless the user has typed in the cell.
import type { Host } from "./bench";
import type { CellRun } from "./messages";

/** What the JupyterLab extension offers. A cell is known by its kernel and its id. */
export interface Cells {
  /** Null if there is no such cell, or it is read-only. */
  read(kernel: string, id: string): string | null;
  /** As one step of the cell's undo history. */
  write(kernel: string, id: string, source: string): void;
  /** Returns a function that stops watching. */
  watch(kernel: string, id: string, changed: () => void): () => void;
}

declare global {
  interface Window {
    irkitCells?: Cells;
  }
}

/** IPython ends a cell with a line break, which the notebook does not show. */
function same(a: string, b: string) {
  return a.replace(/\n+$/, "") === b.replace(/\n+$/, "");
}

/** A cell that grows must not push the workbench from under the user's hands. */
function keepInPlace(view: Element, change: () => void) {
  const top = view.getBoundingClientRect().top;
  change();
  if (!view.contains(document.activeElement)) return;
  const scroller = view.closest(".jp-WindowedPanel-outer");
  scroller?.scrollBy(0, view.getBoundingClientRect().top - top);
}

export function cellLink(cells: Cells, kernel: string, run: CellRun, view: Element): Host["cell"] {
  let known = run.source; // the last text of the cell that the workbench has also held
  return {
    write(source) {
      const now = cells.read(kernel, run.id);
      if (now === null) return;
      if (same(now, source)) known = now;
      else if (same(now, known)) {
        known = run.source.endsWith("\n") ? source : source.replace(/\n$/, "");
        keepInPlace(view, () => cells.write(kernel, run.id, known));
      }
    },
    holds(source) {
      const now = cells.read(kernel, run.id);
      if (now === null) return "no cell";
      return same(now, source) || same(now, known) ? "yes" : "typed";
    },
  };
}
