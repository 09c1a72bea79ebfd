// The Run tab: whether the lowering keeps the meaning, and any vector as a heat map.
import { failed, type Tab } from "./bench";
import { capitalized, caption, fill, h, heading, newest, numbered, options, prose } from "./dom";
import type { CheckView, HeatView } from "./messages";
import { saveButton, svgElement } from "./picture";
import type { Bench } from "./store";

const SYMBOLS = { equal: "✓", differs: "!", unchecked: "?" };

/** Heat maps fade to white, so they keep their own background in a dark theme. */
function heatMap(name: string, text: string) {
  const svg = svgElement(text);
  svg.classList.add("ir-unthemed");
  return h(
    "div.drawing",
    {},
    svg,
    saveButton(name, () => text),
  );
}

export function runTab(bench: Bench): Tab {
  let ran = "";
  let runs: CheckView["runs"] = [];
  let chosen: { run: number; before?: number; after?: number; time?: number } = { run: 0 };

  function choose(choice: typeof chosen) {
    chosen = choice;
    load();
  }

  function picker(label: string, pick: (number: number) => void) {
    const select = h("select", { "aria-label": label });
    select.addEventListener("change", () => pick(Number(select.value)));
    return { select, el: h("label", {}, `${label} `, select) };
  }

  const head = heading();
  const run = picker("Run of", (run) => choose({ run }));
  const before = picker("Before", (before) => choose({ run: chosen.run, before }));
  const after = picker("After", (after) => choose({ ...chosen, after }));
  const time = h("input", { type: "range", min: 0, "aria-label": "Iteration" });
  const [facts, maps, notes, said] = [h("div"), h("div.beside.maps"), h("div"), h("output")];
  const title = h("span");
  const slider = h("label.slider", {}, "Iteration", time, said);
  const values = h(
    "div",
    { hidden: true },
    caption(title),
    h("div.bar", {}, run.el, before.el, after.el),
    slider,
    notes,
    maps,
  );
  time.addEventListener("input", () => choose({ ...chosen, time: Number(time.value) }));

  function drawValues(view: HeatView) {
    const { times, time: now = 0, computed = 0 } = view;
    fill(title, `Values, on ${view.failed ? "the input that failed" : "one seeded input"}`);
    options(before.select, numbered(view.befores), view.before);
    options(after.select, numbered(view.afters), view.after);
    before.el.hidden = !view.befores.length;
    after.el.hidden = !view.afters.length;
    slider.hidden = times < 2;
    time.max = String(times - 1);
    time.value = String(now);
    fill(
      said,
      h("b", {}, now + 1),
      ` of ${computed}`,
      computed > times && ` (first ${times} kept)`,
    );
    fill(
      notes,
      view.inputs && h("small", {}, `With ${view.inputs}.`),
      view.relation && h("div.relation", {}, view.relation),
      view.faults.map((text) => h("div.warning", {}, prose(text))),
      !view.befores.length && h("div.empty", {}, "This run computes no vector."),
      view.afters.length > 0 &&
        view.after === null &&
        h("div.empty", {}, "No vector of the result comes from that line. Choose one under After."),
    );
    fill(
      maps,
      view.pictures.map((text, i) => heatMap(i ? "second heat map" : "heat map", text)),
    );
  }

  const load = newest(async () => {
    const [name, vscale] = runs[chosen.run] ?? [null, 1];
    const view = await bench.tryAsk("heat", {
      function: name,
      vscale,
      before: chosen.before ?? null,
      after: chosen.after ?? null,
      time: chosen.time ?? 0,
    });
    if (failed(view) && view.stale) return;
    values.hidden = failed(view); // the check has said why nothing runs
    if (!failed(view)) drawValues(view);
  });

  return {
    el: h("div", {}, head.el, facts, values),
    followsSession: true,
    async refresh() {
      if (!runs.length)
        head.set("Running both sides…", "The kernel runs on NumPy, before and after the lowering.");
      const view = await bench.ask("checked", {});
      if (!view) return;
      head.set(`${SYMBOLS[view.verdict]} ${view.headline[0]}`, view.headline[1]);
      fill(
        facts,
        view.facts.map(([name, text]) =>
          h("div.help", {}, h("b", {}, `${capitalized(name)} `), prose(text)),
        ),
        view.difference && [
          caption(view.difference.name, "the first wrong element is outlined"),
          heatMap("difference", view.difference.svg),
        ],
      );
      runs = view.runs;
      const { text, target } = bench.subject;
      if (ran !== `${target} ${text}` || chosen.run >= runs.length) chosen = { run: 0 };
      ran = `${target} ${text}`;
      const scales = runs.some(([, vscale]) => vscale > 1);
      const labels = runs.map(([name, vscale]) => `@${name}${scales ? `, vscale ${vscale}` : ""}`);
      options(run.select, numbered(labels), chosen.run);
      run.el.hidden = runs.length < 2;
      await load();
    },
  };
}
