// A diff with the words that differ marked, unified or side by side.
import { fill, h, plural } from "./dom";
import { highlighted } from "./listing";
import type { DiffRow, DiffView } from "./messages";

const KEPT = { kind: "kept", tag: "span", sign: "" };
const CHANGES: Record<string, typeof KEPT> = {
  "+": { kind: "added", tag: "ins", sign: "+" },
  "-": { kind: "removed", tag: "del", sign: "−" },
};

function diffLine(row: DiffRow | undefined) {
  if (!row) return h("div.change");
  if (row.sign === "@") return h("div.change.kept", {}, h("span", {}, "⋮"));
  const { kind, tag, sign } = CHANGES[row.sign] ?? KEPT;
  const parts = row.parts.map(([text, differs]) =>
    differs ? h(tag, {}, text) : highlighted(text),
  );
  return h(`div.change.${kind}`, {}, h("span", {}, sign), h("span", {}, parts));
}

function sideBySide(rows: DiffRow[]) {
  const pairs: (DiffRow | undefined)[][] = [];
  let removed: DiffRow[] = [];
  let added: DiffRow[] = [];
  for (const row of [...rows, null]) {
    if (row?.sign === "-") removed.push(row);
    else if (row?.sign === "+") added.push(row);
    else {
      for (let i = 0; i < Math.max(removed.length, added.length); i++) {
        pairs.push([removed[i], added[i]]);
      }
      [removed, added] = [[], []];
      if (row) pairs.push([row, row]);
    }
  }
  return pairs.map((pair) => h("div.pair", {}, pair.map(diffLine)));
}

export function drawDiff(box: Element, diff: DiffView, split = false) {
  fill(
    box,
    split ? sideBySide(diff.rows) : diff.rows.map(diffLine),
    !diff.rows.length && h("div.empty", {}, "This step changes nothing in the text."),
    diff.cut > 0 && h("div.empty", {}, `${plural(diff.cut, "more line")} are left out.`),
  );
  box.scrollTop = 0;
}
