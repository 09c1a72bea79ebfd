// The Explain tab: the verdict, the source with its findings, and the chain that they lie in.
import type { Tab } from "./bench";
import {
  button,
  type Child,
  capitalized,
  caption,
  checkbox,
  enable,
  fill,
  h,
  heading,
  hit,
  mark,
  newest,
  options,
  prose,
  reveal,
} from "./dom";
import { editor } from "./editor";
import { fixButton, fixPanel } from "./fix";
import { type Line, listing, type Row, sourceRows } from "./listing";
import { matmulRow } from "./matmuls";
import type { FindingView, RulePage, SliceView, Subject } from "./messages";
import { graph } from "./picture";
import { recipePanel } from "./recipe";
import type { Bench } from "./store";

/** A finding, or a line that has none. */
type Selected = Pick<FindingView, "line"> & Partial<FindingView>;

function whyFold({ rule, why, hint }: RulePage) {
  return h(
    "details",
    {},
    h("summary", {}, "Why this rule?"),
    h("div.help", {}, h("b", {}, "Rule "), prose(rule)),
    h("div.help", {}, h("b", {}, "Why "), prose(why)),
    h("small", {}, prose(hint)),
  );
}

function commandFold(summary: string, command: string) {
  return h(
    "details.command",
    {},
    h("summary", {}, summary),
    h("code", {}, command),
    /\bFILE\b/.test(command) &&
      h("div", {}, h("small", {}, "FILE is the file that Download gives.")),
  );
}

function findingCard(finding: FindingView, select: EventListener, fix: Child) {
  const place = `line ${finding.line}:${finding.column}`;
  return h(
    `div.finding.${finding.kind}`,
    { onclick: select },
    h(
      "div",
      {},
      h("b.kind", {}, `${finding.symbol} ${capitalized(finding.kind)}`),
      h(
        "div",
        {},
        button(place, () => {}, ".link"),
        finding.backend && h("small", {}, ` · ${finding.backend}`),
      ),
      h("code", {}, finding.code),
      fix && h("div", {}, fix),
    ),
    h(
      "div",
      {},
      h("b", {}, prose(finding.message)),
      finding.related.map((each) => h("small", {}, `Line ${each.line}: ${each.label}`)),
      finding.path_text && h("small", {}, `Path from the root: ${finding.path_text}`),
      finding.origin && h("small", {}, finding.origin),
      finding.since && h("small", {}, finding.since),
      h("div.help", {}, h("b", {}, "Help "), prose(finding.help)),
      finding.command && commandFold("The command that shows it", finding.command),
      finding.page && whyFold(finding.page),
    ),
  );
}

