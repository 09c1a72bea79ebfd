// The Tiles tab: where one value's elements lie, at the vscale and the bounds of the sliders.
import type { Tab } from "./bench";
import {
  button,
  caption,
  fill,
  h,
  heading,
  hit,
  mark,
  newest,
  numbered,
  type Option,
  options,
  prose,
} from "./dom";
import { listing, sourceRows } from "./listing";
import type { LayoutView, TilesView, ZaView } from "./messages";
import { saveButton, svgElement } from "./picture";
import type { Bench } from "./store";

function zaSection({ title, svg, warning, detail }: ZaView) {
  return [
    caption(
      title,
      saveButton("ZA picture", () => svg),
    ),
    h("div.drawing", {}, svgElement(svg)),
    h("div.warning", {}, prose(warning)),
    h("small", {}, detail),
  ];
}

function slider(label: string, change: (value: number) => void, reset?: () => void) {
  const input = h("input", { type: "range", min: 0, "aria-label": label });
  const said = h("span");
  const forget = reset && button("forget", reset, ".link", { "aria-label": `Forget ${label}` });
  input.addEventListener("input", () => change(Number(input.value)));
  return {
    input,
    said,
    forget,
    el: h("div.slider", {}, h("span", {}, label), input, h("output", {}, said, " ", forget)),
  };
}

export function tilesTab(bench: Bench): Tab {
  let view: TilesView | null = null;
  let part = "";
  let laidOut = "";
  let number = 0;
  let vscale = bench.start.vscale ?? 2;
  let bounds = { ...bench.start.bounds };
  const scales = [...new Set([1, 2, 4, 8, 16, vscale])].sort((a, b) => a - b);
  const head = heading();
  const values = h("select", { "aria-label": "Value" });
  const parts = h("select", { "aria-label": "Part", onchange: () => select(parts.value) });
  const [about, drawing, table, za, sliders, says] = [
    h("div.about"),
    h("div.drawing"),
    h("div.scroll"),
    h("div"),
    h("div"),
    h("span"),
  ];
  const source = listing("Source");
  const partBar = h("div.bar", {}, h("label", {}, "Selected ", parts), says);
  const rows = new Map<string, ReturnType<typeof slider>>();
  values.addEventListener("change", () => {
    number = Number(values.value);
    part = "";
    load();
  });

  function setBound(name: string, value: number | null) {
    if (value === null) delete bounds[name];
    else bounds[name] = value;
    load();
  }

  const scale = slider("vscale", (index) => {
    vscale = scales[index] ?? vscale;
    load();
  });
  Object.assign(scale.input, { max: scales.length - 1, value: scales.indexOf(vscale) });

  /** The sliders stay in place from one answer to the next, since one of them is being dragged. */
  function drawSliders(view: TilesView) {
    const names = Object.keys(view.symbols);
    if (names.join() !== [...rows.keys()].join()) {
      rows.clear();
      for (const name of names) {
        const set = (value: number | null) => setBound(name, value);
        rows.set(
          name,
          slider(name, set, () => set(null)),
        );
      }
      fill(
        sliders,
        [...rows.values()].map((row) => row.el),
      );
    }
    scale.el.hidden = !view.scales;
    scale.input.ariaValueText = String(vscale);
    fill(scale.said, h("b", {}, vscale), ` (${128 * vscale}-bit vectors)`);
    for (const [name, row] of rows) {
      const [most, known] = [view.symbols[name] ?? 0, name in bounds];
      Object.assign(row.input, { max: Math.max(most, bounds[name] ?? 0), disabled: !bench.live });
      row.input.value = String(bounds[name] ?? most);
      mark(row.input, "unset", !known);
      if (row.forget) row.forget.hidden = !known || !bench.live;
      fill(
        row.said,
        known
          ? [h("b", {}, bounds[name]), ` of ${most}`]
          : bench.live
            ? "unknown: drag to try"
            : "unknown",
      );
    }
  }

  function select(name = "") {
    const layout = view?.layout;
    if (!layout) return;
    const chosen = layout.parts[name];
    part = chosen ? name : "";
    parts.value = part;
    for (const each of drawing.querySelectorAll<SVGElement>("[data-part]")) {
      mark(each, "selected", each.dataset.part === part);
    }
    for (const [i, row] of table.querySelectorAll("tbody tr").entries()) {
      mark(row, "selected", i === chosen?.row);
    }
    const lines = chosen?.lines ?? [];
    fill(
      says,
      chosen &&
        (chosen.says ||
          `its ops are on ${lines.length > 1 ? "lines" : "line"} ${lines.join(", ")}`),
    );
    source.light("member", layout.lines);
    source.light("selected", lines);
    source.show(lines[0] ?? layout.lines[0]);
  }

  function drawLayout(layout: LayoutView) {
    fill(
      about,
      h("div", {}, prose(layout.detail)),
      layout.warnings.map((text) => h("div.warning", {}, prose(text))),
    );
    fill(drawing, svgElement(layout.svg));
    const [columns, ...cells] = layout.table;
    const pick = (row: number) =>
      select(Object.keys(layout.parts).find((name) => layout.parts[name]?.row === row));
    fill(
      table,
      columns &&
        h(
          "table",
          {},
          h(
            "thead",
            {},
            h(
              "tr",
              {},
              columns.map((name) => h("th", {}, name)),
            ),
          ),
          h(
            "tbody",
            {},
            cells.map((row, i) =>
              h(
                "tr",
                { onclick: () => pick(i) },
                row.map((cell) => h("td", {}, cell)),
              ),
            ),
          ),
        ),
    );
    const names = Object.keys(layout.parts);
    options(parts, [["", "nothing"], ...names.map((name): Option => [name, name])], "");
    partBar.hidden = !names.length;
    fill(za, layout.za && zaSection(layout.za));
    select(part);
  }

  const load = newest(async () => {
    const answer = await bench.ask("layout", { vscale, bounds: { ...bounds }, number });
    if (!answer) return;
    view = answer;
    head.set(view.headline[0], [view.headline[1], ...view.notes].join(" "));
    body.hidden = !view.layout;
    number = view.number;
    options(values, numbered(view.choices), number);
    drawSliders(view);
    if (view.layout) drawLayout(view.layout);
  });

  drawing.addEventListener("click", (event) => select(hit(event, "[data-part]")?.dataset.part));
  const body = h(
    "div",
    { hidden: true },
    h(
      "div.bar",
      {},
      h("label", {}, "Value ", values),
      saveButton("picture", () => view?.layout?.svg ?? ""),
    ),
    h("div.sliders", {}, scale.el, sliders),
    about,
    h("div.beside", {}, drawing, h("div", {}, partBar, table)),
    za,
    caption("Source", "blue bar: this value"),
    source.el,
  );

  return {
    el: h("div.tiles", {}, head.el, body),
    async refresh() {
      const { text, target } = bench.subject;
      if (view && laidOut !== `${target} ${text}`) [bounds, number, part] = [{}, 0, ""];
      laidOut = `${target} ${text}`;
      source.set(sourceRows(bench.subject));
      await load();
    },
  };
}
