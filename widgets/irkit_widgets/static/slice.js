// The Slice tab: what a value depends on and what depends on it, one search step at a time.
import { button, caption, checkbox, fill, h, heading, mark, newest, options, plural, reveal, segments } from "./dom.js";
import { listing, sourceRows } from "./listing.js";
import { graph } from "./picture.js";

const MOST_MEMBERS = 200;
const DIRECTIONS = [["backward", "Backward"], ["forward", "Forward"], ["both", "Both"], ["chain", "The pass's chain"]];
const MEANINGS = {
  backward: "The ops that this value depends on.",
  forward: "The ops that depend on this value.",
  both: "The ops that this value depends on, and those that depend on it.",
  chain: "The ops that the pass converts together, or not at all.",
};

export function sliceTab(bench) {
  let [starts, view, selected] = [null, null, null];
  let start = bench.start.value ? { value: bench.start.value, line: bench.start.line } : null;
  let direction = bench.start.direction ?? "chain";
  const point = (line) => [source, picture].forEach((each) => each.light("hot", [line]));
  const source = listing("Source", { onPoint: point, onPick: pickInSource });
  const picture = graph({ onPoint: point, onPick: select });
  const head = heading();
  const roots = h("select", { "aria-label": "Root", onchange: () => ((start = starts.roots[roots.value] ?? start), load()) });
  const directions = segments("Direction", DIRECTIONS, (key) => ((direction = key), load()));
  const depth = h("input", { type: "range", min: 0, max: 0, "aria-label": "Search steps", oninput: grow });
  const said = h("output");
  const full = checkbox("Full lines", (on) => source.set(sourceRows(bench.subject, on)));
  const members = h("div.members");
  source.el.classList.add("ir-pickable");

  function pickInSource(line, value) {
    if (!value) return select(line);
    // An op may run over several lines, and is known by its first.
    const above = Object.keys(starts.defined).map(Number).filter((each) => each <= line + 1).reverse();
    const names = [line, ...above].map((each) => starts.defined[each] ?? {});
    for (const name of [value, `${value}#0`]) {
      const found = names.find((each) => Object.hasOwn(each, name));
      if (!found) continue;
      start = { value: name, line: found[name] };
      if (direction === "chain") direction = "backward";
      return load();
    }
  }

  function select(line) {
    selected = line;
    if (bench.live && view?.folded && !picture.has(line) && view.members.some(([each]) => each === line)) load(line);
    for (const each of [source, picture]) (each.light("selected", [line]), each.show(line));
    for (const row of members.children) mark(row, "selected", Number(row.dataset.line) === line);
    const row = members.querySelector(".ir-selected");
    if (row) reveal(members, row);
  }

  function grow() {
    const [steps, all] = [Number(depth.value), view?.members ?? []];
    const joined = all.filter((member) => member[2] <= steps);
    const latest = steps < depth.max ? joined.filter((member) => member[2] === steps) : [];
    fill(said, h("b", {}, steps), ` of ${depth.max}: ${joined.length} of ${plural(all.length, "op")}`);
    source.light("member", joined.map(([line]) => line));
    source.light("path", latest.map(([line]) => line));
    picture.grow(steps);
    const shown = joined.toSorted((a, b) => a[2] - b[2]).slice(-MOST_MEMBERS);
    fill(members, shown.map(([line, op, step, reason]) =>
      button([h("small", {}, `step ${step}`), h("span", {}, h("small", {}, `${line} `), op), h("span", {}, reason)], () => select(line), ".joined", { "data-line": line })));
    members.scrollTop = latest.length ? members.scrollHeight : 0;
  }

  const load = newest(async (around) => {
    directions.set(direction);
    const root = starts.roots.findIndex((each) => each.value === start?.value && each.line === start.line);
    const own = root < 0 ? [["", start ? `${start.value}, line ${start.line}` : "no roots"]] : [];
    options(roots, [...own, ...starts.roots.map((each, i) => [i, each.label])], root < 0 ? "" : root);
    const isChain = direction === "chain" && root >= 0;
    const given = isChain ? { number: starts.roots[root].chain } : { value: start?.value, line: start?.line, direction };
    const answer = start && (await bench.tryAsk(isChain ? "chain" : "value_slice", around ? { ...given, around } : given));
    view = answer?.members ? answer : null;
    if (view) head.set(view.title, `${MEANINGS[direction]}${view.folded ? " The graph shows the ops near the selected line." : ""}`);
    else head.set("No slice", answer?.error.split("\n")[0].replace("error: ", "") ?? "Click any value in the source.");
    picture.set(view);
    if (!around) depth.value = depth.max = (view?.members ?? []).reduce((most, member) => Math.max(most, member[2]), 0);
    grow();
    selected = around ?? start?.line;
    for (const each of [source, picture]) (each.light("selected", [selected]), each.show(selected, !around));
  });

  return {
    el: h(
      "div",
      {},
      head.el,
      h("div.bar", {}, h("label", {}, "Root ", roots), directions.el),
      h("label.slider", {}, "Search steps", depth, said),
      h("div.columns", {},
        h("div", {}, caption("Source", h("span", {}, "click any value"), full.el), source.el),
        h("div", {}, caption("Graph", picture.tools), picture.el)),
      caption("Why each op joined"),
      members,
    ),
    async refresh() {
      const again = Boolean(starts);
      source.set(sourceRows(bench.subject, full.input.checked));
      starts = (await bench.ask("starts")) ?? { roots: [], defined: {} };
      if (again || !start) start = starts.roots[0] ?? null;
      await load();
    },
  };
}
