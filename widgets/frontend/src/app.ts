// The frame of the workbench: the tabs, the pickers and the verdict.
import { type Bench, failed, type Host, type Tab } from "./bench";
import { button, fill, h, type Option, options } from "./dom";
import { explainTab } from "./explain";
import type { Subject } from "./messages";
import { runTab } from "./run";
import { sliceTab } from "./slice";
import { stepsTab } from "./steps";
import { tableTab } from "./table";
import { tilesTab } from "./tiles";

const TABS = {
  Explain: explainTab,
  Slice: sliceTab,
  Steps: stepsTab,
  Tiles: tilesTab,
  Table: tableTab,
  Run: runTab,
};
const PATIENCE = 1500; // milliseconds before the view owns up to waiting

export function mount(parent: Element, host: Host) {
  const id = `irkit-${Math.random().toString(36).slice(2)}`;
  const opened = new Map<string, Tab>();
  const outdated = new Set<string>();
  let current = host.start.tab ?? "Explain";
  let slow = 0; // questions that have outlasted the patience

  function countSlow(change: number) {
    slow += change;
    waiting.hidden = slow === 0;
  }

  const bench: Bench = {
    live: host.live,
    start: host.start,
    subject: host.subject,
    async tryAsk(question, given) {
      let isSlow = false;
      const timer = setTimeout(() => {
        isSlow = true;
        countSlow(1);
      }, PATIENCE);
      const answer = await host.ask(question, given);
      clearTimeout(timer);
      if (isSlow) countSlow(-1);
      return answer;
    },
    async ask(question, given) {
      const answer = await bench.tryAsk(question, given);
      if (!failed(answer)) return answer;
      fill(
        problem,
        h("pre", {}, answer.error),
        button("Dismiss", () => fill(problem)),
      );
      return null;
    },
    async choose(change) {
      const { target, backend, fold_ext } = bench.subject;
      const given = { target, backend, fold_ext: Boolean(fold_ext), ...change };
      if (!(await bench.ask("choose", given))) drawHeader();
    },
  };

  const views = Object.entries(TABS)
    .filter(([name]) => host.live || name !== "Run") // a page runs nothing
    .map(([name, make]) => ({
      name,
      make,
      tab: button(name, () => open(name), "", {
        role: "tab",
        id: `${id}-${name}`,
        "aria-controls": `${id}-${name}-panel`,
        "data-name": name,
      }),
      panel: h("div.panel", {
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
  const target = h("select", { "aria-label": "Target", title: "Target" });
  const backend = h("select", {
    "aria-label": "Backend",
    title: "The later lowering that must work too",
  });
  const sourceName = h("code.name");
  const verdict = h("span.verdict", { role: "status" });
  const problem = h("div.toast", { role: "alert" });
  const waiting = h("div.waiting", { hidden: true }, "Waiting for the kernel…");
  target.disabled = !host.live;
  target.addEventListener("change", () => bench.choose({ target: target.value }));
  backend.addEventListener("change", () => bench.choose({ backend: backend.value || null }));

  tabs.addEventListener("keydown", (event) => {
    const at = views.findIndex(({ name }) => name === current);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    const next = to === undefined ? undefined : views.at(to % views.length);
    if (!next) return;
    event.preventDefault();
    open(next.name);
    next.tab.focus();
  });

  function open(chosen: string) {
    current = chosen;
    fill(problem);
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
    if (outdated.delete(chosen)) opened.get(chosen)?.refresh();
  }

  function drawHeader() {
    const subject = bench.subject;
    const option = (name: string): Option => [name, name];
    fill(sourceName, subject.name.split(/[\\/]/).at(-1));
    sourceName.title = subject.name;
    options(target, subject.targets.map(option), subject.target);
    options(backend, [["", "no backend"], ...subject.backends.map(option)], subject.backend ?? "");
    backend.disabled = !host.live || !subject.backends.length;
    fill(verdict, `${subject.symbol} ${subject.verdict}`);
    verdict.dataset.verdict = subject.verdict;
  }

  const root = h(
    "div",
    { "data-lm-suppress-shortcuts": "true" },
    h("div.header", {}, tabs, sourceName, target, backend, verdict),
    views.map(({ panel }) => panel),
    problem,
    waiting,
  );
  root.className = "irkit";
  parent.append(root);
  drawHeader();
  open(current);

  return {
    setSubject(subject: Subject) {
      bench.subject = subject;
      drawHeader();
      for (const each of opened.keys()) outdated.add(each);
      open(current);
    },
    /** `own`: this view has moved it, and its open tab has the answer already. */
    sessionMoved(own: boolean) {
      for (const [name, tab] of opened) {
        if (tab.followsSession && !(own && name === current)) outdated.add(name);
      }
      if (!own) open(current);
    },
  };
}
