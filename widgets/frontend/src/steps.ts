// The Steps tab. A step's diff is painted first; the module and the candidates follow at leisure.
import { type Bench, failed, type Tab } from "./bench";
import { drawDiff } from "./diff";
import {
  button,
  caption,
  enable,
  fill,
  h,
  heading,
  mark,
  newest,
  plural,
  prose,
  reveal,
  segments,
} from "./dom";
import { listing, sourceRows } from "./listing";
import type { ModuleState, OutlineEntry, StepView } from "./messages";

const LEISURE = 120; // milliseconds
const SYMBOLS: Record<string, string> = { awaits: "○", new: "+" };
const TAGS: Record<string, string> = {
  awaits: "awaits conversion",
  replaced: "replaced",
  cast: "temporary cast",
};

/** The list of steps, a page at a time. */
function outlinePane(bench: Bench, seek: (position: number) => void) {
  const el = h("div.outline", { role: "group", "aria-label": "Steps" });
  let key = "";
  let entries: (OutlineEntry & { el: HTMLElement })[] = [];

  const show = newest(async (view: StepView) => {
    if (key !== `${view.plan} ${view.page}`) {
      const page = await bench.ask("outline", { page: view.page });
      if (!page) return;
      key = `${view.plan} ${view.page}`;
      entries = page.entries.map((entry) => {
        const name = entry.title.split(/(?=[A-Z][a-z])/).flatMap((word) => [word, h("wbr")]);
        const notes = [
          entry.detail,
          entry.chosen && " · your choice",
          entry.warning && h("b", {}, ` · ! ${entry.warning}`),
        ];
        const label = [
          h("span.badge", {}, entry.first),
          h("span", {}, name, h("small", {}, notes)),
        ];
        return {
          ...entry,
          el: button(label, () => seek(entry.first), entry.chore ? ".entry.chore" : ".entry"),
        };
      });
      const { before, after } = page;
      fill(
        el,
        before > 0 && button(plural(before, "earlier step"), () => seek(before), ".link"),
        entries.map((entry, i) => [
          entry.phase !== entries[i - 1]?.phase && h("div.phase", {}, `Phase: ${entry.phase}`),
          entry.el,
        ]),
        after !== null && button("Later steps", () => seek(after), ".link"),
      );
    }
    for (const entry of entries) {
      const isNow = entry.first <= view.position && view.position <= entry.last;
      mark(entry.el, "done", entry.last < view.position);
      entry.el.ariaCurrent = isNow ? "step" : null;
      if (isNow) reveal(el, entry.el);
    }
    if (!view.position) el.scrollTop = 0;
  });
  return { el, show };
}

function moduleRows(state: ModuleState) {
  return state.lines.map((text, i) => {
    const line = state.first + i;
    const kind = state.ops[line]?.[1] ?? "";
    return { line, text, kind, symbol: SYMBOLS[kind], tag: TAGS[kind] };
  });
}

/** The user's text beside the module as it stands, each line linked to its origin or its heirs. */
function modulePane(bench: Bench, apply: (at: StepView, number: number) => void) {
  let view: StepView | null = null;
  let state: ModuleState | null = null;
  let origin: number | null = null;
  const source = listing("Your source", { onPick: (line) => select(line) });
  const now = listing("The module now", {
    onPick: (line) => select(state?.ops[line]?.[0] ?? null),
  });
  const [said, offered, declined] = [
    h("span"),
    h("div.list"),
    h("div.list", { "aria-live": "polite" }),
  ];
  const whyTitle = h("span", {}, "Why not?");

  function link() {
    const heirs = Object.keys(state?.ops ?? {})
      .map(Number)
      .filter((line) => state?.ops[line]?.[0] === origin);
    source.light("selected", [origin]);
    now.light("selected", heirs);
    source.show(origin ?? view?.line);
    return heirs;
  }

  async function select(line: number | null) {
    origin = line;
    const isPartial = state && state.lines.length < state.total;
    if (!link().length && line && view && isPartial && bench.live) await load(view, line);
    now.show(link()[0]);
    await whyNot();
  }

  const whyNot = newest(async () => {
    fill(whyTitle, origin ? `Why not, on line ${origin}?` : "Why not?");
    if (!origin)
      return fill(
        declined,
        h("div.empty", {}, "Select a line above to see which patterns decline its op, and why."),
      );
    const answer = await bench.tryAsk("why_not", { line: origin });
    if (failed(answer))
      return fill(declined, h("div.empty", {}, answer.error.replace("error: ", "")));
    const reasons = answer.declined.map((each) =>
      h(
        "div.reason",
        {},
        h("b", {}, each.pattern || "No pattern"),
        " ",
        each.code && h("code", {}, each.code),
        h("div", {}, prose(each.message)),
      ),
    );
    fill(declined, reasons.length ? reasons : h("div.empty", {}, "No pattern declines it."));
  });

  async function load(asked: StepView, line?: number) {
    const answer = await bench.tryAsk("state", { position: asked.position, line });
    if (asked !== view) return;
    state = failed(answer) ? null : answer;
    mark(el, "stale", false);
    fill(
      said,
      failed(answer)
        ? answer.error
        : answer.halfway && "halfway: old and new ops stand side by side",
    );
    now.set(state ? moduleRows(state) : []);
    now.show(state?.centre, true);
    link();
    const rows = (state?.candidates ?? []).map(([pattern, at], number) =>
      h(
        "div.offer",
        {},
        h("span", { title: pattern }, pattern),
        h("small", {}, `line ${at}${!number && asked.position < asked.total ? " · next" : ""}`),
        bench.live &&
          button("Apply", () => apply(asked, number), "", {
            "aria-label": `Apply ${pattern} on line ${at}`,
          }),
      ),
    );
    const hadFocus = offered.contains(document.activeElement);
    fill(
      offered,
      rows,
      state?.more && h("div.empty", {}, "There are more: see session.candidates()."),
      state && !rows.length && h("div.empty", {}, "No rewrite applies."),
    );
    if (hadFocus) offered.querySelector("button")?.focus({ preventScroll: true });
  }

  const el = h(
    "div.halves",
    {},
    h("div", {}, caption("Your source", "select a line to follow its op"), source.el),
    h("div", {}, caption("The module now", said), now.el),
    h("div", {}, caption("Rewrites that apply now"), offered),
    h("div", {}, caption(whyTitle), declined),
  );
  const catchUp = newest(async () => {
    if (view) await load(view);
    await whyNot();
  });
  let timer: number | undefined;
  return {
    el,
    reset() {
      origin = null;
      source.set(sourceRows(bench.subject));
    },
    show(given: StepView) {
      view = given;
      mark(el, "stale", true);
      clearTimeout(timer);
      timer = setTimeout(() => {
        source.light("member", [given.line]);
        catchUp();
      }, LEISURE);
    },
  };
}

