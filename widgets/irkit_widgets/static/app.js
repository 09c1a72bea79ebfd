// The frame of the workbench: the tabs, the pickers and the verdict.
import { button, fill, h, options } from "./dom.js";
import { explainTab } from "./explain.js";
import { runTab } from "./run.js";
import { sliceTab } from "./slice.js";
import { stepsTab } from "./steps.js";
import { tableTab } from "./table.js";
import { tilesTab } from "./tiles.js";

// A tab is {el, refresh(), followsSession?}. It is made, and asks its questions, only once opened.
const TABS = { Explain: explainTab, Slice: sliceTab, Steps: stepsTab, Tiles: tilesTab, Table: tableTab, Run: runTab };
const PATIENCE = 1500; // milliseconds before the view owns up to waiting

/** `host` is {live, subject, start, ask(question, arguments)}: a kernel, or a page's recording. */
export function mount(parent, host) {
  const id = `irkit-${Math.random().toString(36).slice(2)}`;
  const [opened, outdated] = [new Map(), new Set()];
  let [current, slow] = [null, 0];

  const bench = {
    live: host.live,
    start: host.start,
    subject: host.subject,
    /** The answer, which may be {error}. */
    async tryAsk(question, given = {}) {
      let isSlow = false;
      const timer = setTimeout(() => ((isSlow = true), (waiting.hidden = !++slow)), PATIENCE);
      const answer = await host.ask(question, given);
      clearTimeout(timer);
      if (isSlow) waiting.hidden = !--slow;
      return answer;
    },
    /** The answer, or null once the user has been told of the error. */
    async ask(question, given) {
      const answer = await bench.tryAsk(question, given);
      if (answer.error) fill(problem, h("pre", {}, answer.error), button("Dismiss", () => fill(problem)));
      return answer.error ? null : answer;
    },
    async choose(change) {
      const { target, backend, fold_ext } = bench.subject;
      if (!(await bench.ask("choose", { target, backend, fold_ext: Boolean(fold_ext), ...change }))) drawHeader();
    },
  };

  const names = Object.keys(TABS).filter((each) => host.live || each !== "Run"); // a page runs nothing
  const tabs = names.map((name) =>
    button(name, () => open(name), "", { role: "tab", id: `${id}-${name}`, "aria-controls": `${id}-${name}-panel`, "data-name": name }));
  const panels = names.map((name) => h("div.panel", { role: "tabpanel", id: `${id}-${name}-panel`, "aria-labelledby": `${id}-${name}` }));
  const target = h("select", { "aria-label": "Target", title: "Target", onchange: () => bench.choose({ target: target.value }) });
  const backend = h("select", { "aria-label": "Backend", title: "The later lowering that must work too", onchange: () => bench.choose({ backend: backend.value || null }) });
  const [name, verdict] = [h("code.name"), h("span.verdict", { role: "status" })];
  const problem = h("div.toast", { role: "alert" });
  const waiting = h("div.waiting", { hidden: true }, "Waiting for the kernel…");
  target.disabled = backend.disabled = !host.live;

  function onkeydown(event) {
    const at = names.indexOf(current);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    open(names.at(to % names.length));
    tabs[names.indexOf(current)].focus();
  }

  function open(chosen) {
    current = chosen;
    fill(problem);
    names.forEach((each, i) => {
      Object.assign(tabs[i], { ariaSelected: String(each === chosen), tabIndex: each === chosen ? 0 : -1 });
      panels[i].hidden = each !== chosen;
    });
    if (!opened.has(chosen)) {
      opened.set(chosen, TABS[chosen](bench));
      fill(panels[names.indexOf(chosen)], opened.get(chosen).el);
      outdated.add(chosen);
    }
    if (outdated.delete(chosen)) opened.get(chosen).refresh();
  }

  function drawHeader() {
    const subject = bench.subject;
    fill(name, subject.name.split(/[\\/]/).at(-1));
    name.title = subject.name;
    options(target, subject.targets.map((each) => [each, each]), subject.target);
    options(backend, [["", "no backend"], ...subject.backends.map((each) => [each, each])], subject.backend ?? "");
    backend.disabled = !host.live || !subject.backends.length;
    fill(verdict, `${subject.symbol} ${subject.verdict}`);
    verdict.dataset.verdict = subject.verdict;
  }

  const root = h("div", { "data-lm-suppress-shortcuts": "true" },
    h("div.header", {}, h("div.tabs", { role: "tablist", "aria-label": "Views", onkeydown }, tabs), name, target, backend, verdict),
    panels, problem, waiting);
  root.className = "irkit";
  parent.append(root);
  drawHeader();
  open(host.start.tab ?? "Explain");

  return {
    setSubject(subject) {
      bench.subject = subject;
      drawHeader();
      for (const each of opened.keys()) outdated.add(each);
      open(current);
    },
    /** `own`: this view has moved it, and its open tab has the answer already. */
    sessionMoved(own) {
      for (const [each, tab] of opened) if (tab.followsSession && !(own && each === current)) outdated.add(each);
      if (!own) open(current);
    },
  };
}
