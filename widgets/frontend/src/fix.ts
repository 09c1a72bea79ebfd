// What "Apply fix" did: the repairs, the check and the diff, with a way back.
import { drawDiff } from "./diff";
import { actionButton, fill, h, prose } from "./dom";
import type { FixRequest, FixView } from "./messages";
import type { Bench } from "./store";

/** Repairs the finding `number`, or with null all of them. */
export function fixButton(bench: Bench, label: string, number: number | null) {
  const fix = (event: Event) => {
    event.stopPropagation();
    bench.act("fix", { number, allow: [], warps: null }, number !== null);
  };
  return actionButton(label, fix, ".fix-button");
}

function numberField(label: string, value: number | null) {
  const input = h("input", { type: "number", min: 1, value, required: true });
  return { input, el: h("label", {}, `${label} `, input) };
}

export function fixPanel(bench: Bench) {
  const el = h("div.fix", { role: "region", "aria-label": "The last fix", tabindex: -1 });
  let shown = "";

  function again(request: FixRequest) {
    bench.act("fix", { ...request, number: null, again: true }, true);
  }

  function offer(asked: FixRequest, name: string, condition: string, argument: string) {
    const field = argument ? numberField(`N, ${argument}:`, null) : null;
    const allow = () => {
      if (field && !field.input.reportValidity()) return;
      again({ ...asked, allow: [...asked.allow, field ? `${name}=${field.input.value}` : name] });
    };
    return h(
      "div.bar",
      {},
      field?.el,
      actionButton(`Allow ${name}`, allow),
      h("small", {}, prose(`if you accept that ${condition}`)),
    );
  }

  function warpsBar(asked: FixRequest) {
    const { el, input } = numberField("Warps in a block", asked.warps);
    const fix = () => input.reportValidity() && again({ ...asked, warps: input.valueAsNumber });
    return h("div.bar", {}, el, actionButton("Fix again", fix));
  }

  function set(fix: FixView | null) {
    const before = shown;
    shown = JSON.stringify(fix);
    if (shown === before) return;
    const root = el.closest(".irkit");
    const hadFocus = el.contains(document.activeElement);
    el.hidden = !fix;
    if (!fix) {
      fill(el);
      if (hadFocus) root?.querySelector<HTMLElement>("[aria-selected=true]")?.focus();
      return;
    }
    const diff = h("div.diff", { tabindex: 0, "aria-label": "The change" });
    const [title, detail] = fix.headline;
    const undo = actionButton("Undo fix", () => bench.act("undo_fix", {}, true));
    fill(
      el,
      h("div.bar", {}, h("span", {}, h("b", {}, `${title}. `), prose(detail)), fix.diff && undo),
      fix.lines.map((line) => h("div", {}, prose(line))),
      fix.notes.map((note) => h("small", {}, prose(note))),
      fix.takes_warps && warpsBar(fix.asked),
      fix.offers.map((each) => offer(fix.asked, ...each)),
      fix.diff && diff,
    );
    if (fix.diff) drawDiff(diff, fix.diff);
    // The button that was pressed is gone, and may have been far below.
    if (hadFocus || document.activeElement?.matches(".ir-fix-button")) el.focus();
  }

  return { el, set };
}