export function stepsTab(bench: Bench): Tab {
  let view: StepView | null = null;
  let wanted = 0;
  let split = false;
  const head = heading();
  const [mirrors, warnings, changed, counts] = [
    h("small.mirrors"),
    h("div.warnings"),
    h("span"),
    h("span"),
  ];
  const diff = h("div.diff", { tabindex: 0, role: "group", "aria-label": "Diff" });
  const outline = outlinePane(bench, seek);
  const module = modulePane(bench, (at, number) =>
    settle(bench.ask("apply", { plan: at.plan, position: at.position, number })),
  );
  const scrubber = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Step",
    oninput: () => seek(Number(scrubber.value)),
  });
  const previous = button("Previous step", () => seek(wanted - 1));
  const next = button("Next step", () => seek(wanted + 1), ".primary");
  const end = button("Run to the end", () => seek(Infinity));
  const reset = button("Reset", () => (bench.live ? settle(bench.ask("reset", {})) : seek(0)));
  const undo = button("Undo", () => settle(bench.ask("undo", {})));
  const redo = button("Redo", () => settle(bench.ask("redo", {})));
  const layout = segments(
    "Diff layout",
    [
      [false, "Unified"],
      [true, "Side by side"],
    ],
    (on) => {
      split = on;
      if (view) drawChange(view);
    },
  );
  undo.hidden = redo.hidden = !bench.live;

  const move = newest(async (position: number) =>
    draw(await bench.ask("seek", { position }), false),
  );

  function seek(position: number) {
    if (!view) return;
    wanted = Math.max(0, Math.min(view.total, position));
    move(wanted);
  }

  async function settle(answer: Promise<StepView | null>) {
    draw(await answer, true);
  }

  function drawChange(view: StepView) {
    if (view.diff) drawDiff(diff, view.diff, split);
    else
      fill(
        diff,
        h(
          "div.empty",
          {},
          view.total
            ? "Press Next step to see the first rewrite as a diff."
            : "There are no steps.",
        ),
      );
  }

  function draw(answer: StepView | null, settled: boolean) {
    if (!answer) {
      wanted = view?.position ?? 0;
      return;
    }
    view = answer;
    if (settled) wanted = view.position;
    head.set(view.title, view.detail);
    fill(mirrors, view.mirrors && ["In LLVM: ", h("code", {}, view.mirrors)]);
    fill(
      warnings,
      view.warnings.map((text) => h("div", {}, prose(text))),
    );
    fill(changed, view.diff ? `Change at line ${view.line}` : "Change");
    fill(
      counts,
      view.diff && `${plural(view.diff.removed, "line")} removed, ${view.diff.added} added`,
    );
    drawChange(view);
    scrubber.max = String(view.total);
    scrubber.value = String(wanted);
    for (const each of [previous, undo]) enable(each, view.position > 0);
    for (const each of [next, end]) enable(each, view.position < view.total);
    enable(reset, view.position > 0 || view.has_choices);
    enable(redo, view.can_redo);
    outline.show(view);
    module.show(view);
  }

  return {
    el: h(
      "div.steps",
      {},
      h("div.lead", {}, h("div", {}, head.el, mirrors), h("div.bar", {}, previous, next)),
      h("div.bar", {}, reset, scrubber, end, undo, redo),
      h(
        "div.stepper",
        {},
        outline.el,
        h("div", {}, caption(changed, counts, layout.el), diff, warnings),
      ),
      module.el,
    ),
    followsSession: true,
    async refresh() {
      module.reset();
      await settle(bench.ask("step", {}));
    },
  };
}
