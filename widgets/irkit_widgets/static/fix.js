// What "Apply fix" did: the repairs, the check and the diff, with a way back.
import { drawDiff } from "./diff.js";
import { button, fill, h, prose } from "./dom.js";

export function fixButton(bench, label, number) {
  return button(label, (event) => (event.stopPropagation(), bench.ask("fix", { number, allow: [] })), ".fix-button");
}

export function fixPanel(bench) {
  const el = h("div.fix", { role: "region", "aria-label": "The last fix", tabindex: -1 });
  const offer = ({ number, allow }, [name, condition]) =>
    h("div.bar", {},
      button(`Allow ${name}`, () => bench.ask("fix", { number, allow: [...allow, name], again: true })),
      h("small", {}, prose(`if you accept that ${condition}`)));
  let shown = "";

  function set(fix) {
    el.hidden = !fix;
    const isNew = shown !== (shown = JSON.stringify(fix));
    if (!fix) return fill(el);
    const diff = fix.diff && h("div.diff", { tabindex: 0, "aria-label": "The change" });
    fill(
      el,
      h("div.bar", {}, h("span", {}, h("b", {}, `${fix.headline[0]}. `), prose(fix.headline[1])), diff && button("Undo fix", () => bench.ask("undo_edit"))),
      fix.lines.map((line) => h("div", {}, prose(line))),
      fix.notes.map((note) => h("small", {}, prose(note))),
      fix.offers.map((each) => offer(fix.asked, each)),
      diff,
    );
    if (diff) drawDiff(diff, fix.diff);
    // The button that was pressed is gone, and may have been far below.
    if (isNew && el.isConnected) el.focus();
  }

  return { el, set };
}
