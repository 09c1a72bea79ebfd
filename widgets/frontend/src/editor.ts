// Editing the source in place. The verdict follows; a text that does not parse stays as typed.
import { type Bench, failed } from "./bench";
import { fill, h, newest } from "./dom";
import { ROW } from "./listing";

const PAUSE = 500; // milliseconds without a key before the text is read

export function editor(bench: Bench) {
  const area = h("textarea", { "aria-label": "MLIR source", spellcheck: "false", wrap: "off" });
  const numbers = h("pre.numbers", { "aria-hidden": "true" });
  const problem = h("pre.problem", { role: "alert" });
  const sent = new Set<string>();
  let timer: number | undefined;
  let accepted: string | undefined;

  const send = newest(async () => {
    if (area.value !== accepted) sent.add(area.value); // an unchanged text is not echoed
    const answer = await bench.tryAsk("edit", { text: area.value });
    fill(
      problem,
      failed(answer) &&
        `${answer.error}\n\nEverything else still shows the last text that could be read.`,
    );
  });

  function number() {
    numbers.textContent = area.value
      .split("\n")
      .map((_, i) => i + 1)
      .join("\n");
    numbers.scrollTop = area.scrollTop;
  }

  area.addEventListener("scroll", () => {
    numbers.scrollTop = area.scrollTop;
  });
  area.addEventListener("input", () => {
    number();
    clearTimeout(timer);
    timer = setTimeout(send, PAUSE);
  });

  return {
    el: h("div.editor", { hidden: true }, numbers, area),
    problem,
    area,
    /** Takes a text from elsewhere. The echo of its own would undo what was typed since. */
    follow(text: string) {
      accepted = text;
      if (sent.delete(text)) return;
      area.value = text;
      fill(problem);
      number();
    },
    goTo(line: number) {
      const offset = area.value
        .split("\n", line - 1)
        .reduce((sum, text) => sum + text.length + 1, 0);
      area.setSelectionRange(offset, offset);
      area.focus({ preventScroll: true });
      area.scrollTop = (line - 6) * ROW;
    },
  };
}
