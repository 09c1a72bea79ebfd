// The Tiles tab: where one value's elements lie, at the vscale and the bounds of the sliders.
import { button, caption, fill, h, heading, mark, newest, options, prose } from "./dom.js";
import { listing, sourceRows } from "./listing.js";
import { saveButton, svgElement } from "./picture.js";

export function tilesTab(bench) {
  let [view, part, number] = [null, null, 0];
  let [vscale, bounds] = [bench.start.vscale ?? 2, { ...bench.start.bounds }];
  const scales = [...new Set([1, 2, 4, 8, 16, vscale])].sort((a, b) => a - b);
  const head = heading();
  const values = h("select", { "aria-label": "Value", onchange: () => ((number = Number(values.value)), (part = null), load()) });
  const parts = h("select", { "aria-label": "Part", onchange: () => select(parts.value) });
  const [about, drawing, table, za, sliders, says] = [h("div.about"), h("div.drawing"), h("div.scroll"), h("div"), h("div"), h("span")];
  const source = listing("Source");
  const partBar = h("div.bar", {}, h("label", {}, "Selected ", parts), says);
  const rows = new Map();

  function slider(label, change, reset) {
    const input = h("input", { type: "range", min: 0, "aria-label": label, oninput: () => (change(Number(input.value)), load()) });
    const said = h("span");
    const forget = reset && button("forget", () => (reset(), load()), ".link", { "aria-label": `Forget ${label}` });
    return { input, said, forget, el: h("div.slider", {}, h("span", {}, label), input, h("output", {}, said, " ", forget)) };
  }

  const scale = slider("vscale", (index) => (vscale = scales[index]));
  Object.assign(scale.input, { max: scales.length - 1, value: scales.indexOf(vscale) });

  /** The sliders stay in place from one answer to the next, since one of them is being dragged. */
  function drawSliders() {
    const names = Object.keys(view.symbols);
    if (names.join() !== [...rows.keys()].join()) {
      rows.clear();
      for (const name of names) rows.set(name, slider(name, (value) => (bounds[name] = value), () => delete bounds[name]));
      fill(sliders, [...rows.values()].map((row) => row.el));
    }
    scale.el.hidden = !view.scales;
    scale.input.ariaValueText = String(vscale);
    fill(scale.said, h("b", {}, vscale), ` (${128 * vscale}-bit vectors)`);
    for (const [name, row] of rows) {
      const [most, known] = [view.symbols[name], name in bounds];
      Object.assign(row.input, { max: Math.max(most, bounds[name] ?? 0), disabled: !bench.live });
      row.input.value = bounds[name] ?? most;
      mark(row.input, "unset", !known);
      row.forget.hidden = !known || !bench.live;
      fill(row.said, known ? [h("b", {}, bounds[name]), ` of ${most}`] : bench.live ? "unknown: drag to try" : "unknown");
    }
  }

  function select(name) {
    const layout = view.layout;
    const chosen = layout.parts[name];
    parts.value = part = chosen ? name : "";
    for (const each of drawing.querySelectorAll("[data-part]")) mark(each, "selected", each.dataset.part === part);
    table.querySelectorAll("tbody tr").forEach((row, i) => mark(row, "selected", i === chosen?.row));
    const lines = chosen?.lines ?? [];
    fill(says, chosen && (chosen.says || `its ops are on ${lines.length > 1 ? "lines" : "line"} ${lines.join(", ")}`));
    source.light("member", layout.lines);
    source.light("selected", lines);
    source.show(lines[0] ?? layout.lines[0]);
  }

  function drawLayout(layout) {
    fill(about, h("div", {}, prose(layout.detail)), layout.warnings.map((text) => h("div.warning", {}, prose(text))));
    fill(drawing, svgElement(layout.svg));
    const [columns, ...cells] = layout.table;
    const pick = (row) => select(Object.keys(layout.parts).find((name) => layout.parts[name].row === row));
    fill(table, columns && h("table", {},
      h("thead", {}, h("tr", {}, columns.map((name) => h("th", {}, name)))),
      h("tbody", {}, cells.map((row, i) => h("tr", { onclick: () => pick(i) }, row.map((cell) => h("td", {}, cell)))))));
    const names = Object.keys(layout.parts);
    options(parts, [["", "nothing"], ...names.map((name) => [name, name])], "");
    partBar.hidden = !names.length;
    fill(za, layout.za && [
      caption(layout.za.title, saveButton("ZA picture", () => layout.za.svg)),
      h("div.drawing", {}, svgElement(layout.za.svg)),
      h("div.warning", {}, prose(layout.za.warning)),
      h("small", {}, layout.za.detail),
    ]);
    select(part);
  }

  const load = newest(async () => {
    const answer = await bench.ask("layout", { vscale, bounds: { ...bounds }, number });
    if (!answer) return;
    view = answer;
    head.set(view.headline[0], [view.headline[1], ...view.notes].join(" "));
    body.hidden = !view.layout;
    options(values, view.choices.map((label, i) => [i, label]), (number = view.number));
    drawSliders();
    if (view.layout) drawLayout(view.layout);
  });

  drawing.addEventListener("click", (event) => select(event.target.dataset.part));
  const body = h("div", { hidden: true },
    h("div.bar", {}, h("label", {}, "Value ", values), saveButton("picture", () => view.layout.svg)),
    h("div.sliders", {}, scale.el, sliders), about,
    h("div.beside", {}, drawing, h("div", {}, partBar, table)),
    za, caption("Source", "blue bar: this value"), source.el);

  return {
    el: h("div.tiles", {}, head.el, body),
    async refresh() {
      if (view) [bounds, number, part] = [{}, 0, null];
      source.set(sourceRows(bench.subject));
      await load();
    },
  };
}
