// Reads and writes the text of a notebook's cell for its workbench.
import type { Cells } from "../cell";
import type { CellModel, NotebookTracker } from "./jupyter";

/** Replaces only the lines that differ, so that the cursor and the scrolling stay. */
function replaceSource({ sharedModel }: CellModel, source: string) {
  const linesOf = (text: string) => text.split(/(?<=\n)/);
  const [old, now] = [linesOf(sharedModel.getSource()), linesOf(source)];
  let start = 0;
  while (old.length && old.at(-1) === now.at(-1)) {
    old.pop();
    now.pop();
  }
  while (start < old.length && old[start] === now[start]) start += 1;
  const from = old.slice(0, start).join("").length;
  sharedModel.undoManager?.stopCapturing();
  sharedModel.updateSource(from, old.join("").length, now.slice(start).join(""));
  sharedModel.undoManager?.stopCapturing();
}

export function cellsOf(notebooks: NotebookTracker): Cells {
  // A copy of a notebook has the same ids, but another kernel.
  function find(kernel: string, id: string) {
    return notebooks
      .filter((panel) => panel.sessionContext.session?.kernel?.id === kernel)
      .flatMap((panel) => [...(panel.model?.cells ?? [])])
      .find((cell) => cell.id === id && cell.getMetadata("editable") !== false);
  }

  return {
    read: (kernel, id) => find(kernel, id)?.sharedModel.getSource() ?? null,
    write(kernel, id, source) {
      const cell = find(kernel, id);
      if (cell) replaceSource(cell, source);
    },
    watch(kernel, id, changed) {
      const signal = find(kernel, id)?.contentChanged;
      signal?.connect(changed);
      return () => signal?.disconnect(changed);
    },
  };
}
