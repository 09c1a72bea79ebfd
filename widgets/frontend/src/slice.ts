// The Slice tab: what a value depends on and what depends on it, one search step at a time.
import { failed, type Tab } from "./bench";
import {
  button,
  caption,
  checkbox,
  fill,
  h,
  heading,
  mark,
  newest,
  numbered,
  type Option,
  options,
  plural,
  reveal,
  segments,
} from "./dom";
import { type Line, listing, sourceRows } from "./listing";
import type { SliceStarts, SliceView } from "./messages";
import { graph } from "./picture";
import type { Bench } from "./store";

const MOST_MEMBERS = 200;
const NO_STARTS: SliceStarts = { roots: [], defined: {} };
const DIRECTIONS: [string, string][] = [
  ["backward", "Backward"],
  ["forward", "Forward"],
  ["both", "Both"],
  ["chain", "The pass's chain"],
];
const MEANINGS: Record<string, string> = {
  backward: "The ops that this value depends on.",
  forward: "The ops that depend on this value.",
  both: "The ops that this value depends on, and those that depend on it.",
  chain: "The ops that the pass converts together, or not at all.",
};

interface SliceStart {
  value: string;
  line: number;
}

export function sliceTab(bench: Bench): Tab {
  let starts = NO_STARTS;
  let text: string | null = null;
  let view: SliceView | null = null;
  const { value, line } = bench.start;
  let start: SliceStart | null = value && line !== undefined ? { value, line } : null;
  let direction = bench.start.direction ?? "chain";
  const source = listing("Source", { onPoint: point, onPick: pickInSource });
  const picture = graph({ onPoint: point, onPick: select });
  const head = heading();
  const roots = h("select", { "aria-label": "Root" });
  const directions = segments("Direction", DIRECTIONS, (key) => {
    direction = key;
    load();
  });
  const depth = h("input", {
    type: "range",
    min: 0,
    max: 0,
    "aria-label": "Search steps",
    oninput: grow,
  });
  const said = h("output");
  const full = checkbox("Full lines", (on) => source.set(sourceRows(bench.subject, on)));
  const members = h("div.members");
  const hint = h("span");
  roots.addEventListener("change", () => {
    if (roots.value) start = choices()[Number(roots.value)] ?? start;
    const isRoot = Number(roots.value) < starts.roots.length;
    if (direction === "chain" && !isRoot) direction = "backward";
    load();
  });

  function choices() {
    const held = (starts.held ?? []).map(([value, line]) => ({
      value,
      line,
      label: `${value}, line ${line}`,
    }));
    return [...starts.roots, ...held];
  }

  function point(line: Line) {
    for (const each of [source, picture]) each.light("hot", [line]);
  }

  function light(line: Line, centred = false) {
    for (const each of [source, picture]) each.light("selected", [line]);
    source.show(line, centred);
    picture.show(line);
  }

  function pickInSource(line: number, value?: string) {
    if (!value || starts.held) return select(line);
    // An op may run over several lines, and is known by its first.
    const above = Object.keys(starts.defined)
      .map(Number)
      .filter((each) => each <= line + 1)
      .reverse();
    const names = [line, ...above].map((each) => starts.defined[each] ?? {});
    for (const name of [value, `${value}#0`]) {
      const found = names.find((each) => Object.hasOwn(each, name))?.[name];
      if (found === undefined) continue;
      start = { value: name, line: found };
      if (direction === "chain") direction = "backward";
      load();
      return;
    }
  }

  function select(line: number) {
    const isMember = view?.members.some(([each]) => each === line);
    if (bench.live && view?.folded && isMember && !picture.has(line)) load(line);
    light(line);
    for (const row of members.querySelectorAll("button")) {
      mark(row, "selected", Number(row.dataset.line) === line);
    }
    const row = members.querySelector(".ir-selected");
    if (row) reveal(members, row);
  }

  function grow() {
    const [steps, all] = [Number(depth.value), view?.members ?? []];
    const joined = all.filter((member) => member[2] <= steps);
    const latest = steps < Number(depth.max) ? joined.filter((member) => member[2] === steps) : [];
    fill(
      said,
      h("b", {}, steps),
      ` of ${depth.max}: ${joined.length} of ${plural(all.length, "op")}`,
    );
    source.light(
      "member",
      joined.map(([line]) => line),
    );
    source.light(
      "path",
      latest.map(([line]) => line),
    );
    picture.grow(steps);
    const shown = joined.toSorted((a, b) => a[2] - b[2]).slice(-MOST_MEMBERS);
    fill(
      members,
      shown.map(([line, op, step, reason]) =>
        button(
          [
            h("small", {}, `step ${step}`),
            h("span", {}, h("small", {}, `${line} `), op),
            h("span", {}, reason),
          ],
          () => select(line),
          ".joined",
          { "data-line": line },
        ),
      ),
    );
    members.scrollTop = latest.length ? members.scrollHeight : 0;
  }

  async function askSlice(chain: number | undefined, around: number | undefined) {
    if (!start) return null;
    if (direction === "chain" && chain !== undefined)
      return bench.tryAsk("chain", { number: chain, around });
    return bench.tryAsk("value_slice", { value: start.value, line: start.line, direction, around });
  }

  const load = newest(async (around?: number, keepsDepth = false) => {
    directions.set(direction);
    const root = choices().findIndex(
      (each) => each.value === start?.value && each.line === start.line,
    );
    const own: Option[] =
      root < 0 ? [["", start ? `${start.value}, line ${start.line}` : "no roots"]] : [];
    options(
      roots,
      [...own, ...numbered(choices().map((each) => each.label))],
      root < 0 ? "" : root,
    );
    const answer = await askSlice(starts.roots[root]?.chain, around);
    if (answer && failed(answer) && answer.stale) return;
    view = answer && !failed(answer) ? answer : null;
    if (view) {
      const folded = view.folded ? " The graph shows the ops near the selected line." : "";
      head.set(view.title, `${MEANINGS[direction]}${folded}`);
    } else {
      const reason = answer && failed(answer) ? answer.error.split("\n")[0] : null;
      head.set("No slice", reason?.replace("error: ", "") ?? "Click any value in the source.");
    }
    picture.set(view);
    if (!around) {
      const partly = keepsDepth && depth.value !== depth.max ? depth.value : null;
      depth.max = String(
        (view?.members ?? []).reduce((most, member) => Math.max(most, member[2]), 0),
      );
      depth.value = partly ?? depth.max;
    }
    grow();
    light(around ?? start?.line, !around);
  });

  return {
    el: h(
      "div",
      {},
      head.el,
      h("div.bar", {}, h("label", {}, "Root ", roots), directions.el),
      h("label.slider", {}, "Search steps", depth, said),
      h(
        "div.columns",
        {},
        h("div", {}, caption("Source", hint, full.el), source.el),
        h("div", {}, caption("Graph", picture.tools), picture.el),
      ),
      caption("Why each op joined"),
      members,
    ),
    async refresh() {
      const { subject } = bench;
      source.set(sourceRows(subject, full.input.checked));
      const answer = await bench.ask("starts", {});
      if (!answer) return;
      starts = answer;
      const isGone = start && starts.defined[start.line]?.[start.value] !== start.line;
      if (!start || isGone) start = starts.roots[0] ?? null;
      fill(hint, starts.held ? "this page holds only the values under Root" : "click any value");
      mark(source.el, "pickable", !starts.held);
      const isSameText = text === subject.text;
      text = subject.text;
      await load(undefined, isSameText);
    },
  };
}
