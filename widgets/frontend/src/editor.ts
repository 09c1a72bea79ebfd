// Editing the source in place. The verdict follows; a text that does not parse stays as typed.
import { button, fill, h, mark, prose } from "./dom";
import { ROW } from "./listing";
import type { DraftError } from "./messages";
import type { Bench } from "./store";

export function editor(bench: Bench) {
  const area = h("textarea", { "aria-label": "MLIR source", spellcheck: "false", wrap: "off" });
  const numbers = h("pre.numbers", { "aria-hidden": "true" });
  const problem = h("div.problem", { role: "alert" });
  let text: string | null = null;
  let error: DraftError | null | undefined;
  let numbered = "";

  function number() {
    const [first, total] = [bench.subject.first_line, area.value.split("\n").length];
    if (numbered === `${first} ${total} ${error?.line}`) return;
    numbered = `${first} ${total} ${error?.line}`;
    const lines = Array.from({ length: total }, (_, i) => `${first + i}\n`);
    const at = error?.line ? error.line - first : total;
    fill(numbers, lines.slice(0, at).join(""), h("b", {}, lines[at]), lines.slice(at + 1).join(""));
    numbers.scrollTop = area.scrollTop;
  }

  function goTo(line: number, column = 1) {
    const above = line - bench.subject.first_line;
    const start = area.value.split("\n", above).reduce((sum, each) => sum + each.length + 1, 0);
    area.setSelectionRange(start + column - 1, start + column - 1);
    area.focus({ preventScroll: true });
    area.scrollTop = (above - 5) * ROW;
  }

  function describe({ line, column, message, help }: DraftError) {
    return [
      line !== null && [
        button(`Line ${line}:${column}`, () => goTo(line, column ?? 1), ".link"),
        " ",
      ],
      h("b", {}, prose(message)),
      help && [" Help: ", prose(help)],
    ];
  }

  area.addEventListener("scroll", () => {
    numbers.scrollTop = area.scrollTop;
  });
  area.addEventListener("input", () => {
    text = area.value;
    bench.type(text);
  });
  // A control of the workbench sends the text itself, once the click on it is complete.
  area.addEventListener("blur", ({ relatedTarget }) => {
    if (!area.closest(".irkit")?.contains(relatedTarget as Node | null)) bench.flush();
  });

  bench.watch(() => {
    if (text !== bench.text) {
      const { selectionStart, scrollTop } = area;
      text = bench.text;
      area.value = text;
      area.setSelectionRange(selectionStart, selectionStart);
      area.scrollTop = scrollTop;
    }
    if (error !== bench.status.error) {
      error = bench.status.error;
      mark(problem, "warning", error !== null);
      fill(problem, error ? describe(error) : "The verdict follows as you type.");
    }
    number();
  });

  return { el: h("div.editor", { hidden: true }, problem, numbers, area), goTo };
}