export function explainTab(bench: Bench): Tab {
  let subject = bench.subject;
  let chain: SliceView | null = null;
  let drawn: Subject | null = null;
  let findings: FindingView[] = [];
  let cards: HTMLElement[] = [];
  let selected: Selected | null = null;
  const source = listing("Source", { onPoint: point, onPick: pickLine });
  const picture = graph({ onPoint: point, onPick: pickLine });
  const edit = editor(bench);
  const head = heading();
  const build = h("div");
  const [fixed, fixAll] = [fixPanel(bench), fixButton(bench, "Fix all", null)];
  const full = checkbox("Full lines", drawSource);
  const notes = checkbox("Show notes: why other patterns declined", () => {
    drawFindings();
    drawSource();
  });
  const fold = checkbox("Fold extensions first", (on) => bench.choose({ fold_ext: on }));
  const toggle = button("Edit", () => editing(Boolean(edit.el.hidden)), ".link");
  const chains = h("select", { "aria-label": "Chain", onchange: () => load(Number(chains.value)) });
  const shown = h("span");
  const right = h("div", {}, caption(shown, picture.tools), picture.el);
  const [list, opinion, more] = [h("div.findings"), h("div.opinion"), h("small")];
  const recipe = recipePanel(bench);
  const matmuls = h("div.matmuls");
  const columns = h(
    "div.columns",
    {},
    h("div", {}, caption("Source", full.el, toggle), source.el, edit.el),
    right,
  );
  toggle.hidden = !bench.live;
  fold.input.disabled = !bench.live;
  bench.watch(() => {
    fold.input.checked = Boolean(bench.picked.fold_ext);
  });

  function point(line: Line) {
    for (const view of [source, picture]) view.light("hot", [line]);
  }

  function showEditor(on: boolean) {
    edit.el.hidden = !on;
    source.el.hidden = on;
    full.el.hidden = on;
    fill(toggle, on ? "Done" : "Edit");
  }

  function editing(on: boolean) {
    showEditor(on);
    const line = bench.status.error?.line ?? selected?.line ?? findings[0]?.line;
    if (on) edit.goTo(line ?? subject.first_line);
  }

  function drawSource() {
    const at = Map.groupBy(
      findings.filter((finding) => !finding.aside),
      (finding) => finding.line,
    );
    const rows = sourceRows(subject, full.input.checked).flatMap((row): Row[] => {
      const here = at.get(row.line) ?? [];
      const [first] = here;
      if (!first) return [row];
      const indent = row.text.slice(0, row.text.search(/\S|$/));
      const labels = new Set(here.map((each) => `${indent}${each.kind}: ${each.label}`));
      return [
        { ...row, symbol: first.symbol, kind: first.kind === "note" ? "" : "bad" },
        ...[...labels].map((label) => ({
          line: row.line,
          text: label.replaceAll("`", ""),
          kind: "label",
        })),
      ];
    });
    source.set(rows);
  }

  function drawFindings() {
    findings = [...subject.findings, ...(notes.input.checked ? subject.notes : [])];
    const canFix = (number: number) => bench.live && subject.fixable.includes(number);
    cards = findings.map((finding, number) =>
      findingCard(
        finding,
        (event) => {
          select(finding);
          // Its line may be far above, but a fold that is opened must stay in sight.
          if (hit(event, ".ir-link")) source.el.scrollIntoView({ block: "nearest" });
        },
        canFix(number) && fixButton(bench, "Apply fix", number),
      ),
    );
    fixAll.hidden = !findings.some((finding, number) => canFix(number) && !finding.aside);
    const asides = findings.filter((finding) => finding.aside);
    const later = [...Map.groupBy(asides, (finding) => finding.backend)].map(([backend, own]) =>
      h(
        "details.asides-of",
        {},
        h(
          "summary",
          {},
          `If you go on to ${backend}: `,
          prose(
            own
              .slice(0, 3)
              .map((each) => `line ${each.line}, ${each.label}`)
              .join("; "),
          ),
        ),
        own.map((finding) => cards[findings.indexOf(finding)]),
      ),
    );
    fill(
      list,
      cards.filter((_, i) => !findings[i]?.aside),
      later,
    );
  }

  function drawChain(view: SliceView | null) {
    chain = view;
    fill(shown, view?.title.startsWith("Chain") ? "Chain" : "Slice");
    picture.set(view);
    source.light("member", view?.members.map(([line]) => line) ?? []);
  }

  const load = newest(async (number: number, around?: number) => {
    const view = await bench.ask("chain", { number, around });
    if (!view) return;
    chains.value = String(number);
    drawChain(view);
    if (!around) source.show(view.members[0]?.[0]);
    light();
  });

  function light() {
    const [lines, path] = [selected ? [selected.line] : [], selected?.path ?? []];
    for (const [i, card] of cards.entries()) mark(card, "selected", findings[i] === selected);
    source.light("selected", lines);
    source.light("path", path);
    picture.light("selected", lines);
    picture.path(path);
    if (!selected) return;
    source.show(selected.line);
    picture.show(selected.line);
  }

  function select(finding: Selected) {
    selected = finding;
    light();
    const number = finding.chain ?? Number(chains.value);
    const isFoldedAway = bench.live && chain?.folded && !picture.has(finding.line);
    if (chain && (number !== Number(chains.value) || isFoldedAway)) {
      load(number, isFoldedAway ? finding.line : undefined);
    }
  }

  function pickLine(line: number) {
    select(findings.find((finding) => finding.line === line) ?? { line });
    const card = cards.find((_, i) => findings[i] === selected);
    if (card) reveal(list, card);
  }

  return {
    el: h(
      "div",
      {},
      head.el,
      matmuls,
      recipe.el,
      build,
      opinion,
      fixed.el,
      h("div.bar", {}, fixAll, chains, fold.el),
      columns,
      list,
      h("div.bar.foot", {}, more, notes.el),
    ),
    refresh() {
      fixed.set(bench.live ? bench.status.fix : null);
      // A draft that cannot be read stays in sight.
      if (bench.live && bench.status.error) showEditor(true);
      enable(toggle, !bench.status.error);
      if (drawn === bench.subject) return;
      drawn = subject = bench.subject;
      selected = null;
      head.set(...subject.headline);
      fill(
        matmuls,
        subject.matmuls.map((each) =>
          matmulRow(each, () => select({ line: each.line, chain: each.chain })),
        ),
        subject.more_matmuls && h("small", {}, subject.more_matmuls),
      );
      recipe.set(subject.recipe);
      fill(build, subject.command && commandFold("The command that builds it", subject.command));
      options(chains, subject.chains, subject.chains[0]?.[0]);
      chains.hidden = subject.chains.length < 2;
      right.hidden = !subject.first_chain;
      fold.el.hidden = subject.fold_ext === null || !/arith\.ext/.test(subject.text);
      notes.el.hidden = !subject.notes.length;
      fill(more, subject.more);
      fill(
        opinion,
        [subject.taken, ...subject.opinion]
          .filter(Boolean)
          .map((text) => h("div", {}, prose(text))),
      );
      drawFindings();
      drawSource();
      drawChain(subject.first_chain);
      light();
      const line = findings[0]?.line ?? chain?.members[0]?.[0];
      if (!line) return;
      source.show(line, true);
      picture.show(line);
    },
  };
}
