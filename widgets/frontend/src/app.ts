// The frame of the workbench: the tabs, the pickers and the verdict.
import type { Tab } from "./bench";
import { button, enable, fill, h, mark, type Option, options } from "./dom";
import { explainTab } from "./explain";
import { runTab } from "./run";
import { sliceTab } from "./slice";
import { stepsTab } from "./steps";
import type { Bench } from "./store";
import { tableTab } from "./table";
import { tilesTab } from "./tiles";
import { toolbar } from "./toolbar";

const TABS = {
  Explain: explainTab,
  Slice: sliceTab,
  Steps: stepsTab,
  Tiles: tilesTab,
  Table: tableTab,
  Run: runTab,
};

function pickers(bench: Bench) {
  const target = h("select", { "aria-label": "Target", title: "Target" });
  const backend = h("select", {
    "aria-label": "Backend",
    title: "The later lowering that must work too",
  });
  const name = h("code.name");
  const verdict = h("span.verdict", { role: "status" });
  target.addEventListener("change", () => bench.choose({ target: target.value }));
  backend.addEventListener("change", () => bench.choose({ backend: backend.value }));

  bench.watch(() => {
    const { subject, picked, pending, status } = bench;
    const option = (name: string): Option => [name, name];
    // Until the kernel has answered, it is not known which backends a new target has.
    const backends = picked.target === subject.target ? subject.backends : [];
    const implied = backends.length > 0 && subject.implied_backend;
    const none = implied ? `${implied} (implied)` : "no backend";
    fill(name, subject.name.split(/[\\/]/).at(-1), subject.chip && ` for ${subject.chip}`);
    name.title = subject.name;
    options(target, subject.targets.map(option), picked.target);
    options(backend, [["", none], ...backends.map(option)], "");
    if (backends.length) backend.value = picked.backend ?? "";
    target.disabled = !bench.live || !bench.connected;
    backend.disabled = target.disabled || !backends.length;
    const unknown = pending ? "… no verdict yet" : status.error ? "? cannot be read" : "";
    const said = unknown || `${subject.symbol} ${subject.verdict}`;
    if (verdict.textContent !== said) fill(verdict, said);
    verdict.dataset.verdict = unknown ? "unknown" : subject.verdict;
  });
  return [name, h("span.pickers", {}, target, backend, verdict)];
}

/** Why what the tabs show is not, or not yet, about the text and the pickers on screen. */
function staleness(bench: Bench) {
  const { error } = bench.status;
  if (!bench.connected) return "The kernel has stopped. Run the cell again to go on.";
  if (bench.isSlow) return "Waiting for the kernel… If it has been restarted, run the cell again.";
  if (!error) return "";
  const where = error.line === null ? "" : ` on line ${error.line}`;
  return `The text has an error${where}. The tabs show the last text that could be read.`;
}

function notices(bench: Bench) {
  const notice = h("div.notice", { "aria-live": "polite" });
  const problem = h("div.toast", { role: "alert" });
  let shown = "";
  bench.watch(() => {
    if (notice.textContent !== staleness(bench)) fill(notice, staleness(bench));
    mark(notice, "of-draft", bench.connected && !bench.isSlow);
    if (shown === bench.problem) return;
    shown = bench.problem;
    fill(problem, shown && [h("pre", {}, shown), button("Dismiss", () => bench.report(""))]);
  });
  return [notice, problem];
}

export function mount(parent: Element, bench: Bench) {
  const id = `irkit-${Math.random().toString(36).slice(2)}`;
  const opened = new Map<string, Tab>();
  const outdated = new Set<string>();
  let current = bench.start.tab ?? "Explain";
  let revision = bench.status.revision;

  const views = Object.entries(TABS)
    .filter(([name]) => bench.live || name !== "Run") // a page runs nothing
    .map(([name, make]) => ({
      name,
      make,
      loads: 0,
      tab: button(name, () => open(name), "", {
        role: "tab",
        id: `${id}-${name}`,
        "aria-controls": `${id}-${name}-panel`,
        "data-name": name,
      }),
      panel: h("fieldset.panel", {
        role: "tabpanel",
        id: `${id}-${name}-panel`,
        "aria-labelledby": `${id}-${name}`,
      }),
    }));
  const tabs = h(
    "div.tabs",
    { role: "tablist", "aria-label": "Views" },
    views.map(({ tab }) => tab),
  );

  /** Explain asks nothing, and the others may have all that they need. */
  function canOpen(name: string) {
    return bench.connected || name === "Explain" || (opened.has(name) && !outdated.has(name));
  }

  tabs.addEventListener("keydown", (event) => {
    const usable = views.filter(({ name }) => canOpen(name));
    const at = usable.findIndex(({ name }) => name === current);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    const next = to === undefined ? undefined : usable.at(to % usable.length);
    if (!next) return;
    event.preventDefault();
    open(next.name);
    next.tab.focus();
  });

  async function open(chosen: string) {
    if (chosen !== current) bench.report("");
    current = chosen;
    for (const { name, make, tab, panel } of views) {
      const isChosen = name === chosen;
      tab.ariaSelected = String(isChosen);
      tab.tabIndex = isChosen ? 0 : -1;
      panel.hidden = !isChosen;
      if (isChosen && !opened.has(name)) {
        const made = make(bench);
        opened.set(name, made);
        fill(panel, made.el);
        outdated.add(name);
      }
    }
    const view = views.find(({ name }) => name === chosen);
    if (!view || !outdated.delete(chosen)) return;
    view.loads += 1;
    view.panel.ariaBusy = "true";
    await opened.get(chosen)?.refresh();
    view.loads -= 1;
    if (bench.connected || chosen === "Explain") view.panel.ariaBusy = String(view.loads > 0);
  }

  const root = h(
    "div",
    {},
    h("div.header", {}, tabs, pickers(bench)),
    toolbar(bench),
    notices(bench),
    views.map(({ panel }) => panel),
  );
  root.className = "irkit";
  parent.append(root);
  open(current);

  bench.watch(() => {
    mark(root, "outdated", bench.pending || bench.status.error !== null);
    for (const { name, tab, panel } of views) {
      enable(tab, canOpen(name));
      panel.disabled = !bench.connected;
    }
    if (revision === bench.status.revision) return;
    revision = bench.status.revision;
    for (const each of opened.keys()) outdated.add(each);
    open(current);
  });

  return {
    /** `own`: this view has moved it, and its open tab has the answer already. */
    sessionMoved(own: boolean) {
      for (const [name, tab] of opened) {
        if (tab.followsSession && !(own && name === current)) outdated.add(name);
      }
      if (!own) open(current);
    },
  };
}
