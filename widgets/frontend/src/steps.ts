// The Steps tab. A step's diff is painted first; the module and the candidates follow at leisure.
import { failed, type Tab } from "./bench";
import { drawDiff } from "./diff";
import {
  actionButton,
  button,
  caption,
  checkbox,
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
import { stemOf, takeButtons } from "./files";
import { listing, sourceRows } from "./listing";
import type { ModuleState, OutlineEntry, StepView } from "./messages";
import type { Bench } from "./store";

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

function moduleRows(state: ModuleState, full: boolean) {
  return state.lines.map((whole, i) => {
    const line = state.first + i;
    const kind = state.ops[line]?.[1] ?? "";
    const text = (!full && state.short[line]) || whole;
    return {
      line,
      text,
      whole: text === whole ? undefined : whole,
      kind,
      symbol: SYMBOLS[kind],
      tag: TAGS[kind],
    };
  });
}

/** The user's text beside the module as it stands, each line linked to its origin or its heirs. */
function modulePane(bench: Bench, apply: (at: StepView, number: number) => void) {
  let view: StepView | null = null;
  let state: ModuleState | null = null;
  let origin: number | null = null;
  let text = "";
  const source = listing("Your source", { onPick: (line) => select(line) });
  const now = listing("The module now", {
    onPick: (line) => select(state?.ops[line]?.[0] ?? null),
  });
  const [said, offered, declined] = [
    h("small"),
    h("div.list"),
    h("div.list", { "aria-live": "polite" }),
  ];
  const whyTitle = h("span", {}, "Why not?");

  const full = checkbox("Full lines", () => {
    source.set(sourceRows(bench.subject, full.input.checked));
    drawModule();
  });
  const take = takeButtons(
    "the module now",
    () => `${stemOf(bench.subject.name)}-step${view?.position}`,
    wholeText,
    ".link",
  );
  const pages = h("div.bar.pages");

  async function wholeText() {
    if (state && state.lines.length === state.total) return `${state.lines.join("\n")}\n`;
    return view && ((await bench.ask("module_text", { position: view.position }))?.text ?? null);
  }

  /** A long module comes a stretch at a time. */
  function drawModule() {
    now.set(state ? moduleRows(state, full.input.checked) : []);
    const { first = 1, total = 0, lines = [] } = state ?? {};
    const last = first + lines.length - 1;
    const turn = (label: string, centre: number) =>
      button(label, () => view && load(view, undefined, centre), ".link");
    const half = Math.floor(lines.length / 2);
    fill(
      pages,
      h("small", {}, lines.length < total ? `Lines ${first} to ${last} of ${total}.` : ""),
      bench.live && first > 1 && turn("Earlier lines", Math.max(first - half, 1)),
      bench.live && last < total && turn("Later lines", last + half),
      said,
    );
  }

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
    if (failed(answer) && answer.stale) return;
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

  async function load(asked: StepView, line?: number, centre?: number) {
    const answer = await bench.tryAsk("state", { position: asked.position, line, centre });
    if (asked !== view || (failed(answer) && answer.stale)) return;
    state = failed(answer) ? null : answer;
    mark(el, "stale", false);
    fill(
      said,
      failed(answer)
        ? answer.error
        : answer.halfway && "Halfway: old and new ops stand side by side.",
    );
    drawModule();
    now.show(state?.centre, true);
    link();
    const rows = (state?.candidates ?? []).map(([pattern, at], number) =>
      h(
        "div.offer",
        {},
        h("span", { title: pattern }, pattern),
        h("small", {}, `line ${at}${!number && asked.position < asked.total ? " · next" : ""}`),
        bench.live &&
          actionButton("Apply", () => apply(asked, number), "", {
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
    h("div", {}, caption("The module now", full.el, take), now.el, pages),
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
      if (text !== bench.subject.text) origin = null;
      text = bench.subject.text;
      source.set(sourceRows(bench.subject, full.input.checked));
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
  const note = h("small.step-note");
  const outline = outlinePane(bench, seek);
  const module = modulePane(bench, (at, number) =>
    bench.act("apply", { plan: at.plan, position: at.position, number }, true),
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
  const reset = button("Reset", () => seek(0), "", { title: "To the start. Your choices stay." });
  const drop = actionButton("Drop my choices", () => bench.act("drop_choices", {}, true));
  const python = h("small.python");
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
  drop.hidden = python.hidden = !bench.live;
  bench.watch(() => fill(python, "In Python: ", h("code", {}, `${bench.status.python}.session`)));

  const move = newest(async (position: number) =>
    draw(await bench.ask("seek", { position }), false),
  );

  function seek(position: number) {
    if (!view) return;
    wanted = Math.max(0, Math.min(view.total, position));
    move(wanted);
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
    fill(note, prose(view.note ?? ""));
    fill(changed, view.diff ? `Change at line ${view.line}` : "Change");
    fill(
      counts,
      view.diff && `${plural(view.diff.removed, "line")} removed, ${view.diff.added} added`,
    );
    drawChange(view);
    scrubber.max = String(view.total);
    scrubber.value = String(wanted);
    for (const each of [previous, reset]) enable(each, view.position > 0);
    for (const each of [next, end]) enable(each, view.position < view.total);
    enable(drop, view.has_choices);
    outline.show(view);
    module.show(view);
  }

  return {
    el: h(
      "div.steps",
      {},
      h("div.lead", {}, h("div", {}, head.el, mirrors), h("div.bar", {}, previous, next)),
      h("div.bar", {}, reset, scrubber, end, drop),
      h(
        "div.stepper",
        {},
        outline.el,
        h("div", {}, caption(changed, counts, layout.el), diff, note, warnings),
      ),
      module.el,
      python,
    ),
    followsSession: true,
    async refresh() {
      module.reset();
      draw(await bench.ask("step", {}), true);
    },
  };
}
