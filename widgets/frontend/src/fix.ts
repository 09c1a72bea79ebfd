// What "Apply fix" did: the repairs, the check and the diff, with a way back.
import type { Bench } from "./bench";
import { drawDiff } from "./diff";
import { button, fill, h, prose } from "./dom";
import type { FixRequest, FixView } from "./messages";

/** Repairs the finding `number`, or with null all of them. */
export function fixButton(bench: Bench, label: string, number: number | null) {
  const fix = (event: Event) => {
    event.stopPropagation();
    bench.ask("fix", { number, allow: [] });
  };
  return button(label, fix, ".fix-button");
}

export function fixPanel(bench: Bench) {
  const el = h("div.fix", { role: "region", "aria-label": "The last fix", tabindex: -1 });
  let shown = "";

  function offer({ number, allow }: FixRequest, name: string, condition: string) {
    const again = () => bench.ask("fix", { number, allow: [...allow, name], again: true });
    return h(
      "div.bar",
      {},
      button(`Allow ${name}`, again),
      h("small", {}, prose(`if you accept that ${condition}`)),
    );
  }

  function set(fix: FixView | null) {
    const before = shown;
    shown = JSON.stringify(fix);
    el.hidden = !fix;
    if (!fix) return fill(el);
    const diff = h("div.diff", { tabindex: 0, "aria-label": "The change" });
    const [title, detail] = fix.headline;
    fill(
      el,
      h(
        "div.bar",
        {},
        h("span", {}, h("b", {}, `${title}. `), prose(detail)),
        fix.diff && button("Undo fix", () => bench.ask("undo_edit", {})),
      ),
      fix.lines.map((line) => h("div", {}, prose(line))),
      fix.notes.map((note) => h("small", {}, prose(note))),
      fix.offers.map(([name, condition]) => offer(fix.asked, name, condition)),
      fix.diff && diff,
    );
    if (fix.diff) drawDiff(diff, fix.diff);
    // The button that was pressed is gone, and may have been far below.
    if (shown !== before && el.isConnected) el.focus();
  }

  return { el, set };
}
