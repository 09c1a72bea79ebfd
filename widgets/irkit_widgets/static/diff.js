// A diff with the words that differ marked, unified or side by side.
import { fill, h, plural } from "./dom.js";
import { highlighted } from "./listing.js";

const CHANGES = { "+": ["added", "ins", "+"], "-": ["removed", "del", "−"] };

function diffLine(row) {
  if (!row) return h("div.change");
  if (row.sign === "@") return h("div.change.kept", {}, h("span", {}, "⋮"));
  const [kind, tag, sign] = CHANGES[row.sign] ?? ["kept", "span", ""];
  const parts = row.parts.map(([text, differs]) => (differs ? h(tag, {}, text) : highlighted(text)));
  return h(`div.change.${kind}`, {}, h("span", {}, sign), h("span", {}, parts));
}

function sideBySide(rows) {
  const pairs = [];
  let [removed, added] = [[], []];
  for (const row of [...rows, null]) {
    if (row?.sign === "-") removed.push(row);
    else if (row?.sign === "+") added.push(row);
    else {
      for (let i = 0; i < Math.max(removed.length, added.length); i++) pairs.push([removed[i], added[i]]);
      [removed, added] = [[], []];
      if (row) pairs.push([row, row]);
    }
  }
  return pairs.map((pair) => h("div.pair", {}, pair.map(diffLine)));
}

export function drawDiff(box, diff, split = false) {
  fill(
    box,
    split ? sideBySide(diff.rows) : diff.rows.map(diffLine),
    !diff.rows.length && h("div.empty", {}, "This step changes nothing in the text."),
    diff.cut > 0 && h("div.empty", {}, `${plural(diff.cut, "more line")} are left out.`),
  );
  box.scrollTop = 0;
}
