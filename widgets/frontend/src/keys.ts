// Which keys are the workbench's, and which the notebook's.
import type { Bench } from "./store";

/** JupyterLab looks for this on the focused element itself, not only around it. */
export function keepKeys(root: HTMLElement) {
  root.dataset.lmSuppressShortcuts = "true";
  root.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement) target.dataset.lmSuppressShortcuts = "true";
  });
}

export function wireKeys(root: HTMLElement, bench: Bench) {
  keepKeys(root);
  root.addEventListener("keydown", (event) => {
    if (!bench.live || !(event.ctrlKey || event.metaKey) || event.altKey) return;
    const key = event.key.toLowerCase();
    const isFilter = event.target instanceof HTMLInputElement && event.target.type === "search";
    if (key === "s") {
      bench.flush();
      // The notebook hears it from just outside, where its shortcuts hold.
      root.parentElement?.dispatchEvent(new KeyboardEvent("keydown", event));
    } else if ((key === "z" || key === "y") && !isFilter) {
      bench.act(key === "y" || event.shiftKey ? "redo" : "undo", {});
    } else return;
    event.preventDefault();
    event.stopPropagation();
  });
}
