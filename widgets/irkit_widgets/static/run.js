// The Run tab: whether the lowering keeps the meaning, and any vector as a heat map.
import { caption, fill, h, heading, newest, options, prose } from "./dom.js";
import { saveButton, svgElement } from "./picture.js";

const RUN_SYMBOLS = { equal: "✓", differs: "!", unchecked: "?" };

/** Heat maps fade to white, so they keep their own background in a dark theme. */
function heatMap(name, text) {
  const svg = svgElement(text);
  svg.classList.add("ir-unthemed");
  return h("div.drawing", {}, svg, saveButton(name, () => text));
}

export function runTab(bench) {
  let [runs, chosen] = [[], {}];
  const head = heading();
  const picker = (label, change) => {
    const select = h("select", { "aria-label": label, onchange: () => (change(Number(select.value)), load()) });
    return { select, el: h("label", {}, `${label} `, select) };
  };
  const run = picker("Run of", (number) => (chosen = { run: number }));
  const before = picker("Before", (number) => (chosen = { run: chosen.run, before: number }));
  const after = picker("After", (number) => (chosen.after = number));
  const time = h("input", { type: "range", min: 0, "aria-label": "Iteration", oninput: () => ((chosen.time = Number(time.value)), load()) });
  const [facts, maps, notes, said] = [h("div"), h("div.beside.maps"), h("div"), h("output")];
  const slider = h("label.slider", {}, "Iteration", time, said);
  const values = h("div", { hidden: true }, caption("Values, on one seeded input"), h("div.bar", {}, run.el, before.el, after.el), slider, notes, maps);

  const load = newest(async () => {
    const [name, vscale] = runs[chosen.run];
    const view = await bench.tryAsk("heat", { function: name, vscale, before: chosen.before ?? null, after: chosen.after ?? null, time: chosen.time ?? 0 });
    values.hidden = Boolean(view.error); // the check has said why nothing runs
    if (view.error) return;
    options(before.select, view.befores.map((label, i) => [i, label]), view.before);
    options(after.select, view.afters.map((label, i) => [i, label]), view.after);
    [before.el.hidden, after.el.hidden, slider.hidden] = [!view.befores.length, !view.afters.length, view.times < 2];
    Object.assign(time, { max: view.times - 1, value: view.time ?? 0 });
    fill(said, h("b", {}, view.time + 1), ` of ${view.computed}`, view.computed > view.times && ` (first ${view.times} kept)`);
    fill(notes,
      view.inputs && h("small", {}, `With ${view.inputs}.`),
      view.faults.map((text) => h("div.warning", {}, prose(text))),
      !view.befores.length && h("div.empty", {}, "This run computes no vector."),
      view.afters.length > 0 && view.after === null && h("div.empty", {}, "No vector of the result comes from that line. Choose one under After."));
    fill(maps, view.pictures.map((text, i) => heatMap(i ? "second heat map" : "heat map", text)));
  });

  return {
    el: h("div", {}, head.el, facts, values),
    followsSession: true,
    async refresh() {
      if (!runs.length) head.set("Running both sides…", "The kernel runs on NumPy, before and after the lowering.");
      const view = await bench.ask("checked");
      if (!view) return;
      head.set(`${RUN_SYMBOLS[view.verdict]} ${view.headline[0]}`, view.headline[1]);
      fill(facts,
        view.facts.map(([name, text]) => h("div.help", {}, h("b", {}, `${name[0].toUpperCase()}${name.slice(1)} `), prose(text))),
        view.difference && [caption(view.difference.name, "the first wrong element is outlined"), heatMap("difference", view.difference.svg)]);
      [runs, chosen] = [view.runs, { run: 0 }];
      const scales = runs.some(([, vscale]) => vscale > 1);
      options(run.select, runs.map(([name, vscale], i) => [i, `@${name}${scales ? `, vscale ${vscale}` : ""}`]), 0);
      run.el.hidden = runs.length < 2;
      await load();
    },
  };
}
