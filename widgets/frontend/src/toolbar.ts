// Under the tabs: undo and redo, the ways to keep the work, and whether it is kept.
import { actionButton, button, enable, fill, h, type Option, options } from "./dom";
import { download, stemOf, takeButtons } from "./files";
import type { Bench } from "./store";

function savedText(bench: Bench): [text: string, isWarning: boolean] {
  const saved = bench.saved;
  const changed = bench.status.changed || bench.text !== (bench.status.draft ?? bench.subject.text);
  if (saved === "yes") return ["Changes go into the cell.", false];
  if (saved === "typed") {
    return ["The cell has other text now, and is left alone. This text is not saved.", true];
  }
  return changed ? ["Not saved: copy or download the text to keep it.", true] : ["", false];
}

export function toolbar(bench: Bench) {
  const undo = actionButton("Undo", () => bench.act("undo", {}));
  const redo = actionButton("Redo", () => bench.act("redo", {}));
  const texts = h("select", { "aria-label": "Earlier texts", title: "Every text so far" });
  const saved = h("small.saved", { "aria-live": "polite" });
  const name = () => {
    const { dump } = bench.status;
    return stemOf(bench.subject.name) + (dump === null ? "" : `-dump${dump}`);
  };
  const session = button("Save session", async () => {
    const answer = await bench.ask("saved_session", {});
    if (answer) download(`${name()}.json`, answer.text, "application/json");
  });
  texts.addEventListener("change", () => {
    bench.act("restore_text", { number: Number(texts.value) });
    texts.value = "";
  });

  let listed: string[] = [];
  bench.watch(() => {
    const { status, connected, pending } = bench;
    enable(undo, connected && (status.undo !== null || pending));
    enable(redo, connected && status.redo !== null && !pending);
    enable(session, connected);
    undo.title = status.undo ? `Undo the ${status.undo} (Ctrl+Z)` : "";
    redo.title = status.redo ? `Redo the ${status.redo} (Ctrl+Shift+Z)` : "";
    session.title = `The text and your steps, as a file. In Python: ${status.python}.session`;
    texts.hidden = status.texts.length < 2;
    texts.disabled = !connected;
    if (listed !== status.texts) {
      listed = status.texts;
      const each = listed.map((label, number): Option => [number, `${number + 1}. ${label}`]);
      options(texts, [["", "Earlier texts"], ...each.reverse()], "");
    }
    const [text, isWarning] = bench.live ? savedText(bench) : ["", false];
    if (saved.textContent !== text) fill(saved, text);
    saved.classList.toggle("ir-warning", isWarning);
  });

  return h(
    "div.toolbar",
    {},
    bench.live && [undo, redo, texts],
    saved,
    takeButtons("the source", name, () => bench.text),
    bench.live && session,
  );
}
